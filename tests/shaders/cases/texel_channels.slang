// A store to some of a texel's channels keeps the others.
// run: --threads 2 --bind image=1,2,3,4,5,6,7,8:2x1:rgba8_uint --bind line=1,2,3,4:2:rg16_float --print image --print line
// want: image: 9 2 0 4 9 6 1 8
// want: line: 1 2.5 3 4.5
// needs: textures

RWTexture2D<uint4> image;
RWTexture1D<half2> line;

[shader("compute")] [numthreads(2, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    image[uint2(t, 0)].br = uint2(t, 9);
    line[t].y += 0.5h;
}
