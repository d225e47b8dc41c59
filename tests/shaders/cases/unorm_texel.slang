// Adding to a texel of a unorm float texture is a float addition.
// run: --threads 4 --bind image=zeros:4x1:r32_float --bind x=0.25,0.5,0.75,1 --bind o=zeros:4 --print o
// want: o: 1.5 1.75 2 2.25
// needs: textures

RWTexture2D<unorm float> image;
StructuredBuffer<float> x;
RWStructuredBuffer<float> o;

[shader("compute")] [numthreads(4, 1, 1)]
void main(uint t : SV_DispatchThreadID) {
    image[uint2(t, 0)] = x[t];
    AllMemoryBarrierWithGroupSync();
    o[t] = image[uint2(3 - t, 0)] + x[t] * 2;
}
