// An index into anything of a fixed length stays inside it, wherever that is stored:
//
//     table[i]   ->  table[min(uint(i), 7)]
//     table[i & 7] is left as it is
#include "slang/ir/passes.hpp"
#include "slang/ir/ranges.hpp"

namespace ingot::ir {
namespace {

Value bound(Builder& builder, Value index, Value length, Faults& faults) {
    Module& module = builder.module;
    const std::optional<std::uint64_t> count = bits_of(length);
    if (width_of(index->type()) < 32) {
        index = builder.resize(module.integer(32, is_signed(index->type())), index, is_signed(index->type()));
    }
    const std::uint64_t highest = width_of(index->type()) == 32 ? range_of(index).highest : UINT64_MAX;
    if (count && bits_of(index).value_or(highest) < *count) {
        return index;
    }
    Value last = builder.resize(index->type(), count ? module.constant(module.u64(), *count - 1)
                                                     : builder.apply_constant(spv::OpISub, length, 1));
    if (faults.is_checked()) {
        builder.when(builder.compare(spv::OpUGreaterThan, index, last), [&] {
            faults.report(builder,
                          {faults.kind(ShaderFault::Kind::array), nullptr, builder.wide(index), builder.wide(length)});
        });
    }
    return builder.resize(module.u32(), bits_of(index) && count ? last : builder.call(GLSLstd450UMin, {index, last}));
}

}  // namespace

void bound_indices(Module& module, const Lowering& lowering) {
    rewrite_all(module, [&](Builder& builder, Instruction& chain) -> Value {
        if (!is_access_chain(chain)) {
            return nullptr;
        }
        Type type = pointee_of(chain.at(0)->type());
        for (std::size_t i = chain.op == spv::OpPtrAccessChain ? 2 : 1; i < chain.operands.size(); ++i) {
            Value index = chain.at(i);
            // A constant index must be in range even with no bounds, or the module is not valid.
            if (type->op == spv::OpTypeCooperativeMatrixKHR && lowering.bounds) {
                Value length = builder.emit(spv::OpCooperativeMatrixLengthKHR, module.u32(), {type});
                chain.operands[i] = bound(builder, index, length, lowering.faults);
            } else if (type->op != spv::OpTypeStruct && count_of(type) != 0 && (lowering.bounds || bits_of(index))) {
                chain.operands[i] = bound(builder, index, module.constant(count_of(type)), lowering.faults);
            }
            type = part_of(type, static_cast<std::uint32_t>(bits_of(index).value_or(0)));
        }
        return nullptr;
    });
}

}  // namespace ingot::ir
