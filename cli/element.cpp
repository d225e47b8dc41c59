#include "cli/element.hpp"

#include <algorithm>

namespace ingot::cli {

std::optional<ScalarType> Element::common_scalar() const {
    const auto is_like_first = [&](const Leaf& leaf) { return leaf.scalar == leaves.front().scalar; };
    return !leaves.empty() && std::ranges::all_of(leaves, is_like_first) ? std::optional(leaves.front().scalar)
                                                                         : std::nullopt;
}

Element flatten(const Reflection& reflection, TypeId type, Layout layout) {
    const DataType& data = reflection.types[type];
    Element element{.name = data.name, .size = data.size.in(layout), .stride = data.stride.in(layout)};
    const auto add = [&](const Field& field) {
        reflection.for_each_leaf(field.type, [&](const DataType& leaf, LayoutBytes offset) {
            const bool is_handle = leaf.kind == TypeKind::handle;
            element.leaves.push_back({.scalar = is_handle ? ScalarType::u32 : leaf.scalar,
                                      .offset = std::size_t{field.offset.in(layout)} + offset.in(layout),
                                      .size = leaf.size.in(layout),
                                      .is_handle = is_handle,
                                      .field = field.name});
        });
    };
    if (data.kind == TypeKind::structure) {
        std::ranges::for_each(data.fields, add);
    } else {
        add({.type = type});
    }
    return element;
}

}  // namespace ingot::cli
