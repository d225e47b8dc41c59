#pragma once

#include <cstdint>

namespace ingot {

/// Names an object of a `GpuBackend`, without owning it. Any use after the object is destroyed is an error that says
/// so. The fields mean nothing to callers; a default handle is null.
template <class Tag>
struct ObjectHandle {
    std::uint32_t backend = 0;
    std::uint32_t device = 0;
    std::uint32_t index = 0;
    std::uint32_t generation = 0;

    explicit operator bool() const { return backend != 0; }
    friend bool operator==(const ObjectHandle&, const ObjectHandle&) = default;
};

using DeviceHandle = ObjectHandle<struct DeviceTag>;
using ContextHandle = ObjectHandle<struct ContextTag>;
using BufferHandle = ObjectHandle<struct BufferTag>;
using TextureHandle = ObjectHandle<struct TextureTag>;
using SharedTimelineHandle = ObjectHandle<struct SharedTimelineTag>;
using ShaderHandle = ObjectHandle<struct ShaderTag>;
using PipelineHandle = ObjectHandle<struct PipelineTag>;
using ResourceSetHandle = ObjectHandle<struct ResourceSetTag>;

/// A buffer's or texture's name on the GPU: its slot in the low 20 bits and the slot's generation in the high 12. Zero
/// is null.
struct BindlessIndex {
    static constexpr std::uint32_t slot_bits = 20;

    std::uint32_t bits = 0;

    constexpr std::uint32_t slot() const { return bits & ((1U << slot_bits) - 1); }
    constexpr std::uint32_t generation() const { return bits >> slot_bits; }
    explicit constexpr operator bool() const { return bits != 0; }
    friend bool operator==(const BindlessIndex&, const BindlessIndex&) = default;
};

/// The C++ side of the shader's `Handle<T>`: four bytes to store in buffers or pass as a parameter.
template <class T>
struct Handle {
    BindlessIndex index{};

    explicit constexpr operator bool() const { return static_cast<bool>(index); }
    constexpr operator Handle<const T>() const { return {index}; }
    friend bool operator==(const Handle&, const Handle&) = default;
};

/// The C++ side of the shader's read-only `HandleRO<T>`.
template <class T>
using HandleRO = Handle<const T>;

}  // namespace ingot
