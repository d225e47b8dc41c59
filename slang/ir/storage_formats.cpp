// A storage image gets the format of the texture that is bound to it:
//
//     RWTexture2D<float4> image;   ->   [format("rgba8")] RWTexture2D<float4> image;
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

namespace ingot::ir {

void declare_formats(Module& module, std::span<const std::uint32_t> formats) {
    for (Value variable : module.globals()) {
        const std::uint32_t binding = variable->decoration(spv::DecorationBinding).value_or(0);
        if (variable->decoration(spv::DecorationDescriptorSet) != 0 || formats[binding] == spv::ImageFormatUnknown ||
            pointee_of(variable->type())->literal(image_format_operand) != spv::ImageFormatUnknown) {
            continue;
        }
        Operands image = pointee_of(variable->type())->operands;
        image[image_format_operand] = formats[binding];
        variable->result_type =
            module.pointer(spv::StorageClassUniformConstant, module.shared(spv::OpTypeImage, nullptr, image));
    }
    module.for_each([](Instruction& operation) {
        if (operation.op == spv::OpLoad && operation.type()->op == spv::OpTypeImage) {
            operation.result_type = pointee_of(operation.at(0)->type());
        } else if (operation.op == spv::OpCopyObject) {
            operation.result_type = operation.at(0)->type();
        }
    });
    declare_capabilities(module);
}

}  // namespace ingot::ir
