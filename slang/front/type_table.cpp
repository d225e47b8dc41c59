#include "slang/front/type_table.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>
#include <bit>

namespace ingot {
namespace {

using Kind = slang::TypeReflection::Kind;

std::uint32_t checked_size(std::size_t bytes, const std::string& name) {
    if (bytes > INT32_MAX) {
        fail(ErrorCode::limit_exceeded, "the type {} has no fixed size, or one of 2 GiB or more", name);
    }
    return static_cast<std::uint32_t>(bytes);
}

bool aligns_vectors(LayoutRules rules) { return rules == LayoutRules::std430 || rules == LayoutRules::std140; }

/// Sets the size, alignment and stride of a sequence or struct whose last part ends at `end`.
void close_type(DataType& type, std::uint64_t end, std::uint32_t alignment, LayoutRules rules) {
    type.alignment = std::max(alignment, rules == LayoutRules::std140 ? 16U : 1U);
    type.stride = checked_size(align_up(end, type.alignment), type.name);
    type.size = rules == LayoutRules::scalar ? static_cast<std::uint32_t>(end) : type.stride;
}

}  // namespace

ScalarType scalar_of(slang::TypeReflection& type) {
    using Slang = slang::TypeReflection::ScalarType;
    switch ((type.getKind() == Kind::Vector ? *type.getElementType() : type).getScalarType()) {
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
        case Slang::BFloat16: return ScalarType::bf16;
        case Slang::Float32: return ScalarType::f32;
        case Slang::Float64: return ScalarType::f64;
        default: fail(ErrorCode::unsupported, "the type {} cannot be shared with the host", full_name(type));
    }
}

slang::TypeReflection* first_type_argument(slang::TypeReflection& type) {
    slang::GenericReflection* generic = type.getGenericContainer();
    return generic->getConcreteType(generic->getTypeParameter(0));
}

std::uint32_t count_of(slang::TypeReflection& type) {
    return type.getKind() == Kind::Vector ? static_cast<std::uint32_t>(type.getElementCount()) : 1;
}

LayoutRules rules_of(slang::TypeReflection& buffer, LayoutRules otherwise) {
    const std::string name = full_name(buffer);
    for (const auto& [ending, rules] :
         {std::pair{" CDataLayout>", LayoutRules::c}, std::pair{" ScalarDataLayout>", LayoutRules::scalar},
          std::pair{" Std430DataLayout>", LayoutRules::std430}, std::pair{" Std140DataLayout>", LayoutRules::std140}}) {
        if (name.ends_with(ending)) {
            return rules;
        }
    }
    return otherwise;
}

bool is_handle(slang::TypeReflection& type) {
    return type.getKind() == Kind::Struct && type.findUserAttributeByName("ingot_handle") != nullptr;
}

bool is_plain_data(slang::TypeLayoutReflection& type) {
    switch (type.getType()->getKind()) {
        case Kind::Scalar:
        case Kind::Vector:
        case Kind::Matrix:
        case Kind::Enum:
        case Kind::Pointer: return true;
        case Kind::Array: return is_plain_data(*type.getElementTypeLayout());
        case Kind::Struct:
            for (unsigned i = 0; i < type.getFieldCount(); ++i) {
                if (!is_plain_data(*type.getFieldByIndex(i)->getTypeLayout())) {
                    return false;
                }
            }
            return true;
        default: return false;
    }
}

bool is_base(slang::TypeLayoutReflection& structure, unsigned field) {
    const char* name = structure.getFieldByIndex(field)->getName();
    return name != nullptr && std::string_view(name) == "$base";
}

TypeId TypeTable::intern(DataType type) {
    for (auto [known, end] = by_name_.equal_range(type.name); known != end; ++known) {
        if (types_[known->second] == type) {
            return known->second;
        }
    }
    const TypeId id = by_name_.emplace(type.name, static_cast<TypeId>(types_.size()))->second;
    types_.push_back(std::move(type));
    return id;
}

TypeId TypeTable::add_scalar(ScalarType scalar) {
    const std::uint32_t size = size_of(scalar);
    return intern(
        {.name = std::string(to_string(scalar)), .size = size, .alignment = size, .stride = size, .scalar = scalar});
}

TypeId TypeTable::add_element(ScalarType scalar, LayoutRules rules) {
    const bool is_wide_bool =
        scalar == ScalarType::boolean && (rules == LayoutRules::reflected ? buffer_rules_ : rules) != LayoutRules::c;
    return is_wide_bool ? intern({.name = "bool", .size = 4, .alignment = 4, .stride = 4}) : add_scalar(scalar);
}

TypeId TypeTable::add_texel(ScalarType scalar, std::uint32_t count) {
    return count == 1 ? add_scalar(scalar) : add_vector(add_scalar(scalar), count, false);
}

TextureType TypeTable::add_texture(slang::TypeReflection& texture) {
    const unsigned shape = texture.getResourceShape();
    const unsigned base = shape & SLANG_RESOURCE_BASE_SHAPE_MASK;
    const SlangResourceAccess access = texture.getResourceAccess();
    const bool writes = access == SLANG_RESOURCE_ACCESS_READ_WRITE || access == SLANG_RESOURCE_ACCESS_WRITE;
    const auto refuse = [&](const char* instead) {
        fail(ErrorCode::unsupported, "Ingot cannot bind a {}; use {}", full_name(texture), instead);
    };
    if (texture.getKind() != Kind::Resource || base < SLANG_TEXTURE_1D || base > SLANG_TEXTURE_CUBE ||
        (!writes && access != SLANG_RESOURCE_ACCESS_READ)) {
        refuse("a buffer, or a 1D, 2D, 3D or cube texture");
    }
    if ((shape & SLANG_TEXTURE_MULTISAMPLE_FLAG) != 0) {
        refuse("a resolved texture, or a layer for each sample");
    }
    const bool cube = base == SLANG_TEXTURE_CUBE;
    if (cube && writes) {
        refuse("a RWTexture2DArray, which takes the faces of a cube");
    }
    slang::TypeReflection& texel = *texture.getResourceResultType();
    const ScalarType scalar = scalar_of(texel);
    if (scalar == ScalarType::boolean || size_of(scalar) == 8) {
        fail(ErrorCode::unsupported, "no texture format has texels of {}; use float, half, int or uint",
             full_name(texel));
    }
    return {add_texel(scalar, count_of(texel)), cube ? 2U : base, writes ? Access::read_write : Access::read,
            (shape & SLANG_TEXTURE_ARRAY_FLAG) != 0, cube};
}

TypeId TypeTable::add_vector(TypeId element, std::uint32_t count, bool is_aligned) {
    const std::uint32_t each = types_[element].size;
    const std::uint32_t alignment = is_aligned ? std::bit_ceil(count) * each : each;
    return intern({.name = fmt::format("{}{}", types_[element].name, count),
                   .kind = TypeKind::sequence,
                   .size = count * each,
                   .alignment = alignment,
                   .stride = align_up(count * each, alignment),
                   .element = element,
                   .count = count,
                   .element_stride = each,
                   .widest_vector = count % 2 == 0 ? common_alignment(16, count * each) : 1});
}

TypeId TypeTable::add(slang::TypeLayoutReflection& layout, LayoutRules rules) {
    slang::TypeReflection& type = *layout.getType();
    switch (type.getKind()) {
        case Kind::Scalar: return add_element(scalar_of(type), rules);
        case Kind::Pointer: return add_scalar(ScalarType::u64);
        case Kind::Enum: return add_element(scalar_of(*type.getElementType()), rules);
        case Kind::Vector:
            return add_vector(add_element(scalar_of(type), rules), count_of(type),
                              aligns_vectors(rules == LayoutRules::reflected ? buffer_rules_ : rules));
        default: return is_handle(type) ? add_handle(type) : intern(describe(layout, rules));
    }
}

TypeId TypeTable::add_buffer_element(slang::TypeLayoutReflection& layout, LayoutRules rules) {
    const TypeId id = add(layout, rules);
    if (rules != LayoutRules::std140) {
        return id;
    }
    DataType padded = types_[id];
    padded.stride = align_up(padded.stride, 16);
    return intern(std::move(padded));
}

void TypeTable::add_fields(DataType& type, slang::TypeLayoutReflection& layout, LayoutRules rules) {
    type.kind = TypeKind::structure;
    if (constexpr std::string_view prefix = "SLANG_ParameterGroup_"; type.name.starts_with(prefix)) {
        type.name.replace(0, prefix.size(), "cbuffer ");
    }
    std::uint64_t end = 0;
    std::uint32_t alignment = 1;
    for (unsigned i = 0; i < layout.getFieldCount(); ++i) {
        slang::VariableLayoutReflection& field = *layout.getFieldByIndex(i);
        if (field.getName() == nullptr) {
            fail(ErrorCode::unsupported, "the type {} cannot be shared with the host; use a struct", type.name);
        }
        const TypeId id = add(*field.getTypeLayout(), rules);
        const DataType& member = types_[id];
        // A handle is a struct, which std140 pads.
        const bool is_padded = rules == LayoutRules::std140 && member.kind == TypeKind::handle;
        const std::uint32_t offset = checked_size(
            rules == LayoutRules::reflected ? field.getOffset() : align_up(end, is_padded ? 16 : member.alignment),
            type.name);
        if (is_base(layout, i)) {
            type.fields = member.fields;
        } else {
            type.fields.push_back({field.getName(), id, offset});
        }
        end = std::uint64_t{offset} + (is_padded ? 16 : member.size);
        alignment = std::max(alignment, member.alignment);
        type.widest_vector = std::max(type.widest_vector, member.widest_vector);
    }
    if (rules != LayoutRules::reflected) {
        close_type(type, end, alignment, rules);
    }
}

DataType TypeTable::describe(slang::TypeLayoutReflection& layout, LayoutRules rules) {
    slang::TypeReflection& slang_type = *layout.getType();
    DataType type{.name = full_name(slang_type), .kind = TypeKind::sequence};
    type.size = checked_size(layout.getSize(), type.name);
    type.alignment = static_cast<std::uint32_t>(std::max(layout.getAlignment(), 1));
    type.stride = align_up(type.size, type.alignment);
    switch (slang_type.getKind()) {
        case Kind::Matrix: {
            const TypeId scalar = add_element(scalar_of(*slang_type.getElementType()), rules);
            const unsigned rows = slang_type.getRowCount();
            const unsigned columns = slang_type.getColumnCount();
            type.is_column_major = layout.getMatrixLayoutMode() == SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
            type.name = fmt::format("{}{}x{}", types_[scalar].name, rows, columns);
            type.count = type.is_column_major ? columns : rows;
            type.element = add_vector(scalar, type.is_column_major ? rows : columns, aligns_vectors(rules));
            type.element_stride = type.stride / type.count;
            break;
        }
        case Kind::Array:
            type.element = add(*layout.getElementTypeLayout(), rules);
            type.element_stride = static_cast<std::uint32_t>(layout.getElementStride(SLANG_PARAMETER_CATEGORY_UNIFORM));
            // The layout knows a length that is a link-time constant.
            type.count = type.element_stride != 0 ? divide_up(type.size, type.element_stride) : 0;
            break;
        case Kind::Struct: add_fields(type, layout, rules); return type;
        default: fail(ErrorCode::unsupported, "the type {} cannot be stored in a buffer; use a Handle<T>", type.name);
    }
    const DataType& element = types_[type.element];
    type.widest_vector = element.widest_vector;
    if (rules != LayoutRules::reflected && type.count != 0) {
        type.element_stride = align_up(element.stride, rules == LayoutRules::std140 ? 16U : 1U);
        close_type(type, (std::uint64_t{type.count - 1} * type.element_stride) + element.size, element.alignment,
                   rules);
    }
    return type;
}

TypeId TypeTable::add_handle(slang::TypeReflection& handle) {
    const auto [entry, is_new] = handles_.try_emplace(&handle, static_cast<TypeId>(types_.size()));
    const TypeId id = entry->second;
    if (!is_new) {
        return id;
    }
    types_.push_back({.name = full_name(handle), .kind = TypeKind::handle, .size = 4, .alignment = 4, .stride = 4});
    slang::TypeReflection* element = first_type_argument(handle);
    const std::string_view name = handle.getName();
    const LayoutRules rules = buffer_rules_ == LayoutRules::c ? LayoutRules::reflected : buffer_rules_;
    const TextureType target = name == "BindlessTexture"
                                   ? add_texture(*element)
                                   : TextureType{add(*program_.getTypeLayout(element), rules), 0,
                                                 name == "Handle" ? Access::read_write : Access::read};
    DataType& type = types_[id];
    type.element = target.texel;
    type.dimensions = target.dimensions;
    type.access = target.access;
    type.layered = target.layered;
    type.cube = target.cube;
    return id;
}

}  // namespace ingot
