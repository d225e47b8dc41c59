#include "slang/ir/arguments.hpp"

#include "slang/ir/structure.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <utility>

namespace ingot::ir {

Value pointer_at(Builder& builder, Type type, Value address, Sharing sharing) {
    Module& module = builder.module;
    Type pointer = module.pointer(spv::StorageClassPhysicalStorageBuffer, type);
    if (sharing == Sharing::plain) {
        return builder.emit(spv::OpConvertUToPtr, pointer, {address});
    }
    // Only a struct's member can carry these decorations.
    Type block = module.block_of(type);
    block->decorate({sharing == Sharing::coherent ? spv::DecorationCoherent : spv::DecorationNonWritable, {}, 0});
    return builder.emit(spv::OpAccessChain, pointer, {pointer_at(builder, block, address), module.constant(0)});
}

Sharing sharing_of(Value pointer) {
    if (pointer->op != spv::OpAccessChain || storage_of(pointer->type()) != spv::StorageClassPhysicalStorageBuffer) {
        return Sharing::plain;
    }
    return pointee_of(pointer->at(0)->type())->decoration(spv::DecorationCoherent, 0) ? Sharing::coherent
                                                                                      : Sharing::constant;
}

Value load_at(Builder& builder, Type type, Value address, Sharing sharing) {
    return builder.emit(
        spv::OpLoad, type,
        {pointer_at(builder, type, address, sharing), spv::MemoryAccessAlignedMask, width_of(type) / 8});
}

Arguments::Place Arguments::allocate(std::uint32_t size, bool is_indexed) {
    size = align_up(size, 8);
    // The last eight bytes are kept for the address of block 1.
    const std::uint32_t reserve = layout_.blocks.size() == 1 ? 8 : 0;
    const auto append = [&](std::uint32_t block, std::uint32_t bytes) {
        return Place{block, std::exchange(layout_.blocks[block].size, layout_.blocks[block].size + bytes)};
    };
    if ((!is_indexed || rules_.can_be_indexed) && layout_.blocks[0].size + size + reserve <= rules_.most_bytes) {
        return append(0, size);
    }
    if (reserve != 0) {
        layout_.blocks.push_back({0, append(0, reserve)});
    }
    return append(1, size);
}

Value Arguments::variable() {
    if (variable_ == nullptr) {
        words_ = module_.make(spv::OpTypeArray, nullptr, {module_.u32(), module_.constant(1)});
        words_->decorate({spv::DecorationArrayStride, {4}});
        Type block = module_.block_of(words_);
        variable_ = module_.make(spv::OpVariable, module_.pointer(spv::StorageClassPushConstant, block),
                                 {spv::StorageClassPushConstant});
    }
    return variable_;
}

Value Arguments::word(Builder& builder, Place place, Value skip) {
    if (place.block != 0) {
        Value address = builder.offset(two_words(builder, layout_.blocks[1].address), place.offset);
        address = skip != nullptr ? builder.apply(spv::OpIAdd, address, builder.wide(skip)) : address;
        Value load = load_at(builder, module_.u32(), address, Sharing::constant);
        if (skip == nullptr) {
            fixed_loads_.emplace(load, place.offset);
        }
        return load;
    }
    Value index = module_.constant(place.offset / 4);
    if (skip != nullptr) {
        index = builder.apply(spv::OpIAdd, index, builder.apply_constant(spv::OpShiftRightLogical, skip, 2));
    }
    Value pointer = builder.emit(spv::OpAccessChain, module_.pointer(spv::StorageClassPushConstant, module_.u32()),
                                 {variable(), module_.constant(0), index});
    return builder.emit(spv::OpLoad, module_.u32(), {pointer});
}

bool Arguments::hoist_loads() {
    if (fixed_loads_.empty()) {
        return false;
    }
    // More words than this would take the registers that the loops need.
    constexpr std::size_t most_words = 48;
    std::map<std::uint32_t, Value> words;
    const Structure structure(module_.entry);
    for (Block block : structure.order()) {
        const Region* loop = structure.region_of(block);
        while (loop != nullptr && loop->kind == Region::Kind::selection) {
            loop = loop->parent;
        }
        for (Value operation : block->children) {
            if (const auto load = fixed_loads_.find(operation); loop != nullptr && load != fixed_loads_.end()) {
                words.emplace(load->second, nullptr);
            }
        }
    }
    if (words.empty() || words.size() > most_words) {
        return false;
    }
    const Values first_operations = structure.order()[0]->children;
    Value first = *std::ranges::find_if(first_operations, [](Value each) { return each->op != spv::OpVariable; });
    std::unordered_set<Value> own;
    for (Block block : structure.order()) {
        own.insert(block->children.begin(), block->children.end());
    }
    rewrite_all(module_, [&](Builder& builder, Instruction& operation) -> Value {
        if (&operation == first) {
            for (auto& [offset, value] : words) {
                value = word(builder, {1, offset});
            }
        }
        const auto load = own.contains(&operation) ? fixed_loads_.find(&operation) : fixed_loads_.end();
        return load != fixed_loads_.end() && words.contains(load->second) ? words.at(load->second) : nullptr;
    });
    return true;
}

Value Arguments::two_words(Builder& builder, Place place, Value skip) {
    Value low = word(builder, place, skip);
    return builder.from_words(module_.u64(), low, word(builder, {place.block, place.offset + 4}, skip));
}

Arguments::Entry Arguments::buffer(Builder& builder, std::uint32_t parameter, std::uint32_t unit) {
    if (!buffers_.contains(parameter)) {
        buffers_[parameter] =
            layout_.buffers.emplace_back(ArgumentLayout::Buffer{parameter, allocate(unit != 0 ? 16 : 8, false), unit})
                .place;
    }
    const Place place = buffers_[parameter];
    return {two_words(builder, place), unit != 0 ? two_words(builder, {place.block, place.offset + 8}) : nullptr};
}

Arguments::Entry Arguments::buffer_among(Builder& builder, std::span<const ArgumentLayout::Buffer> buffers,
                                         Value position) {
    const auto count = static_cast<std::uint32_t>(buffers.size());
    if (!table_) {
        table_ = allocate(16 * count, true);
        for (std::uint32_t i = 0; i < count; ++i) {
            layout_.buffers.emplace_back(buffers[i]).place = {table_->block, table_->offset + (16 * i)};
        }
    }
    // A variable that was never given a buffer holds any number.
    Value skip =
        builder.apply_constant(spv::OpIMul, builder.call(GLSLstd450UMin, {position, module_.constant(count - 1)}), 16);
    return {two_words(builder, *table_, skip), two_words(builder, {table_->block, table_->offset + 8}, skip)};
}

Arguments::Place Arguments::group(std::uint32_t number, std::uint32_t size, bool is_indexed) {
    if (!groups.contains(number)) {
        groups[number] = allocate(size, is_indexed);
    }
    return groups[number];
}

std::uint32_t Arguments::add_image(std::uint32_t parameter, bool loads) {
    layout_.images.push_back({parameter, {}, loads});
    return static_cast<std::uint32_t>(layout_.images.size() - 1);
}

Value Arguments::sampler(Builder& builder, std::uint32_t parameter, bool compares) {
    std::vector<ArgumentLayout::SamplerWord>& words = layout_.sampler_words;
    auto known = std::ranges::find(words, parameter, &ArgumentLayout::SamplerWord::parameter);
    known = known != words.end() ? known : words.insert(known, {parameter, allocate(4, false)});
    known->compares = known->compares || compares;
    return word(builder, known->place);
}

ArgumentLayout Arguments::finish(ArgumentLayout layout) {
    std::uint32_t& size = layout.blocks[0].size;
    if (words_ != nullptr) {
        words_->operands[1] = module_.constant(size / 4);
    }
    for (ArgumentLayout::Image& image : layout.images) {
        image.place = {0, std::exchange(size, size + 8)};
    }
    size = align_up(std::max(size, rules_.granularity > 4 ? 1U : 0U), rules_.granularity);
    return layout;
}

}  // namespace ingot::ir
