// A source with a #version line can be GLSL, with its blocks.
// run: --layout std430 --groups 1 --constant 1=3 --constant 5=2 --bind Input=1,2,3,4,5,6 --bind result=zeros:6 --bind tuning=0.5,10,20 --print result
// want: result: 2 0 0 0 29 66

#version 450
layout(local_size_x_id = 5) in;
layout(constant_id = 1) const int gain = 1;
layout(std430, binding = 0) readonly buffer Input { vec3 points[]; };
layout(std430, binding = 3) buffer Sums { uint count; vec2 spare; uint sums[]; } result;
layout(binding = 4) buffer Spare { uint counts[gain + 1]; };
layout(std140, binding = 2) uniform Tuning { float part; float offsets[2]; } tuning;

void main() {
    uint i = gl_GlobalInvocationID.x;
    atomicAdd(result.count, 1);
    result.sums[i] = uint(dot(points[i] + points[i + 2], vec3(gain)) + tuning.offsets[i] + 2 * fract(tuning.part));
    result.sums[i + gl_WorkGroupSize.x] = 9;
}
