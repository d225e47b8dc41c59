// Added to Slang's core module, before texture_overrides.slang, whose methods could not call the ones that they hide.

__generic<T : ITexelElement, Shape : __ITextureShape, let sampleCount : int, let format : int>
extension _Texture<T, Shape, 0, 0, sampleCount, 0, 0, 0, format> {
    [ForceInline]
    T ingot_sample(SamplerState sampler, vector<float, Shape.dimensions> at, float level) {
        __target_switch {
        case cuda: __intrinsic_asm "ingot_sample<$TR>($0, $1, $2, $3)";
        default: return SampleLevel(sampler, at, level);
        }
    }
}

// A level's width, height and depth, and the number of levels.
#define INGOT_EXTENT(Shape, access, query)                                              \
    __generic<T : ITexelElement, let sampleCount : int, let format : int>               \
    extension _Texture<T, Shape, 0, 0, sampleCount, access, 0, 0, format> {             \
        [ForceInline]                                                                   \
        uint4 ingot_extent(uint level) {                                                \
            __target_switch {                                                           \
            case cuda: __intrinsic_asm "ingot_extent($0, $1)";                          \
            default:                                                                    \
                uint x = 1, y = 1, z = 1, levels = 1;                                   \
                query;                                                                  \
                return uint4(x, y, z, levels);                                          \
            }                                                                           \
        }                                                                               \
    }

INGOT_EXTENT(__Shape2D, 0, GetDimensions(level, x, y, levels))
INGOT_EXTENT(__Shape3D, 0, GetDimensions(level, x, y, z, levels))
INGOT_EXTENT(__Shape2D, 1, GetDimensions(x, y))
INGOT_EXTENT(__Shape3D, 1, GetDimensions(x, y, z))
