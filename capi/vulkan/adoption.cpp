// The one function of the C API that needs Vulkan's headers.
#include "capi/calls.hpp"

#ifdef INGOT_WITH_VULKAN
#include <ingot/vulkan_interop.hpp>
#endif

namespace ingot::capi {
namespace {

std::shared_ptr<GpuBackend> adopt_engine([[maybe_unused]] const ingot_vulkan_adoption& engine) {
#ifdef INGOT_WITH_VULKAN
    if ((engine.lock_queue == nullptr) != (engine.unlock_queue == nullptr)) {
        fail(ErrorCode::invalid_argument, "a queue's lock needs both of its functions");
    }
    QueueLock lock;
    if (engine.lock_queue != nullptr) {
        lock = {[=] { engine.lock_queue(engine.user); }, [=] { engine.unlock_queue(engine.user); }};
    }
    return unwrap(
        adopt_vulkan({{static_cast<VkInstance>(engine.instance), static_cast<VkPhysicalDevice>(engine.physical_device),
                       reinterpret_cast<PFN_vkGetInstanceProcAddr>(engine.get_instance_proc_addr)},
                      static_cast<VkDevice>(engine.device),
                      static_cast<const VkDeviceCreateInfo*>(engine.device_create_info),
                      engine.queue_family,
                      {{static_cast<VkQueue>(engine.queue), lock}},
                      engine.debug_labels != 0}));
#else
    fail(ErrorCode::unavailable, "Ingot was built with INGOT_WITH_VULKAN off");
#endif
}

}  // namespace

extern "C" INGOT_API ingot_status ingot_device_adopt_vulkan(const ingot_vulkan_adoption* engine,
                                                            const ingot_device_options* options, ingot_device* device) {
    return create(device, [&] {
        DeviceDesc desc = device_desc_of(options_of(options));
        desc.adapter = 0;
        return DeviceObject{unwrap(Device::open_on(adopt_engine(options_of(&required(engine))), desc))};
    });
}

}  // namespace ingot::capi
