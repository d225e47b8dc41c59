// Takes the place of the Vulkan backend in a build without it.
#include "backend/vulkan/driver.hpp"

ingot::Result<std::unique_ptr<ingot::driver::Driver>> ingot::vulkan::open_driver(const BackendOptions& /*options*/) {
    return Error{ErrorCode::unavailable, "Ingot was built with INGOT_WITH_VULKAN off"};
}
