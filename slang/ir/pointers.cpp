#include "slang/ir/pointers.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Splits a 32-bit offset into what is known only at run time, and a constant.
void set_byte_offset(Pointer& pointer, Value offset, std::uint32_t constant = 0) {
    while (offset != nullptr) {
        if (const auto bits = bits_of(offset)) {
            constant += static_cast<std::uint32_t>(*bits);
            offset = nullptr;
        } else if (offset->op == spv::OpIAdd && (bits_of(offset->at(0)) || bits_of(offset->at(1)))) {
            const std::size_t side = bits_of(offset->at(0)) ? 0 : 1;
            constant += static_cast<std::uint32_t>(*bits_of(offset->at(side)));
            offset = offset->at(1 - side);
        } else if (offset->op == spv::OpBitcast && is_integer(offset->at(0)->type()) &&
                   count_of(offset->at(0)->type()) == 0) {
            offset = offset->at(0);
        } else {
            break;
        }
    }
    pointer.base.is_bytes = true;
    pointer.base.index = offset;
    pointer.offset = offset != nullptr ? std::int64_t{static_cast<std::int32_t>(constant)} : std::int64_t{constant};
}

void add_index(Pointer& pointer, Value index, std::uint64_t stride) {
    if (const auto bits = bits_of(index)) {
        const std::uint32_t unused = is_signed(index->type()) ? 64 - width_of(index->type()) : 0;
        pointer.offset += static_cast<std::int64_t>(
            static_cast<std::uint64_t>(static_cast<std::int64_t>(*bits << unused) >> unused) * stride);
    } else {
        pointer.base.terms.emplace_back(index, stride);
        pointer.alignment = common_alignment(pointer.alignment, static_cast<std::uint32_t>(stride));
    }
}

/// From one pointee to the next.
std::uint32_t stride_of(Type pointer) {
    return pointer->decoration(spv::DecorationArrayStride)
        .value_or(static_cast<std::uint32_t>(Stored{pointee_of(pointer)}.size()));
}

}  // namespace

const Pointer* Pointers::find(Value pointer) {
    if (!known_.contains(pointer)) {
        std::optional<Pointer> found = analyse(pointer);
        known_[pointer] = std::move(found);
    }
    const std::optional<Pointer>& found = known_[pointer];
    return found ? &*found : nullptr;
}

const Resource* Pointers::resource_of(const Base& base) const {
    if (base.source != Base::Source::numbered) {
        return nullptr;
    }
    // Whatever else it could be, the shader's types make it a buffer of the same kind.
    Value number = base.root;
    std::set<Value> seen;
    for (Values open{number}; !open.empty() && !bits_of(number);) {
        number = open.back();
        open.pop_back();
        if (seen.insert(number).second) {
            const Values from = number->op == spv::OpPhi      ? number->values()
                                : number->op == spv::OpSelect ? number->values(1)
                                                              : Values{};
            std::ranges::copy_if(from, std::back_inserter(open), [](Value each) { return each->op != spv::OpLabel; });
        }
    }
    const std::optional<std::uint64_t> position = bits_of(number);
    return position && *position < resources_.size() ? &resources_[*position] : nullptr;
}

Value Pointers::handle_behind(Value value, Resource::Kind kind) {
    const Pointer* from = value->op == spv::OpLoad ? find(value->at(0)) : nullptr;
    const Resource* resource = from != nullptr ? resource_of(from->base) : nullptr;
    return resource != nullptr && resource->kind == kind ? from->base.index : nullptr;
}

/// Follows a chain that starts at one of the arrays of blocks, as far as the block.
Pointer Pointers::start_in_heap(const Instruction& chain) {
    Value heap = chain.at(0);
    Pointer pointer{.base = {Base::Source::numbered, chain.at(1)}, .stored = {part_of(pointee_of(heap->type()))}};
    const Resource* resource = resource_of(pointer.base);
    const bool has_elements =
        count_of(pointer.stored.type) == 1 && part_of(pointer.stored.type)->op == spv::OpTypeRuntimeArray;
    const std::uint32_t stride = has_elements ? pointer.stored.part(0).stride() : 0;
    pointer.alignment = resource != nullptr ? resource->alignment
                                            : element_alignment(has_elements ? part_of(part_of(pointer.stored.type))
                                                                             : pointer.stored.type,
                                                                has_elements ? stride : pointer.stored.size());
    // Only a GLSL block is a byte buffer with members of its own.
    pointer.base.is_bytes = !has_elements && resource != nullptr && resource->kind == Resource::Kind::bytes;
    return pointer;
}

void Pointers::enter_element(Pointer& pointer, Value index) const {
    const Resource* resource = resource_of(pointer.base);
    const std::uint32_t stride = pointer.stored.stride();
    const bool is_bytes = resource != nullptr && resource->kind == Resource::Kind::bytes;
    if (pointer.base.source != Base::Source::numbered || pointer.base.is_bytes ||
        (resource != nullptr && resource->kind == Resource::Kind::unbounded)) {
        add_index(pointer, index, stride);
    } else if (is_bytes && bits_of(index)) {
        set_byte_offset(pointer, nullptr, static_cast<std::uint32_t>(*bits_of(index) * stride));
    } else if (is_bytes && index->op == spv::OpUDiv && bits_of(index->at(1)) == stride &&
               width_of(index->type()) == 32) {
        set_byte_offset(pointer, index->at(0));
    } else {
        pointer.base.index = index;
        pointer.base.stride = stride;
        pointer.alignment = common_alignment(pointer.alignment, stride);
    }
}

Pointer Pointers::start_at_address(Value pointer) {
    Pointer start{.base = {Base::Source::raw, pointer}, .stored = {pointee_of(pointer->type())}};
    Value address = pointer->op == spv::OpConvertUToPtr ? pointer->at(0) : pointer;
    if (handle_behind(address, Resource::Kind::slot_addresses) != nullptr) {
        start.base = {.source = Base::Source::handle, .root = address, .stride = stride_of(pointer->type())};
        start.alignment = element_alignment(start.stored.type, start.base.stride);
    } else if (address->op == spv::OpPtrDiff) {
        // shaders/builtins/byte_buffers.slang marks a place in a byte buffer with this instruction.
        start.base = find(address->at(0))->base;
        start.alignment = 4;
        set_byte_offset(start, address->at(1));
    }
    return start;
}

std::optional<Pointer> Pointers::analyse(Value pointer) {
    Type type = pointer->type();
    if (type == nullptr || type->op != spv::OpTypePointer) {
        return std::nullopt;
    }
    const bool is_physical = storage_of(type) == spv::StorageClassPhysicalStorageBuffer;
    if (!is_physical && storage_of(type) != spv::StorageClassStorageBuffer &&
        storage_of(type) != spv::StorageClassUniform && storage_of(type) != spv::StorageClassPushConstant) {
        return std::nullopt;
    }
    if (!is_access_chain(*pointer) && pointer->op != spv::OpCopyObject) {
        if (!is_physical && pointer->op != spv::OpVariable) {
            refuse(pointer->location,
                   "a pointer into a buffer cannot be stored or chosen at run time; keep the index instead");
        }
        return is_physical ? std::optional(start_at_address(pointer)) : std::nullopt;
    }
    Value from = pointer->at(0);
    const bool is_heap = from->op == spv::OpVariable && from->decoration(spv::DecorationDescriptorSet) == numbered_set;
    if (!is_heap && find(from) == nullptr) {
        return std::nullopt;
    }
    std::size_t next = is_heap ? 2 : 1;
    Pointer result = is_heap ? start_in_heap(*pointer) : *find(from);
    if (pointer->op == spv::OpPtrAccessChain) {
        if (result.base.source == Base::Source::handle && result.base.index == nullptr && !is_access_chain(*from)) {
            result.base.index = pointer->at(next++);
        } else {
            // Arithmetic on an element's address leaves the element, and makes a raw pointer.
            if (is_physical && result.base.source != Base::Source::raw && bits_of(pointer->at(next)) != 0) {
                result = {.base = {Base::Source::raw, from}, .stored = result.stored};
            }
            add_index(result, pointer->at(next++), stride_of(from->type()));
        }
    }
    for (Value index : pointer->values(next)) {
        const auto member = static_cast<std::uint32_t>(bits_of(index).value_or(0));
        if (result.stored.type->op == spv::OpTypeStruct) {
            result.offset += static_cast<std::int64_t>(result.stored.offset_of(member));
        } else if (result.stored.type->op == spv::OpTypeRuntimeArray) {
            enter_element(result, index);
        } else {
            const std::uint32_t count = std::max(count_of(result.stored.type), 1U);
            result.spread += bits_of(index) ? 0 : result.stored.offset_of(count - 1);
            add_index(result, index, result.stored.stride());
        }
        result.stored = result.stored.part(member);
    }
    // Slang stores a bool into one of the bytes that it keeps a vector of them in.
    result.stored.type = pointee_of(type)->op == spv::OpTypeBool ? pointee_of(type) : result.stored.type;
    return result;
}

}  // namespace ingot::ir
