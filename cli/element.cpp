#include "cli/element.hpp"

#include <algorithm>

namespace ingot::cli {
namespace {

/// A matrix goes by rows, however it is stored.
void add_leaves(const Reflection& reflection, TypeId id, std::size_t offset, const std::string& field,
                std::vector<Leaf>& leaves) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::scalar || type.kind == TypeKind::handle) {
        const bool is_handle = type.kind == TypeKind::handle;
        leaves.push_back({is_handle ? ScalarType::u32 : type.scalar, offset, type.size, is_handle, field});
    }
    for (const Field& member : type.fields) {
        add_leaves(reflection, member.type, offset + member.offset, field, leaves);
    }
    const DataType& line = reflection.types[type.element];
    for (std::size_t row = 0; row < (type.is_column_major ? line.count : 1); ++row) {
        for (std::size_t i = 0; i < type.count; ++i) {
            add_leaves(reflection, type.is_column_major ? line.element : type.element,
                       offset + (i * type.element_stride) + (row * line.element_stride), field, leaves);
        }
    }
}

}  // namespace

std::optional<ScalarType> Element::common_scalar() const {
    const auto is_like_first = [&](const Leaf& leaf) { return leaf.scalar == leaves.front().scalar; };
    return !leaves.empty() && std::ranges::all_of(leaves, is_like_first) ? std::optional(leaves.front().scalar)
                                                                         : std::nullopt;
}

Element flatten(const Reflection& reflection, TypeId type) {
    const DataType& data = reflection.types[type];
    Element element{.name = data.name, .size = data.size, .stride = data.stride};
    const auto add = [&](const Field& field) {
        add_leaves(reflection, field.type, field.offset, field.name, element.leaves);
    };
    if (data.kind == TypeKind::structure) {
        std::ranges::for_each(data.fields, add);
    } else {
        add({.type = type});
    }
    return element;
}

}  // namespace ingot::cli
