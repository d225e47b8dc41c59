// A typed buffer is an ordinary buffer, whose elements are converted by the format that the shader declares:
//
//     [format("rgba8")] RWBuffer<float4> b;  x = b[i]   ->  x = i < length ? float4(*(u8x4*)(address + 4 * i)) / 255 :
//     0
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"
#include "slang/ir/pieces.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// One access to a typed buffer.
class TypedAccess {
public:
    TypedAccess(Builder& builder, const ImageParameter& buffer)
        : builder_(builder),
          module_(builder.module),
          buffer_(buffer),
          has_sign_(buffer.type == ChannelType::snorm || buffer.type == ChannelType::sint),
          is_normalized_(buffer.type == ChannelType::snorm || buffer.type == ChannelType::unorm),
          scalar_(buffer.type == ChannelType::real ? module_.real(buffer.bits) : module_.integer(buffer.bits)),
          stored_{module_.vector(scalar_, buffer.channels)} {}

    Values perform(const Instruction& operation, Value address, Sharing sharing) {
        const auto stride = static_cast<std::uint32_t>(stored_.size());
        const Destination place{address, element_alignment(stored_.type, stride), sharing};
        if (is_atomic(operation)) {
            Type cell = pointee_of(operation.at(0)->type());
            if (width_of(cell) != 8 * stride) {
                refuse(operation.location,
                       "an atomic needs a typed buffer whose format is one channel of its own width");
            }
            return builder_.access_through(pointer_at(builder_, cell, address), operation);
        }
        if (operation.op == spv::OpImageWrite) {
            store(operation.at(2), place);
            return {};
        }
        return {load(operation.type(), place)};
    }

private:
    /// The largest number that a channel of integers holds.
    std::uint64_t most() const { return UINT64_MAX >> (64 - buffer_.bits + (has_sign_ ? 1 : 0)); }
    Value real(Type type, double number) const { return module_.real_constant(type, number); }

    Value widen(Type type, Value channel) {
        if (!is_normalized_) {
            return is_float(type) ? builder_.resize_float(type, channel) : builder_.resize(type, channel, has_sign_);
        }
        Value number = builder_.emit(spv::OpConvertSToF, type, {builder_.resize(module_.u32(), channel, has_sign_)});
        number = builder_.apply(spv::OpFMul, number, real(type, 1 / static_cast<double>(most())));
        return builder_.call(GLSLstd450NMax, {number, real(type, -1)});
    }

    Value narrow(Value channel) {
        Type type = channel->type();
        if (buffer_.type == ChannelType::real) {
            return builder_.resize_float(scalar_, channel);
        }
        if (is_normalized_) {
            channel =
                builder_.select(builder_.emit(spv::OpIsNan, module_.boolean(), {channel}), real(type, 0), channel);
            channel = builder_.call(GLSLstd450NMax, {channel, real(type, has_sign_ ? -1 : 0)});
            channel = builder_.apply(spv::OpFMul, builder_.call(GLSLstd450NMin, {channel, real(type, 1)}),
                                     real(type, static_cast<double>(most())));
            channel = builder_.emit(spv::OpConvertFToS, module_.integer(32, true),
                                    {builder_.call(GLSLstd450RoundEven, {channel})});
        } else if (buffer_.bits < width_of(type)) {
            channel =
                builder_.call(has_sign_ ? GLSLstd450SMin : GLSLstd450UMin, {channel, module_.constant(type, most())});
            channel = has_sign_ ? builder_.call(GLSLstd450SMax, {channel, module_.constant(type, ~most())}) : channel;
        }
        return builder_.resize(scalar_, channel, has_sign_);
    }

    Value load(Type type, const Destination& from) {
        Pieces pieces = pieces_of(stored_, 0);
        const Values values = move_pieces(builder_, pieces, from);
        auto value = values.begin();
        for (auto& piece : pieces) {
            piece.second = *value++;
        }
        Type scalar = scalar_of(type);
        Values channels = builder_.split(put_together(builder_, stored_, 0, pieces));
        for (Value& channel : channels) {
            channel = widen(scalar, channel);
        }
        channels.resize(std::max<std::size_t>(channels.size(), 3), module_.zero(scalar));
        channels.resize(4, is_float(scalar) ? real(scalar, 1) : module_.constant(scalar, 1));
        channels.resize(std::max(count_of(type), 1U));
        return builder_.join(type, channels);
    }

    void store(Value texel, const Destination& to) {
        Values channels = builder_.split(texel);
        channels.resize(buffer_.channels, module_.zero(scalar_of(texel->type())));
        for (Value& channel : channels) {
            channel = narrow(channel);
        }
        Pieces pieces;
        take_apart(builder_, builder_.join(stored_.type, channels), stored_, 0, pieces);
        move_pieces(builder_, pieces, to);
    }

    Builder& builder_;
    Module& module_;
    const ImageParameter& buffer_;
    bool has_sign_;
    bool is_normalized_;
    Type scalar_;
    Stored stored_;
};

}  // namespace

void lower_typed_buffers(Module& module, const ImageParameters& parameters, const Lowering& lowering) {
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        const auto found =
            uses_image(operation) ? parameters.find(origin_of(operation.at(0)).variable) : parameters.end();
        if (found == parameters.end() || found->second.channels == 0) {
            return nullptr;
        }
        const ImageParameter& buffer = found->second;
        const std::uint32_t stride = buffer.channels * buffer.bits / 8;
        const Arguments::Entry entry = lowering.arguments.buffer(builder, buffer.position, stride);
        if (operation.op == spv::OpImageQuerySize) {
            return builder.resize(
                operation.type(),
                builder.call(GLSLstd450UMin, {entry.length, module.constant(module.u64(), UINT32_MAX)}));
        }
        Value index = builder.resize(module.u64(), (is_atomic(operation) ? *operation.at(0) : operation).at(1));
        const bool is_coherent =
            found->first->decoration(spv::DecorationCoherent) || found->first->decoration(spv::DecorationVolatile);
        const auto access = [&] {
            Value address =
                builder.apply(spv::OpIAdd, entry.address, builder.apply_constant(spv::OpIMul, index, stride));
            return TypedAccess(builder, buffer)
                .perform(operation, address, is_coherent ? Sharing::coherent : Sharing::plain);
        };
        Value inside = lowering.bounds ? builder.compare(spv::OpULessThan, index, entry.length) : nullptr;
        return result_or_dropped(builder, lowering.faults.guard(builder, inside, access, [&] {
            return Fault{lowering.faults.kind(ShaderFault::Kind::range), nullptr, index, entry.length, entry.address};
        }));
    });
}

}  // namespace ingot::ir
