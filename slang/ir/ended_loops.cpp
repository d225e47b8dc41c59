// Lavapipe counts the rounds of all a shader's loops together, and from 65,535 on lets each loop run only once. Nothing
// in the loop that was cut short shows that, but one more loop does:
//
//     return;   ->  n = 0;  do { ++n; } while (n < four);  if (n != four) report();  return;
//
// `four` is known only at run time, or the driver would unroll the loop. Two would not do: it peels off the first
// round.
#include "slang/ir/passes.hpp"

namespace ingot::ir {
namespace {

Value hidden_four(Builder& builder) {
    Module& module = builder.module;
    Value groups = builder.extract(builder.load_input(spv::BuiltInNumWorkgroups, module.vector(module.u32(), 3)), 0);
    return builder.apply_constant(spv::OpIAdd, builder.call(GLSLstd450UMin, {groups, module.constant(1)}), 3);
}

/// Gives the number of rounds that ran.
Value count_to(Builder& builder, Value limit) {
    Module& module = builder.module;
    Block before = builder.block();
    Block loop = module.make(spv::OpLabel);
    Block after = module.make(spv::OpLabel);
    builder.emit(spv::OpBranch, nullptr, {loop});
    builder.start(loop);
    Value done = builder.emit(spv::OpPhi, module.u32(), {module.constant(0), before});
    Value next = builder.apply_constant(spv::OpIAdd, done, 1);
    done->operands.insert(done->operands.end(), {next, loop});
    Value goes_on = builder.compare(spv::OpULessThan, next, limit);
    builder.emit(spv::OpLoopMerge, nullptr, {after, loop, spv::LoopControlDontUnrollMask});
    builder.emit(spv::OpBranchConditional, nullptr, {goes_on, loop, after});
    builder.start(after);
    return next;
}

}  // namespace

void report_ended_loops(Module& module, Faults& faults) {
    bool has_loop = false;
    module.for_each([&](const Instruction& operation) { has_loop = has_loop || operation.op == spv::OpLoopMerge; });
    if (!has_loop) {
        return;
    }
    std::set<Value> exits;
    for (Block block : blocks_of(module.entry)) {
        exits.insert(block->children.back()->op == spv::OpReturn ? block->children.back() : nullptr);
    }
    rewrite_all(module, [&](Builder& builder, Instruction& operation) -> Value {
        if (exits.contains(&operation)) {
            Value four = hidden_four(builder);
            builder.when(builder.compare(spv::OpINotEqual, count_to(builder, four), four),
                         [&] { faults.report(builder, {faults.kind(ShaderFault::Kind::long_loop)}); });
        }
        return nullptr;
    });
}

}  // namespace ingot::ir
