#pragma once

#include <ingot/scheme.hpp>

#include <functional>
#include <variant>

namespace ingot::python {

/// Work that another extension module has prepared, for an executor to submit or to record.
struct DeferredCall {
    std::function<Result<void>(const std::variant<Context, Scheme>& on)> run;
};

}  // namespace ingot::python
