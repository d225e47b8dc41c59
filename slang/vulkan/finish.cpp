#include "slang/vulkan/finish.hpp"

#include "slang/ir/passes.hpp"
#include "support/matrix_forms.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::vulkan_code {

void control_floats(ir::Module& module, const CompileTarget& target) {
    std::uint32_t used = 0;
    for (ir::Value global : module.globals()) {
        used |= global->op == spv::OpTypeFloat && global->operands.size() == 1 ? width_of(global) : 0;
    }
    const auto ask = [&](spv::ExecutionMode mode, spv::Capability capability, std::uint32_t widths) {
        for (const std::uint32_t width : {16U, 32U, 64U}) {
            if ((widths & width) != 0 && (widths & used) != 0) {
                module.modes.push_back(module.make(spv::OpExecutionMode, nullptr, {mode, width}));
                module.capabilities.insert(capability);
            }
        }
    };
    ask(spv::ExecutionModeDenormPreserve, spv::CapabilityDenormPreserve, target.keeps_denormals);
    ask(spv::ExecutionModeSignedZeroInfNanPreserve, spv::CapabilitySignedZeroInfNanPreserve, target.keeps_specials);
    ask(spv::ExecutionModeRoundingModeRTE, spv::CapabilityRoundingModeRTE, target.rounds_to_nearest);
}

std::vector<std::string> atomic_features(const ir::Module& module) {
    std::set<std::string> names;
    module.for_each([&](const ir::Instruction& operation) {
        if (!is_atomic(operation)) {
            return;
        }
        ir::Type pointer = operation.at(0)->type();
        ir::Type cell = pointee_of(pointer);
        const char* memory = storage_of(pointer) == spv::StorageClassWorkgroup ? "Shared"
                             : storage_of(pointer) == spv::StorageClassImage   ? "Image"
                                                                               : "Buffer";
        const char* kind = operation.op == spv::OpAtomicFAddEXT                                           ? "Add"
                           : operation.op == spv::OpAtomicFMinEXT || operation.op == spv::OpAtomicFMaxEXT ? "MinMax"
                                                                                                          : "s";
        if (is_float(cell) || width_of(cell) != 32) {
            names.insert(
                fmt::format("shader{}{}{}Atomic{}", memory, is_float(cell) ? "Float" : "Int", width_of(cell), kind));
        }
    });
    return {names.begin(), names.end()};
}

std::vector<std::string> matrix_forms(const ir::Module& module) {
    const auto side = [](ir::Type matrix, std::size_t which) { return bits_of(matrix->at(2 + which)).value_or(0); };
    const auto scalar = [](ir::Type matrix) {
        const char* real = scalar_of(matrix)->operands.size() > 1 && width_of(matrix) == 16 ? "bf" : "f";
        return fmt::format("{}{}", is_float(matrix) ? real : is_signed(matrix) ? "i" : "u", width_of(matrix));
    };
    std::set<std::string> forms;
    for (ir::Type type : module.globals()) {
        if (type->op == spv::OpTypeCooperativeMatrixKHR) {
            if (bits_of(type->at(1)) != spv::ScopeSubgroup) {
                ir::refuse({}, "a cooperative matrix must belong to a subgroup");
            }
            forms.insert(
                matrix_form(static_cast<std::uint32_t>(side(type, 2)), side(type, 0), side(type, 1), scalar(type)));
        }
    }
    module.for_each([&](const ir::Instruction& product) {
        if (product.op == spv::OpCooperativeMatrixMulAddKHR) {
            ir::Type a = product.at(0)->type();
            ir::Type b = product.at(1)->type();
            const bool saturates =
                product.operands.size() > 3 &&
                (product.literal(3) & spv::CooperativeMatrixOperandsSaturatingAccumulationKHRMask) != 0;
            forms.insert(product_form({side(a, 0), side(b, 1), side(a, 1)},
                                      {scalar(a), scalar(b), scalar(product.at(2)->type()), scalar(product.type())},
                                      saturates));
        }
    });
    return {forms.begin(), forms.end()};
}

}  // namespace ingot::vulkan_code
