#pragma once

/// What the GPU tells the host about a submission: refused counts, the faults of checked mode, and prints.

#include "backend/resources/resources.hpp"

#include <functional>
#include <optional>

namespace ingot {

/// For each submission.
inline constexpr std::uint32_t print_words = 1U << 18;

/// A dispatch that has a record in `Section::reports`.
struct Report {
    /// A buffer's address or a handle's bits, with the parameter that was given it.
    struct Given {
        std::uint64_t key = 0;
        const Parameter* parameter = nullptr;
        std::uint64_t size = 0;

        friend bool operator==(const Given&, const Given&) = default;
    };

    std::uint64_t offset = 0;
    std::string name;
    /// If this is set, the record is a `ShaderFault`. Otherwise it has the counts of an indirect dispatch that was
    /// skipped.
    std::shared_ptr<const PipelineRecord> pipeline{};
    std::vector<Given> given{};
    /// In a graph, the number of the dispatch's node.
    std::uint32_t node = 0;

    friend bool operator==(const Report&, const Report&) = default;
};

/// Where the host finds what the GPU wrote.
struct ReportMemory {
    driver::Location records;
    /// Null if nothing prints.
    driver::Location prints;
    /// The address at which the GPU had the records. A print names its dispatch by the address of its record.
    std::uint64_t address = 0;
};

/// Gives the work its `Section::prints`, unless it has that.
void reserve_prints(Work& work);

/// It can be kept past the lock that it was made under, and reads under the scheduler's.
class ReportReader {
public:
    ReportReader(const Resources& resources, const ResourceLock& lock)
        : adapter_(resources.device().adapter), slots_(resources.slots(lock)) {}

    /// Logs the prints, and returns the first error. The reports are in the order of their offsets. `name_of` gives
    /// what the error calls its dispatch.
    std::optional<Error> read(std::span<const Report> reports, const ReportMemory& memory,
                              const std::function<std::string(const Report&)>& name_of = &Report::name) const;

private:
    const AdapterInfo& adapter_;
    const SlotTable& slots_;
};

}  // namespace ingot
