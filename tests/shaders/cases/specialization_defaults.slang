// Specialization constants that are not given keep their defaults.
// run: --groups 1 --bind o=zeros:5 --print o
// want: o: 8 10 12 14 0

[SpecializationConstant] const uint width = 4;
[vk::constant_id(7)] const float scale = 2;
[SpecializationConstant] const bool reversed = false;
[SpecializationConstant] const int shift = -1;
static const uint doubled = 2 * width;
groupshared float row[doubled];
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(width, 1, 1)]
void main(uint t : SV_GroupThreadID) {
    row[t] = t * scale;
    row[t + width] = shift / 2 + int(doubled);
    GroupMemoryBarrierWithGroupSync();
    o[t] = row[reversed ? width - 1 - t : t] + row[t + width];
}
