#pragma once

/// An entry point's parameters, flattened, with where Slang put each in its SPIR-V.

#include "slang/front/type_table.hpp"
#include "support/texture_format.hpp"

#include <ingot/shader_desc.hpp>

#include <optional>
#include <string>
#include <vector>

namespace ingot {

/// A variable of Slang's SPIR-V, or one element of it.
struct Variable {
    /// The path of names that leads to it, but for namespaces.
    std::string name;
    std::uint32_t element = 0;
    /// These tell two variables of one name apart.
    std::uint32_t set = 0;
    std::uint32_t binding = 0;
    /// Which of the program's globals, or of the entry point's parameters after those, it is part of.
    std::uint32_t owner = 0;
};

struct Placement {
    /// Of a buffer, texture or sampler.
    Variable variable;
    /// Of a value: its struct, as a position in `Interface::groups`, and its place in that.
    std::uint32_t group = 0;
    std::uint32_t offset = 0;
    bool is_global = false;
    /// Of a typed buffer: what the scalars of its elements stand for.
    std::optional<ChannelType> channel_type{};
};

/// A global that Ingot cannot bind, which is an error only if the code uses it.
struct Refusal {
    Placement at;
    /// The bytes that it takes in its struct of values.
    std::uint64_t size = 0;
    Error error;

    bool overlaps(std::uint32_t group, std::uint64_t offset, std::uint64_t bytes) const {
        return size != 0 && group == at.group && offset < at.offset + size && at.offset < offset + bytes;
    }
};

struct SpecializationConstant {
    std::string name;
    std::uint32_t id = 0;
    ScalarType type{};
};

struct Interface {
    static constexpr std::uint32_t entry_group = 0;
    static constexpr std::uint32_t globals_group = 1;

    Reflection reflection;
    /// The structs of values: the entry point's parameters, the globals, and each parameter block that holds buffers.
    std::vector<Variable> groups;
    /// A parameter that is a block directly inside a block, if there is one. Slang compiles only some of those.
    std::string block_of_block;
    /// One for each of `reflection.parameters`.
    std::vector<Placement> placements;
    std::vector<Refusal> refusals;
    std::vector<SpecializationConstant> constants;
    /// Whether a GLSL buffer block ends with an array of no fixed length.
    bool has_open_block = false;
};

/// Whether an entry point's parameter has an `SV_` semantic, or is a struct that has a field with one.
bool is_system_value(slang::VariableLayoutReflection& parameter);

/// `entry_names`, if there are any, replace the names of the entry point's uniform parameters.
Interface reflect_interface(slang::ProgramLayout& program, const std::vector<std::string>& entry_names,
                            DataLayout layout);

}  // namespace ingot
