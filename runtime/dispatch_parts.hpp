#pragma once

#include <ingot/dispatch.hpp>

#include <string_view>

namespace ingot {

/// Throws, with the names that there are, if the shader has no such parameter.
ParameterPart find_parameter(const Reflection& reflection, std::string_view name);

struct DispatchSize {
    /// Null unless the dispatch is direct.
    static const Groups* of(const Dispatch& dispatch) { return std::get_if<Groups>(&dispatch.size_); }
};

}  // namespace ingot
