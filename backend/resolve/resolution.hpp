#pragma once

/// Resolving checks commands against a device's resources, and turns them into driver operations. It only reads the
/// resources, so a command that throws has changed nothing. Lists, graphs and host operations all resolve alike.

#include "backend/resolve/count_kernels.hpp"
#include "backend/resolve/reports.hpp"
#include "backend/resources/pipelines.hpp"

#include <array>
#include <memory_resource>
#include <set>

namespace ingot {

/// A graph's commands name the buffers that get their memory late by their number in a table.
inline constexpr std::uint32_t late_backend = UINT32_MAX;
inline BufferHandle late_buffer(std::uint32_t number) { return {late_backend, 0, number, 0}; }
inline bool is_late(BufferHandle handle) { return handle.backend == late_backend; }

/// What resolving reads from, and all that it gives. The resources' lock must be held while it is used.
class Resolution {
    // Short lists resolve with no allocation.
    std::array<std::byte, 2048> room_;
    std::pmr::monotonic_buffer_resource arena_{room_.data(), room_.size()};

public:
    Resolution(const Resources& resources, const ResourceLock& lock, Work& into,
               std::span<const BufferHandle> late = {})
        : work(into), resources_(resources), lock_(lock), late_(late) {}

    // These throw if the handle names nothing, and can add what they find to `inputs`.

    const BufferRecord& buffer(BufferHandle handle) {
        return note(
            &resources_.get(lock_, is_late(handle) && handle.index < late_.size() ? late_[handle.index] : handle));
    }
    const BufferRecord& buffer(BindlessIndex index) { return note(&slots().buffer(index)); }
    const TextureRecord& texture(TextureHandle handle) { return note(&resources_.get(lock_, handle)); }
    const TextureRecord& texture(BindlessIndex index) { return note(&slots().texture(index)); }
    const SetRecord& set(ResourceSetHandle handle) {
        const SetRecord& set = resources_.get(lock_, handle);
        if (lists_inputs) {
            inputs.push_back(&set);
            for (const auto& [group, count] : set.groups) {
                inputs.push_back(group);
            }
        }
        return set;
    }
    const PipelineRecord& pipeline(PipelineHandle handle) {
        const PipelineRecord& pipeline = resources_.get(lock_, handle);
        if (lists_inputs) {
            inputs.push_back(&pipeline);
        }
        return pipeline;
    }
    std::shared_ptr<const PipelineRecord> share(PipelineHandle handle) const { return resources_.share(lock_, handle); }

    const SlotTable& slots() const { return resources_.slots(lock_); }
    const DeviceInfo& device() const { return resources_.device(); }
    /// For arrays that last no longer than this does.
    std::pmr::memory_resource* arena() { return &arena_; }

    Work& work;
    /// A caller that resolves dispatches sets this, and has prepared the kernels that they need.
    const CountKernels* count_kernels = nullptr;
    std::vector<Report> reports;
    /// For a caller that releases the lock before it submits the work, which is stale if one of the inputs changes.
    bool lists_inputs = false;
    std::pmr::vector<const Watchable*> inputs{&arena_};
    /// The work cannot run until these have been compiled.
    std::set<MissingVariant> missing;

private:
    template <class Record>
    const Record& note(const Record* record) {
        if (lists_inputs && (inputs.size() < 2 || inputs[inputs.size() - 2] != record)) {
            inputs.push_back(record);
            inputs.push_back(record->storage.get());
        }
        return *record;
    }

    const Resources& resources_;
    const ResourceLock& lock_;
    std::span<const BufferHandle> late_;
};

}  // namespace ingot
