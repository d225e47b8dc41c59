// Only Vulkan has an atomic on a texel whose result is used.
// run: --threads 1 --bind image=5,6:1x1x2 --bind o=zeros:1 --print image --print o
// want: image: 5 9
// want: o: 6
// needs: textures
// refused on cuda: on CUDA, an atomic on a texel

RWTexture2DArray<uint> image;
RWStructuredBuffer<uint> o;

[shader("compute")] [numthreads(1, 1, 1)]
void main() { InterlockedExchange(image[uint3(0, 0, 1)], 9, o[0]); }
