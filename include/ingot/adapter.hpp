#pragma once

#include <ingot/texture_desc.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace ingot {

enum class AdapterType { discrete_gpu, integrated_gpu, virtual_gpu, cpu, other };

/// How a buffer outgrows its memory.
enum class ResizeMethod {
    /// The buffer is copied on the device.
    copy,
    /// A buffer of at least `Limits::in_place_resize_bytes` grows where it is, and shrinks by decommitting memory.
    in_place,
};

struct Capabilities {
    /// Always false: Ingot is compute-only.
    bool graphics = false;
    bool float16 = false;
    bool float64 = false;
    bool int8 = false;
    bool int16 = false;
    bool int64 = false;
    bool int64_atomics = false;
    bool float32_atomic_add = false;
    bool wave_operations = false;
    /// Whether shaders can reach textures through `BindlessTexture`.
    bool texture_handles = false;
    /// Whether the device can import buffers and textures, and whether it can import timelines. A Vulkan device can
    /// also export whatever it can import.
    bool shared_memory = false;
    bool shared_timelines = false;
    ResizeMethod resize = ResizeMethod::copy;
    /// Whether the device multiplies cooperative matrices of 16 x 16 `half`, or `BFloat16`, and sums them in `float`.
    bool f16_matrices = false;
    bool bf16_matrices = false;
};

struct Limits {
    std::array<std::uint32_t, 3> max_groups{};
    std::array<std::uint32_t, 3> max_group_size{};
    std::uint32_t max_group_threads = 0;
    std::uint32_t max_groupshared_bytes = 0;
    std::uint32_t wave_size = 0;
    std::uint64_t max_buffer_bytes = 0;
    std::uint64_t in_place_resize_bytes = std::uint64_t{32} << 20;
    /// The most texels along each axis.
    std::uint32_t max_texture_size_2d = 0;
    std::uint32_t max_texture_size_3d = 0;
    /// How many textures and views can have given out their bindless index at once.
    std::uint32_t max_texture_handles = 0;
    std::uint32_t max_bindings = 256;
    std::uint32_t max_words = 4096;
    std::uint32_t max_contexts = 1024;
    /// The most layers of a texture, where each face of a cube counts as one. A 1D texture has the limit of a 2D one.
    std::uint32_t max_texture_layers = 0;
};

/// A GPU that a device can be created on.
struct AdapterInfo {
    /// The position in `GpuBackend::adapters()`, where the most capable comes first.
    std::uint32_t index = 0;
    std::string backend{};
    std::string name{};
    std::string vendor{};
    std::string driver{};
    AdapterType type = AdapterType::other;
    /// The UUID is the same on every backend that reaches this GPU.
    std::array<std::uint8_t, 16> uuid{};
    std::uint64_t memory_bytes = 0;
    Capabilities capabilities{};
    Limits limits{};
    /// The texture formats that the GPU supports.
    std::map<TextureFormat, FormatSupport> formats{};
};

struct DeviceDesc {
    std::uint32_t adapter = 0;
    /// How many buffers, textures and views can live at once. The default is also the highest value allowed.
    std::uint32_t max_bindless_slots = (1U << 20) - 1;
    /// The most device memory to hold for buffers and textures, pooled memory included. Zero leaves the limit to the
    /// driver.
    std::uint64_t memory_budget = 0;
    /// Before Ingot takes more memory from the driver, it gives back the unused memory above this amount.
    std::uint64_t max_pooled_bytes = std::uint64_t{1} << 30;
    /// `submit` waits while its context has this many unfinished submissions.
    std::uint32_t max_submissions_in_flight = 256;
    /// Reports shaders' bad indices and handles, at some cost in speed. `INGOT_CHECKED=1` sets it too.
    bool checked = false;
    /// Lets a wait keep its core busy, to see sooner that the GPU is done. Otherwise every wait sleeps.
    bool busy_waits = true;
};

/// Bindless slots are counted by category. Buffers and textures draw on the same slots; samplers take none.
enum class SlotCategory { scattered, broadcast, texture, storage_image, sampler };

struct SlotCounts {
    std::uint32_t limit = 0;
    /// The count leaves out the slots of destroyed buffers that submitted work may still reach.
    std::uint32_t free = 0;
};

/// Bytes of one kind of memory.
struct MemoryUsage {
    /// The bytes in buffers and textures, including destroyed objects that submitted work may still reach.
    std::uint64_t live = 0;
    /// The bytes that Ingot keeps from the driver for later buffers.
    std::uint64_t pooled = 0;
    /// The highest that `live` has been.
    std::uint64_t peak = 0;
};

struct MemoryStats {
    MemoryUsage device{};
    MemoryUsage host_visible{};
    /// Pinned host memory that Ingot holds for transfers.
    std::uint64_t staging = 0;
};

}  // namespace ingot
