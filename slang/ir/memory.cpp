// Each buffer becomes an address and a length among the arguments, and each pointer a 64-bit integer:
//
//     x = items[i].a;  y = items[i].b   ->  words = i < length ? *(uint2*)(address + 8 * i) : 0
//     bytes.Load4(at)                   ->  one load if all of it is inside and aligned, else four bounded ones
//     a value parameter                 ->  bits of the arguments' words
//
// Descriptors would cap a shader at 32 buffers of 128 MiB on some drivers, and cost an update at each dispatch.
#include "slang/ir/access_groups.hpp"
#include "slang/ir/matrix_memory.hpp"
#include "slang/ir/passes.hpp"
#include "slang/ir/pieces.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

using Kind = Resource::Kind;

/// The memory that a base leads into.
struct Memory {
    Value address = nullptr;
    /// In units of `unit` bytes. Null if accesses are not bounded.
    Value length = nullptr;
    std::uint32_t unit = 1;
    /// Whether the host has checked that the address suits the pointer's alignment.
    bool is_aligned = true;
    Sharing sharing = Sharing::plain;
    /// What a bad access reports, but for its index and length.
    Fault fault{};
};

bool is_physical_pointer(Type type) {
    return type != nullptr && type->op == spv::OpTypePointer &&
           storage_of(type) == spv::StorageClassPhysicalStorageBuffer;
}

/// Pieces that follow each other with no gap, each aligned from the start of its run.
std::vector<Pieces> runs_of(const Pieces& pieces) {
    std::vector<Pieces> runs;
    for (const auto& [piece, value] : pieces) {
        if (runs.empty() || runs.back().rbegin()->first.end() != piece.offset ||
            (piece.offset - runs.back().begin()->first.offset) % piece.size != 0) {
            runs.emplace_back();
        }
        runs.back().emplace(piece, value);
    }
    return runs;
}

Pieces shifted(const Pieces& pieces, std::int64_t by) {
    Pieces moved;
    for (const auto& [piece, value] : pieces) {
        moved.emplace(Piece{piece.offset + by, piece.size}, value);
    }
    return moved;
}

class MemoryLowering {
public:
    MemoryLowering(Module& module, const std::vector<Resource>& resources, const Lowering& lowering)
        : module_(module), resources_(resources), lowering_(lowering), pointers_(resources) {}

    void run() {
        groups_ = group_accesses(module_, pointers_);
        for (const AccessGroup& group : groups_) {
            for (Value member : group.members) {
                group_of_[member] = &group;
            }
        }
        // All pointers are analysed while they still have their types.
        module_.for_each([&](Instruction& operation) { analyse(operation); });
        for (Value global : module_.globals()) {
            global->replacement = is_physical_pointer(global) ? module_.u64() : nullptr;
        }
        rewrite_all(module_, [&](Builder& builder, Instruction& operation) { return rewrite(builder, operation); });
        remove_dead_code(module_);
        drop_layouts();
    }

private:
    void analyse(Instruction& operation) {
        const Pointer* own = operation.op != spv::OpFunctionCall ? pointers_.find(&operation) : nullptr;
        if (own != nullptr && is_physical_pointer(operation.type()) && is_access_chain(operation)) {
            addresses_[&operation] = own;
        }
        const bool dereferences = operation.op == spv::OpLoad || operation.op == spv::OpStore || is_atomic(operation) ||
                                  operation.op == spv::OpArrayLength ||
                                  operation.op == spv::OpCooperativeMatrixLoadKHR ||
                                  operation.op == spv::OpCooperativeMatrixStoreKHR;
        if (const Pointer* target = dereferences ? pointers_.find(operation.at(0)) : nullptr) {
            targets_[&operation] = target;
            const Resource* resource = pointers_.resource_of(target->base);
            if (resource != nullptr && resource->kind == Kind::values && !target->base.terms.empty()) {
                indexed_groups_.insert(resource->source);
            }
        }
    }

    /// Only the structs that wrap an address, and the arguments, still describe memory.
    void drop_layouts() {
        const Values globals = module_.globals();
        std::set<Type> in_memory;
        for (Type type : globals) {
            if (is_physical_pointer(type) ||
                (type->op == spv::OpTypePointer && storage_of(type) == spv::StorageClassPushConstant)) {
                const Values parts = pointee_of(type)->values();
                in_memory.insert(parts.begin(), parts.end());
                in_memory.insert(pointee_of(type));
            }
        }
        for (Value global : globals) {
            if (global->result_type == nullptr && global->op != spv::OpTypePointer && !in_memory.contains(global)) {
                global->decorations.clear();
            }
        }
        module_.for_each([](Instruction& operation) {
            operation.undecorate(spv::DecorationAliasedPointer);
            operation.undecorate(spv::DecorationRestrictPointer);
        });
    }

    static std::uint32_t unit_of(const Resource& resource) {
        return resource.kind == Kind::elements ? resource.size : resource.kind == Kind::bytes ? 1 : 0;
    }

    Memory chosen_memory(Builder& builder, const Base& base) {
        std::vector<ArgumentLayout::Buffer> buffers;
        Memory memory{.is_aligned = false};
        for (const Resource& resource : resources_) {
            if (resource.is_selectable) {
                buffers.push_back({resource.source, {}, 1});
                memory.sharing = resource.is_coherent ? Sharing::coherent : memory.sharing;
            }
        }
        if (buffers.empty()) {
            refuse(builder.location, "this buffer was never given a value", ErrorCode::compile_failed);
        }
        const Arguments::Entry entry = lowering_.arguments.buffer_among(builder, buffers, current(base.root));
        memory.address = entry.address;
        memory.length = entry.length;
        return memory;
    }

    Memory memory_of(Builder& builder, const Base& base) {
        Memory memory;
        if (base.source == Base::Source::raw) {
            return {.address = current(base.root)};
        }
        if (base.source == Base::Source::handle) {
            const auto& [handle, slot] = slots_.at(base.root);
            Value size = slot.is_allowed == slot.is_live
                             ? slot.size
                             : builder.select(slot.is_allowed, slot.size, module_.zero(module_.u64()));
            return {.address = slot.address, .length = size, .is_aligned = false, .fault = {slot.fault, handle}};
        }
        if (const auto number = bits_of(current(base.root))) {
            const Resource& resource = resources_.at(*number);
            const Arguments::Entry entry = lowering_.arguments.buffer(builder, resource.source, unit_of(resource));
            memory = {entry.address, entry.length, unit_of(resource), true,
                      resource.is_coherent ? Sharing::coherent : Sharing::plain};
        } else {
            memory = chosen_memory(builder, base);
        }
        memory.fault = {.kind = lowering_.faults.kind(ShaderFault::Kind::range), .address = memory.address};
        return memory;
    }

    static Value count_in(Builder& builder, const Memory& memory, std::uint32_t stride) {
        return memory.unit == stride ? memory.length : builder.apply_constant(spv::OpUDiv, memory.length, stride);
    }

    Value index_of(Builder& builder, const Base& base) const {
        return base.index != nullptr ? builder.wide(current(base.index)) : module_.zero(module_.u64());
    }

    /// The bytes that the terms add, in the type of `sum`, which they are added to.
    static Value add_terms(Builder& builder, Value sum, const Base& base) {
        for (const auto& [term, stride] : base.terms) {
            Value index = builder.resize(sum->type(), current(term), is_signed(current(term)->type()));
            sum = builder.apply(spv::OpIAdd, sum, builder.apply_constant(spv::OpIMul, index, stride));
        }
        return sum;
    }

    /// The 32-bit offset in a byte buffer, `bytes` after the base.
    Value byte_offset(Builder& builder, const Base& base, std::int64_t bytes) {
        Value constant = module_.constant(static_cast<std::uint32_t>(bytes));
        return add_terms(builder,
                         base.index == nullptr
                             ? constant
                             : builder.apply(spv::OpIAdd, builder.resize(module_.u32(), current(base.index)), constant),
                         base);
    }

    Value base_address(Builder& builder, const Memory& memory, const Base& base) const {
        Value address = memory.address;
        if (base.stride != 0 && base.index != nullptr) {
            address = builder.apply(spv::OpIAdd, address,
                                    builder.apply_constant(spv::OpIMul, index_of(builder, base), base.stride));
        }
        return add_terms(builder, address, base);
    }

    /// The count is the same for all threads, so each compares only 32 bits where the index has no more.
    Value is_below(Builder& builder, Value index, Value count) {
        if (width_of(index->type()) == 64) {
            return builder.compare(spv::OpULessThan, builder.wide(index), count);
        }
        Type word = module_.u32();
        if (is_signed(index->type())) {
            Value limit = builder.call(GLSLstd450UMin, {count, module_.constant(module_.u64(), 1U << 31U)});
            return builder.compare(spv::OpULessThan, builder.resize(word, index, true), builder.resize(word, limit));
        }
        Value high = builder.resize(word, builder.apply_constant(spv::OpShiftRightLogical, count, 32));
        return builder.apply(
            spv::OpLogicalOr, builder.compare_constant(spv::OpINotEqual, high, 0),
            builder.compare(spv::OpULessThan, builder.resize(word, index), builder.resize(word, count)));
    }

    /// Runs `access` if the base's element is inside the buffer.
    Values in_element(Builder& builder, const Memory& memory, const Base& base, const std::function<Values()>& access) {
        if (!lowering_.bounds || base.stride == 0) {
            return access();
        }
        Value index = index_of(builder, base);
        Value count = count_in(builder, memory, base.stride);
        Value inside = is_below(builder, base.index != nullptr ? current(base.index) : index, count);
        return lowering_.faults.guard(builder, inside, access, [&] {
            return Fault{memory.fault.kind, memory.fault.handle, index, count, memory.fault.address};
        });
    }

    Value fits(Builder& builder, const Memory& memory, Value offset, Value size) const {
        return lowering_.bounds ? builder.compare(spv::OpULessThanEqual,
                                                  builder.apply(spv::OpIAdd, builder.wide(offset), size), memory.length)
                                : nullptr;
    }

    /// Runs `access` with the address, if `size` bytes are inside the byte buffer. Like the hardware that HLSL
    /// describes, it ignores the offset's bits below `alignment`.
    Values in_bytes(Builder& builder, const Memory& memory, Value offset, std::uint32_t alignment, Value size,
                    const std::function<Values(Value address)>& access) {
        offset = builder.apply_constant(spv::OpBitwiseAnd, offset, ~std::uint64_t{alignment - 1});
        return lowering_.faults.guard(
            builder, fits(builder, memory, offset, size),
            [&] { return access(builder.apply(spv::OpIAdd, memory.address, builder.wide(offset))); },
            [&] { return Fault{memory.fault.kind, nullptr, builder.wide(offset), memory.length, memory.address}; });
    }

    Value is_multiple(Builder& builder, Value address, std::uint32_t alignment) {
        return builder.compare_constant(
            spv::OpIEqual,
            builder.apply_constant(spv::OpBitwiseAnd, builder.resize(module_.u32(), address), alignment - 1), 0);
    }

    Values move_run(Builder& builder, const Memory& memory, const Base& base, const Pieces& run, Destination to) {
        const auto one_by_one = [&] {
            Values loaded;
            for (const auto& [piece, value] : run) {
                const Pieces one{{{0, piece.size}, value}};
                const auto access = [&](Value address) {
                    return move_pieces(builder, one, {address, 1, to.sharing, to.ordering});
                };
                std::ranges::copy(in_bytes(builder, memory, byte_offset(builder, base, piece.offset), piece.size,
                                           module_.constant(module_.u64(), piece.size), access),
                                  std::back_inserter(loaded));
            }
            return loaded;
        };
        if (run.size() == 1) {
            return one_by_one();
        }
        const std::int64_t start = run.begin()->first.offset;
        const auto size = static_cast<std::uint32_t>(run.rbegin()->first.end() - start);
        Value offset = byte_offset(builder, base, start);
        to.address = builder.apply(spv::OpIAdd, memory.address, builder.wide(offset));
        to.alignment = common_alignment(16, size);
        for (const auto& each : run) {
            to.alignment = std::max(to.alignment, each.first.size);
        }
        Value is_whole = is_multiple(builder, to.address, to.alignment);
        if (Value inside = fits(builder, memory, offset, module_.constant(module_.u64(), size))) {
            is_whole = builder.apply(spv::OpLogicalAnd, is_whole, inside);
        }
        return builder.choose(is_whole, [&] { return move_pieces(builder, shifted(run, -start), to); }, one_by_one);
    }

    /// Stores the pieces, or loads them and gives them in order.
    Values move(Builder& builder, const Instruction& leader, const Pieces& pieces) {
        const Pointer& pointer = *targets_.at(&leader);
        const Base& base = pointer.base;
        const Memory memory = memory_of(builder, base);
        Destination to{nullptr, pointer.alignment, memory.sharing, ordering_of(leader)};
        if (module_.memory_model == spv::MemoryModelVulkan) {
            to.sharing = Sharing::plain;  // That model has memory operands in place of the decoration.
        }
        if (base.is_bytes) {
            Values loaded;
            for (const Pieces& run : runs_of(pieces)) {
                std::ranges::copy(move_run(builder, memory, base, run, to), std::back_inserter(loaded));
            }
            return loaded;
        }
        if (base.source == Base::Source::raw) {
            to.address =
                builder.offset(base_address(builder, memory, base), static_cast<std::uint64_t>(pointer.offset));
            to.alignment = std::max(declared_alignment(leader), 1U);
            return move_pieces(builder, shifted(pieces, -pointer.offset), to);
        }
        to.address = base_address(builder, memory, base);
        return in_element(builder, memory, base, [&] {
            const std::uint32_t widest = memory.is_aligned ? 0 : widest_join(pieces, to.alignment);
            if (widest == 0) {
                return move_pieces(builder, pieces, to);
            }
            return builder.choose(
                is_multiple(builder, to.address, widest), [&] { return move_pieces(builder, pieces, to); },
                [&] { return move_pieces(builder, pieces, {to.address, 1, to.sharing, to.ordering}); });
        });
    }

    Values read_values(Builder& builder, const Resource& resource, const Pointer& pointer, const Pieces& pieces) {
        if (!bits_of(current(pointer.base.root))) {
            refuse(builder.location, "a parameter block that holds buffers cannot be chosen at run time");
        }
        Arguments& arguments = lowering_.arguments;
        const Arguments::Place start =
            arguments.group(resource.source, resource.size, indexed_groups_.contains(resource.source));
        arguments.reads.push_back({resource.source, static_cast<std::uint32_t>(pointer.offset),
                                   static_cast<std::uint32_t>(pointer.spread + pointer.stored.size())});
        Values loaded;
        for (const auto& [piece, unused] : pieces) {
            const auto offset = static_cast<std::uint32_t>(piece.offset);
            Value word = nullptr;
            Value byte = module_.constant(offset % 4);
            if (pointer.base.terms.empty()) {
                word = arguments.word(builder, {start.block, start.offset + (offset & ~3U)});
            } else {
                Value skip = add_terms(builder, module_.constant(offset), pointer.base);
                word = arguments.word(builder, start, builder.apply_constant(spv::OpBitwiseAnd, skip, ~3U));
                byte = builder.apply_constant(spv::OpBitwiseAnd, skip, 3);
            }
            if (piece.size != 4) {
                word = builder.apply(spv::OpShiftRightLogical, word, builder.apply_constant(spv::OpIMul, byte, 8));
            }
            loaded.push_back(builder.resize(module_.integer(8 * piece.size), word));
        }
        return loaded;
    }

    /// `load` asks the library's stand-in for the slot table about a handle.
    Value look_up(Builder& builder, Instruction& load, Kind kind) {
        Value handle = builder.resize(module_.u32(), current(targets_.at(&load)->base.index));
        Faults& faults = lowering_.faults;
        const Slot slot = faults.find_slot(builder, handle, false);
        slots_[&load] = {handle, slot};
        if (kind == Kind::slot_sizes && faults.is_checked()) {
            builder.when(builder.compare(spv::OpIEqual, slot.fault, faults.kind(ShaderFault::Kind::stale)),
                         [&] { faults.report(builder, {slot.fault, handle}); });
        }
        return kind == Kind::slot_sizes ? slot.size : slot.address;
    }

    void load_group(Builder& builder, const AccessGroup& group) {
        Instruction& leader = *group.leader();
        const Resource* resource = pointers_.resource_of(targets_.at(&leader)->base);
        const Kind kind = resource != nullptr ? resource->kind : Kind::elements;
        if (kind == Kind::slot_addresses || kind == Kind::slot_sizes) {
            loaded_[&leader] = look_up(builder, leader, kind);
            return;
        }
        Pieces pieces;
        for (Value load : group.members) {
            pieces.merge(pieces_of(stored_of(*load), targets_.at(load)->offset));
        }
        const Values values = kind == Kind::values ? read_values(builder, *resource, *targets_.at(&leader), pieces)
                                                   : move(builder, leader, pieces);
        auto value = values.begin();
        for (auto& piece : pieces) {
            piece.second = *value++;
        }
        for (Value load : group.members) {
            loaded_[load] = put_together(builder, stored_of(*load), targets_.at(load)->offset, pieces);
        }
    }

    Stored stored_of(const Instruction& access) const {
        Stored stored = targets_.at(&access)->stored;
        stored.type = current(stored.type);
        return stored;
    }

    Value access_group(Builder& builder, Instruction& access) {
        const AccessGroup& group = *group_of_.at(&access);
        if (&access == group.leader() && group.stores()) {
            Pieces pieces;
            for (Value store : group.members) {
                take_apart(builder, store->at(1), stored_of(*store), targets_.at(store)->offset, pieces);
            }
            move(builder, access, pieces);
        } else if (&access == group.leader()) {
            load_group(builder, group);
        }
        return group.stores() ? dropped(builder) : loaded_.at(&access);
    }

    /// For a matrix whose first element is inside the buffer.
    Values matrix_at(Builder& builder, const Instruction& access, const Memory& memory, Value address) {
        const Base& base = targets_.at(&access)->base;
        const std::uint32_t step = base.is_bytes ? 1 : base.stride;
        Value start = builder.apply(spv::OpISub, address, memory.address);
        Value size = builder.apply_constant(spv::OpIMul, memory.length, memory.unit);
        return access_matrix(builder, access, stored_of(access), address, builder.apply(spv::OpISub, size, start),
                             lowering_, [&](Value offset) {
                                 Value byte = builder.apply(spv::OpIAdd, start, offset);
                                 return Fault{memory.fault.kind, memory.fault.handle,
                                              builder.apply_constant(spv::OpUDiv, byte, step),
                                              count_in(builder, memory, step), memory.fault.address};
                             });
    }

    /// For an atomic, or a load or store of a cooperative matrix.
    Value access_in_place(Builder& builder, const Instruction& access) {
        const Pointer& pointer = *targets_.at(&access);
        const Base& base = pointer.base;
        const Memory memory = memory_of(builder, base);
        Type type = stored_of(access).type;
        const bool may_overrun = !is_atomic(access) && lowering_.bounds && (base.is_bytes || base.stride != 0);
        const auto perform = [&](Value address) {
            return may_overrun ? matrix_at(builder, access, memory, address)
                               : builder.access_through(pointer_at(builder, type, address), access);
        };
        if (base.is_bytes) {
            const std::uint32_t size = width_of(type) / 8;
            return result_or_dropped(builder,
                                     in_bytes(builder, memory, byte_offset(builder, base, pointer.offset), size,
                                              module_.constant(module_.u64(), is_atomic(access) ? size : 1), perform));
        }
        return result_or_dropped(builder, in_element(builder, memory, base, [&] {
                                     return perform(builder.offset(base_address(builder, memory, base),
                                                                   static_cast<std::uint64_t>(pointer.offset)));
                                 }));
    }

    Value rewrite(Builder& builder, Instruction& operation) {
        if (group_of_.contains(&operation)) {
            return access_group(builder, operation);
        }
        if (const auto target = targets_.find(&operation); target != targets_.end()) {
            if (operation.op != spv::OpArrayLength) {
                return access_in_place(builder, operation);
            }
            const Pointer& block = *target->second;
            Value count = count_in(builder, memory_of(builder, block.base), block.stored.part(0).stride());
            return builder.resize(operation.type(),
                                  builder.call(GLSLstd450UMin, {count, module_.constant(module_.u64(), UINT32_MAX)}));
        }
        if (const auto chain = addresses_.find(&operation); chain != addresses_.end()) {
            const Pointer& pointer = *chain->second;
            if (pointer.base.is_bytes) {
                return module_.zero(
                    module_.u64());  // Only shaders/builtins/byte_buffers.slang makes these, and lets none out.
            }
            return builder.offset(base_address(builder, memory_of(builder, pointer.base), pointer.base),
                                  static_cast<std::uint64_t>(pointer.offset));
        }
        if (operation.op == spv::OpConvertUToPtr || operation.op == spv::OpConvertPtrToU) {
            return builder.resize(operation.type(), operation.at(0));
        }
        return nullptr;
    }

    Module& module_;
    const std::vector<Resource>& resources_;
    const Lowering& lowering_;
    Pointers pointers_;
    std::vector<AccessGroup> groups_;
    std::unordered_map<const Instruction*, const AccessGroup*> group_of_;
    /// What each access goes through, and what each chain of physical pointers leads to.
    std::unordered_map<const Instruction*, const Pointer*> targets_;
    std::unordered_map<const Instruction*, const Pointer*> addresses_;
    std::set<std::uint32_t> indexed_groups_;
    std::unordered_map<Value, std::pair<Value, Slot>> slots_;
    std::unordered_map<Value, Value> loaded_;
};

}  // namespace

void lower_memory(Module& module, const std::vector<Resource>& resources, const Lowering& lowering) {
    MemoryLowering(module, resources, lowering).run();
}

}  // namespace ingot::ir
