#pragma once

/// An entry point's parameters, flattened, with where Slang put each on one target.

#include "slang/type_table.hpp"

#include <ingot/compiler.hpp>

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

/// A struct of uniform data: the entry point's parameters, the globals, or a parameter block that holds buffers.
struct Group {
    static constexpr std::uint32_t entry = 0;
    static constexpr std::uint32_t globals = 1;

    /// Its variable in SPIR-V, and its position if that is an array.
    std::string variable;
    std::uint32_t element = 0;
    std::uint32_t size = 0;
    std::uint32_t alignment = 1;
    /// For a parameter block on CUDA, where its address goes.
    std::uint32_t parent = 0;
    std::uint32_t offset = 0;
};

struct Placement {
    /// Where a value is, and on CUDA a buffer too.
    std::uint32_t group = 0;
    std::uint32_t offset = 0;
    /// A buffer's variable in SPIR-V, and its position if that is an array.
    std::string variable;
    std::uint32_t element = 0;
    /// Which of the program's globals it is, or is part of.
    std::optional<std::uint32_t> global;
};

struct Interface {
    Reflection reflection;
    std::vector<Group> groups;
    /// One for each of `reflection.parameters`.
    std::vector<Placement> placements;
    /// The library's own globals that the shader has, by their numbers in `ArgumentLayout`. `mark_used` drops the
    /// unused.
    std::map<std::uint32_t, Placement> hidden;
    std::uint32_t global_count = 0;

    /// Sets `used` and `uses_handles`, given whether the code touches each global.
    void mark_used(const std::vector<bool>& globals);

    /// Adds the copies that take one value parameter from the user words to `place`.
    void place_value(const Parameter& parameter, ArgumentLayout::Place place, ArgumentLayout& layout) const;
};

/// Whether an entry point's parameter has an `SV_` semantic.
bool is_system_value(slang::VariableLayoutReflection& parameter);

/// Refuses an entry point's parameter that Slang's CUDA target gets wrong. `by_value` is false for a broadcast.
void check_entry_parameter(slang::VariableLayoutReflection& parameter, bool by_value);

/// `entry_names`, if there are any, replace the names of the entry point's uniform parameters.
Interface reflect_interface(Both<slang::ProgramLayout> program, Layout layout,
                            const std::vector<std::string>& entry_names);

}  // namespace ingot
