#include "slang/ir/faults.hpp"

#include <algorithm>
#include <cstddef>

namespace ingot::ir {

Value Faults::is_declared(Builder& builder, Value slot) {
    Value start =
        builder.offset(arguments_.hidden(builder, ArgumentLayout::context), offsetof(DispatchContext, declared_words));
    Value words = load_at(builder, module_.u64(), start, Sharing::constant);
    Value word = builder.wide(builder.apply_constant(spv::OpShiftRightLogical, slot, 6));
    // Past the last word this reads that one, or the count itself, and does not use it.
    Value position = builder.call(GLSLstd450UMin, {builder.offset(word, 1), words});
    Value bits =
        load_at(builder, module_.u64(),
                builder.apply(spv::OpIAdd, start, builder.apply_constant(spv::OpIMul, position, 8)), Sharing::constant);
    bits = builder.apply(spv::OpShiftRightLogical, bits, builder.apply_constant(spv::OpBitwiseAnd, slot, 63));
    Value is_set = builder.compare_constant(spv::OpINotEqual, builder.apply_constant(spv::OpBitwiseAnd, bits, 1), 0);
    Value is_listed = builder.apply(spv::OpLogicalAnd, is_set, builder.compare(spv::OpULessThan, word, words));
    return builder.apply(spv::OpLogicalOr, is_listed, builder.compare_constant(spv::OpIEqual, words, 0));
}

Slot Faults::find_slot(Builder& builder, Value handle, bool is_texture) {
    Value number = builder.apply_constant(spv::OpBitwiseAnd, handle, (1U << BindlessIndex::slot_bits) - 1);
    Value offset = builder.wide(builder.apply_constant(spv::OpIMul, number, sizeof(SlotEntry)));
    Value entry = builder.apply(spv::OpIAdd, arguments_.hidden(builder, ArgumentLayout::slot_table), offset);
    Slot slot{.address = load_at(builder, module_.u64(), entry, Sharing::constant)};
    Value tagged = load_at(builder, module_.u64(), builder.offset(entry, offsetof(SlotEntry, size)), Sharing::constant);
    Value tag =
        builder.resize(module_.u32(), builder.apply_constant(spv::OpShiftRightLogical, tagged, SlotEntry::size_bits));
    Value generation = builder.apply_constant(spv::OpShiftRightLogical, handle, BindlessIndex::slot_bits);
    slot.is_live = builder.compare(spv::OpIEqual, tag,
                                   builder.apply_constant(spv::OpBitwiseOr, generation, slot_tag(is_texture, 0)));
    slot.size = builder.select(
        slot.is_live, builder.apply_constant(spv::OpBitwiseAnd, tagged, (std::uint64_t{1} << SlotEntry::size_bits) - 1),
        module_.zero(module_.u64()));
    slot.is_allowed = slot.is_live;
    if (is_checked_) {
        using Kind = ShaderFault::Kind;
        slot.is_allowed = builder.apply(spv::OpLogicalAnd, slot.is_live, is_declared(builder, number));
        Value if_dead =
            builder.select(builder.compare_constant(spv::OpIEqual, handle, 0), kind(Kind::null), kind(Kind::stale));
        Value if_live =
            builder.select(slot.is_allowed, kind(is_texture ? Kind::texel : Kind::range), kind(Kind::undeclared));
        slot.fault = builder.select(slot.is_live, if_live, if_dead);
    }
    return slot;
}

/// Takes the context's address, and then the members of a `ShaderFault`. The dispatch's first fault stays.
Value Faults::make_reporter() {
    Type u32 = module_.u32();
    Type u64 = module_.u64();
    Value function =
        module_.add_function("report", module_.void_type(), {u64, u32, u32, u64, u64, u64, u32, u32, u32, u32});
    const Values in = function->children;
    Builder builder(module_, function);
    Value record = load_at(builder, u64, builder.offset(in[0], offsetof(DispatchContext, fault)), Sharing::constant);
    Value relaxed = module_.constant(spv::MemorySemanticsMaskNone);
    Value scope =
        module_.constant(module_.memory_model == spv::MemoryModelVulkan ? spv::ScopeQueueFamily : spv::ScopeDevice);
    Value before =
        builder.emit(spv::OpAtomicCompareExchange, u32,
                     {pointer_at(builder, u32, record), scope, relaxed, relaxed, in[1], module_.constant(0)});
    builder.when(builder.compare_constant(spv::OpIEqual, before, 0), [&] {
        std::uint32_t offset = offsetof(ShaderFault, handle);
        for (Value member : std::span(in).subspan(2, in.size() - 3)) {
            const std::uint32_t size = width_of(member->type()) / 8;
            builder.emit(spv::OpStore, nullptr,
                         {pointer_at(builder, member->type(), builder.offset(record, offset)), member,
                          spv::MemoryAccessAlignedMask, size});
            offset += size;
        }
    });
    builder.emit(spv::OpReturn, nullptr, {});
    return function;
}

void Faults::report(Builder& builder, const Fault& fault) {
    reporter_ = reporter_ != nullptr ? reporter_ : make_reporter();
    const auto or_zero = [&](Value value, Type type) { return value != nullptr ? value : module_.zero(type); };
    Operands operands{reporter_,
                      arguments_.hidden(builder, ArgumentLayout::context),
                      fault.kind,
                      or_zero(fault.handle, module_.u32()),
                      or_zero(fault.index, module_.u64()),
                      or_zero(fault.length, module_.u64()),
                      or_zero(fault.address, module_.u64())};
    for (Value coordinate :
         builder.split(builder.load_input(spv::BuiltInGlobalInvocationId, module_.vector(module_.u32(), 3)))) {
        operands.emplace_back(coordinate);
    }
    operands.emplace_back(module_.constant(builder.location.line));
    builder.emit(spv::OpFunctionCall, module_.void_type(), operands);
}

Values Faults::guard(Builder& builder, Value is_good, const std::function<Values()>& access,
                     const std::function<Fault()>& describe) {
    if (is_good == nullptr) {
        return access();
    }
    Values results;
    return builder.choose(
        is_good, [&] { return results = access(); },
        [&] {
            if (is_checked_) {
                report(builder, describe());
            }
            std::ranges::transform(results, results.begin(),
                                   [&](Value result) { return module_.zero(result->type()); });
            return results;
        });
}

}  // namespace ingot::ir
