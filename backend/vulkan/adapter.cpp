#include "backend/vulkan/adapter.hpp"

#include "backend/vulkan/formats.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace ingot::vulkan {
namespace {

AdapterType type_of(VkPhysicalDeviceType type) {
    switch (type) {
        case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return AdapterType::discrete_gpu;
        case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU: return AdapterType::integrated_gpu;
        case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU: return AdapterType::virtual_gpu;
        case VK_PHYSICAL_DEVICE_TYPE_CPU: return AdapterType::cpu;
        default: return AdapterType::other;
    }
}

std::string vendor_of(std::uint32_t id) {
    switch (id) {
        case 0x1002: return "AMD";
        case 0x10de: return "NVIDIA";
        case 0x13b5: return "Arm";
        case 0x5143: return "Qualcomm";
        case 0x8086: return "Intel";
        case VK_VENDOR_ID_MESA: return "Mesa";
        default: return fmt::format("{:#06x}", id);
    }
}

/// A family without graphics is the engine's asynchronous compute queue, where there is one.
void choose_queues(const InstanceApi& api, Adapter& adapter, const VulkanAdoption* engine) {
    const auto families = enumerate<VkQueueFamilyProperties>([&](auto* count, auto* items) {
        api.vkGetPhysicalDeviceQueueFamilyProperties(adapter.physical, count, items);
    });
    for (std::uint32_t i = 0; i < families.size(); ++i) {
        const VkQueueFlags flags = families[i].queueFlags;
        const bool is_better = engine != nullptr ? i == engine->queue_family
                                                 : adapter.queue_count == 0 || (flags & VK_QUEUE_GRAPHICS_BIT) == 0;
        if ((flags & VK_QUEUE_COMPUTE_BIT) != 0 && is_better) {
            adapter.queue_family = i;
            adapter.timestamp_bits = families[i].timestampValidBits;
            adapter.queue_count = std::min(families[i].queueCount, 8U);
        }
    }
    for (std::uint32_t i = 0; engine != nullptr && i < engine->create_info->queueCreateInfoCount; ++i) {
        adapter.sharing_families.push_back(engine->create_info->pQueueCreateInfos[i].queueFamilyIndex);
    }
    if (adapter.sharing_families.size() == 1) {
        adapter.sharing_families.clear();
    }
}

/// The extension may be there for other kinds of semaphore only.
bool can_share_timelines(const InstanceApi& api, const Adapter& adapter) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkPhysicalDeviceExternalSemaphoreInfo kind{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_SEMAPHORE_INFO, &type,
                                                     VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT};
    VkExternalSemaphoreProperties properties{.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
    api.vkGetPhysicalDeviceExternalSemaphoreProperties(adapter.physical, &kind, &properties);
    return has_extension(adapter.features, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME) &&
           (properties.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT) != 0;
}

CompileTarget target_of(const VkPhysicalDeviceVulkan12Properties& has) {
    // A device may want one mode for several widths, and then has it for all of them or for none.
    const auto widths = [](VkShaderFloatControlsIndependence independence, VkBool32 f16, VkBool32 f32, VkBool32 f64) {
        const std::uint32_t each = (16 * f16) | (32 * f32) | (64 * f64);
        const std::uint32_t tied = independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL           ? 0
                                   : independence == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY ? 16 | 64
                                                                                                       : 16 | 32 | 64;
        return (each & tied) == tied ? each : each & ~tied;
    };
    return {
        .keeps_denormals = widths(has.denormBehaviorIndependence, has.shaderDenormPreserveFloat16,
                                  has.shaderDenormPreserveFloat32, has.shaderDenormPreserveFloat64),
        .keeps_specials = widths(VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL, has.shaderSignedZeroInfNanPreserveFloat16,
                                 has.shaderSignedZeroInfNanPreserveFloat32, has.shaderSignedZeroInfNanPreserveFloat64),
        .rounds_to_nearest = widths(has.roundingModeIndependence, has.shaderRoundingModeRTEFloat16,
                                    has.shaderRoundingModeRTEFloat32, has.shaderRoundingModeRTEFloat64),
        .loads_speculatively = has.driverID == VK_DRIVER_ID_MESA_LLVMPIPE,
        .ends_long_loops = has.driverID == VK_DRIVER_ID_MESA_LLVMPIPE};
}

void describe_properties(const InstanceApi& api, Adapter& adapter, std::uint32_t version) {
    VkPhysicalDeviceMaintenance4Properties maintenance{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES, .maxBufferSize = UINT64_MAX};
    VkPhysicalDeviceVulkan12Properties v12{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
                                           .pNext = version >= VK_API_VERSION_1_3 ? &maintenance : nullptr};
    VkPhysicalDeviceVulkan11Properties v11{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                           .pNext = &v12};
    VkPhysicalDeviceSubgroupSizeControlProperties sizes{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, .pNext = &v11};
    const bool sizes_subgroups = adapter.features.subgroup_size.subgroupSizeControl != 0;
    VkPhysicalDeviceProperties2 core{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                     .pNext = sizes_subgroups ? static_cast<void*>(&sizes) : &v11};
    api.vkGetPhysicalDeviceProperties2(adapter.physical, &core);
    api.vkGetPhysicalDeviceMemoryProperties(adapter.physical, &adapter.memory);
    adapter.wave_features = v11.subgroupSupportedOperations;
    if ((sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
        sizes.minSubgroupSize != sizes.maxSubgroupSize) {
        adapter.max_sized_subgroups = sizes.maxComputeWorkgroupSubgroups;
    }
    std::ranges::copy(v11.driverUUID, adapter.driver_uuid.begin());
    adapter.target = target_of(v12);

    AdapterInfo& info = adapter.info;
    info.vendor = vendor_of(core.properties.vendorID);
    info.driver = fmt::format("{} {}", v12.driverName, v12.driverInfo);
    info.type = type_of(core.properties.deviceType);
    std::ranges::copy(v11.deviceUUID, info.uuid.begin());
    for (const VkMemoryHeap& heap : std::span(adapter.memory.memoryHeaps).first(adapter.memory.memoryHeapCount)) {
        if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
            info.memory_bytes = std::max(info.memory_bytes, heap.size);
        }
    }
    const VulkanFeatures& features = adapter.features;
    constexpr VkSubgroupFeatureFlags waves = VK_SUBGROUP_FEATURE_VOTE_BIT | VK_SUBGROUP_FEATURE_ARITHMETIC_BIT |
                                             VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
    info.capabilities = {.float16 = features.v12.shaderFloat16 != 0,
                         .float64 = features.core.features.shaderFloat64 != 0,
                         .int8 = features.v12.shaderInt8 != 0,
                         .int16 = features.core.features.shaderInt16 != 0,
                         .int64 = true,
                         .int64_atomics = features.v12.shaderBufferInt64Atomics != 0,
                         .float32_atomic_add = features.atomic_float.shaderBufferFloat32AtomicAdd != 0,
                         .wave_operations = (adapter.wave_features & waves) == waves,
                         .texture_handles = has_descriptor_indexing(features),
                         .shared_memory = has_extension(features, VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME),
                         .shared_timelines = can_share_timelines(api, adapter),
                         .f16_matrices = adapter.matrices.has_cores_for("f16"),
                         .bf16_matrices = adapter.matrices.has_cores_for("bf16")};
    const VkPhysicalDeviceLimits& limits = core.properties.limits;
    adapter.limits = limits;
    // Half of each limit is left for pipelines' own images and for the engine.
    const std::uint32_t heap =
        std::min({1U << 17, v12.maxPerStageDescriptorUpdateAfterBindSampledImages,
                  v12.maxPerStageDescriptorUpdateAfterBindStorageImages, v12.maxPerStageUpdateAfterBindResources / 2,
                  v12.maxUpdateAfterBindDescriptorsInAllPools / 2}) /
        2;
    adapter.timestamp_period = limits.timestampPeriod;
    // Shaders get 32-bit lengths, so a buffer stays under 4 GiB even where a driver allows more.
    const std::uint64_t largest =
        std::min<std::uint64_t>({v11.maxMemoryAllocationSize, maintenance.maxBufferSize, UINT32_MAX});
    info.limits = {.max_groups = std::to_array(limits.maxComputeWorkGroupCount),
                   .max_group_size = std::to_array(limits.maxComputeWorkGroupSize),
                   .max_group_threads = limits.maxComputeWorkGroupInvocations,
                   .max_groupshared_bytes = limits.maxComputeSharedMemorySize,
                   .wave_size = v11.subgroupSize,
                   .max_buffer_bytes = largest / 65536 * 65536,
                   .max_texture_size_2d = std::min(
                       {limits.maxImageDimension1D, limits.maxImageDimension2D, limits.maxImageDimensionCube, 32768U}),
                   .max_texture_size_3d = std::min(limits.maxImageDimension3D, 32768U),
                   .max_texture_handles = info.capabilities.texture_handles ? heap : 0,
                   .max_texture_layers = limits.maxImageArrayLayers};
    info.formats = supported_formats(api, adapter.physical, features.core.features, version);
}

}  // namespace

Adapter describe_adapter(const InstanceApi& api, VkPhysicalDevice physical, const VulkanAdoption* engine) {
    VkPhysicalDeviceProperties properties{};
    api.vkGetPhysicalDeviceProperties(physical, &properties);
    Adapter adapter{.physical = physical, .info = {.name = properties.deviceName}};
    const auto require = [&](bool present, const char* what) {
        if (!present) {
            fail(ErrorCode::unsupported, "{}{} lacks {}", engine != nullptr ? "the engine's device on " : "",
                 adapter.info.name, what);
        }
    };
    require(properties.apiVersion >= VK_API_VERSION_1_2, "Vulkan 1.2");
    adapter.features = query_features(api, physical);
    if (engine != nullptr) {
        keep_enabled(adapter.features, *engine->create_info);
    }
    adapter.has_conditional_rendering =
        has_conditional_rendering(api, physical, engine != nullptr ? engine->create_info : nullptr);
    if (adapter.features.v12.vulkanMemoryModel != 0 && adapter.features.v12.shaderFloat16 != 0) {
        adapter.matrices = query_matrices(api, physical, engine != nullptr ? engine->create_info : nullptr);
    }
    choose_queues(api, adapter, engine);
    require(adapter.queue_count != 0, engine != nullptr ? "compute in the given queue family" : "a compute queue");
    require(adapter.features.v12.bufferDeviceAddress != 0, "bufferDeviceAddress");
    require(adapter.features.v12.timelineSemaphore != 0, "timelineSemaphore");
    require(adapter.features.v12.scalarBlockLayout != 0, "scalarBlockLayout");
    require(adapter.features.core.features.shaderInt64 != 0, "shaderInt64");
    describe_properties(api, adapter, properties.apiVersion);
    return adapter;
}

}  // namespace ingot::vulkan
