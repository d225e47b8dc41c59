#pragma once

#include "slang/front/slang_api.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace ingot {

struct EntryPoint {
    std::string name;
    /// Set if it is a typed entry point.
    slang::FunctionReflection* typed = nullptr;
};

/// The entry point called `wanted`, or with an empty name the only one.
EntryPoint choose_entry_point(slang::IModule& module, const std::string& wanted, const std::string& path);

/// A typed entry point, made into a plain one. Slang crashes on a call to a function that has `[numthreads]` or
/// `[shader]`, and a module of its own could not see the user's declarations; so macros disarm those attributes, and
/// the wrapper follows the user's text.
struct WrappedEntryPoint {
    static constexpr const char* name = "ingot_entry";

    std::string source;
    /// The user's names for the wrapper's uniform parameters.
    std::vector<std::string> parameter_names;
};

/// `has_constants` says whether the user has given any link-time constant a value. With `backward`, the wrapper calls
/// the function's derivative.
WrappedEntryPoint wrap_entry_point(const std::string& source, slang::FunctionReflection& function,
                                   slang::EntryPointReflection& layout, bool has_constants, bool backward);

/// An axis is zero if a specialization constant decides it.
std::array<std::uint32_t, 3> group_size_of(slang::EntryPointReflection& layout);

}  // namespace ingot
