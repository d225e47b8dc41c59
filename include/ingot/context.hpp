#pragma once

#include <ingot/command_list.hpp>
#include <ingot/owned.hpp>
#include <ingot/timeline.hpp>

#include <vector>

namespace ingot {

/// Owns an ordered sequence of submissions. Contexts run side by side; `GpuBackend` describes each operation.
/// Thread-safe.
class INGOT_API Context : public Owned<ContextHandle> {
public:
    Result<TimelineValue> submit(const CommandList& commands, const SubmitSync& sync = {}) const {
        return backend().submit(*this, commands, sync);
    }
    Result<TimelineValue> progress() const { return backend().progress(*this); }
    Result<void> wait(TimelineValue value, Timeout timeout = forever) const;
    Result<std::vector<Signal>> poll_signals() const { return backend().poll_signals(*this); }
    Result<NativeContext> native() const { return backend().native_context(*this); }

private:
    friend class Device;
    using Owned::Owned;
};

}  // namespace ingot
