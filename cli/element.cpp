#include "cli/element.hpp"

#include <ingot/tensor_types.hpp>

#include <set>

namespace ingot::cli {
namespace {

bool is_leaf(const DataType& type) { return type.kind == TypeKind::scalar || type.kind == TypeKind::handle; }

ScalarType scalar_of(const DataType& leaf) { return leaf.kind == TypeKind::handle ? ScalarType::u32 : leaf.scalar; }

/// A matrix goes by rows, however it is stored.
void visit_leaves(const Reflection& reflection, TypeId id, std::size_t offset, const std::string& path,
                  const Element::Visit& visit, std::size_t row_length = 0) {
    const DataType& type = reflection.types[id];
    if (is_leaf(type)) {
        visit({scalar_of(type), offset, type.size, type.kind == TypeKind::handle, path, row_length});
    }
    for (const Field& member : type.fields) {
        visit_leaves(reflection, member.type, offset + member.offset, path + "." + member.name, visit);
    }
    constexpr std::string_view components = "xyzw";
    const DataType& line = reflection.types[type.element];
    const bool is_vector = is_leaf(line) && type.count <= components.size();
    if (type.count != 0 && line.count != 0) {
        row_length = type.is_column_major ? type.count : line.count;
    }
    for (std::size_t row = 0; row < (type.is_column_major ? line.count : 1); ++row) {
        for (std::size_t i = 0; i < type.count; ++i) {
            visit_leaves(reflection, type.is_column_major ? line.element : type.element,
                         offset + (i * type.element_stride) + (row * line.element_stride),
                         is_vector ? path + "." + components[i] : path, visit, row_length);
        }
    }
}

/// Counts `times` of the type, in time that does not grow with its arrays.
void count_leaves(const Reflection& reflection, TypeId id, std::uint64_t times, Element& element,
                  std::set<ScalarType>& scalars) {
    const DataType& type = reflection.types[id];
    if (is_leaf(type)) {
        element.leaves += times;
        element.has_handles = element.has_handles || type.kind == TypeKind::handle;
        scalars.insert(scalar_of(type));
    } else if (type.count != 0) {
        count_leaves(reflection, type.element, times * type.count, element, scalars);
    }
    for (const Field& member : type.fields) {
        count_leaves(reflection, member.type, times, element, scalars);
    }
}

}  // namespace

Element element_of(const Reflection& reflection, TypeId type) {
    const DataType& data = reflection.types[type];
    Element element{.name = data.name, .size = data.size, .stride = data.stride};
    std::set<ScalarType> scalars;
    count_leaves(reflection, type, 1, element, scalars);
    element.common_scalar = scalars.size() == 1 ? std::optional(*scalars.begin()) : std::nullopt;
    element.for_each_leaf = [&reflection, type](const Element::Visit& visit) {
        visit_leaves(reflection, type, 0, "", visit);
    };
    return element;
}

Element element_of(ScalarType scalar, std::size_t count, std::size_t stride) {
    const std::size_t size = size_of(scalar);
    const auto for_each_leaf = [=](const Element::Visit& visit) {
        for (std::size_t i = 0; i < count; ++i) {
            visit({scalar, i * size, size});
        }
    };
    return {std::string(to_string(scalar)), count * size, stride, count, scalar, false, for_each_leaf};
}

detail::Number number_of(std::uint64_t bits, ScalarType type) {
    switch (type) {
        case ScalarType::f16: return double{static_cast<float>(Half{static_cast<std::uint16_t>(bits)})};
        case ScalarType::bf16: return double{static_cast<float>(BFloat16{static_cast<std::uint16_t>(bits)})};
        case ScalarType::f32: return double{std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
        case ScalarType::f64: return std::bit_cast<double>(bits);
        case ScalarType::i8:
        case ScalarType::i16:
        case ScalarType::i32:
        case ScalarType::i64: {
            const std::size_t unused = 64 - (8 * size_of(type));
            return static_cast<std::int64_t>(bits << unused) >> unused;
        }
        default: return bits;
    }
}

}  // namespace ingot::cli
