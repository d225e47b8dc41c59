#include "tests/support/faulty_drivers.hpp"

#include "examples/engine/headless_vulkan.hpp"
#include "tests/support/command.hpp"

#include <dlfcn.h>

#include <thread>

namespace ingot::test {
namespace {

struct FaultTarget {
    Faults* faults = nullptr;
    VkDevice device = VK_NULL_HANDLE;
    /// Held while a queue is in use.
    std::mutex queues;
};

FaultTarget& target() {
    static FaultTarget instance;
    return instance;
}

/// Stands between Ingot and the function that `line` names.
template <int line, class Function>
struct Shim;

template <int line, class Return, class... Arguments>
struct Shim<line, Return (*)(Arguments...)> {
    struct Real {
        Return (*function)(Arguments...) = nullptr;
        std::string_view name;
        const char* object = nullptr;
    };

    static Real& real() {
        static Real instance;
        return instance;
    }

    static Return call(Arguments... arguments) {
        const auto [function, name, object] = real();
        if constexpr (std::is_void_v<Return>) {
            function(arguments...);
            target().faults->count(object, -1);
        } else {
            const bool allocates = name == "vkAllocateCommandBuffers" || name == "vkQueueSubmit" ||
                                   (object != nullptr && name != "vkCreateSemaphore" && name != "vkCreateCommandPool");
            const Fault fault = target().faults->meet(name, allocates);
            if (fault == Fault::silent_loss && (name == "vkWaitSemaphores" || name == "vkGetSemaphoreCounterValue")) {
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
                return name == "vkWaitSemaphores" ? VK_TIMEOUT : VK_SUCCESS;
            }
            std::unique_lock lock(target().queues, std::defer_lock);
            if (fault != Fault::none || name == "vkQueueSubmit") {
                lock.lock();
            }
            if (fault != Fault::none) {
                vkDeviceWaitIdle(target().device);  // Nothing runs on a device that is really lost.
                return fault == Fault::call                                    ? VK_ERROR_UNKNOWN
                       : fault == Fault::device || fault == Fault::silent_loss ? VK_ERROR_DEVICE_LOST
                                                                               : VK_ERROR_OUT_OF_DEVICE_MEMORY;
            }
            const VkResult result = function(arguments...);
            if (object != nullptr && result == VK_SUCCESS) {
                target().faults->count(object, 1);
            }
            return result;
        }
    }

    static void replace(PFN_vkVoidFunction& found, std::string_view asked, const char* name, const char* object) {
        if (asked == name && found != nullptr) {
            real() = {reinterpret_cast<Return (*)(Arguments...)>(found), name, object};
            found = reinterpret_cast<PFN_vkVoidFunction>(&call);
        }
    }
};

#define SHIM(function, object) Shim<__LINE__, PFN_##function>::replace(found, name, #function, object)
#define SHIM_OBJECT(Object)          \
    SHIM(vkCreate##Object, #Object); \
    SHIM(vkDestroy##Object, #Object)

PFN_vkVoidFunction find_for_device(VkDevice device, const char* name) {
    PFN_vkVoidFunction found = vkGetDeviceProcAddr(device, name);
    SHIM_OBJECT(Buffer);
    SHIM_OBJECT(Image);
    SHIM_OBJECT(ImageView);
    SHIM_OBJECT(Sampler);
    SHIM_OBJECT(DescriptorSetLayout);
    SHIM_OBJECT(DescriptorPool);
    SHIM_OBJECT(ShaderModule);
    SHIM_OBJECT(PipelineLayout);
    SHIM_OBJECT(Semaphore);
    SHIM_OBJECT(CommandPool);
    SHIM_OBJECT(QueryPool);
    SHIM(vkAllocateMemory, "Memory");
    SHIM(vkFreeMemory, "Memory");
    SHIM(vkCreateComputePipelines, "Pipeline");
    SHIM(vkDestroyPipeline, "Pipeline");
    SHIM(vkBindBufferMemory, nullptr);
    SHIM(vkBindImageMemory, nullptr);
    SHIM(vkMapMemory, nullptr);
    SHIM(vkAllocateDescriptorSets, nullptr);
    SHIM(vkAllocateCommandBuffers, nullptr);
    SHIM(vkBeginCommandBuffer, nullptr);
    SHIM(vkEndCommandBuffer, nullptr);
    SHIM(vkQueueSubmit, nullptr);
    SHIM(vkWaitSemaphores, nullptr);
    SHIM(vkGetSemaphoreCounterValue, nullptr);
    return found;
}

PFN_vkVoidFunction find_for_instance(VkInstance instance, const char* name) {
    return std::string_view(name) == "vkGetDeviceProcAddr" ? reinterpret_cast<PFN_vkVoidFunction>(&find_for_device)
                                                           : vkGetInstanceProcAddr(instance, name);
}

VulkanAdoption with_faults(engine::HeadlessVulkan& vulkan, Faults& faults) {
    target().faults = &faults;
    target().device = vulkan.device();
    VulkanAdoption adoption = vulkan.adoption();
    adoption.gpu.get_instance_proc_addr = find_for_instance;
    return adoption;
}

}  // namespace

void on_faulty_vulkan(void (*body)(const Opener&, Faults&)) {
    if (const auto own = backend_or_skip("vulkan")) {
        engine::HeadlessVulkan vulkan({.validation = validation_sink(), .uuid = own->adapters()[0].uuid});
        Faults faults;
        const auto backend = ok(adopt_vulkan(with_faults(vulkan, faults)));
        body([&] { return Device::open_on(backend); }, faults);
    }
}

void on_vulkan_without_conditions(void (*body)(const Gpu&)) {
    if (const auto own = backend_or_skip("vulkan")) {
        engine::HeadlessVulkan vulkan(
            {.validation = validation_sink(), .uuid = own->adapters()[0].uuid, .conditions = false});
        const auto backend = ok(adopt_vulkan(vulkan.adoption()));
        body({backend, ok(Device::open_on(backend))});
    }
}

void on_cuda_double(void (*body)(const Opener&, Faults&)) {
    if (in_own_process({{"LD_LIBRARY_PATH", data_path("doubles")}})) {
        void* const find = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "ingot_double_faults");
        REQUIRE(find != nullptr);
        body([] { return Device::open({.backend = {.name = "cuda"}}); }, *reinterpret_cast<Faults* (*)()>(find)());
    }
}

}  // namespace ingot::test
