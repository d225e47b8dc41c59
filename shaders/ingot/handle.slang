// Buffers and textures reached through the device's slot table.
implementing ingot;

/// Two words a slot: the buffer's address, then its size in bytes; or the driver's word for a texture, then zero.
/// The runtime binds it by this name.
StructuredBuffer<uint64_t> ingot_slot_table;

[ForceInline]
uint64_t slot_word(StructuredBuffer<uint64_t> table, uint word) {
    __target_switch {
    case cuda: __intrinsic_asm "ingot_load_invariant($0.data + $1)";
    default: return table[word];
    }
}

[ForceInline]
T* global_pointer<T>(uint64_t address) {
    __target_switch {
    case cuda: __intrinsic_asm "(($TR)__cvta_global_to_generic($0))";
    default: return (T*)address;
    }
}

/// Slang's `sizeof` is the scalar layout's on every target, and leaves out the padding at the end.
[ForceInline]
uint64_t element_stride<T>(T* element) {
    __target_switch {
    case cuda: __intrinsic_asm "sizeof(*$0)";
    default: return uint64_t((sizeof(T) + alignof(T) - 1) / alignof(T) * alignof(T));
    }
}

[ForceInline]
T* slot_elements<T>(uint index) {
    return global_pointer<T>(slot_word(ingot_slot_table, (index & 0xfffff) * 2));
}

[ForceInline]
uint64_t slot_count<T>(uint index) {
    return slot_word(ingot_slot_table, (index & 0xfffff) * 2 + 1) / element_stride(slot_elements<T>(index));
}

/// Tells a handle from a struct of the same name, in reflection.
[__AttributeUsage(_AttributeTargets.Struct)]
struct ingot_handleAttribute {}

/// What the two kinds of handle have in common.
#define INGOT_HANDLE_MEMBERS(Self)                                                                  \
    public uint index;                                                                              \
    public __init() { index = 0; }                                                                  \
    public __init(uint bindless_index) { index = bindless_index; }                                  \
    public static Self<T> null() { return Self<T>(); }                                              \
    public property bool is_null { get { return index == 0; } }                                     \
    public property uint count { [ForceInline] get { return uint(slot_count<T>(index)); } }         \
    public property uint64_t count64 { [ForceInline] get { return slot_count<T>(index); } }

/// A buffer of `T` that the shader only reads. It has the size and meaning of `Handle<T>`.
[ingot_handle]
public struct HandleRO<T> {
    INGOT_HANDLE_MEMBERS(HandleRO)

    __implicit_conversion(100)
    public __init(Handle<T> handle) { index = handle.index; }

    public __subscript<I : __BuiltinIntegerType>(I i) -> T {
        [ForceInline] get { return *(slot_elements<T>(index) + i); }
    }
}

/// A buffer of `T`, named by its bindless index: 32 bits that can be stored anywhere. The null handle is zero, and
/// has a `count` of zero.
[ingot_handle]
public struct Handle<T> {
    INGOT_HANDLE_MEMBERS(Handle)

    // Only this form of subscript writes a single field. `get` and `set` would store the whole element, and a `ref`
    // accessor loses writes.
    public __subscript<I : __BuiltinIntegerType>(I i) -> Ref<T, Access.ReadWrite, AddressSpace.Device> {
        [ForceInline] get { return *(slot_elements<T>(index) + i); }
    }
}

[ForceInline]
T texture_at<T : IOpaqueDescriptor>(uint64_t word) {
    __target_switch {
    case cuda: __intrinsic_asm "$0";
    default: return getDescriptorFromHandle(DescriptorHandle<T>(uint2(uint(word), 0)));
    }
}

/// A texture named by its bindless index: 32 bits that can be stored anywhere. `T` is a texture's type, such as
/// `Texture2D<float4>` or `RWTexture3D<float>`.
[ingot_handle]
public struct BindlessTexture<T : IOpaqueDescriptor> {
    public uint index;
    public __init() { index = 0; }
    public __init(uint bindless_index) { index = bindless_index; }
    public property bool is_null { get { return index == 0; } }

    [ForceInline]
    public T get() { return texture_at<T>(slot_word(ingot_slot_table, (index & 0xfffff) * 2)); }
}
