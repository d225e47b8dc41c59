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

struct TextureType {
    TypeId texel = 0;
    std::uint32_t dimensions = 0;
    Access access = Access::read;
};

/// Describes plain data types. Two are one entry only if they agree in their name and in every field and offset.
class TypeTable {
public:
    TypeTable(slang::ProgramLayout& program, std::vector<DataType>& types) : program_(program), types_(types) {}

    TypeId add(slang::TypeLayoutReflection& layout);
    TypeId add_scalar(ScalarType scalar);
    /// Throws for a type that is no texture that Ingot has.
    TextureType add_texture(slang::TypeReflection& texture);

private:
    TypeId intern(DataType type);
    TypeId add_vector(ScalarType scalar, std::uint32_t count);
    TypeId add_handle(slang::TypeReflection& handle);
    DataType describe(slang::TypeLayoutReflection& layout);

    slang::ProgramLayout& program_;
    std::vector<DataType>& types_;
    std::multimap<std::string, TypeId> by_name_;
    /// A handle may lead back to the struct that holds it, so it has its entry before its element does.
    std::map<slang::TypeReflection*, TypeId> handles_;
};

}  // namespace ingot
