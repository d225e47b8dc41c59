#version 450

layout(location = 0) in vec4 position_and_warmth;
layout(location = 0) out vec3 light;
layout(push_constant) uniform View {
    float aspect;
    float brightness;
};

void main() {
    vec3 p = position_and_warmth.xyz;
    // The disc is seen from above and to one side, and turned a little.
    vec2 tilted = vec2(p.x, 0.55 * p.y - 0.83 * p.z);
    vec2 turned = mat2(0.97, -0.24, 0.24, 0.97) * tilted;
    float distance = 1.0 - 0.18 * p.y;
    gl_Position = vec4(1.45 * turned.x / aspect, 1.45 * turned.y, 0.5, distance);
    gl_PointSize = 1.0;
    light = brightness * mix(vec3(0.25, 0.5, 1.0), vec3(1.0, 0.55, 0.2), position_and_warmth.w);
}
