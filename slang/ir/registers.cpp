// A buffer that only one fused kernel uses, and whose bytes each belong to one thread, needs no memory:
//
//     t[i] = x;  ...  y = t[i]   ->  kept = i < length ? x : kept;  ...  y = i < length ? kept ^ zero : 0
//
// The zero is known only at run time. It hides the stored value from the driver's compiler, which could otherwise fold
// or fuse operations across the seam, and so round otherwise than the separate kernels do.
#include "slang/ir/fusion.hpp"
#include "slang/ir/passes.hpp"
#include "slang/ir/pieces.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace ingot::ir {
namespace {

class RegisterKeeper {
public:
    RegisterKeeper(Module& module, const std::vector<Resource>& resources, Arguments& arguments)
        : module_(module), pointers_(resources), arguments_(arguments) {}

    void add_length(std::uint32_t parameter, Arguments::Place place) { lengths_[parameter] = place; }
    void add_access(Value operation, std::uint32_t position) {
        accesses_[operation] = {pointers_.find(operation->at(0)), position};
    }

    Value rewrite(Builder& builder, Instruction& operation) {
        if (operation.op == spv::OpArrayLength) {
            return length_of(builder, pointers_.find(operation.at(0)));
        }
        const auto access = accesses_.find(&operation);
        if (access == accesses_.end()) {
            return nullptr;
        }
        const auto [pointer, position] = access->second;
        Value inside = is_inside(builder, *pointer);
        Pieces pieces;
        if (operation.op == spv::OpStore) {
            take_apart(builder, operation.at(1), pointer->stored, position, pieces);
            for (const auto& [piece, value] : pieces) {
                store(builder, piece, value, inside);
            }
            return dropped(builder);
        }
        pieces = pieces_of(pointer->stored, position);
        for (auto& [piece, value] : pieces) {
            value = load(builder, piece, inside);
        }
        return put_together(builder, pointer->stored, position, pieces);
    }

private:
    /// Null unless the pointer leads into a kept buffer that is bounded.
    Value length_of(Builder& builder, const Pointer* pointer) {
        const Resource* buffer = pointer != nullptr ? pointers_.resource_of(pointer->base) : nullptr;
        const auto length = buffer != nullptr ? lengths_.find(buffer->source) : lengths_.end();
        return length != lengths_.end() ? arguments_.word(builder, length->second) : nullptr;
    }

    Value is_inside(Builder& builder, const Pointer& pointer) {
        Value length = length_of(builder, &pointer);
        return length == nullptr
                   ? nullptr
                   : builder.compare(spv::OpULessThan, builder.wide(current(pointer.base.index)), builder.wide(length));
    }

    Value variable_of(const Piece& piece) {
        Value& variable = variables_[piece.offset / 4];
        return variable = variable != nullptr ? variable : register_variable(module_, std::to_string(piece.offset / 4));
    }

    static std::uint64_t shift_of(const Piece& piece) { return 8 * static_cast<std::uint64_t>(piece.offset % 4); }

    Value load(Builder& builder, const Piece& piece, Value inside) {
        Value word = builder.emit(spv::OpLoad, module_.u32(), {variable_of(piece)});
        word = inside != nullptr ? builder.select(inside, word, module_.constant(0)) : word;
        word = builder.apply(spv::OpBitwiseXor, word, builder.emit(spv::OpLoad, module_.u32(), {zero_}));
        return piece.size == 4
                   ? word
                   : builder.resize(module_.integer(8 * piece.size),
                                    builder.apply_constant(spv::OpShiftRightLogical, word, shift_of(piece)));
    }

    void store(Builder& builder, const Piece& piece, Value value, Value inside) {
        Value before = builder.emit(spv::OpLoad, module_.u32(), {variable_of(piece)});
        if (piece.size != 4) {
            const std::uint64_t mask = ((std::uint64_t{1} << (8 * piece.size)) - 1) << shift_of(piece);
            value = builder.apply(
                spv::OpBitwiseOr, builder.apply_constant(spv::OpBitwiseAnd, before, ~mask),
                builder.apply_constant(spv::OpShiftLeftLogical, builder.resize(module_.u32(), value), shift_of(piece)));
        }
        builder.emit(spv::OpStore, nullptr,
                     {variable_of(piece), inside != nullptr ? builder.select(inside, value, before) : value});
    }

    Module& module_;
    Pointers pointers_;
    Arguments& arguments_;
    Value zero_ = register_variable(module_, "zero");
    std::map<std::uint32_t, Arguments::Place> lengths_;
    std::unordered_map<const Instruction*, std::pair<const Pointer*, std::int64_t>> accesses_;
    std::map<std::int64_t, Value> variables_;
};

}  // namespace

Value register_variable(Module& module, std::string_view name) {
    Value variable = module.make(spv::OpVariable, module.pointer(spv::StorageClassPrivate, module.u32()),
                                 {spv::StorageClassPrivate, module.constant(0)});
    variable->name = fmt::format("{}{}", register_prefix, name);
    return variable;
}

void keep_in_registers(Module& module, const std::vector<Resource>& resources, const FoundAccesses& found,
                       const PartShape& shape, Arguments& arguments, Arguments::Place words) {
    RegisterKeeper keeper(module, resources, arguments);
    std::uint32_t offset = words.offset + (shape.is_guarded ? 12 : 0);
    for (const KeptBuffer& buffer : shape.kept) {
        if (buffer.is_bounded != 0) {
            keeper.add_length(buffer.parameter, {words.block, std::exchange(offset, offset + 4)});
        }
    }
    for (std::size_t i = 0, next = 0; i < found.operations.size(); ++i) {
        if (std::ranges::count(shape.kept, found.list.accesses[i].parameter, &KeptBuffer::parameter) != 0) {
            keeper.add_access(found.operations[i], shape.positions.at(next++));
        }
    }
    rewrite_all(module, [&](Builder& builder, Instruction& operation) { return keeper.rewrite(builder, operation); });
    remove_dead_code(module);
}

}  // namespace ingot::ir
