#include "cli/arrays.hpp"

#include "cli/failure.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>

namespace ingot::cli {
namespace {

struct ScalarCode {
    ScalarType type;
    char kind;
    std::size_t size;
};

constexpr std::array<ScalarCode, 12> scalar_codes{{{ScalarType::boolean, 'b', 1},
                                                   {ScalarType::i8, 'i', 1},
                                                   {ScalarType::u8, 'u', 1},
                                                   {ScalarType::i16, 'i', 2},
                                                   {ScalarType::u16, 'u', 2},
                                                   {ScalarType::i32, 'i', 4},
                                                   {ScalarType::u32, 'u', 4},
                                                   {ScalarType::i64, 'i', 8},
                                                   {ScalarType::u64, 'u', 8},
                                                   {ScalarType::f16, 'f', 2},
                                                   {ScalarType::f32, 'f', 4},
                                                   {ScalarType::f64, 'f', 8}}};

NpyScalar numpy_scalar(ScalarType type) {
    const ScalarCode& code = *std::ranges::find(scalar_codes, type, &ScalarCode::type);
    return {code.kind, code.size};
}

std::optional<ScalarType> shader_scalar(const NpyScalar& scalar) {
    for (const ScalarCode& code : scalar_codes) {
        if (code.kind == scalar.kind && code.size == scalar.size) {
            return code.type;
        }
    }
    return std::nullopt;
}

std::string descr_of(ScalarType type) {
    const NpyScalar scalar = numpy_scalar(type);
    return fmt::format("'{}{}{}'", scalar.size == 1 ? '|' : '<', scalar.kind, scalar.size);
}

/// A type as NumPy sees it: the extents of its vectors, matrices and arrays, around a scalar or a struct.
struct Subarray {
    std::string descr;
    Shape shape;
};

Subarray subarray_of(const Reflection& reflection, TypeId id) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::sequence) {
        Subarray inner = subarray_of(reflection, type.element);
        inner.shape.insert(type.is_column_major ? inner.shape.end() : inner.shape.begin(), type.count);
        return inner;
    }
    if (type.kind != TypeKind::structure) {
        return {descr_of(type.kind == TypeKind::handle ? ScalarType::u32 : type.scalar), {}};
    }
    std::vector<std::string> fields;
    for (const Field& field : type.fields) {
        const auto [descr, shape] = subarray_of(reflection, field.type);
        fields.push_back(
            fmt::format("('{}', {}{})", field.name, descr, shape.empty() ? "" : ", " + format_shape(shape)));
    }
    return {fmt::format("[{}]", comma_separated(fields)), {}};
}

/// The structured dtype whose item is one element.
std::string record_descr(const Destination& destination) {
    const auto [descr, shape] = subarray_of(*destination.reflection, destination.type);
    if (destination.reflection->types[destination.type].kind == TypeKind::structure) {
        return descr;
    }
    return fmt::format("[('value', {}, {})]", descr, format_shape(shape));
}

/// The element with its scalars back to back, at NumPy's sizes.
Element packed(Element element) {
    element.stride = 0;
    for (Leaf& leaf : element.leaves) {
        leaf.offset = element.stride;
        leaf.size = numpy_scalar(leaf.scalar).size;
        element.stride += leaf.size;
    }
    return element;
}

/// Moves elements between two placements of the same leaves.
Bytes rearrange(std::span<const std::byte> bytes, const Element& from, const Element& to) {
    const std::size_t count = bytes.size() / from.stride;
    Bytes result(count * to.stride);
    for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t j = 0; j < to.leaves.size(); ++j) {
            const Leaf& leaf = to.leaves[j];
            const std::uint64_t bits = load_bits(bytes, (i * from.stride) + from.leaves[j].offset, from.leaves[j].size);
            const std::uint64_t truth = bits != 0 ? 1 : 0;
            store_bits(result, (i * to.stride) + leaf.offset, leaf.size,
                       leaf.scalar == ScalarType::boolean ? truth : bits);
        }
    }
    return result;
}

/// Whether a record's scalar can stand for the leaf. Fields go by position, so one that has another field's name
/// would be misplaced. A `bool` is often mirrored by an integer.
bool stands_for(const NpyScalar& scalar, const Leaf& leaf, const Element& element) {
    const std::optional<ScalarType> type = shader_scalar(scalar);
    const bool as_flag = leaf.scalar == ScalarType::boolean && type && scalar.kind != 'f';
    return (type == leaf.scalar || as_flag) &&
           (scalar.field == leaf.field ||
            std::ranges::find(element.leaves, scalar.field, &Leaf::field) == element.leaves.end());
}

/// Where the records have each leaf, if their scalars are the element's, one for one.
std::optional<Element> match_fields(const NpyType& dtype, const Element& element) {
    if (dtype.scalars.size() != element.leaves.size()) {
        return std::nullopt;
    }
    Element stored = element;
    stored.stride = dtype.item_size;
    for (std::size_t i = 0; i < dtype.scalars.size(); ++i) {
        if (!stands_for(dtype.scalars[i], element.leaves[i], element)) {
            return std::nullopt;
        }
        stored.leaves[i].offset = dtype.scalars[i].offset;
        stored.leaves[i].size = dtype.scalars[i].size;
    }
    return stored;
}

/// Whether the records are the elements' own bytes, where either side may spell out what is padding to the other.
bool mirrors_layout(const NpyType& dtype, const Element& element) {
    const auto agrees = [&](const NpyScalar& scalar) {
        return std::ranges::all_of(element.leaves, [&](const Leaf& leaf) {
            const bool apart = scalar.offset + scalar.size <= leaf.offset || leaf.offset + leaf.size <= scalar.offset;
            const bool coincide = scalar.offset == leaf.offset && scalar.size == leaf.size;
            return apart || (coincide && stands_for(scalar, leaf, element));
        });
    };
    return dtype.item_size == element.stride && std::ranges::all_of(dtype.scalars, agrees);
}

void take_records(Contents& contents, NpyArray& array, std::string_view path) {
    const Element& element = contents.element;
    if (const auto stored = match_fields(array.dtype, element)) {
        contents.bytes = rearrange(array.data, *stored, element);
    } else if (mirrors_layout(array.dtype, element)) {
        contents.bytes = std::move(array.data);
    } else {
        fail("{} holds {}-byte items of {}, which do not match {} (stride {}); save it with the dtype {}", path,
             array.dtype.item_size, array.dtype.descr, element.name, element.stride,
             record_descr(contents.destination));
    }
    contents.count = contents.bytes.size() / element.stride;
}

void take_scalars(Contents& contents, const NpyArray& array, std::string_view path) {
    const Element& element = contents.element;
    const NpyScalar& given = array.dtype.scalars.front();
    const std::optional<ScalarType> wanted = element.common_scalar();
    if (!wanted) {
        fail("{} holds {}, but {} mixes scalar types; save it with the dtype {}", path, given.name(), element.name,
             record_descr(contents.destination));
    }
    if (shader_scalar(given) != wanted) {
        fail("{0} holds {1}, but the shader takes {2} ({3}); convert it with astype('{2}')", path, given.name(),
             numpy_scalar(*wanted).name(), element.name);
    }
    contents.count = whole_elements(element, array.data.size() / given.size, path);
    contents.bytes = rearrange(array.data, packed(element), element);
}

void set_scalars(Contents& contents, ScalarType type, Bytes bytes) {
    const std::size_t size = numpy_scalar(type).size;
    contents.element = {std::string(to_string(type)), size, size, {{.scalar = type, .size = size}}};
    contents.count = bytes.size() / size;
    contents.bytes = std::move(bytes);
}

}  // namespace

std::uint64_t whole_elements(const Element& element, std::uint64_t scalars, std::string_view source) {
    if (scalars % element.leaves.size() != 0) {
        fail("{} has {} numbers, which is not a whole number of {} elements of {} each", source, scalars, element.name,
             element.leaves.size());
    }
    return scalars / element.leaves.size();
}

void take_bytes(Contents& contents, Bytes bytes) {
    const ScalarType type = bytes.size() % 4 == 0 ? ScalarType::u32 : ScalarType::u8;
    set_scalars(contents, type, std::move(bytes));
}

void take_array(Contents& contents, NpyArray array, std::string_view path) {
    contents.origin = NpyArray{array.dtype, array.shape};
    if (contents.destination.quantity != Quantity::bytes) {
        if (array.dtype.is_record) {
            take_records(contents, array, path);
        } else {
            take_scalars(contents, array, path);
        }
    } else if (const auto type = array.dtype.is_record ? std::nullopt : shader_scalar(array.dtype.scalars.front())) {
        set_scalars(contents, *type, std::move(array.data));
    } else {
        take_bytes(contents, std::move(array.data));
    }
}

NpyArray to_array(const Contents& contents) {
    const std::optional<NpyArray>& origin = contents.origin;
    if (origin && contents.destination.quantity == Quantity::bytes) {
        return {origin->dtype, origin->shape, contents.bytes};
    }
    const Element& element = contents.element;
    const std::optional<ScalarType> scalar = element.common_scalar();
    NpyArray array{.shape = {contents.count}, .data = rearrange(contents.bytes, element, packed(element))};
    if (scalar && !(origin && origin->dtype.is_record)) {
        array.dtype = unwrap(parse_npy_type(descr_of(*scalar)));
        if (element.leaves.size() > 1) {
            array.shape.push_back(element.leaves.size());
        }
    } else {
        array.dtype = unwrap(parse_npy_type(record_descr(contents.destination)));
    }
    if (origin) {
        array.shape = origin->shape;
    }
    return array;
}

}  // namespace ingot::cli
