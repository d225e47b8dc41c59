// Ingot chooses the fused multiply-adds, so that no driver has to:
//
//     t = a * b;  c - t   ->  Fma(-a, b, c)
#include "slang/ir/builder.hpp"
#include "slang/ir/passes.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

bool is_sum(Value operation) { return operation->op == spv::OpFAdd || operation->op == spv::OpFSub; }

}  // namespace

void forbid_contraction(Module& module) {
    module.for_each([](Instruction& operation) {
        const spv::Op op = operation.op;
        if (is_sum(&operation) || op == spv::OpFMul || op == spv::OpFDiv || op == spv::OpFNegate ||
            op == spv::OpFConvert || op == spv::OpConvertSToF || op == spv::OpConvertUToF ||
            standard_function(operation) == GLSLstd450Fma) {
            operation.decorate({spv::DecorationNoContraction});
        }
    });
}

void fuse_multiply_adds(Module& module) {
    std::set<Value> products;
    for (const auto& [value, users] : find_uses(module)) {
        if (value->op == spv::OpFMul && value->type()->op != spv::OpTypeCooperativeMatrixKHR &&
            std::ranges::all_of(users, is_sum)) {
            products.insert(value);
        }
    }
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (!is_sum(&operation)) {
            return nullptr;
        }
        // Of two products the later is fused, which makes a sum of many into one chain.
        const std::size_t side = products.contains(operation.at(1)) ? 1 : 0;
        Value product = operation.at(side);
        // A product less itself must stay zero.
        if (!products.contains(product) || operation.at(0) == operation.at(1)) {
            return nullptr;
        }
        Values terms{product->at(0), product->at(1), operation.at(1 - side)};
        if (operation.op == spv::OpFSub) {
            Value& subtracted = terms[side == 1 ? 0 : 2];
            subtracted = builder.apply(spv::OpFNegate, subtracted);
        }
        return builder.call(GLSLstd450Fma, terms);
    });
}

}  // namespace ingot::ir
