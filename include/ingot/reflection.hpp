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

/// How work uses a resource. Reflection gives `read` or `read_write`; `write` and `overwrite` come only from a caller's
/// declaration. `overwrite` promises that no byte is read, by this work or later work, unless this work has written it.
enum class Access { read, write, read_write, overwrite };

enum class ScalarType { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, bf16 };

/// The type's name in Slang, such as "uint16_t".
INGOT_API std::string_view to_string(ScalarType type);

/// The bytes that the type takes in memory, on both backends.
constexpr std::uint32_t size_of(ScalarType type) {
    switch (type) {
        case ScalarType::boolean:
        case ScalarType::i8:
        case ScalarType::u8: return 1;
        case ScalarType::i16:
        case ScalarType::u16:
        case ScalarType::bf16:
        case ScalarType::f16: return 2;
        case ScalarType::i32:
        case ScalarType::u32:
        case ScalarType::f32: return 4;
        default: return 8;
    }
}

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

/// Sizes and offsets are in bytes, and are the same on every backend. They match a C++ struct with the same fields,
/// unless another layout was asked for. In the other layouts a `bool` is a `ScalarType::u32`.
struct DataType {
    std::string name{};
    TypeKind kind = TypeKind::scalar;
    std::uint32_t size = 0;
    std::uint32_t alignment = 0;
    /// The bytes from one element to the next in a buffer.
    std::uint32_t stride = 0;
    /// Applies to a scalar only.
    ScalarType scalar = ScalarType::u32;
    /// What a sequence holds, or what a handle leads to.
    TypeId element = 0;
    /// These two apply to a sequence only.
    std::uint32_t count = 0;
    std::uint32_t element_stride = 0;
    /// Applies to a structure only.
    std::vector<Field> fields{};
    /// These two apply to a handle only. The handle leads to a buffer if `dimensions` is zero, and otherwise to a
    /// texture.
    Access access = Access::read;
    std::uint32_t dimensions = 0;
    /// Whether the type is a matrix that is stored, and so listed, as a sequence of its columns.
    bool is_column_major = false;
    /// The size of the widest vector of two or four elements in the type, up to 16 bytes.
    std::uint32_t widest_vector = 1;
    /// These two apply to a handle that leads to a texture, and mean what they do in a `TextureDesc`.
    bool layered = false;
    bool cube = false;

    friend bool operator==(const DataType&, const DataType&) = default;
};

enum class ParameterKind {
    buffer,       ///< A structured or typed buffer, or a buffer's counter; takes a binding.
    byte_buffer,  ///< A byte-addressed buffer, whose `type` is `uint`; takes a binding.
    broadcast,    ///< One value from the start of a buffer, or a constant buffer; takes a binding.
    value,        ///< Passed in the user words.
    texture,      ///< Sampled, or with `Access::read_write` a storage image; `type` is its texel. Takes a binding.
    sampler,      ///< Takes a binding.
};

struct Parameter {
    /// Members of parameter blocks, and of structs and arrays that hold buffers, are named "block.member" and
    /// "array[1]". A buffer's counter is "buffer.counter", and a combined sampler's second half is "texture.sampler".
    /// A parameter that is hidden by a later parameter of the same name is named "::name".
    std::string name{};
    ParameterKind kind = ParameterKind::value;
    /// The value's type, or the buffer's element type.
    TypeId type = 0;
    Access access = Access::read;
    /// The binding's number, or the value's first word.
    std::uint32_t index = 0;
    /// How many words a value takes.
    std::uint32_t words = 0;
    /// False for a global, or a buffer in a struct, that the compiled code never touches. An unused parameter is still
    /// numbered, but a dispatch that binds by name may leave it out.
    bool used = true;
    /// These three apply to a texture only, and mean what they do in a `TextureDesc`.
    std::uint32_t dimensions = 0;
    bool layered = false;
    bool cube = false;
    /// Whether the code uses the texture's texels atomically.
    bool has_atomics = false;
    /// A table is a long or unbounded array of textures or samplers, which takes one binding. This is its most
    /// elements, and zero for any other parameter. The samplers of a table of combined samplers are named
    /// "table[].sampler".
    std::uint32_t table_length = 0;
    /// False for a parameter of the entry point itself.
    bool is_global = false;
};

/// A parameter, one field or element of a value or broadcast, or one element of a table.
struct ParameterPart {
    const Parameter* parameter = nullptr;
    TypeId type = 0;
    /// The offset from the start of the parameter. An element of a table has four bytes.
    std::uint32_t offset = 0;
};

/// What a compiled entry point takes.
struct INGOT_API Reflection {
    std::string entry{};
    std::array<std::uint32_t, 3> group_size{1, 1, 1};
    /// The globals come first, then the entry point's own parameters, each in declaration order.
    std::vector<Parameter> parameters{};
    std::vector<DataType> types{};
    std::uint32_t binding_count = 0;
    std::uint32_t word_count = 0;
    /// Whether the code resolves handles.
    bool uses_handles = false;
    /// Whether the code can reach memory that no parameter names: through a pointer, or a handle that it loads or
    /// computes.
    bool reaches_further = false;
    /// Why the other backend cannot run the shader, with the file and line. It is empty if both backends can, given the
    /// capabilities that the shader needs.
    std::string not_portable{};

    /// Looks up "name", "name.field" or "name[2].field". A field of a `cbuffer` also goes by its own name.
    std::optional<ParameterPart> find(std::string_view name) const;

    /// The alignment that the offset of a view of `type` elements needs: the size of the type's widest vector, where
    /// the stride allows.
    std::uint32_t view_alignment(TypeId type) const;

    /// The access of each binding, in order.
    std::vector<Access> binding_access() const;

    /// Calls `visit` with each scalar and handle inside `type`, in order, and its offset from the start.
    void for_each_leaf(TypeId type, const std::function<void(const DataType& leaf, std::uint32_t offset)>& visit) const;
};

}  // namespace ingot
