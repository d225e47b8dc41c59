#include "slang/ir/images.hpp"

namespace ingot::ir {

bool is_opaque(Type type) {
    return type != nullptr &&
           (type->op == spv::OpTypeImage || type->op == spv::OpTypeSampler || type->op == spv::OpTypeSampledImage ||
            (type->op == spv::OpTypePointer &&
             (storage_of(type) == spv::StorageClassUniformConstant || storage_of(type) == spv::StorageClassImage)));
}

bool uses_image(const Instruction& operation) {
    Value image = operation.operands.empty() ? nullptr : operation.at(0);
    return image != nullptr && is_opaque(image->type()) && !is_opaque(operation.type());
}

Origin origin_of(Value value) {
    while (value->op == spv::OpSampledImage || value->op == spv::OpImageTexelPointer) {
        value = value->at(0);
    }
    Origin origin{value->op == spv::OpLoad ? value->at(0) : value};
    if (is_access_chain(*origin.variable)) {
        origin = {origin.variable->at(0), origin.variable->at(1)};
    }
    if (origin.variable->op != spv::OpVariable || origin.variable->literal(0) != spv::StorageClassUniformConstant) {
        refuse(value->location,
               "a texture or sampler cannot be kept in a local array or a static variable; keep an index there");
    }
    return origin;
}

Value load_image(Builder& builder, Type type, const Origin& origin) {
    Value pointer =
        origin.index == nullptr
            ? origin.variable
            : builder.emit(spv::OpAccessChain, builder.module.pointer(spv::StorageClassUniformConstant, type),
                           {origin.variable, origin.index});
    return builder.emit(spv::OpLoad, type, {pointer});
}

Value image_variable(Module& module, Type type, const Instruction& like) {
    Value variable = module.make(spv::OpVariable, module.pointer(spv::StorageClassUniformConstant, type),
                                 {spv::StorageClassUniformConstant});
    variable->decorations = like.decorations;
    variable->name = like.name;
    return variable;
}

std::uint32_t axes_of(Type image) {
    const std::uint32_t dimension = image->literal(1);
    return dimension == spv::Dim2D ? 2 : dimension == spv::Dim3D || dimension == spv::DimCube ? 3 : 1;
}

ImageOperands image_operands(const Instruction& operation, std::size_t mask) {
    const std::uint32_t present = mask < operation.operands.size() ? operation.literal(mask) : 0;
    std::size_t next = mask + 1;
    const auto take = [&](std::uint32_t bits) { return (present & bits) != 0 ? operation.at(next++) : nullptr; };
    ImageOperands found;
    found.level = take(spv::ImageOperandsLodMask);
    found.gradients = {take(spv::ImageOperandsGradMask), take(spv::ImageOperandsGradMask)};
    found.offset = take(spv::ImageOperandsConstOffsetMask | spv::ImageOperandsOffsetMask);
    found.offsets = take(spv::ImageOperandsConstOffsetsMask);
    found.least_level = take(spv::ImageOperandsMinLodMask);
    if ((present & spv::ImageOperandsOffsetsMask) != 0) {
        found.offsets = operation.at(operation.operands.size() - 1);
    }
    return found;
}

}  // namespace ingot::ir
