#pragma once

/// What the GPU tells the host about a submission: refused counts, the faults of checked mode, and prints. Each has
/// its place in the work's payload.

#include "backend/pipeline_record.hpp"
#include "slang/ir/shared_records.hpp"

#include <optional>

namespace ingot {

struct DeviceCore;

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
