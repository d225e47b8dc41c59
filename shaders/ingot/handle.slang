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
uint64_t slot_address(uint index) { return slot_word(ingot_slot_table, (index & 0xfffff) * 2); }

[ForceInline]
uint64_t slot_size(uint index) { return slot_word(ingot_slot_table, (index & 0xfffff) * 2 + 1); }

#ifdef INGOT_CHECKED

/// In checked mode the top 14 bits of a size say that the slot is in use, whether by a texture, and its generation.
uint handle_fault(uint index, bool texture) {
    if (index == 0) {
        return fault_null;
    }
    if (uint(slot_size(index) >> 50) != ((texture ? 0x3000 : 0x2000) | index >> 20)) {
        return fault_stale;
    }
    // A dispatch that declares what it reaches has a bit for each slot.
    let slot = index & 0xfffff;
    let words = context_word(ingot_context, 8);
    if (words == 0 || (slot / 64 < words && (context_word(ingot_context, 9 + slot / 64) >> slot % 64 & 1) != 0)) {
        return 0;
    }
    return fault_undeclared;
}

uint64_t checked_count(uint index, uint64_t stride) {
    let fault = handle_fault(index, false);
    if (fault == fault_stale) {
        report_fault(fault, index, 0, 0);
    }
    return fault == fault_null || fault == fault_stale ? 0 : (slot_size(index) << 14 >> 14) / stride;
}

uint64_t checked_element(uint index, uint64_t element, uint64_t stride) {
    let count = checked_count(index, stride);
    let fault = handle_fault(index, false);
    if (fault != 0 || element >= count) {
        report_fault(fault != 0 ? fault : fault_range, index, element, count);
        return context_word(ingot_context, 1);
    }
    return slot_address(index) + element * stride;
}

/// `spare` picks the blank texture that stands in for a bad handle's.
uint64_t texture_word(uint index, uint spare) {
    let fault = handle_fault(index, true);
    if (fault != 0) {
        report_fault(fault, index, 0, 0);
        return context_word(ingot_context, 4 + spare);
    }
    return slot_address(index);
}

#define INGOT_SLOT_ELEMENT(T, index, i) \
    global_pointer<T>(checked_element(index, uint64_t(i.toInt64()), element_stride(global_pointer<T>(0))))
#define INGOT_SLOT_COUNT(T, index) checked_count(index, element_stride(global_pointer<T>(0)))

#else

[ForceInline]
uint64_t texture_word(uint index, uint spare) { return slot_address(index); }

#define INGOT_SLOT_ELEMENT(T, index, i) (global_pointer<T>(slot_address(index)) + i)
#define INGOT_SLOT_COUNT(T, index) slot_size(index) / element_stride(global_pointer<T>(slot_address(index)))

#endif

[ForceInline]
uint64_t slot_count<T>(uint index) { return INGOT_SLOT_COUNT(T, index); }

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
        [ForceInline] get { return *INGOT_SLOT_ELEMENT(T, index, i); }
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
        [ForceInline] get { return *INGOT_SLOT_ELEMENT(T, index, i); }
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
}

#define INGOT_TEXTURE _Texture<Texel, Shape, 0, 0, 0, access, 0, 0, format>

public extension<Texel : ITexelElement, Shape : __ITextureShape, let access : int, let format : int>
BindlessTexture<INGOT_TEXTURE> {
    [ForceInline]
    public INGOT_TEXTURE get() {
        let spare = 2 * (Shape.dimensions - 2) + (Texel.Element is uint ? 1 : 0);
        return texture_at<INGOT_TEXTURE>(texture_word(index, spare));
    }
}
