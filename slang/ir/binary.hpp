#pragma once

/// A module as SPIR-V's words.

#include "slang/ir/module.hpp"

namespace ingot::ir {

/// Keeps the first entry point, and of debug information only lines and the names of variables and functions.
Module parse(std::span<const std::uint32_t> words);
/// Adds the code to a module that has its own entry point, and returns the code's.
Value parse_into(Module& module, std::span<const std::uint32_t> words);

enum class Lines { keep, drop };

struct Binary {
    std::vector<std::uint32_t> words;
    /// One for each instruction.
    std::vector<Location> locations;
};

/// The entry point is called "main".
Binary assemble(const Module& module, Lines lines);

}  // namespace ingot::ir
