#pragma once

/// What the GPU tells the host about a submission: refused counts, the faults of checked mode, and prints. Each has
/// its place in the work's payload.

#include "backend/pipeline_record.hpp"

#include <array>
#include <optional>

namespace ingot {

struct DeviceCore;

/// What `ingot_context` in shaders/ingot/debug.slang leads to. A bit for each slot follows, in `declared_words` words.
struct DispatchContext {
    /// The addresses of its `ShaderFault`, of the sink, and of the submission's prints.
    std::uint64_t fault = 0;
    std::uint64_t sink = 0;
    std::uint64_t prints = 0;
    /// Its position in `Reports::watched`.
    std::uint64_t dispatch = 0;
    /// The slot entries of blank textures: 2D of floats and of integers, and then 3D.
    std::array<std::uint64_t, 4> spare_textures{};
    /// Zero if it may reach any slot.
    std::uint64_t declared_words = 0;
};

struct ShaderFault {
    enum class Kind : std::uint32_t { none, range, null, stale, undeclared };

    Kind kind = Kind::none;
    BindlessIndex handle;
    std::int64_t index = 0;
    std::uint64_t length = 0;
    /// Of a bound buffer.
    std::uint64_t address = 0;
    std::array<std::uint32_t, 3> thread{};
};

/// Holds two elements of any buffer that a checked shader takes.
inline constexpr std::uint64_t sink_bytes = std::uint64_t{256} << 10;
/// For each submission.
inline constexpr std::uint32_t print_words = 1U << 18;

struct Reports {
    struct Indirect {
        std::uint64_t offset = 0;
        std::string name;
    };
    /// A buffer's address or a handle's bits, with the parameter that was given it.
    struct Given {
        std::uint64_t key = 0;
        const Parameter* parameter = nullptr;
        std::uint64_t size = 0;
    };
    /// A dispatch that is checked, or prints.
    struct Watched {
        std::uint64_t fault = 0;
        std::string name;
        std::shared_ptr<const PipelineRecord> pipeline;
        std::vector<Given> given;
    };

    /// Logs the prints, and returns the first error. Needs the device's lock.
    std::optional<Error> read(const DeviceCore& device, const std::byte* payload) const;

    std::vector<Indirect> indirect;
    std::vector<Watched> watched;
    std::optional<std::uint64_t> prints;
};

}  // namespace ingot
