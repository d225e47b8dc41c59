#include "backend/vulkan/shader_support.hpp"

#include <spirv/unified1/spirv.hpp>

namespace ingot::vulkan {
namespace {

/// The name of what a capability needs, if the adapter lacks it. Ingot enables nothing for one that is not listed.
const char* missing_feature(const Adapter& adapter, spv::Capability capability) {
    const VulkanFeatures& has = adapter.features;
    const VkPhysicalDeviceFeatures& core = has.core.features;
    const auto wave = [&](VkSubgroupFeatureFlags flag, const char* name) {
        return (adapter.wave_features & flag) != 0 ? nullptr : name;
    };
#define INGOT_NEEDS(features, name) ((features).name != 0 ? nullptr : #name)
    switch (capability) {
        // The first are in every device that Ingot opens, and the compiler asks for the last only where they are.
        case spv::CapabilityMatrix:
        case spv::CapabilityShader:
        case spv::CapabilityInt64:
        case spv::CapabilityImageQuery:
        case spv::CapabilityGroupNonUniform:
        case spv::CapabilityPhysicalStorageBufferAddresses:
        case spv::CapabilityStorageImageExtendedFormats:
        case spv::CapabilityDenormPreserve:
        case spv::CapabilitySignedZeroInfNanPreserve:
        case spv::CapabilityRoundingModeRTE: return nullptr;
        case spv::CapabilityFloat16: return INGOT_NEEDS(has.v12, shaderFloat16);
        case spv::CapabilityFloat64: return INGOT_NEEDS(core, shaderFloat64);
        case spv::CapabilityInt8: return INGOT_NEEDS(has.v12, shaderInt8);
        case spv::CapabilityInt16: return INGOT_NEEDS(core, shaderInt16);
        case spv::CapabilityStorageBuffer8BitAccess: return INGOT_NEEDS(has.v12, storageBuffer8BitAccess);
        case spv::CapabilityStorageBuffer16BitAccess: return INGOT_NEEDS(has.v11, storageBuffer16BitAccess);
        case spv::CapabilityVariablePointers: return INGOT_NEEDS(has.v11, variablePointers);
        case spv::CapabilityVulkanMemoryModel: return INGOT_NEEDS(has.v12, vulkanMemoryModel);
        case spv::CapabilityVulkanMemoryModelDeviceScope: return INGOT_NEEDS(has.v12, vulkanMemoryModelDeviceScope);
        case spv::CapabilityInt64Atomics: return INGOT_NEEDS(has.v12, shaderBufferInt64Atomics);
        case spv::CapabilityAtomicFloat16AddEXT: return INGOT_NEEDS(has.atomic_float2, shaderBufferFloat16AtomicAdd);
        case spv::CapabilityAtomicFloat32AddEXT: return INGOT_NEEDS(has.atomic_float, shaderBufferFloat32AtomicAdd);
        case spv::CapabilityAtomicFloat64AddEXT: return INGOT_NEEDS(has.atomic_float, shaderBufferFloat64AtomicAdd);
        case spv::CapabilityAtomicFloat16MinMaxEXT:
            return INGOT_NEEDS(has.atomic_float2, shaderBufferFloat16AtomicMinMax);
        case spv::CapabilityAtomicFloat32MinMaxEXT:
            return INGOT_NEEDS(has.atomic_float2, shaderBufferFloat32AtomicMinMax);
        case spv::CapabilityAtomicFloat64MinMaxEXT:
            return INGOT_NEEDS(has.atomic_float2, shaderBufferFloat64AtomicMinMax);
        case spv::CapabilityStorageImageReadWithoutFormat:
            return INGOT_NEEDS(core, shaderStorageImageReadWithoutFormat);
        case spv::CapabilityStorageImageWriteWithoutFormat:
            return INGOT_NEEDS(core, shaderStorageImageWriteWithoutFormat);
        case spv::CapabilityImageGatherExtended: return INGOT_NEEDS(core, shaderImageGatherExtended);
        case spv::CapabilityShaderClockKHR: return INGOT_NEEDS(has.clock, shaderDeviceClock);
        case spv::CapabilityDotProduct:
        case spv::CapabilityDotProductInputAll:
        case spv::CapabilityDotProductInput4x8Bit:
        case spv::CapabilityDotProductInput4x8BitPacked: return INGOT_NEEDS(has.dot_product, shaderIntegerDotProduct);
        case spv::CapabilityRuntimeDescriptorArray:
        case spv::CapabilityShaderNonUniform:
        case spv::CapabilitySampledImageArrayNonUniformIndexing:
        case spv::CapabilityStorageImageArrayNonUniformIndexing:
            return has_descriptor_indexing(has) ? nullptr : "descriptor indexing (the capability texture_handles)";
        case spv::CapabilityGroupNonUniformVote: return wave(VK_SUBGROUP_FEATURE_VOTE_BIT, "subgroup votes");
        case spv::CapabilityGroupNonUniformArithmetic:
            return wave(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, "subgroup arithmetic");
        case spv::CapabilityGroupNonUniformBallot: return wave(VK_SUBGROUP_FEATURE_BALLOT_BIT, "subgroup ballots");
        case spv::CapabilityGroupNonUniformShuffle: return wave(VK_SUBGROUP_FEATURE_SHUFFLE_BIT, "subgroup shuffles");
        case spv::CapabilityGroupNonUniformShuffleRelative:
            return wave(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT, "relative subgroup shuffles");
        case spv::CapabilityGroupNonUniformClustered:
            return wave(VK_SUBGROUP_FEATURE_CLUSTERED_BIT, "clustered subgroups");
        case spv::CapabilityGroupNonUniformQuad: return wave(VK_SUBGROUP_FEATURE_QUAD_BIT, "quad operations");
        case spv::CapabilityGroupNonUniformPartitionedNV:
            return has_extension(has, VK_NV_SHADER_SUBGROUP_PARTITIONED_EXTENSION_NAME)
                       ? nullptr
                       : "partitioned subgroups (WaveMatch and WaveMulti)";
        default: return spv::CapabilityToString(capability);
    }
#undef INGOT_NEEDS
}

}  // namespace

void check_support(const Adapter& adapter, const CompiledShader& shader) {
    for (const std::uint32_t capability : shader.capabilities) {
        if (const char* missing = missing_feature(adapter, static_cast<spv::Capability>(capability))) {
            fail(ErrorCode::unsupported, "the shader needs {}, which {} lacks on Vulkan", missing, adapter.info.name);
        }
    }
    if (shader.groupshared_bytes > adapter.info.limits.max_groupshared_bytes) {
        fail(ErrorCode::limit_exceeded, "the shader has {} bytes of groupshared memory; the device's limit is {}",
             shader.groupshared_bytes, adapter.info.limits.max_groupshared_bytes);
    }
}

}  // namespace ingot::vulkan
