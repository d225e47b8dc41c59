#include "slang/type_table.hpp"

#include "support/failure.hpp"

#include <set>

namespace ingot {
namespace {

using Kind = slang::TypeReflection::Kind;

ScalarType scalar_of(slang::TypeReflection& type) {
    using Slang = slang::TypeReflection::ScalarType;
    switch (type.getScalarType()) {
        case Slang::Bool: return ScalarType::boolean;
        case Slang::Int8: return ScalarType::i8;
        case Slang::UInt8: return ScalarType::u8;
        case Slang::Int16: return ScalarType::i16;
        case Slang::UInt16: return ScalarType::u16;
        case Slang::Int32: return ScalarType::i32;
        case Slang::UInt32: return ScalarType::u32;
        case Slang::IntPtr:
        case Slang::Int64: return ScalarType::i64;
        case Slang::UIntPtr:
        case Slang::UInt64: return ScalarType::u64;
        case Slang::Float16: return ScalarType::f16;
        case Slang::Float32: return ScalarType::f32;
        case Slang::Float64: return ScalarType::f64;
        default: fail(ErrorCode::unsupported, "the type {} cannot be shared with the host", full_name(type));
    }
}

LayoutBytes size_of(ScalarType scalar) {
    switch (scalar) {
        case ScalarType::boolean: return {4, 1};
        case ScalarType::i8:
        case ScalarType::u8: return {1, 1};
        case ScalarType::i16:
        case ScalarType::u16:
        case ScalarType::f16: return {2, 2};
        case ScalarType::i64:
        case ScalarType::u64:
        case ScalarType::f64: return {8, 8};
        default: return {4, 4};
    }
}

/// The first place inside `id` where the layouts part, or "".
std::string first_difference(const Reflection& reflection, TypeId id, const std::string& path) {
    const auto report = [](const std::string& what, LayoutBytes bytes) {
        return fmt::format("{} {} on Vulkan and {} on CUDA", what, bytes.scalar, bytes.cuda);
    };
    const DataType& type = reflection.types[id];
    for (const Field& field : type.fields) {
        const std::string field_path = path + "." + field.name;
        if (field.offset.differ()) {
            return report(fmt::format("{} is at offset", field_path), field.offset);
        }
        if (std::string inner = first_difference(reflection, field.type, field_path); !inner.empty()) {
            return inner;
        }
    }
    if (type.kind == TypeKind::sequence) {
        return type.element_stride.differ()
                   ? report(fmt::format("the elements of {} have stride", path), type.element_stride)
                   : first_difference(reflection, type.element, path + "[]");
    }
    return type.kind == TypeKind::scalar && type.size.differ() ? report(fmt::format("{} has size", path), type.size)
                                                               : "";
}

}  // namespace

bool is_handle(slang::TypeReflection& type) {
    return type.getKind() == Kind::Struct && type.findUserAttributeByName("ingot_handle") != nullptr;
}

bool is_plain_data(slang::TypeReflection& type) {
    switch (type.getKind()) {
        case Kind::Scalar:
        case Kind::Vector:
        case Kind::Matrix:
        case Kind::Enum:
        case Kind::Pointer: return true;
        case Kind::Array: return is_plain_data(*type.getElementType());
        case Kind::Struct:
            for (unsigned i = 0; i < type.getFieldCount(); ++i) {
                if (!is_plain_data(*type.getFieldByIndex(i)->getType())) {
                    return false;
                }
            }
            return true;
        default: return false;
    }
}

bool has_column_major(slang::TypeLayoutReflection& type) {
    switch (type.getKind()) {
        case Kind::Matrix: return type.getMatrixLayoutMode() == SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
        case Kind::Array: return has_column_major(*type.getElementTypeLayout());
        case Kind::Struct:
            for (unsigned i = 0; i < type.getFieldCount(); ++i) {
                if (has_column_major(*type.getFieldByIndex(i)->getTypeLayout())) {
                    return true;
                }
            }
            return false;
        default: return false;
    }
}

TypeId TypeTable::add_scalar(ScalarType scalar) {
    const std::string name(to_string(scalar));
    const auto [entry, is_new] = known_.try_emplace(name, static_cast<TypeId>(types_.size()));
    if (is_new) {
        const LayoutBytes size = size_of(scalar);
        types_.push_back({.name = name, .size = size, .alignment = size, .stride = size, .scalar = scalar});
    }
    return entry->second;
}

TextureType TypeTable::add_texture(slang::TypeReflection& texture) {
    const SlangResourceShape shape = texture.getResourceShape();
    const SlangResourceAccess access = texture.getResourceAccess();
    if (texture.getKind() != Kind::Resource || (shape != SLANG_TEXTURE_2D && shape != SLANG_TEXTURE_3D) ||
        (access != SLANG_RESOURCE_ACCESS_READ && access != SLANG_RESOURCE_ACCESS_READ_WRITE)) {
        fail(ErrorCode::unsupported,
             "Ingot cannot bind a {}; its textures are Texture2D, Texture3D, RWTexture2D and RWTexture3D",
             full_name(texture));
    }
    slang::TypeReflection* texel = texture.getResourceResultType();
    const ScalarType scalar = scalar_of(texel->getKind() == Kind::Vector ? *texel->getElementType() : *texel);
    if (scalar != ScalarType::f32 && scalar != ScalarType::f16 && scalar != ScalarType::u32) {
        fail(ErrorCode::unsupported, "no texture format has texels of {}; use float, half or uint", full_name(*texel));
    }
    return {add(program_.map([&](auto* each) { return each->getTypeLayout(texel); })),
            shape == SLANG_TEXTURE_2D ? 2U : 3U,
            access == SLANG_RESOURCE_ACCESS_READ ? Access::read : Access::read_write};
}

TypeId TypeTable::add_row(const DataType& matrix, ScalarType scalar, std::uint32_t count) {
    const TypeId element = add_scalar(scalar);
    types_.push_back({.name = fmt::format("{}{}", to_string(scalar), count),
                      .kind = TypeKind::sequence,
                      .size = matrix.element_stride,
                      .alignment = matrix.alignment,
                      .stride = matrix.element_stride,
                      .element = element,
                      .count = count,
                      .element_stride = size_of(scalar)});
    return static_cast<TypeId>(types_.size() - 1);
}

TypeId TypeTable::add(TypeLayouts layouts) {
    slang::TypeReflection& slang_type = *layouts.scalar->getType();
    switch (slang_type.getKind()) {
        case Kind::Scalar: return add_scalar(scalar_of(slang_type));
        case Kind::Pointer: return add_scalar(ScalarType::u64);
        case Kind::Enum: return add_scalar(scalar_of(*slang_type.getElementType()));
        default: break;
    }
    DataType type{.name = full_name(slang_type),
                  .kind = TypeKind::sequence,
                  .size = layouts.bytes([](auto* each) { return each->getSize(); }),
                  .alignment = layouts.bytes([](auto* each) { return each->getAlignment(); }),
                  .stride = layouts.bytes([](auto* each) { return each->getStride(); })};
    const auto id = static_cast<TypeId>(types_.size());
    const std::string key =
        fmt::format("{} {} {}", type.name, type.size.scalar, static_cast<int>(layouts.scalar->getMatrixLayoutMode()));
    if (const auto [entry, is_new] = known_.try_emplace(key, id); !is_new) {
        return entry->second;
    }
    types_.emplace_back();  // Holds the place while the type's parts, which may lead back to it, are added.
    describe(layouts, type);
    types_[id] = std::move(type);
    return id;
}

void TypeTable::describe(TypeLayouts layouts, DataType& type) {
    slang::TypeReflection& slang_type = *layouts.scalar->getType();
    switch (slang_type.getKind()) {
        case Kind::Vector: {
            const ScalarType scalar = scalar_of(*slang_type.getElementType());
            type.count = static_cast<std::uint32_t>(slang_type.getElementCount());
            type.name = fmt::format("{}{}", to_string(scalar), type.count);
            type.element = add_scalar(scalar);
            type.element_stride = size_of(scalar);
            break;
        }
        case Kind::Matrix: {
            const ScalarType scalar = scalar_of(*slang_type.getElementType());
            const unsigned rows = slang_type.getRowCount();
            const unsigned columns = slang_type.getColumnCount();
            const bool by_rows = layouts.scalar->getMatrixLayoutMode() != SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
            type.name = fmt::format("{}{}x{}", to_string(scalar), rows, columns);
            type.count = by_rows ? rows : columns;
            type.element_stride = {type.stride.scalar / type.count, type.stride.cuda / type.count};
            type.element = add_row(type, scalar, by_rows ? columns : rows);
            break;
        }
        case Kind::Array:
            if (const std::size_t count = slang_type.getElementCount(); count == 0 || count > UINT32_MAX) {
                fail(ErrorCode::unsupported, "the array type {} has no fixed length", type.name);
            }
            type.count = static_cast<std::uint32_t>(slang_type.getElementCount());
            type.element = add(element_of(layouts));
            type.element_stride =
                layouts.bytes([](auto* each) { return each->getElementStride(SLANG_PARAMETER_CATEGORY_UNIFORM); });
            break;
        case Kind::Struct:
            if (is_handle(slang_type)) {
                describe_handle(slang_type, type);
                break;
            }
            type.kind = TypeKind::structure;
            if (constexpr std::string_view prefix = "SLANG_ParameterGroup_"; type.name.starts_with(prefix)) {
                type.name.replace(0, prefix.size(), "cbuffer ");
            }
            for (unsigned i = 0; i < layouts.scalar->getFieldCount(); ++i) {
                const VariableLayouts field = field_of(layouts, i);
                if (field.scalar->getName() == nullptr) {
                    fail(ErrorCode::unsupported, "the type {} cannot be shared with the host; use a struct", type.name);
                }
                type.fields.push_back({field.scalar->getName(), add(type_of(field)), offset_of(field)});
            }
            break;
        default: fail(ErrorCode::unsupported, "the type {} cannot be stored in a buffer; use a Handle<T>", type.name);
    }
}

void TypeTable::describe_handle(slang::TypeReflection& handle, DataType& type) {
    slang::GenericReflection* generic = handle.getGenericContainer();
    slang::TypeReflection* element = generic->getConcreteType(generic->getTypeParameter(0));
    type.kind = TypeKind::handle;
    if (std::string_view(handle.getName()) == "BindlessTexture") {
        const TextureType texture = add_texture(*element);
        type.element = texture.texel;
        type.dimensions = texture.dimensions;
        type.access = texture.access;
        return;
    }
    type.access = std::string_view(handle.getName()) == "Handle" ? Access::read_write : Access::read;
    type.element = add(program_.map([&](auto* each) { return each->getTypeLayout(element); }));
}

std::vector<std::string> layout_differences(const Reflection& reflection) {
    // Values are converted on their way in, so only what is in memory matters. A broadcast has no stride.
    std::set<TypeId> elements;
    std::set<TypeId> in_memory;
    for (const Parameter& parameter : reflection.parameters) {
        if (parameter.used && parameter.kind != ParameterKind::value && parameter.kind != ParameterKind::texture) {
            in_memory.insert(parameter.type);
        }
        if (parameter.used && parameter.kind == ParameterKind::buffer) {
            elements.insert(parameter.type);
        }
    }
    for (const DataType& type : reflection.types) {
        if (type.kind == TypeKind::handle && type.dimensions == 0 && reflection.uses_handles) {
            in_memory.insert(type.element);
            elements.insert(type.element);
        }
    }
    std::vector<std::string> lines;
    for (const TypeId id : in_memory) {
        const DataType& type = reflection.types[id];
        std::string difference = first_difference(reflection, id, type.name);
        if (elements.contains(id) && type.stride.differ()) {
            difference += fmt::format("{}{} has stride {} on Vulkan and {} on CUDA", difference.empty() ? "" : ", and ",
                                      type.name, type.stride.scalar, type.stride.cuda);
        }
        if (!difference.empty()) {
            lines.push_back(difference + "; pad or reorder the fields, and store a bool as a uint");
        }
    }
    return lines;
}

}  // namespace ingot
