// Cooperative matrices. A matrix is cut into tiles of 8 x 8, taken column by column, and each lane holds two neighbours
// of each tile: lane / 4 picks the row, and lane % 4 the pair of columns. In a B matrix rows and columns change places
// within a tile. That is the layout of the tensor cores' 16-bit operands. It serves for 8 bits too, because a product
// does not care in which order A and B both have their inner index.

template <class T, u32 rows, bool is_b>
INGOT_INLINE T* ingot_matrix_element(void* start, u64 stride, bool by_columns, u32 element) {
    const u32 line = ingot_lane() / 4;
    const u32 along = ingot_lane() % 4 * 2 + element % 2;
    const u32 row = element / 2 % (rows / 8) * 8 + (is_b ? along : line);
    const u32 column = element / 2 / (rows / 8) * 8 + (is_b ? line : along);
    return (T*)((char*)start + (by_columns ? column : row) * stride) + (by_columns ? row : column);
}

// One step of 16 x 8 x 16, for the types and GPUs that have no instruction for it.
template <class T>
INGOT_INLINE void ingot_multiply_by_shuffles(const T (&a)[8], const T (&b)[4], T (&c)[4]) {
    const u32 lane = ingot_lane();
#pragma unroll
    for (u32 k = 0; k < 16; ++k) {
#pragma unroll
        for (u32 i = 0; i < 4; ++i) {
            const T left = __shfl_sync(0xffffffff, a[k / 8 * 4 + i / 2 * 2 + k % 2], (lane & ~3U) + k % 8 / 2);
            const T right = __shfl_sync(0xffffffff, b[k / 8 * 2 + k % 2], (lane % 4 * 2 + i % 2) * 4 + k % 8 / 2);
            c[i] += left * right;
        }
    }
}

INGOT_INLINE u32 ingot_pack(u16 low, u16 high) { return low | u32(high) << 16; }

#if __CUDA_ARCH__ >= 800
#define INGOT_FLOAT_STEP(name, type, widen)                                                                          \
    INGOT_INLINE void name(const u16 (&a)[8], const u16 (&b)[4], float (&c)[4]) {                                    \
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                  \
                     "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                               \
                     : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                \
                     : "r"(ingot_pack(a[0], a[1])), "r"(ingot_pack(a[2], a[3])), "r"(ingot_pack(a[4], a[5])),        \
                       "r"(ingot_pack(a[6], a[7])), "r"(ingot_pack(b[0], b[1])), "r"(ingot_pack(b[2], b[3])));       \
    }
#define INGOT_FOUR(v, i, j) "r"(v[i] | u32(v[i + 1]) << 8 | u32(v[j]) << 16 | u32(v[j + 1]) << 24)
#define INGOT_BYTE_STEP(name, types, A, B)                                                                           \
    INGOT_INLINE void name(const u8 (&a)[8], const u8 (&b)[4], u32 (&c)[4]) {                                        \
        asm volatile("mma.sync.aligned.m16n8k16.row.col.s32." types ".s32 "                                          \
                     "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                                           \
                     : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])                                                \
                     : INGOT_FOUR(a, 0, 4), INGOT_FOUR(a, 2, 6), INGOT_FOUR(b, 0, 2));                               \
    }
#else
#define INGOT_STEP(name, In, Out, widen_a, widen_b)                         \
    INGOT_INLINE void name(const In (&a)[8], const In (&b)[4], Out (&c)[4]) { \
        Out left[8], right[4];                                              \
        for (int i = 0; i < 8; ++i) {                                       \
            left[i] = widen_a(a[i]);                                        \
            right[i / 2] = widen_b(b[i / 2]);                               \
        }                                                                   \
        ingot_multiply_by_shuffles(left, right, c);                         \
    }
#define INGOT_FLOAT_STEP(name, type, widen) INGOT_STEP(name, u16, float, widen, widen)
#define INGOT_BYTE_STEP(name, types, A, B) INGOT_STEP(name, u8, u32, A, B)
#endif

INGOT_FLOAT_STEP(ingot_multiply_half, "f16", ingot_from_half)
INGOT_FLOAT_STEP(ingot_multiply_bfloat, "bf16", ingot_from_bfloat)
INGOT_BYTE_STEP(ingot_multiply_uu, "u8.u8", u8, u8)
INGOT_BYTE_STEP(ingot_multiply_us, "u8.s8", u8, i8)
INGOT_BYTE_STEP(ingot_multiply_su, "s8.u8", i8, u8)
INGOT_BYTE_STEP(ingot_multiply_ss, "s8.s8", i8, i8)
