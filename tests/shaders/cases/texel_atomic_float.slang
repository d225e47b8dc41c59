// Only Vulkan has a float atomic on a texel.
// run: --threads 8 --bind image=0.5:1x1 --print image
// want: image: 8.5
// needs: textures
// refused on cuda: on CUDA, an atomic on a texel
// may be refused on vulkan: shaderImageFloat32AtomicAdd

RWTexture2D<float> image;

[shader("compute")] [numthreads(8, 1, 1)]
void main() { image.InterlockedAddF32(uint2(0), 1); }
