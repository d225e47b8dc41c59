#pragma once

#include <ingot/owned.hpp>

namespace ingot {

/// Owns a counter that submissions wait for and signal through `SubmitSync`, and that an engine or another device can
/// use too. `GpuBackend` describes each operation. Thread-safe.
class INGOT_API SharedTimeline : public Owned<SharedTimelineHandle> {
public:
    SharedValue at(std::uint64_t value) const { return {handle(), value}; }

    Result<NativeTimeline> native() const { return backend().native_timeline(*this); }
    Result<SharedSemaphore> export_semaphore() const { return backend().export_timeline(*this); }

private:
    friend class Device;
    using Owned::Owned;
};

}  // namespace ingot
