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

__generic<T : ITexelElement, Shape : __ITextureShape, let sampleCount : int, let format : int>
extension _Texture<T, Shape, 0, 0, sampleCount, 0, 0, 0, format> {
    [ForceInline] T ingot_Load(vector<int, Shape.dimensions + 1> at) { return Load(at); }
    [ForceInline] T ingot_Load(vector<int, Shape.dimensions + 1> at, constexpr vector<int, Shape.planeDimensions> offset) {
        return Load(at, offset);
    }
}

__generic<T : ITexelElement, Shape : __ITextureShape, let sampleCount : int, let format : int>
extension _Texture<T, Shape, 0, 0, sampleCount, 1, 0, 0, format> {
    [ForceInline] T ingot_Load(vector<int, Shape.dimensions> at) { return Load(at); }
    [ForceInline] void ingot_Store(vector<int, Shape.dimensions> at, T texel) { Store(at, texel); }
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
