#pragma once

/// How the calls of a `GpuBackend` find their device.

#include "backend/device_core.hpp"

#include <ingot/gpu_backend.hpp>

#include <shared_mutex>
#include <unordered_map>

namespace ingot {

struct GpuBackend::State {
    std::shared_ptr<driver::Driver> driver;
    std::uint32_t id = 0;
    std::uint32_t fork_depth = os::fork_depth();
    std::string name;
    std::vector<AdapterInfo> adapters;

    mutable std::shared_mutex mutex;
    std::unordered_map<std::uint32_t, std::shared_ptr<DeviceCore>> devices;
    std::uint32_t devices_made = 0;

    template <class Tag>
    std::shared_ptr<DeviceCore> find(ObjectHandle<Tag> handle) const {
        const std::shared_lock lock(mutex);
        const auto entry = handle.backend == id ? devices.find(handle.device) : devices.end();
        return entry != devices.end() ? entry->second : nullptr;
    }

    bool is_inherited() const { return os::fork_depth() != fork_depth; }

    /// Runs `body` on the handle's device, and returns its result or its error. It must not call the driver.
    template <class Tag, class Body>
    auto on_books(ObjectHandle<Tag> handle, const char* noun, const Body& body) const {
        return guarded([&] {
            check_backend(handle, id, noun);
            const std::shared_ptr<DeviceCore> device = find(handle);
            if (!device) {
                fail(ErrorCode::stale_handle, "the {}{} was destroyed", noun,
                     std::is_same_v<Tag, DeviceTag> ? "" : "'s device");
            }
            return body(*device);
        });
    }

    /// The same for a body that may call the driver.
    template <class Tag, class Body>
    auto on(ObjectHandle<Tag> handle, const char* noun, const Body& body) const {
        return on_books(handle, noun, [&](DeviceCore& device) {
            device.check_process();
            return body(device);
        });
    }

    /// The same as `on_books`, under the device's lock.
    template <class Tag, class Body>
    auto read(ObjectHandle<Tag> handle, const char* noun, const Body& body) const {
        return on_books(handle, noun, [&](DeviceCore& device) { return locked(device, [&] { return body(device); }); });
    }

    /// The same as `on`, for a call that has no error to give.
    template <class Tag, class Body>
    void destroy(ObjectHandle<Tag> handle, const Body& body) const {
        if (const std::shared_ptr<DeviceCore> device = is_inherited() ? nullptr : find(handle)) {
            static_cast<void>(guarded([&] { body(*device); }));
        }
    }
};

}  // namespace ingot
