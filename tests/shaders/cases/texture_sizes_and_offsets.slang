// Layered, cube and 1D textures give their sizes, and a load with an offset is bounded where it lands.
// run: --threads 1 --bind line=1,2,3,4,5,6:3x2 --bind cubes=zeros:4x4x12 --bind words=1,2,3,4:2x2:r16_uint --bind filter=nearest --bind o=zeros:3 --print o
// want: o: 3 2 4 2 6 0 4 0 3 4 2 1
// needs: textures

Texture1DArray<uint> line;
TextureCubeArray cubes;
Texture2D<uint> words;
SamplerState filter;
RWStructuredBuffer<uint4> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() {
    uint4 sizes;
    line.GetDimensions(sizes.x, sizes.y);
    cubes.GetDimensions(sizes.z, sizes.z, sizes.w);
    o[0] = sizes;
    o[1] = uint4(line.Load(int3(1, 1, 0), 1), line.Load(int3(2, 0, 0), 1), words.Load(int3(0), int2(1)), line[uint2(0, 2)]);
    o[2] = words.Gather(filter, float2(0.25));
}
