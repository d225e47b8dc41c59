#pragma once

#include <ingot/export.hpp>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// How work uses a resource. Reflection gives `read` or `read_write`; the other two are only ever declared.
/// `overwrite` promises that no byte is read, by this work or later work, unless this work has written it.
enum class Access { read, write, read_write, overwrite };

enum class ScalarType { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64 };

/// The type's name in Slang, such as "uint16_t".
INGOT_API std::string_view to_string(ScalarType type);

/// A position in `Reflection::types`.
using TypeId = std::uint32_t;

struct Field {
    std::string name{};
    TypeId type = 0;
    std::uint32_t offset = 0;

    friend bool operator==(const Field&, const Field&) = default;
};

enum class TypeKind {
    scalar,     ///< Enums and raw pointers appear as their underlying integer.
    sequence,   ///< A vector, an array, or a matrix as a sequence of its rows.
    structure,  ///< A struct with fields.
    handle,     ///< `Handle<T>`, `HandleRO<T>` or `BindlessTexture<T>`: one `uint`.
};

/// Sizes and offsets are in bytes, and are those of a C++ struct of the same fields, on every backend.
struct DataType {
    std::string name{};
    TypeKind kind = TypeKind::scalar;
    std::uint32_t size = 0;
    std::uint32_t alignment = 0;
    /// From one to the next in a buffer.
    std::uint32_t stride = 0;
    /// Of a scalar.
    ScalarType scalar = ScalarType::u32;
    /// What a sequence holds, or what a handle leads to.
    TypeId element = 0;
    /// Of a sequence.
    std::uint32_t count = 0;
    std::uint32_t element_stride = 0;
    /// Of a structure.
    std::vector<Field> fields{};
    /// Of a handle. It leads to a texture if it has dimensions, and else to a buffer.
    Access access = Access::read;
    std::uint32_t dimensions = 0;
    /// Whether it is a matrix that is stored, and so listed, as a sequence of its columns.
    bool is_column_major = false;
    /// The size of the widest vector of two or four elements in it, up to 16.
    std::uint32_t widest_vector = 1;

    friend bool operator==(const DataType&, const DataType&) = default;
};

enum class ParameterKind {
    buffer,       ///< A structured buffer; takes a binding.
    byte_buffer,  ///< A byte-addressed buffer, whose `type` is `uint`; takes a binding.
    broadcast,    ///< One value from the start of a buffer, or a constant buffer; takes a binding.
    value,        ///< Passed in the user words.
    texture,      ///< Sampled, or with `Access::read_write` a storage image; `type` is its texel. Takes a binding.
    sampler,      ///< Takes a binding.
};

struct Parameter {
    /// Members of parameter blocks, and of structs and arrays that hold buffers, are "block.member" and "array[1]".
    /// One that a later parameter of the same name hides is "::name".
    std::string name{};
    ParameterKind kind = ParameterKind::value;
    /// The value's type, or the buffer's element type.
    TypeId type = 0;
    Access access = Access::read;
    /// The binding's number, or the value's first word.
    std::uint32_t index = 0;
    /// How many words a value takes.
    std::uint32_t words = 0;
    /// False if the compiled code never touches it. It is still numbered, but may be left out by name.
    bool used = true;
    /// Of a texture.
    std::uint32_t dimensions = 0;
};

/// A parameter, or one field or element of a value or broadcast.
struct ParameterPart {
    const Parameter* parameter = nullptr;
    TypeId type = 0;
    /// From the start of the parameter.
    std::uint32_t offset = 0;
};

/// What a compiled entry point takes.
struct INGOT_API Reflection {
    std::string entry{};
    std::array<std::uint32_t, 3> group_size{1, 1, 1};
    /// Globals, then the entry point's own, each in declaration order.
    std::vector<Parameter> parameters{};
    std::vector<DataType> types{};
    std::uint32_t binding_count = 0;
    std::uint32_t word_count = 0;
    /// Whether the code resolves handles.
    bool uses_handles = false;
    /// Whether it can reach memory that no parameter names: through a pointer, or a handle that it loads or computes.
    bool reaches_further = false;

    /// Looks up "name", "name.field" or "name[2].field". A field of a `cbuffer` also goes by its own name.
    std::optional<ParameterPart> find(std::string_view name) const;

    /// What the offset of a view of `type`s must be a multiple of: the size of its widest vector, where the stride
    /// allows.
    std::uint32_t view_alignment(TypeId type) const;

    /// The access of each binding, in order.
    std::vector<Access> binding_access() const;

    /// Calls `visit` with each scalar and handle inside `type`, in order, and its offset from the start.
    void for_each_leaf(TypeId type, const std::function<void(const DataType& leaf, std::uint32_t offset)>& visit) const;
};

}  // namespace ingot
