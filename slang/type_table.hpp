#pragma once

#include "slang/slang_api.hpp"

#include <ingot/reflection.hpp>

#include <map>
#include <string>
#include <vector>

namespace ingot {

/// One of Slang's reflection objects as each of the two targets sees it.
template <class T>
struct Both {
    T* scalar = nullptr;
    T* cuda = nullptr;

    template <class Get>
    auto map(const Get& get) const -> Both<std::remove_pointer_t<decltype(get(scalar))>> {
        return {get(scalar), get(cuda)};
    }
    template <class Get>
    LayoutBytes bytes(const Get& get) const {
        return {static_cast<std::uint32_t>(get(scalar)), static_cast<std::uint32_t>(get(cuda))};
    }
};

using TypeLayouts = Both<slang::TypeLayoutReflection>;
using VariableLayouts = Both<slang::VariableLayoutReflection>;

inline TypeLayouts type_of(VariableLayouts variable) {
    return variable.map([](auto* each) { return each->getTypeLayout(); });
}
inline LayoutBytes offset_of(VariableLayouts variable) {
    return variable.bytes([](auto* each) { return each->getOffset(); });
}
inline TypeLayouts element_of(TypeLayouts type) {
    return type.map([](auto* each) { return each->getElementTypeLayout(); });
}
inline VariableLayouts field_of(TypeLayouts type, unsigned index) {
    return type.map([&](auto* each) { return each->getFieldByIndex(index); });
}

/// Whether the type is only bytes: no buffer, texture or interface anywhere in it.
bool is_plain_data(slang::TypeReflection& type);

/// Whether it is `Handle<T>`, `HandleRO<T>` or `BindlessTexture<T>`.
bool is_handle(slang::TypeReflection& type);

/// Whether plain data has a `column_major` matrix anywhere in it.
bool has_column_major(slang::TypeLayoutReflection& type);

struct TextureType {
    TypeId texel = 0;
    std::uint32_t dimensions = 0;
    Access access = Access::read;
};

/// Describes plain data types in both layouts, each once.
class TypeTable {
public:
    TypeTable(Both<slang::ProgramLayout> program, std::vector<DataType>& types) : program_(program), types_(types) {}

    TypeId add(TypeLayouts layouts);
    TypeId add_scalar(ScalarType scalar);
    /// Throws for a type that is no texture that Ingot has.
    TextureType add_texture(slang::TypeReflection& texture);

private:
    TypeId add_row(const DataType& matrix, ScalarType scalar, std::uint32_t count);
    void describe(TypeLayouts layouts, DataType& type);
    void describe_handle(slang::TypeReflection& handle, DataType& type);

    Both<slang::ProgramLayout> program_;
    std::vector<DataType>& types_;
    std::map<std::string, TypeId> known_;
};

/// One line for each type in memory that the two backends lay out differently.
std::vector<std::string> layout_differences(const Reflection& reflection);

}  // namespace ingot
