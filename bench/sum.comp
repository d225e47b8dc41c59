#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_arithmetic : require

// The twin of the sum in interop_rows.cpp.
layout(local_size_x = 256) in;

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Vectors {
    uvec4 at[];
};
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Total {
    uint value;
};
layout(push_constant) uniform Arguments {
    Vectors values;
    Total total;
};

void main() {
    const uint first = gl_WorkGroupID.x * 256 * 32 + gl_LocalInvocationID.x;
    uvec4 sums = uvec4(0);
    [[unroll]] for (uint i = 0; i < 32; ++i) {
        sums += values.at[first + i * 256];
    }
    const uint sum = subgroupAdd(sums.x + sums.y + sums.z + sums.w);
    if (subgroupElect()) {
        atomicAdd(total.value, sum);
    }
}
