// For an operator on one channel of a texel, Slang writes what SPIR-V does not allow:
//
//     *(&texel(image, at)).y        ->  read(image, at).y
//     half4 = read(image of float)  ->  half4(read(image of float))
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Converts each channel to another width.
Value with_channels_of(Builder& builder, Type scalar, Value texel) {
    Type type = builder.module.shaped(scalar, texel->type());
    return is_float(type) ? builder.resize_float(type, texel) : builder.resize(type, texel, is_signed(texel->type()));
}

Value read_texel(Builder& builder, Value image, Value at, Type scalar) {
    Type whole = builder.module.vector(image->type()->at(0), 4);
    return with_channels_of(builder, scalar, builder.emit(spv::OpImageRead, whole, {image, at}));
}

Value repair_texel(Builder& builder, Instruction& operation) {
    if (operation.op == spv::OpImageWrite) {
        operation.operands[2] = with_channels_of(builder, operation.at(0)->type()->at(0), operation.at(2));
    } else if (operation.op == spv::OpImageRead && count_of(operation.type()) == 4 &&
               scalar_of(operation.type()) != operation.at(0)->type()->at(0)) {
        return read_texel(builder, operation.at(0), operation.at(1), scalar_of(operation.type()));
    }
    if (operation.op != spv::OpLoad || storage_of(operation.at(0)->type()) != spv::StorageClassImage) {
        return nullptr;
    }
    Value channel = is_access_chain(*operation.at(0)) ? operation.at(0)->at(1) : nullptr;
    const Instruction& place = *(channel != nullptr ? operation.at(0)->at(0) : operation.at(0));
    if (place.op != spv::OpImageTexelPointer) {
        refuse(operation.location, "a texel cannot be passed by reference; read it into a variable, and write it back");
    }
    Value image = builder.emit(spv::OpLoad, pointee_of(place.at(0)->type()), {place.at(0)});
    Value texel = read_texel(builder, image, place.at(1), scalar_of(operation.type()));
    if (channel != nullptr) {
        return builder.emit(spv::OpVectorExtractDynamic, operation.type(), {texel, channel});
    }
    Values channels = builder.split(texel);
    channels.resize(std::max(count_of(operation.type()), 1U));
    return builder.join(operation.type(), channels);
}

}  // namespace

void repair_texels(Module& module) { rewrite_all(module, repair_texel); }

}  // namespace ingot::ir
