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
        // What these need depends on the memory, and so is among the shader's `atomic_features`.
        case spv::CapabilityInt64Atomics:
        case spv::CapabilityAtomicFloat16AddEXT:
        case spv::CapabilityAtomicFloat32AddEXT:
        case spv::CapabilityAtomicFloat64AddEXT:
        case spv::CapabilityAtomicFloat16MinMaxEXT:
        case spv::CapabilityAtomicFloat32MinMaxEXT:
        case spv::CapabilityAtomicFloat64MinMaxEXT:
        // These go with the shader's `matrix_forms`.
        case spv::CapabilityCooperativeMatrixKHR:
        case spv::CapabilityBFloat16CooperativeMatrixKHR:
        // The first are in every device that Ingot opens, and the compiler asks for the last only where they are.
        case spv::CapabilityMatrix:
        case spv::CapabilityShader:
        case spv::CapabilityInt64:
        case spv::CapabilityImageQuery:
        case spv::CapabilitySampled1D:
        case spv::CapabilityImage1D:
        case spv::CapabilityGroupNonUniform:
        case spv::CapabilityPhysicalStorageBufferAddresses:
        case spv::CapabilityStorageImageExtendedFormats:
        case spv::CapabilityDenormPreserve:
        case spv::CapabilitySignedZeroInfNanPreserve:
        case spv::CapabilityRoundingModeRTE: return nullptr;
        case spv::CapabilityFloat16: return INGOT_NEEDS(has.v12, shaderFloat16);
        case spv::CapabilityBFloat16TypeKHR:
            return adapter.matrices.bfloat.scalars != 0 ? nullptr : "shaderBFloat16Type";
        case spv::CapabilityFloat64: return INGOT_NEEDS(core, shaderFloat64);
        case spv::CapabilityInt8: return INGOT_NEEDS(has.v12, shaderInt8);
        case spv::CapabilityInt16: return INGOT_NEEDS(core, shaderInt16);
        case spv::CapabilityStorageBuffer8BitAccess: return INGOT_NEEDS(has.v12, storageBuffer8BitAccess);
        case spv::CapabilityStorageBuffer16BitAccess: return INGOT_NEEDS(has.v11, storageBuffer16BitAccess);
        case spv::CapabilityVariablePointers: return INGOT_NEEDS(has.v11, variablePointers);
        case spv::CapabilityVulkanMemoryModel: return INGOT_NEEDS(has.v12, vulkanMemoryModel);
        case spv::CapabilityVulkanMemoryModelDeviceScope: return INGOT_NEEDS(has.v12, vulkanMemoryModelDeviceScope);
        case spv::CapabilityStorageImageReadWithoutFormat:
            return INGOT_NEEDS(core, shaderStorageImageReadWithoutFormat);
        case spv::CapabilityStorageImageWriteWithoutFormat:
            return INGOT_NEEDS(core, shaderStorageImageWriteWithoutFormat);
        case spv::CapabilitySampledCubeArray: return INGOT_NEEDS(core, imageCubeArray);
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

bool has_atomic_feature(const VulkanFeatures& has, std::string_view name) {
#define INGOT_HAS(features, ending)                                                \
    ((name == "shaderBuffer" #ending && has.features.shaderBuffer##ending != 0) || \
     (name == "shaderShared" #ending && has.features.shaderShared##ending != 0))
    return INGOT_HAS(v12, Int64Atomics) || INGOT_HAS(atomic_float, Float32Atomics) ||
           INGOT_HAS(atomic_float, Float32AtomicAdd) || INGOT_HAS(atomic_float, Float64Atomics) ||
           INGOT_HAS(atomic_float, Float64AtomicAdd) || INGOT_HAS(atomic_float2, Float16Atomics) ||
           INGOT_HAS(atomic_float2, Float16AtomicAdd) || INGOT_HAS(atomic_float2, Float16AtomicMinMax) ||
           INGOT_HAS(atomic_float2, Float32AtomicMinMax) || INGOT_HAS(atomic_float2, Float64AtomicMinMax) ||
           (name == "shaderImageFloat32Atomics" && has.atomic_float.shaderImageFloat32Atomics != 0) ||
           (name == "shaderImageFloat32AtomicAdd" && has.atomic_float.shaderImageFloat32AtomicAdd != 0) ||
           (name == "shaderImageFloat32AtomicMinMax" && has.atomic_float2.shaderImageFloat32AtomicMinMax != 0);
#undef INGOT_HAS
}

}  // namespace

void check_support(const Adapter& adapter, const CompiledShader& shader, bool gets_formats) {
    const auto refuse = [&](std::string_view missing) {
        fail(ErrorCode::unsupported, "the shader needs {}, which {} lacks on Vulkan", missing, adapter.info.name);
    };
    for (const std::string& form : shader.matrix_forms) {
        if (!adapter.matrices.forms.contains(form)) {
            refuse(form);
        }
    }
    for (const std::uint32_t capability : shader.capabilities) {
        const bool goes_with_formats = capability == spv::CapabilityStorageImageReadWithoutFormat ||
                                       capability == spv::CapabilityStorageImageWriteWithoutFormat;
        const char* missing = missing_feature(adapter, static_cast<spv::Capability>(capability));
        if (missing != nullptr && !(gets_formats && goes_with_formats)) {
            refuse(missing);
        }
    }
    for (const std::string& feature : shader.atomic_features) {
        if (!has_atomic_feature(adapter.features, feature)) {
            refuse(feature);
        }
    }
    if (shader.groupshared_bytes > adapter.info.limits.max_groupshared_bytes) {
        fail(ErrorCode::limit_exceeded, "the shader has {} bytes of groupshared memory; the device's limit is {}",
             shader.groupshared_bytes, adapter.info.limits.max_groupshared_bytes);
    }
}

}  // namespace ingot::vulkan
