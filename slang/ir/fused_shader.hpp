#pragma once

/// Several shaders as one kernel, in which each thread runs them in turn.
///
/// Its parameters are those of the parts, in order, and so are its bindings and its user words. After the parts' words
/// come its own: a zero, and then for each part its group counts if it is guarded, and the length of each bounded
/// buffer that is kept in registers.

#include <ingot/shader_desc.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

/// A buffer whose bytes never leave the threads. It is not bound.
struct KeptBuffer {
    std::uint32_t parameter = 0;
    /// Whether an index may be past the buffer's end.
    std::uint32_t is_bounded = 0;

    friend auto operator<=>(const KeptBuffer&, const KeptBuffer&) = default;
};

/// How one shader is changed to be a part.
struct PartShape {
    /// Whether the kernel has other groups than the part, so that the part's own must be worked out.
    bool is_guarded = false;
    std::vector<KeptBuffer> kept;
    /// For each of the `ThreadAccesses` to those buffers, in order, its first byte among the thread's registers.
    std::vector<std::uint32_t> positions;

    friend auto operator<=>(const PartShape&, const PartShape&) = default;
};

struct FusedPart {
    ShaderDesc shader;
    PipelineOptions options;
    /// That of its `ThreadAccesses`.
    std::string digest;
    PartShape shape;
};

}  // namespace ingot
