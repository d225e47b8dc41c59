// Added to Slang's core module. On CUDA, Slang's own methods ignore the sampler and know nothing of views.

#define INGOT_OVERRIDE [ForceInline] [OverloadRank(10)]

__generic<T : ITexelElement, Shape : __ITextureShape, let sampleCount : int, let format : int>
extension _Texture<T, Shape, 0, 0, sampleCount, 0, 0, 0, format> {
    INGOT_OVERRIDE
    T SampleLevel(SamplerState sampler, vector<float, Shape.dimensions> at, float level) {
        return ingot_sample(sampler, at, level);
    }
}

#define INGOT_SIZE_2D(N)                                                                \
    INGOT_OVERRIDE void GetDimensions(out N x, out N y) {                               \
        let size = ingot_extent(0);                                                     \
        x = N(size.x); y = N(size.y);                                                   \
    }
#define INGOT_SIZE_3D(N)                                                                \
    INGOT_OVERRIDE void GetDimensions(out N x, out N y, out N z) {                      \
        let size = ingot_extent(0);                                                     \
        x = N(size.x); y = N(size.y); z = N(size.z);                                    \
    }
#define INGOT_LEVELS_2D(N)                                                              \
    INGOT_SIZE_2D(N)                                                                    \
    INGOT_OVERRIDE void GetDimensions(uint level, out N x, out N y, out N levels) {     \
        let size = ingot_extent(level);                                                 \
        x = N(size.x); y = N(size.y); levels = N(size.w);                               \
    }
#define INGOT_LEVELS_3D(N)                                                                      \
    INGOT_SIZE_3D(N)                                                                            \
    INGOT_OVERRIDE void GetDimensions(uint level, out N x, out N y, out N z, out N levels) {    \
        let size = ingot_extent(level);                                                         \
        x = N(size.x); y = N(size.y); z = N(size.z); levels = N(size.w);                        \
    }

#define INGOT_DIMENSIONS(Shape, access, METHODS)                                        \
    __generic<T : ITexelElement, let sampleCount : int, let format : int>               \
    extension _Texture<T, Shape, 0, 0, sampleCount, access, 0, 0, format> {             \
        METHODS(uint) METHODS(int) METHODS(float)                                       \
    }

INGOT_DIMENSIONS(__Shape2D, 0, INGOT_LEVELS_2D)
INGOT_DIMENSIONS(__Shape3D, 0, INGOT_LEVELS_3D)
INGOT_DIMENSIONS(__Shape2D, 1, INGOT_SIZE_2D)
INGOT_DIMENSIONS(__Shape3D, 1, INGOT_SIZE_3D)
