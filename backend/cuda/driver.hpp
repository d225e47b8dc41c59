#pragma once

#include <ingot/driver.hpp>
#include <ingot/registry.hpp>

namespace ingot::cuda {

Result<std::unique_ptr<driver::Driver>> open_driver(const BackendOptions& options);

}  // namespace ingot::cuda
