// A device is asked only for what the finished code needs. A bool in a push constant, for one, is by then part of a
// word.
#include "slang/ir/images.hpp"
#include "slang/ir/operations.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Whether it is a float of another encoding than IEEE's, which has a capability of its own.
bool is_encoded(Type type) { return type->op == spv::OpTypeFloat && type->operands.size() > 1; }

void declare_image(std::set<spv::Capability>& needs, Type image) {
    if (axes_of(image) == 1) {
        needs.insert(is_storage_image(image) ? spv::CapabilityImage1D : spv::CapabilitySampled1D);
    } else if (is_cube(image) && is_layered(image)) {
        needs.insert(spv::CapabilitySampledCubeArray);
    }
    if (needs_extended_formats(image->literal(image_format_operand))) {
        needs.insert(spv::CapabilityStorageImageExtendedFormats);
    }
}

void declare_type(Module& module, Type type) {
    std::set<spv::Capability>& needs = module.capabilities;
    if (type->op == spv::OpTypeInt && width_of(type) < 32) {
        needs.insert(width_of(type) == 8 ? spv::CapabilityInt8 : spv::CapabilityInt16);
    } else if (type->op == spv::OpTypeFloat && width_of(type) != 32 && !is_encoded(type)) {
        needs.insert(width_of(type) == 16 ? spv::CapabilityFloat16 : spv::CapabilityFloat64);
    } else if (type->op == spv::OpTypeImage) {
        declare_image(needs, type);
    } else if (type->op == spv::OpTypeRuntimeArray && is_opaque(type->at(0))) {
        const bool is_storage = type->at(0)->op == spv::OpTypeImage && is_storage_image(type->at(0));
        needs.insert({spv::CapabilityRuntimeDescriptorArray, spv::CapabilityShaderNonUniform,
                      is_storage ? spv::CapabilityStorageImageArrayNonUniformIndexing
                                 : spv::CapabilitySampledImageArrayNonUniformIndexing});
    } else if (type->op == spv::OpTypePointer && storage_of(type) == spv::StorageClassPhysicalStorageBuffer) {
        Type pointee = pointee_of(type);
        const std::uint32_t width = width_of(pointee->op == spv::OpTypeStruct ? part_of(pointee) : pointee);
        if (width == 8 || width == 16) {
            needs.insert(width == 8 ? spv::CapabilityStorageBuffer8BitAccess : spv::CapabilityStorageBuffer16BitAccess);
        }
    }
}

void declare_operation(Module& module, const Instruction& operation) {
    std::set<spv::Capability>& needs = module.capabilities;
    const bool reads = operation.op == spv::OpImageRead;
    if ((reads || operation.op == spv::OpImageWrite) &&
        operation.at(0)->type()->literal(image_format_operand) == spv::ImageFormatUnknown) {
        needs.insert(reads ? spv::CapabilityStorageImageReadWithoutFormat
                           : spv::CapabilityStorageImageWriteWithoutFormat);
    } else if (is_among(operation.op, spv::OpImageQuerySizeLod, spv::OpImageQuerySamples)) {
        needs.insert(spv::CapabilityImageQuery);
    } else if (is_atomic(operation)) {
        Type cell = pointee_of(operation.at(0)->type());
        if (is_integer(cell) && width_of(cell) == 64) {
            needs.insert(spv::CapabilityInt64Atomics);
        }
    }
}

}  // namespace

void declare_capabilities(Module& module) {
    for (const spv::Capability derived : {spv::CapabilityInt8,
                                          spv::CapabilityInt16,
                                          spv::CapabilityFloat16,
                                          spv::CapabilityFloat64,
                                          spv::CapabilityInt64Atomics,
                                          spv::CapabilityStorageBuffer8BitAccess,
                                          spv::CapabilityStorageBuffer16BitAccess,
                                          spv::CapabilityUniformAndStorageBuffer8BitAccess,
                                          spv::CapabilityUniformAndStorageBuffer16BitAccess,
                                          spv::CapabilityStoragePushConstant8,
                                          spv::CapabilityStoragePushConstant16,
                                          spv::CapabilityShaderNonUniform,
                                          spv::CapabilityRuntimeDescriptorArray,
                                          spv::CapabilityStorageBufferArrayNonUniformIndexing,
                                          spv::CapabilityUniformBufferArrayNonUniformIndexing,
                                          spv::CapabilityStorageImageReadWithoutFormat,
                                          spv::CapabilityStorageImageWriteWithoutFormat,
                                          spv::CapabilityVariablePointersStorageBuffer,
                                          spv::CapabilitySampled1D,
                                          spv::CapabilityImage1D,
                                          spv::CapabilitySampledCubeArray,
                                          spv::CapabilitySampledBuffer,
                                          spv::CapabilityImageBuffer,
                                          spv::CapabilityImageGatherExtended,
                                          spv::CapabilityMinLod,
                                          spv::CapabilityStorageImageExtendedFormats,
                                          spv::CapabilityInt64ImageEXT,
                                          spv::CapabilitySampledImageArrayNonUniformIndexing,
                                          spv::CapabilityStorageImageArrayNonUniformIndexing,
                                          spv::CapabilityUniformTexelBufferArrayNonUniformIndexing,
                                          spv::CapabilityStorageTexelBufferArrayNonUniformIndexing}) {
        module.capabilities.erase(derived);
    }
    module.extensions.erase("SPV_EXT_shader_image_int64");
    module.capabilities.insert({spv::CapabilityInt64, spv::CapabilityPhysicalStorageBufferAddresses});
    module.addressing = spv::AddressingModelPhysicalStorageBuffer64;
    for (Value global : module.globals()) {
        declare_type(module, global);
    }
    module.for_each([&](const Instruction& operation) { declare_operation(module, operation); });
}

}  // namespace ingot::ir
