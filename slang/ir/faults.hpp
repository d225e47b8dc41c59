#pragma once

#include "slang/ir/arguments.hpp"
#include "slang/ir/shared_records.hpp"

namespace ingot::ir {

/// The members of a `ShaderFault`. Those that are null are reported as zero.
struct Fault {
    Value kind = nullptr;
    Value handle = nullptr;
    Value index = nullptr;
    Value length = nullptr;
    Value address = nullptr;
};

/// What a handle leads to.
struct Slot {
    Value address = nullptr;
    /// In bytes, and zero unless the handle is live.
    Value size = nullptr;
    Value is_live = nullptr;
    /// Whether the dispatch may go through it. In checked mode a live handle must be declared too.
    Value is_allowed = nullptr;
    /// In checked mode, the kind of fault that a failed access through it is.
    Value fault = nullptr;
};

/// Looks handles up, and in checked mode reports bad accesses.
class Faults {
public:
    Faults(Module& module, Arguments& arguments, bool is_checked)
        : module_(module), arguments_(arguments), is_checked_(is_checked) {}

    bool is_checked() const { return is_checked_; }
    Value kind(ShaderFault::Kind kind) const { return module_.constant(static_cast<std::uint32_t>(kind)); }

    Slot find_slot(Builder& builder, Value handle, bool is_texture);
    void report(Builder& builder, const Fault& fault);
    /// Runs `access` if `is_good`. Otherwise it gives zeros of the same types, and in checked mode reports
    /// `describe()`. With a null condition the access always runs.
    Values guard(Builder& builder, Value is_good, const std::function<Values()>& access,
                 const std::function<Fault()>& describe);

private:
    Value is_declared(Builder& builder, Value slot);
    Value make_reporter();

    Module& module_;
    Arguments& arguments_;
    bool is_checked_;
    Value reporter_ = nullptr;
};

}  // namespace ingot::ir
