#include "backend/vulkan/driver.hpp"

#include "backend/vulkan/device.hpp"
#include "support/log.hpp"

#include <algorithm>

namespace ingot::vulkan {
namespace {

VkBool32 report(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                const VkDebugUtilsMessengerCallbackDataEXT* data, void* /*user*/) {
    log(severity == VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT ? LogLevel::error : LogLevel::warning,
        data->pMessage);
    return VK_FALSE;
}

struct DestroyInstance {
    void operator()(VkInstance instance) const {
        destroy_unless_exited([&] { InstanceApi{loader(), instance}.vkDestroyInstance(instance, nullptr); });
    }
};

/// `labels` is set to whether the instance has debug labels.
VkInstance create_instance(bool validation, bool& labels) {
    VkInstance instance = VK_NULL_HANDLE;
    const PFN_vkGetInstanceProcAddr find = loader();
    INGOT_INSTANCE_FUNCTION(vkEnumerateInstanceExtensionProperties);
    INGOT_INSTANCE_FUNCTION(vkCreateInstance);
    const auto offered = enumerate<VkExtensionProperties>([&](auto* count, auto* items) {
        check(vkEnumerateInstanceExtensionProperties(nullptr, count, items), "vkEnumerateInstanceExtensionProperties");
    });
    labels = validation || std::ranges::any_of(offered, [](const auto& each) {
                 return std::string_view(each.extensionName) == VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
             });
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT checks{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                         .enabledValidationFeatureCount = 1,
                                         .pEnabledValidationFeatures = &synchronization};
    const VkApplicationInfo application{
        .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Ingot", .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    .pNext = validation ? &checks : nullptr,
                                    .pApplicationInfo = &application,
                                    .enabledLayerCount = validation ? 1U : 0U,
                                    .ppEnabledLayerNames = &validation_layer,
                                    .enabledExtensionCount = (labels ? 1U : 0U) + (validation ? 1U : 0U),
                                    .ppEnabledExtensionNames = extensions.data()};
    const VkResult result = vkCreateInstance(&info, nullptr, &instance);
    if (result == VK_ERROR_LAYER_NOT_PRESENT) {
        fail(ErrorCode::unsupported, "validation was asked for, but {} is not installed (vulkan-validationlayers)",
             validation_layer);
    }
    check(result, "vkCreateInstance");
    return instance;
}

InstanceApi api_of(const VulkanGpu& gpu) {
    if (gpu.instance == VK_NULL_HANDLE || gpu.physical_device == VK_NULL_HANDLE) {
        fail(ErrorCode::invalid_argument, "the instance or the physical device is null");
    }
    const InstanceApi api{gpu.get_instance_proc_addr != nullptr ? gpu.get_instance_proc_addr : loader(), gpu.instance};
    if (api.vkGetPhysicalDeviceFeatures2 == nullptr) {
        fail(ErrorCode::unsupported, "the instance was not created for Vulkan 1.2 or later");
    }
    return api;
}

/// Version 1.3.239 of the validation layers frees a command buffer's labels without their lock, and so corrupts the
/// heap of a program with several threads. Version 1.3.290 does not.
bool labels_are_safe(const InstanceApi& api, VkPhysicalDevice physical) {
    return !has_layers_before(api, physical, VK_MAKE_API_VERSION(0, 1, 3, 290));
}

class Driver final : public driver::Driver {
public:
    explicit Driver(bool validation)
        : instance_(create_instance(validation, labels_)), api_{loader(), instance_.get()} {
        if (validation) {
            const VkDebugUtilsMessengerCreateInfoEXT info{
                .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
                .messageSeverity =
                    VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
                .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                .pfnUserCallback = report};
            messenger_ = create(api_.instance, api_.vkCreateDebugUtilsMessengerEXT,
                                api_.vkDestroyDebugUtilsMessengerEXT, info, "vkCreateDebugUtilsMessengerEXT");
        }
        find_adapters();
        if (!labels_ || !labels_are_safe(api_, adapters_[0].physical)) {
            api_.vkCmdBeginDebugUtilsLabelEXT = nullptr;
        }
        watch_for_exit();
    }

    explicit Driver(const VulkanAdoption& engine) : api_(api_of(engine.gpu)), engine_(engine) {
        if (engine.device == VK_NULL_HANDLE || engine.create_info == nullptr || engine.queues.empty()) {
            fail(ErrorCode::invalid_argument,
                 "adopting a device takes the device, its create_info and at least one queue");
        }
        for (VulkanQueue& given : engine_.queues) {
            if (given.queue == VK_NULL_HANDLE || !given.lock.lock != !given.lock.unlock) {
                fail(ErrorCode::invalid_argument, "a queue to adopt is null, or has only one of lock and unlock");
            }
            if (!given.lock.lock) {  // Several devices may use it.
                const auto mutex = std::make_shared<std::mutex>();
                given.lock = {[mutex] { mutex->lock(); }, [mutex] { mutex->unlock(); }};
            }
        }
        if (!engine.debug_labels || !labels_are_safe(api_, engine.gpu.physical_device)) {
            api_.vkCmdBeginDebugUtilsLabelEXT = nullptr;
        }
        adapters_.push_back(describe_adapter(api_, engine.gpu.physical_device, &engine));
    }

    std::string name() const override { return "vulkan"; }

    std::vector<AdapterInfo> adapters() const override {
        std::vector<AdapterInfo> infos(adapters_.size());
        std::ranges::transform(adapters_, infos.begin(), &Adapter::info);
        return infos;
    }

    Result<std::unique_ptr<driver::Device>> create_device(const DeviceDesc& desc) override {
        return guarded([&]() -> std::unique_ptr<driver::Device> {
            auto device = std::make_unique<Device>(api_, adapters_[desc.adapter], engine_, desc.busy_waits);
            std::call_once(watching_, watch_for_exit);
            return device;
        });
    }

private:
    void find_adapters() {
        const auto devices = enumerate<VkPhysicalDevice>([&](auto* count, auto* items) {
            // The loader says this when its drivers find no hardware.
            const VkResult result = api_.vkEnumeratePhysicalDevices(api_.instance, count, items);
            check(result == VK_ERROR_INITIALIZATION_FAILED ? VK_ERROR_INCOMPATIBLE_DRIVER : result,
                  "vkEnumeratePhysicalDevices");
        });
        std::string refusals;
        for (VkPhysicalDevice device : devices) {
            if (auto adapter = guarded([&] { return describe_adapter(api_, device, nullptr); })) {
                adapters_.push_back(std::move(adapter).value());
            } else {
                refusals += "; " + adapter.error().message;
            }
        }
        if (adapters_.empty()) {
            fail(ErrorCode::unavailable, "there is no usable Vulkan device{}", refusals);
        }
        std::ranges::stable_sort(adapters_, {}, [](const Adapter& adapter) { return adapter.info.type; });
    }

    bool labels_ = false;
    std::unique_ptr<std::remove_pointer_t<VkInstance>, DestroyInstance> instance_;
    InstanceApi api_;
    Unique<VkDebugUtilsMessengerEXT, VkInstance> messenger_;
    std::vector<Adapter> adapters_;
    VulkanAdoption engine_;
    /// A driver can load more of itself for its first device.
    std::once_flag watching_;
};

}  // namespace

Result<std::unique_ptr<driver::Driver>> open_driver(const BackendOptions& options) {
    return guarded([&]() -> std::unique_ptr<driver::Driver> { return std::make_unique<Driver>(options.validation); });
}

}  // namespace ingot::vulkan

namespace ingot {

Result<VulkanFeatures> query_vulkan_features(const VulkanGpu& gpu) {
    return guarded(
        [&] { return vulkan::describe_adapter(vulkan::api_of(gpu), gpu.physical_device, nullptr).features; });
}

Result<std::shared_ptr<GpuBackend>> adopt_vulkan(const VulkanAdoption& engine) {
    return guarded([&] { return std::make_shared<GpuBackend>(std::make_unique<vulkan::Driver>(engine)); });
}

}  // namespace ingot
