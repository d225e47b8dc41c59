// Buffers and textures reached through the device's slot table.
implementing ingot;

/// These two stand for the slot table. The compiler turns a load from either into the look-up of a handle, and bounds
/// each access through a pointer that is made from such an address.
StructuredBuffer<uint64_t> ingot_slot_addresses;
StructuredBuffer<uint64_t> ingot_slot_sizes;

#if INGOT_STD430
#define INGOT_POINTER(T) LayoutPtr<T, Std430DataLayout>
#else
#define INGOT_POINTER(T) T*
#endif
#define INGOT_SLOT_ELEMENT(T, index, i) ((INGOT_POINTER(T))ingot_slot_addresses[index] + i)

/// Slang's `sizeof` leaves out the padding at the end.
[ForceInline]
uint64_t slot_count<T>(uint index) { return ingot_slot_sizes[index] / uint64_t((INGOT_POINTER(T))0 + 1); }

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

/// A texture named by its bindless index: 32 bits that can be stored anywhere. `T` is a texture's type, such as
/// `Texture2D<float4>` or `RWTexture3D<float>`.
[ingot_handle]
public struct BindlessTexture<T : IOpaqueDescriptor> {
    public uint index;
    public __init() { index = 0; }
    public __init(uint bindless_index) { index = bindless_index; }
    public property bool is_null { get { return index == 0; } }
}

#define INGOT_TEXTURE _Texture<Texel, Shape, isArray, 0, 0, access, 0, 0, format>

public extension<Texel : ITexelElement, Shape : __ITextureShape, let isArray : int, let access : int, let format : int>
BindlessTexture<INGOT_TEXTURE> {
    // The compiler takes an index into Slang's heap for a handle.
    [ForceInline]
    public INGOT_TEXTURE get() { return getDescriptorFromHandle(DescriptorHandle<INGOT_TEXTURE>(uint2(index, 0))); }
}
