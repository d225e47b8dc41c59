#pragma once

#include "backend/footprint.hpp"
#include "backend/work.hpp"

#include <memory>
#include <string>
#include <vector>

namespace ingot {

/// Where an indirect dispatch reports counts that it refused, in its work's payload.
struct IndirectCheck {
    std::uint64_t offset = 0;
    std::string name;
};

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
    /// Null if there are none. Their offsets count from `indirect_reports` in the payload.
    std::shared_ptr<std::vector<IndirectCheck>> indirect_checks;
    std::uint64_t indirect_reports = 0;
    /// What must last until it completes.
    std::vector<Held> held;
    /// Set if the work is for a graph.
    Witnesses* retained = nullptr;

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
