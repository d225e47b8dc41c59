#pragma once

/// An entry point's parameters, flattened, with where Slang put each in its SPIR-V.

#include "slang/front/type_table.hpp"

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
};

/// Whether an entry point's parameter has an `SV_` semantic.
bool is_system_value(slang::VariableLayoutReflection& parameter);

/// Refuses an entry point's parameter that is neither a system value nor uniform.
void check_entry_parameter(slang::VariableLayoutReflection& parameter);

/// `entry_names`, if there are any, replace the names of the entry point's uniform parameters.
Interface reflect_interface(slang::ProgramLayout& program, const std::vector<std::string>& entry_names);

}  // namespace ingot
