#pragma once

#include "support/failure.hpp"

#include <ingot/handles.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace ingot {

/// Throws unless `handle` comes from the backend with this number.
template <class Tag>
void check_backend(ObjectHandle<Tag> handle, std::uint32_t backend, const char* noun) {
    if (!handle) {
        fail(ErrorCode::null_handle, "the {} handle is null", noun);
    }
    if (handle.backend != backend) {
        fail(ErrorCode::foreign_handle,
             "the {} handle comes from another backend, or from a device that was opened separately", noun);
    }
}

/// One device's objects of one kind, by generational handle. `Pointer` owns an object.
template <class Tag, class Pointer>
class HandleMap {
public:
    using Key = ObjectHandle<Tag>;

    HandleMap(DeviceHandle device, const char* noun) : device_(device), noun_(noun) {}

    Key insert(Pointer object) {
        if (free_.empty()) {
            entries_.emplace_back();
            free_.push_back(static_cast<std::uint32_t>(entries_.size() - 1));
        }
        const std::uint32_t index = free_.back();
        free_.pop_back();
        entries_[index].object = std::move(object);
        ++size_;
        return {device_.backend, device_.device, index, entries_[index].generation};
    }

    bool contains(Key handle) const {
        return handle.backend == device_.backend && handle.device == device_.device && handle.index < entries_.size() &&
               entries_[handle.index].generation == handle.generation && entries_[handle.index].object;
    }

    /// Throws the reason if the handle names nothing here.
    const Pointer& get(Key handle) const {
        if (!contains(handle)) [[unlikely]] {
            refuse(handle);
        }
        return entries_[handle.index].object;
    }

    /// Empty if the handle names nothing here.
    Pointer take(Key handle) {
        if (!contains(handle)) {
            return {};
        }
        Entry& entry = entries_[handle.index];
        if (++entry.generation != 0) {  // An entry whose generations are used up stays empty.
            free_.push_back(handle.index);
        }
        --size_;
        return std::exchange(entry.object, {});
    }

    /// Returns what the handle named.
    Pointer replace(Key handle, Pointer object) {
        get(handle);
        return std::exchange(entries_[handle.index].object, std::move(object));
    }

    std::vector<Key> handles() const {
        std::vector<Key> all;
        for (std::uint32_t index = 0; index < entries_.size(); ++index) {
            if (entries_[index].object) {
                all.push_back({device_.backend, device_.device, index, entries_[index].generation});
            }
        }
        return all;
    }

    std::size_t size() const { return size_; }

    template <class Visit>
    void for_each(const Visit& visit) const {
        for (const Entry& entry : entries_) {
            if (entry.object) {
                visit(*entry.object);
            }
        }
    }

private:
    struct Entry {
        Pointer object;
        std::uint32_t generation = 1;
    };

    [[noreturn]] void refuse(Key handle) const {
        check_backend(handle, device_.backend, noun_);
        if (handle.device != device_.device) {
            fail(ErrorCode::wrong_device, "the {} belongs to device {}, not to device {}", noun_, handle.device,
                 device_.device);
        }
        fail(ErrorCode::stale_handle, "the {} was destroyed", noun_);
    }

    DeviceHandle device_;
    const char* noun_;
    std::vector<Entry> entries_;
    std::vector<std::uint32_t> free_;
    std::size_t size_ = 0;
};

}  // namespace ingot
