// Specialization constants are given by name or ID, and size groups and arrays.
// run: --threads 2 --constant width=3 --constant 7=0.5 --constant reversed=true --constant shift=-9 --bind o=zeros:5 --print o
// want: o: 3 2.5 2 0 0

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
