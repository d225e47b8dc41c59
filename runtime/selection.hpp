#pragma once

#include <ingot/registry.hpp>

namespace ingot {

/// Opens each backend that the options allow, in order, until `use` does not throw. If that never happens, it throws
/// an error with the reason for each.
void select_backend(BackendOptions options, const std::function<void(const std::shared_ptr<GpuBackend>&)>& use);

}  // namespace ingot
