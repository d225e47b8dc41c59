#include "slang/ir/layout.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// The size of the largest scalar, or with `of_vectors` of the largest vector of two or four, up to 16 bytes.
std::uint32_t widest_part(Type type, bool of_vectors) {
    if (type->op == spv::OpTypeVector && of_vectors && count_of(type) != 3) {
        return std::min(count_of(type) * scalar_size(type), 16U);
    }
    if (type->op == spv::OpTypeMatrix) {
        return scalar_size(type);  // Which way its vectors run is not known here.
    }
    std::uint32_t widest = scalar_size(type);
    if (type->op == spv::OpTypeArray || type->op == spv::OpTypeStruct) {
        for (std::uint32_t i = 0; i < (type->op == spv::OpTypeStruct ? count_of(type) : 1); ++i) {
            widest = std::max(widest, widest_part(part_of(type, i), of_vectors));
        }
    }
    return widest;
}

}  // namespace

std::uint32_t Stored::stride() const {
    if (const auto declared = type->decoration(spv::DecorationArrayStride)) {
        return *declared;
    }
    const std::uint32_t scalar = scalar_size(type);
    if (type->op == spv::OpTypeVector) {
        return is_row_major ? matrix_stride : scalar;
    }
    if (type->op == spv::OpTypeMatrix && matrix_stride != 0) {
        return is_row_major ? scalar : matrix_stride;
    }
    return static_cast<std::uint32_t>(part(0).size());
}

Stored Stored::part(std::uint32_t index) const {
    if (type->op != spv::OpTypeStruct) {
        return {part_of(type), matrix_stride, is_row_major};
    }
    return {part_of(type, index), type->decoration(spv::DecorationMatrixStride, index).value_or(0),
            type->decoration(spv::DecorationRowMajor, index).has_value()};
}

std::uint64_t Stored::offset_of(std::uint32_t index) const {
    return type->op == spv::OpTypeStruct ? type->decoration(spv::DecorationOffset, index).value_or(0)
                                         : std::uint64_t{index} * stride();
}

std::uint64_t Stored::size() const {
    const std::uint32_t count = count_of(type);
    if (count == 0) {
        return type->op == spv::OpTypeStruct ? 0 : scalar_size(type);
    }
    if (type->op == spv::OpTypeStruct) {
        return align_up(offset_of(count - 1) + part(count - 1).size(), widest_part(type, false));
    }
    const bool by_rows = type->op == spv::OpTypeMatrix && is_row_major;
    return by_rows ? std::uint64_t{count_of(part_of(type))} * matrix_stride : offset_of(count);
}

std::vector<Leaf> leaves_of(const Stored& stored, std::uint64_t offset) {
    std::vector<Leaf> leaves;
    const auto add = [&](const auto& self, const Stored& each, std::uint64_t at) -> void {
        const std::uint32_t count = count_of(each.type);
        if (count == 0 && each.type->op != spv::OpTypeStruct) {
            leaves.push_back({at, each.type});
        }
        for (std::uint32_t i = 0; i < count; ++i) {
            self(self, each.part(i), at + each.offset_of(i));
        }
    };
    add(add, stored, offset);
    return leaves;
}

std::uint64_t natural_size(Type type) {
    if (type->op != spv::OpTypeStruct) {
        return count_of(type) != 0 ? count_of(type) * natural_size(part_of(type)) : scalar_size(type);
    }
    std::uint64_t size = 0;
    for (Type member : type->values()) {
        size = align_up(size, widest_part(member, false)) + natural_size(member);
    }
    return align_up(size, widest_part(type, false));
}

std::uint32_t element_alignment(Type type, std::uint64_t stride) {
    return common_alignment(widest_part(type, true), static_cast<std::uint32_t>(stride));
}

}  // namespace ingot::ir
