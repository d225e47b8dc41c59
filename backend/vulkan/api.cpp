#include "backend/vulkan/api.hpp"

#include "support/deadline.hpp"
#include "support/os.hpp"

#include <atomic>
#include <cstdlib>

namespace ingot::vulkan {
namespace {

std::string name_of(VkResult result) {
    switch (result) {
        case VK_ERROR_OUT_OF_HOST_MEMORY: return "VK_ERROR_OUT_OF_HOST_MEMORY";
        case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "VK_ERROR_OUT_OF_DEVICE_MEMORY";
        case VK_ERROR_INITIALIZATION_FAILED: return "VK_ERROR_INITIALIZATION_FAILED";
        case VK_ERROR_DEVICE_LOST: return "VK_ERROR_DEVICE_LOST";
        case VK_ERROR_MEMORY_MAP_FAILED: return "VK_ERROR_MEMORY_MAP_FAILED";
        case VK_ERROR_LAYER_NOT_PRESENT: return "VK_ERROR_LAYER_NOT_PRESENT";
        case VK_ERROR_EXTENSION_NOT_PRESENT: return "VK_ERROR_EXTENSION_NOT_PRESENT";
        case VK_ERROR_FEATURE_NOT_PRESENT: return "VK_ERROR_FEATURE_NOT_PRESENT";
        case VK_ERROR_TOO_MANY_OBJECTS: return "VK_ERROR_TOO_MANY_OBJECTS";
        case VK_ERROR_INVALID_EXTERNAL_HANDLE: return "VK_ERROR_INVALID_EXTERNAL_HANDLE";
        case VK_ERROR_UNKNOWN: return "VK_ERROR_UNKNOWN";
        default: return fmt::format("VkResult {}", static_cast<int>(result));
    }
}

struct Exit {
    std::atomic<bool> reached;
    std::atomic<int> destroying;
};

Exit& exit_state() {
    static Exit state;
    return state;
}

}  // namespace

void watch_for_exit() {
    std::atexit([] {
        exit_state().reached = true;
        Deadline(std::chrono::seconds(2)).poll([] { return exit_state().destroying == 0; });
    });
}

void destroy_unless_exited(const std::function<void()>& destroy) {
    ++exit_state().destroying;
    if (!exit_state().reached) {
        destroy();
    }
    --exit_state().destroying;
}

void check_not_exited() {
    if (exit_state().reached) {
        fail(ErrorCode::device_lost, "the process is exiting");
    }
}

PFN_vkGetInstanceProcAddr loader() {
    static auto* const find = os::Library(os::vulkan_loader_library)
                                  .get<std::remove_pointer_t<PFN_vkGetInstanceProcAddr>>("vkGetInstanceProcAddr");
    return find;
}

void fail_call(VkResult result, const char* call) {
    if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
        fail(ErrorCode::unavailable,
             "the Vulkan loader finds no driver; with no GPU, install lavapipe (mesa-vulkan-drivers)");
    }
    const bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
    fail(memory ? ErrorCode::out_of_memory : ErrorCode::driver_failed, "{} failed with {}", call, name_of(result));
}

}  // namespace ingot::vulkan
