#define VOLK_IMPLEMENTATION
#include "examples/engine/headless_vulkan.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

namespace engine {
namespace {

template <class T, class Call>
std::vector<T> enumerate(const Call& call) {
    std::uint32_t count = 0;
    call(&count, static_cast<T*>(nullptr));
    std::vector<T> items(count);
    call(&count, items.data());
    return items;
}

bool is_reached(VkDevice device, HeadlessVulkan::Point point, std::uint64_t nanoseconds) {
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &point.semaphore, &point.value};
    const VkResult result = vkWaitSemaphores(device, &info, nanoseconds);
    check(result, "vkWaitSemaphores");
    return result == VK_SUCCESS;
}

}  // namespace

void check(VkResult result, const char* call) {
    if (result < 0) {
        throw std::runtime_error(std::string(call) + " failed with VkResult " + std::to_string(result));
    }
}

HeadlessVulkan::Cleanup::~Cleanup() {
    if (busy != VK_NULL_HANDLE) {
        vkDeviceWaitIdle(busy);
    }
    for (; !steps.empty(); steps.pop_back()) {
        steps.back()();
    }
}

HeadlessVulkan::HeadlessVulkan(Options options) : options_(std::move(options)) {
    create_instance();
    choose_gpu();
    create_device();
    pool_ =
        create(vkCreateCommandPool, vkDestroyCommandPool,
               VkCommandPoolCreateInfo{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                       VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, queue_info_.queueFamilyIndex});
    done_.semaphore = create_timeline();
}

void HeadlessVulkan::create_instance() {
    check(volkInitialize(), "opening the Vulkan loader");
    const std::uint32_t checked = options_.validation ? 1 : 0;
    const char* layer = "VK_LAYER_KHRONOS_validation";
    const std::array extensions{VK_EXT_DEBUG_UTILS_EXTENSION_NAME, VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME};
    const VkValidationFeatureEnableEXT synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT checks{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1, &synchronization};
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    const VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                    checked != 0 ? &checks : nullptr,
                                    0,
                                    &application,
                                    checked,
                                    &layer,
                                    2 * checked,
                                    extensions.data()};
    check(vkCreateInstance(&info, nullptr, &gpu_.instance), "vkCreateInstance");
    gpu_.get_instance_proc_addr = vkGetInstanceProcAddr;
    volkLoadInstance(gpu_.instance);
    cleanup_.steps.emplace_back([instance = gpu_.instance] { vkDestroyInstance(instance, nullptr); });
    if (checked == 0) {
        return;
    }
    const VkDebugUtilsMessengerCreateInfoEXT listener{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity =
            VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data, void* options) -> VkBool32 {
            static_cast<Options*>(options)->validation(data->pMessage);
            return VK_FALSE;
        },
        .pUserData = &options_};
    VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
    check(vkCreateDebugUtilsMessengerEXT(gpu_.instance, &listener, nullptr, &messenger),
          "vkCreateDebugUtilsMessengerEXT");
    cleanup_.steps.emplace_back([instance = gpu_.instance, messenger, destroy = vkDestroyDebugUtilsMessengerEXT] {
        destroy(instance, messenger, nullptr);
    });
}

void HeadlessVulkan::choose_gpu() {
    int best = 0;
    for (VkPhysicalDevice each : enumerate<VkPhysicalDevice>(
             [&](auto* count, auto* items) { vkEnumeratePhysicalDevices(gpu_.instance, count, items); })) {
        VkPhysicalDeviceIDProperties id{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
        VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &id};
        vkGetPhysicalDeviceProperties2(each, &properties);
        const VkPhysicalDeviceType type = properties.properties.deviceType;
        const int rank = type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 3 : type == VK_PHYSICAL_DEVICE_TYPE_CPU ? 1 : 2;
        if (rank > best && (!options_.uuid || std::ranges::equal(*options_.uuid, id.deviceUUID))) {
            best = rank;
            gpu_.physical_device = each;
        }
    }
    if (best == 0) {
        throw std::runtime_error(options_.uuid ? "Vulkan does not reach the GPU that was asked for"
                                               : "there is no Vulkan device");
    }
    const auto families = enumerate<VkQueueFamilyProperties>([&](auto* count, auto* items) {
        vkGetPhysicalDeviceQueueFamilyProperties(gpu_.physical_device, count, items);
    });
    for (std::uint32_t i = 0; i < families.size(); ++i) {
        const bool draws = (families[i].queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) != 0 &&
            (priorities_.empty() || draws == options_.graphics)) {
            priorities_.assign(std::min(options_.queues, families[i].queueCount), 1.0F);
            queue_info_ = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,     nullptr,           0, i,
                           static_cast<std::uint32_t>(priorities_.size()), priorities_.data()};
        }
    }
}

void HeadlessVulkan::create_device() {
    const auto wanted = ingot::query_vulkan_features(gpu_);
    if (!wanted) {
        throw std::runtime_error(wanted.error().message);
    }
    features_ = wanted.value();
    if (options_.features) {
        options_.features(features_);
    }
    for (const VkExtensionProperties& each : enumerate<VkExtensionProperties>([&](auto* count, auto* items) {
             vkEnumerateDeviceExtensionProperties(gpu_.physical_device, nullptr, count, items);
         })) {
        if (options_.conditions &&
            each.extensionName == std::string_view(VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME)) {
            features_.extensions.push_back(VK_EXT_CONDITIONAL_RENDERING_EXTENSION_NAME);
            conditions_.conditionalRendering = VK_TRUE;
        }
    }
    create_info_ = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                    .pNext = features_.chain(has_conditions() ? &conditions_ : nullptr),
                    .queueCreateInfoCount = 1,
                    .pQueueCreateInfos = &queue_info_,
                    .enabledExtensionCount = static_cast<std::uint32_t>(features_.extensions.size()),
                    .ppEnabledExtensionNames = features_.extensions.data()};
    check(vkCreateDevice(gpu_.physical_device, &create_info_, nullptr, &device_), "vkCreateDevice");
    cleanup_.steps.emplace_back([device = device_] { vkDestroyDevice(device, nullptr); });
    cleanup_.busy = device_;
    for (std::uint32_t i = 0; i < queue_info_.queueCount; ++i) {
        vkGetDeviceQueue(device_, queue_info_.queueFamilyIndex, i, &queues_.emplace_back());
    }
}

ingot::VulkanAdoption HeadlessVulkan::adoption() {
    ingot::VulkanAdoption engine{
        gpu_, device_, &create_info_, queue_info_.queueFamilyIndex, {}, options_.validation != nullptr};
    for (VkQueue queue : queues_) {
        engine.queues.push_back({queue});
    }
    engine.queues[0].lock = {[this] { queue_mutex_.lock(); }, [this] { queue_mutex_.unlock(); }};
    return engine;
}

VkDeviceMemory HeadlessVulkan::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags wanted,
                                        const void* next) {
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(gpu_.physical_device, &memory);
    for (std::uint32_t i = 0; i < memory.memoryTypeCount; ++i) {
        if ((needs.memoryTypeBits >> i & 1) != 0 && (memory.memoryTypes[i].propertyFlags & wanted) == wanted) {
            return create(vkAllocateMemory, vkFreeMemory,
                          VkMemoryAllocateInfo{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, next, needs.size, i});
        }
    }
    throw std::runtime_error("the GPU has no such memory");
}

HeadlessVulkan::Buffer HeadlessVulkan::create_buffer(VkDeviceSize size, bool on_host) {
    constexpr VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                         VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    Buffer made{create(vkCreateBuffer, vkDestroyBuffer,
                       VkBufferCreateInfo{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, size, usage})};
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_, made.buffer, &needs);
    const VkMemoryAllocateFlagsInfo addressed{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, nullptr,
                                              VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkDeviceMemory memory =
        allocate(needs,
                 on_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
                         : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
                 &addressed);
    check(vkBindBufferMemory(device_, made.buffer, memory, 0), "vkBindBufferMemory");
    if (on_host) {
        check(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, &made.host), "vkMapMemory");
    }
    const VkBufferDeviceAddressInfo which{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, made.buffer};
    made.address = vkGetBufferDeviceAddress(device_, &which);
    return made;
}

VkShaderModule HeadlessVulkan::create_shader(std::span<const std::uint32_t> code) {
    return create(vkCreateShaderModule, vkDestroyShaderModule,
                  VkShaderModuleCreateInfo{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size_bytes(),
                                           code.data()});
}

VkSemaphore HeadlessVulkan::create_timeline() {
    const VkSemaphoreTypeCreateInfo type{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr,
                                         VK_SEMAPHORE_TYPE_TIMELINE};
    return create(vkCreateSemaphore, vkDestroySemaphore,
                  VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type});
}

VkCommandBuffer HeadlessVulkan::record(const std::function<void(VkCommandBuffer)>& body, VkCommandBuffer commands,
                                       VkCommandBufferUsageFlags flags) {
    if (commands == VK_NULL_HANDLE) {
        const VkCommandBufferAllocateInfo one{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool_,
                                              VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
        check(vkAllocateCommandBuffers(device_, &one, &commands), "vkAllocateCommandBuffers");
    }
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, flags};
    check(vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
    body(commands);
    check(vkEndCommandBuffer(commands), "vkEndCommandBuffer");
    return commands;
}

void HeadlessVulkan::submit(VkCommandBuffer commands, Point wait, Point signal) {
    const std::uint32_t waits = wait.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const std::uint32_t signals = signal.semaphore != VK_NULL_HANDLE ? 1 : 0;
    const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkTimelineSemaphoreSubmitInfo values{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, &wait.value, signals, &signal.value};
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            &values,
                            waits,
                            &wait.semaphore,
                            &stages,
                            1,
                            &commands,
                            signals,
                            &signal.semaphore};
    const std::scoped_lock lock(queue_mutex_);
    check(vkQueueSubmit(queues_[0], 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
}

void HeadlessVulkan::wait(Point point) const { is_reached(device_, point, UINT64_MAX); }

void HeadlessVulkan::wait_at_most(Point point, std::uint32_t seconds) {
    constexpr std::uint64_t second = 1'000'000'000;
    for (std::uint32_t waited = 0; waited < seconds; ++waited) {
        if (is_reached(device_, point, second)) {
            return;
        }
        // Some drivers tell only a submission that the device is lost.
        const std::scoped_lock lock(queue_mutex_);
        check(vkQueueSubmit(queues_[0], 0, nullptr, VK_NULL_HANDLE), "vkQueueSubmit");
    }
    throw std::runtime_error("the GPU did not finish in " + std::to_string(seconds) + " seconds");
}

void HeadlessVulkan::run(VkCommandBuffer commands) {
    ++done_.value;
    submit(commands, {}, done_);
    wait(done_);
}

void full_barrier(VkCommandBuffer commands) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0, nullptr, 0,
                         nullptr);
}

}  // namespace engine
