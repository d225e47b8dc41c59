#pragma once

#include "backend/footprint.hpp"
#include "backend/reports.hpp"
#include "backend/work.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ingot {

/// The objects that retained work was resolved against, each with its version then.
struct Witnesses {
    std::vector<std::pair<BufferHandle, std::uint64_t>> buffers;
    std::vector<std::pair<TextureHandle, std::uint64_t>> textures;
    std::vector<std::pair<ResourceSetHandle, std::uint64_t>> sets;
};

/// A submission, host operation or graph while it is put together.
struct Job {
    /// Null while a host operation is only being checked.
    Work* work = nullptr;
    Footprint footprint;
    /// Null if there are none. Their offsets count from `reports_at` in the payload.
    std::shared_ptr<Reports> reports;
    std::uint64_t reports_at = 0;
    /// Of its first few dispatches, for the error if the device is lost.
    std::string labels;
    /// What must last until it completes.
    std::vector<Held> held;
    /// Set if the work is for a graph.
    Witnesses* retained = nullptr;
    driver::SharedObjects shared_objects;

    /// Runs `add`, which adds one command. Barriers come from addresses, so a command that touches memory with several
    /// of those gets a barrier on either side.
    template <class Add>
    void add_command(const Add& add) {
        const std::size_t first = work->operations().size();
        add();
        if (footprint.take_twin_touch()) {
            work->isolate(first);
        }
    }

    Reports& own_reports() { return *(reports ? reports : reports = std::make_shared<Reports>()); }

    void add_label(std::string_view label) {
        constexpr std::size_t most = 300;
        if (labels.size() < most && !label.empty() && !labels.ends_with(label)) {
            labels.append(labels.empty() ? "" : ", ").append(label.substr(0, most));
            labels += labels.size() < most ? "" : " and more";
        }
    }

    const BufferRecord& see(const BufferRecord* buffer) const {
        if (retained != nullptr) {
            retained->buffers.emplace_back(buffer->handle, buffer->storage->version);
        }
        return *buffer;
    }
    const TextureRecord& see(const TextureRecord* texture) const {
        if (retained != nullptr) {
            retained->textures.emplace_back(texture->handle, texture->storage->version);
        }
        return *texture;
    }
    void see(ResourceSetHandle handle, const SetRecord& set) const {
        if (retained != nullptr) {
            retained->sets.emplace_back(handle, set.version);
        }
    }
};

}  // namespace ingot
