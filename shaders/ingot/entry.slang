// Typed entry points, and the types of their parameters.
implementing ingot;

/// Marks a typed entry point.
[__AttributeUsage(_AttributeTargets.Function)]
public struct ingot_computeAttribute {}

/// Stands in for `[numthreads]` and `[shader]` while a typed entry point is compiled as a plain function.
[__AttributeUsage(_AttributeTargets.Function)]
public struct ingot_inertAttribute {}

public typealias Scattered<T> = RWStructuredBuffer<T>;
public typealias BufRO<T> = StructuredBuffer<T>;
public typealias ByteAddress = RWByteAddressBuffer;
public typealias Interpolated<T : ITexelElement> = Texture2D<T>;
public typealias DirectSpatial<T : ITexelElement> = RWTexture2D<T>;
public typealias Filter = SamplerState;

#define INGOT_ID_TYPE(Name)                                         \
    public struct Name {                                            \
        public uint x;                                              \
        public uint y;                                              \
        public uint z;                                              \
        public __init(uint3 id) { x = id.x; y = id.y; z = id.z; }   \
        public property uint2 xy { get { return uint2(x, y); } }    \
        public property uint2 xz { get { return uint2(x, z); } }    \
        public property uint2 yz { get { return uint2(y, z); } }    \
        public property uint3 xyz { get { return uint3(x, y, z); } }\
    }

/// The thread's position in the whole dispatch.
INGOT_ID_TYPE(ThreadId)
/// The group's position in the dispatch.
INGOT_ID_TYPE(GroupId)
/// The thread's position in its group.
INGOT_ID_TYPE(GroupThreadId)

/// The three group counts that an indirect dispatch reads.
public struct DispatchShape {
    public uint x;
    public uint y;
    public uint z;
}
