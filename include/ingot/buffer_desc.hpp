#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

namespace ingot {

/// As a size, this means everything from the offset to the end of the buffer or view.
inline constexpr std::uint64_t to_end = std::numeric_limits<std::uint64_t>::max();

/// As the stride of a view, this lets the view fit any shader, whatever the stride of its parent.
inline constexpr std::uint32_t any_stride = std::numeric_limits<std::uint32_t>::max();

enum class BufferKind {
    scattered,  ///< Shaders read and write it.
    broadcast,  ///< Shaders only read it; binding it to a parameter that can write is an error.
    readback,   ///< Host memory that copies land in. It takes no slot, and shaders cannot reach it.
};

enum class BufferFlags : std::uint32_t {
    none = 0,
    uninitialized = 1U << 0,  ///< Skips the zero fill at creation.
    host_visible = 1U << 1,   ///< Lives in host memory that the GPU reaches, and can be mapped.
    shareable = 1U << 2,      ///< Another device on the same GPU can import the buffer, which cannot be resized.
};

constexpr BufferFlags operator|(BufferFlags a, BufferFlags b) {
    return static_cast<BufferFlags>(static_cast<std::uint32_t>(a) | static_cast<std::uint32_t>(b));
}

constexpr bool has_flag(BufferFlags flags, BufferFlags flag) {
    return (static_cast<std::uint32_t>(flags) & static_cast<std::uint32_t>(flag)) != 0;
}

struct BufferDesc {
    /// The logical size in bytes: what shaders, copies and the host see. It can be zero.
    std::uint64_t size = 0;
    /// The bytes to allocate, so that the size can change without reallocation. At least `size` bytes are allocated.
    std::uint64_t capacity = 0;
    /// The bytes from one element to the next. The stride is checked against every shader that the buffer is bound to;
    /// a stride of zero fits any shader.
    std::uint32_t stride = 0;
    BufferKind kind = BufferKind::scattered;
    BufferFlags flags = BufferFlags::none;
    /// Appears in errors.
    std::string name{};
};

/// A range of a buffer with a handle and a slot of its own. It follows the buffer through resizes, and keeps the
/// memory alive if the buffer is destroyed first.
struct ViewDesc {
    std::uint64_t offset = 0;
    std::uint64_t size = to_end;
    /// Zero takes the parent's stride.
    std::uint32_t stride = 0;
    std::string name{};
    /// Makes `set_size` refuse any other size, for a view that several users share.
    bool has_fixed_size = false;
};

/// What a library that is built on buffers needs to know of one, as it is now.
struct BufferState {
    /// Where shaders find the buffer, for questions of alignment and overlap. To use an address, ask for the buffer's
    /// native object.
    std::uint64_t address = 0;
    /// Changes whenever Ingot submits or writes anything that may change the bytes, so that a copy on the host can be
    /// known to be current. There is no version if others can change the bytes.
    std::optional<std::uint64_t> version{};
    bool is_view = false;
};

struct ResizeOptions {
    /// When false, all of the buffer's bytes count as new.
    bool keep_contents = true;
    /// Whether the new bytes are zero. Otherwise they are undefined, which saves the time to fill them.
    bool zeroed = true;
};

}  // namespace ingot
