// Integer atomics whose results are unused work on texels, and do nothing outside the texture.
// run: --threads 64 --bind flat=0,100,0,255,0:5x1 --bind deep=0,0:1x1x2 --bind line=0,0:2 --print flat --print deep --print line
// want: flat: 2016 3 66 192 63
// want: deep: -20 43
// want: line: 32 32
// needs: textures

RWTexture2D<uint> flat;
RWTexture3D<int> deep;
RWTexture1D<uint> line;

[shader("compute")] [numthreads(64, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    InterlockedAdd(flat[uint2(0, 0)], t);
    InterlockedMin(flat[uint2(1, 0)], t + 3);
    InterlockedMax(flat[uint2(2, 0)], t + 3);
    InterlockedAnd(flat[uint2(3, 0)], ~t);
    InterlockedOr(flat[uint2(4, 0)], t);
    InterlockedAdd(flat[uint2(5 + t, 0)], 1);
    InterlockedMin(deep[uint3(0, 0, 0)], int(t) - 20);
    InterlockedMax(deep[uint3(0, 0, 1)], int(t) - 20);
    InterlockedAdd(line[t % 2], 1);
}
