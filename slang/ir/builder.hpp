#pragma once

#include "slang/ir/module.hpp"

namespace ingot::ir {

/// Adds operations to the end of a function's last block.
class Builder {
public:
    Builder(Module& owner, Value function) : module(owner), function_(function) {}

    Value emit(spv::Op op, Type type, Operands operands);
    /// An operation whose result has the type of its first operand.
    Value apply(spv::Op op, Value a) { return emit(op, a->type(), {a}); }
    Value apply(spv::Op op, Value a, Value b) { return emit(op, a->type(), {a, b}); }
    /// The same, with an integer constant of that type.
    Value apply_constant(spv::Op op, Value a, std::uint64_t b) { return apply(op, a, module.constant(a->type(), b)); }
    /// An operation that gives a bool for each element.
    Value compare(spv::Op op, Value a, Value b);
    Value compare_constant(spv::Op op, Value a, std::uint64_t b) {
        return compare(op, a, module.constant(a->type(), b));
    }
    Value select(Value condition, Value yes, Value no) {
        return emit(spv::OpSelect, yes->type(), {condition, yes, no});
    }
    /// A function of GLSL.std.450, whose result has the type of the first argument unless one is given.
    Value call(GLSLstd450 function, const Values& arguments, Type type = nullptr);

    Value extract(Value composite, std::uint32_t index);
    /// The parts of a composite, or a scalar by itself.
    Values split(Value value);
    /// The reverse of `split`.
    Value join(Type type, const Values& parts);
    /// A vector of this type with the scalar in each element.
    Value splat(Type type, Value scalar);
    Value bitcast(Type type, Value value);
    /// The 64-bit scalar whose bits are these two words.
    Value from_words(Type type, Value low, Value high);
    /// An integer as another integer type, extended by its sign if `extends_sign`.
    Value resize(Type type, Value value, bool extends_sign = false);
    /// A float as another float type.
    Value resize_float(Type type, Value value);
    /// An index in 64 bits, extended as its own type says.
    Value wide(Value index) { return resize(module.u64(), index, is_signed(index->type())); }
    /// `address + bytes`, in 64 bits.
    Value offset(Value address, std::uint64_t bytes);
    Value load_input(spv::BuiltIn builtin, Type type);
    /// Does an access again with another first operand, and gives its result, if it has one.
    Values access_through(Value target, const Instruction& access);

    /// Branches on the condition, and gives the values of the side that ran. Both sides give the same types.
    Values choose(Value condition, const std::function<Values()>& yes, const std::function<Values()>& no);
    void when(Value condition, const std::function<void()>& body);

    /// Continues in this block, which goes to the end of the function.
    void start(Block block) { function_->children.push_back(block); }
    Block block() const { return function_->children.back(); }

    Module& module;
    /// Given to each new operation.
    Location location;

private:
    Value function_;
};

/// Gives null to keep an operation, and else the value that replaces it. For an operation that has no result or no
/// uses, `dropped` removes it.
using Rewrite = std::function<Value(Builder& builder, Instruction& operation)>;
inline Value dropped(Builder& builder) { return builder.module.void_type(); }
/// What replaces an access that gave these results.
inline Value result_or_dropped(Builder& builder, const Values& results) {
    return results.empty() ? dropped(builder) : results[0];
}

/// Offers each operation to `rewrite`, after the operations that dominate it. What that emits, branches included, goes
/// before the operation. It must emit nothing for a phi, a variable or the branch that follows a merge instruction.
void rewrite_all(Module& module, const Rewrite& rewrite);

}  // namespace ingot::ir
