#pragma once

#include "slang/front/slang_api.hpp"

#include <ingot/reflection.hpp>

#include <map>
#include <vector>

namespace ingot {

/// Whether the type is only bytes: no buffer, texture or interface anywhere in it.
bool is_plain_data(slang::TypeLayoutReflection& type);

/// Whether it is `Handle<T>`, `HandleRO<T>` or `BindlessTexture<T>`.
bool is_handle(slang::TypeReflection& type);

/// Whether the field is the part of a struct that it inherits, whose members go by their own names.
bool is_base(slang::TypeLayoutReflection& structure, unsigned field);

/// The type of a scalar, or of a vector's elements. Throws if the host has none like it.
ScalarType scalar_of(slang::TypeReflection& type);
slang::TypeReflection* first_type_argument(slang::TypeReflection& type);
/// The elements of a vector, or 1 for a scalar.
std::uint32_t count_of(slang::TypeReflection& type);

struct TextureType {
    TypeId texel = 0;
    std::uint32_t dimensions = 0;
    Access access = Access::read;
    bool layered = false;
    bool cube = false;
};

/// Where offsets come from. Slang's reflection ignores a layout that is named on a buffer's type, so Ingot works those
/// out. slang/front/bindings.cpp holds them against the code.
enum class LayoutRules { reflected, c, scalar, std430, std140 };

/// The layout that is named on a buffer's type, or `otherwise`.
LayoutRules rules_of(slang::TypeReflection& buffer, LayoutRules otherwise = LayoutRules::reflected);

/// Describes plain data types. Two are one entry only if they agree in their name and in every field and offset.
class TypeTable {
public:
    /// `buffer_rules` are those of a buffer that names none.
    TypeTable(slang::ProgramLayout& program, std::vector<DataType>& types, LayoutRules buffer_rules)
        : program_(program), types_(types), buffer_rules_(buffer_rules) {}

    TypeId add(slang::TypeLayoutReflection& layout, LayoutRules rules = LayoutRules::reflected);
    /// The same for the elements of a buffer, which std140 sets further apart.
    TypeId add_buffer_element(slang::TypeLayoutReflection& layout, LayoutRules rules);
    TypeId add_scalar(ScalarType scalar);
    /// A vector that is packed as in C++, or with a count of one the scalar.
    TypeId add_texel(ScalarType scalar, std::uint32_t count);
    /// Throws for a type that is no texture that Ingot has.
    TextureType add_texture(slang::TypeReflection& texture);
    LayoutRules buffer_rules() const { return buffer_rules_; }

private:
    TypeId intern(DataType type);
    /// A bool has four bytes in every layout but that of C++.
    TypeId add_element(ScalarType scalar, LayoutRules rules);
    TypeId add_vector(TypeId element, std::uint32_t count, bool is_aligned);
    TypeId add_handle(slang::TypeReflection& handle);
    DataType describe(slang::TypeLayoutReflection& layout, LayoutRules rules);
    void add_fields(DataType& type, slang::TypeLayoutReflection& layout, LayoutRules rules);

    slang::ProgramLayout& program_;
    std::vector<DataType>& types_;
    LayoutRules buffer_rules_;
    std::multimap<std::string, TypeId> by_name_;
    /// A handle may lead back to the struct that holds it, so it has its entry before its element does.
    std::map<slang::TypeReflection*, TypeId> handles_;
};

}  // namespace ingot
