#include "cli/dtypes.hpp"

#include "cli/failure.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace ingot::cli {
namespace {

constexpr std::array<std::pair<ScalarType, char>, 12> kinds{{{ScalarType::boolean, 'b'},
                                                             {ScalarType::i8, 'i'},
                                                             {ScalarType::u8, 'u'},
                                                             {ScalarType::i16, 'i'},
                                                             {ScalarType::u16, 'u'},
                                                             {ScalarType::i32, 'i'},
                                                             {ScalarType::u32, 'u'},
                                                             {ScalarType::i64, 'i'},
                                                             {ScalarType::u64, 'u'},
                                                             {ScalarType::f16, 'f'},
                                                             {ScalarType::f32, 'f'},
                                                             {ScalarType::f64, 'f'}}};

/// The dtype inside the type's vectors, matrices and arrays.
std::string item_descr(const Reflection& reflection, TypeId id) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::sequence) {
        return item_descr(reflection, type.element);
    }
    if (type.kind != TypeKind::structure) {
        return descr_of(type.kind == TypeKind::handle ? ScalarType::u32 : type.scalar);
    }
    std::vector<std::string> fields;
    for (const Field& field : type.fields) {
        const Shape shape = extents_of(reflection, field.type);
        fields.push_back(fmt::format("('{}', {}{})", field.name, item_descr(reflection, field.type),
                                     shape.empty() ? "" : ", " + format_shape(shape)));
    }
    return fmt::format("[{}]", comma_separated(fields));
}

/// Fields go by position, so one that has another field's name would be misplaced. Letter case does not count.
class FieldNames {
public:
    explicit FieldNames(const Element& element) {
        element.for_each_leaf([&](const Leaf& leaf) {
            // An array's leaves have one path.
            for (std::string path = lower_case(leaf.path); !path.empty() && paths_.insert(path).second;) {
                path.resize(path.rfind('.'));
            }
        });
    }

    bool is_misplaced(const NpyScalar& scalar, const Leaf& leaf) const {
        const std::string given = lower_case(path_of(scalar)) + ".";
        const std::string wanted = lower_case(leaf.path) + ".";
        const auto [in_given, in_wanted] = std::ranges::mismatch(given, wanted);
        if (in_given == given.end() || in_wanted == wanted.end()) {
            return false;
        }
        // Either the first name that differs is another field's, or the last is that of a neighbour.
        const std::string start(given.begin(), std::find(in_given, given.end(), '.'));
        const std::string parent = wanted.substr(0, wanted.rfind('.', wanted.size() - 2));
        const std::string last = given.substr(given.rfind('.', given.size() - 2));
        const bool has_own_name = wanted.find(last) != std::string::npos;
        return paths_.contains(start) || (!has_own_name && paths_.contains(parent + last.substr(0, last.size() - 1)));
    }

    static std::string path_of(const NpyScalar& scalar) { return "." + scalar.field + scalar.inner_fields; }

private:
    std::set<std::string> paths_;
};

/// A `bool` is often mirrored by an integer.
bool is_flag_for(const NpyScalar& scalar, const Leaf& leaf) {
    return leaf.scalar == ScalarType::boolean && shader_scalar(scalar) && scalar.kind != 'f';
}

bool has_other_rows(const NpyScalar& scalar, const Leaf& leaf) {
    return scalar.row > 1 && leaf.row > 1 && scalar.row != leaf.row;
}

}  // namespace

NpyScalar numpy_scalar(ScalarType type) {
    type = type == ScalarType::bf16 ? ScalarType::f32 : type;
    return {std::ranges::find(kinds, type, &std::pair<ScalarType, char>::first)->second, size_of(type)};
}

std::optional<ScalarType> shader_scalar(const NpyScalar& scalar) {
    for (const auto& [type, kind] : kinds) {
        if (kind == scalar.kind && size_of(type) == scalar.size) {
            return type;
        }
    }
    return std::nullopt;
}

bool converts(const NpyScalar& scalar, ScalarType type) {
    const std::optional<ScalarType> own = shader_scalar(scalar);
    const char kind = numpy_scalar(type).kind;
    return own == type || (own == ScalarType::f32 && type == ScalarType::bf16) ||
           (own == ScalarType::f64 && kind == 'f') || (own == ScalarType::i64 && (kind == 'i' || kind == 'u'));
}

std::string descr_of(ScalarType type) {
    const NpyScalar scalar = numpy_scalar(type);
    return fmt::format("'{}{}{}'", scalar.size == 1 ? '|' : '<', scalar.kind, scalar.size);
}

std::string record_descr(const Reflection& reflection, TypeId type) {
    const std::string descr = item_descr(reflection, type);
    return reflection.types[type].kind == TypeKind::structure
               ? descr
               : fmt::format("[('value', {}, {})]", descr, format_shape(extents_of(reflection, type)));
}

Shape extents_of(const Reflection& reflection, TypeId type) {
    const DataType& own = reflection.types[type];
    if (own.kind != TypeKind::sequence) {
        return {};
    }
    Shape shape = extents_of(reflection, own.element);
    shape.insert(own.is_column_major ? shape.end() : shape.begin(), own.count);
    return shape;
}

std::vector<NpyScalar> real_scalars(const NpyType& dtype) {
    std::vector<NpyScalar> scalars;
    for (NpyScalar scalar : dtype.scalars) {
        if (scalar.kind == 'c') {
            scalar.kind = 'f';
            scalar.size /= 2;
            scalars.push_back(scalar);
            scalar.offset += scalar.size;
        }
        scalars.push_back(std::move(scalar));
    }
    return scalars;
}

void check_fields(std::span<const NpyScalar> scalars, const Element& element) {
    if (scalars.size() != element.leaves) {
        fail("they have {} scalars each, not {}", scalars.size(), element.leaves);
    }
    const FieldNames names(element);
    auto next = scalars.begin();
    element.for_each_leaf([&](const Leaf& leaf) {
        const NpyScalar& scalar = *next++;
        const std::string field = FieldNames::path_of(scalar).substr(1);
        if (names.is_misplaced(scalar, leaf)) {
            fail(R"(their fields are in another order: "{}" is where the shader has "{}")", field, leaf.path.substr(1));
        }
        if (has_other_rows(scalar, leaf)) {
            fail("\"{}\" has rows of {}, not of {}", field, scalar.row, leaf.row);
        }
        if (!converts(scalar, leaf.scalar) && !is_flag_for(scalar, leaf)) {
            fail("\"{}\" is {}, not {}", field, scalar.name(), numpy_scalar(leaf.scalar).name());
        }
    });
}

bool mirrors_layout(const NpyType& dtype, const Element& element) {
    if (dtype.item_size != element.stride || dtype.scalars.empty()) {
        return dtype.item_size == element.stride;
    }
    const FieldNames names(element);
    bool agrees = true;
    element.for_each_leaf([&](const Leaf& leaf) {
        // The first scalar that ends after the leaf's start, which must be the leaf itself or lie beyond it.
        const auto scalar = std::ranges::upper_bound(dtype.scalars, leaf.offset, {},
                                                     [](const NpyScalar& each) { return each.offset + each.size; });
        if (scalar != dtype.scalars.end() && scalar->offset < leaf.offset + leaf.size) {
            agrees = agrees && scalar->offset == leaf.offset && scalar->size == leaf.size &&
                     (shader_scalar(*scalar) == leaf.scalar || is_flag_for(*scalar, leaf)) &&
                     !names.is_misplaced(*scalar, leaf) && !has_other_rows(*scalar, leaf);
        }
    });
    return agrees;
}

}  // namespace ingot::cli
