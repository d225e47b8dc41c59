// Slang places the parts of a T in a byte buffer by a layout of their own, with four bytes for a bool and no padding at
// the end of a nested struct. Through a pointer they get the layout of all other memory. No method can hide Slang's, so
// macros give a shader's Load and Store these names, and whatever else has such a method needs the new name too.

// slang/ir/pointers.cpp takes this instruction for the place in the buffer.
[ForceInline]
uint64_t ingot_place<Words>(Words words, uint location) {
    return spirv_asm { result:$$uint64_t = OpPtrDiff $words $location };
}

#define INGOT_AT(T, location) (*(T*)ingot_place(__getEquivalentStructuredBuffer<uint>(this), location))

#define INGOT_LOADS                                                                                         \
    [ForceInline] uint ingot_Load(int location) { return Load(location); }                                  \
    [ForceInline] T ingot_Load<T>(uint location) { return INGOT_AT(T, location); }                          \
    [ForceInline] T ingot_LoadAligned<T>(uint location, uint alignment = 0) { return INGOT_AT(T, location); }

extension ByteAddressBuffer { INGOT_LOADS }

extension RWByteAddressBuffer {
    INGOT_LOADS
    [ForceInline] void ingot_Store(uint location, uint value) { Store(location, value); }
    [ForceInline] void ingot_Store<T>(uint location, T value, uint alignment = 0) { INGOT_AT(T, location) = value; }
    [ForceInline] void ingot_StoreAligned<T>(uint location, T value) { INGOT_AT(T, location) = value; }
}

#define INGOT_STRUCTURED(Buffer)                                                            \
    extension<T, L : IBufferDataLayout> Buffer<T, L> {                                      \
        [ForceInline] T ingot_Load<I : __BuiltinIntegerType>(I index) { return this[index]; } \
    }

INGOT_STRUCTURED(StructuredBuffer)
INGOT_STRUCTURED(RWStructuredBuffer)

#define INGOT_TEXTURE_PARAMETERS T : ITexelElement, Shape : __ITextureShape, let isArray : int, let sampleCount : int, let format : int
#define INGOT_TEXEL vector<int, Shape.dimensions + isArray + 1>
#define INGOT_OFFSET constexpr vector<int, Shape.planeDimensions>

__generic<INGOT_TEXTURE_PARAMETERS, let isShadow : int, let isCombined : int>
extension _Texture<T, Shape, isArray, 0, sampleCount, 0, isShadow, isCombined, format> {
    [ForceInline] T ingot_Load(INGOT_TEXEL at) { return Load(at); }
    [ForceInline] T ingot_Load(INGOT_TEXEL at, INGOT_OFFSET offset) { return Load(at, offset); }
}

__generic<INGOT_TEXTURE_PARAMETERS, let isShadow : int, let isCombined : int>
extension _Texture<T, Shape, isArray, 1, sampleCount, 0, isShadow, isCombined, format> {
    [ForceInline] T ingot_Load(vector<int, Shape.dimensions + isArray> at, int sample) { return Load(at, sample); }
}

__generic<INGOT_TEXTURE_PARAMETERS>
extension _Texture<T, Shape, isArray, 0, sampleCount, 1, 0, 0, format> {
    [ForceInline] T ingot_Load(vector<int, Shape.dimensions + isArray> at) { return Load(at); }
    [ForceInline] void ingot_Store(vector<int, Shape.dimensions + isArray> at, T texel) { Store(at, texel); }
}

__generic<INGOT_TEXTURE_PARAMETERS>
extension _Texture<T, Shape, isArray, 0, sampleCount, 2, 0, 0, format> {
    [ForceInline] void ingot_Store(vector<int, Shape.dimensions + isArray> at, T texel) { Store(at, texel); }
}

extension<T : ITexelElement, let format : int> Buffer<T, format> {
    [ForceInline] T ingot_Load(int at) { return Load(at); }
}

extension<T : ITexelElement, let format : int> RWBuffer<T, format> {
    [ForceInline] T ingot_Load(int at) { return Load(at); }
}

#define INGOT_MATRIX_LOAD(Memory, ...)                                                               \
    [ForceInline] static This ingot_Load<let layout : linalg.CoopMatMatrixLayout __VA_ARGS__>(       \
        Memory memory, uint first, uint stride) { return Load<layout>(memory, first, stride); }

#define INGOT_MATRIX_STORE(Memory, ...)                                                              \
    [ForceInline] void ingot_Store<let layout : linalg.CoopMatMatrixLayout __VA_ARGS__>(             \
        Memory memory, uint first, uint stride) { Store<layout>(memory, first, stride); }

extension<T : ICoopElement, let S : MemoryScope, let M : int, let N : int, let R : linalg.CoopMatMatrixUse>
    linalg.CoopMat<T, S, M, N, R> {
    INGOT_MATRIX_LOAD(ByteAddressBuffer)
    INGOT_MATRIX_LOAD(RWByteAddressBuffer)
    INGOT_MATRIX_LOAD(StructuredBuffer<T>)
    INGOT_MATRIX_LOAD(RWStructuredBuffer<T>)
    INGOT_MATRIX_LOAD(T*)
    INGOT_MATRIX_LOAD(__constref groupshared U[V], , U, let V : int)
    INGOT_MATRIX_STORE(RWByteAddressBuffer)
    INGOT_MATRIX_STORE(RWStructuredBuffer<T>)
    INGOT_MATRIX_STORE(T*)
    INGOT_MATRIX_STORE(__ref groupshared U[V], , U, let V : int)
}
