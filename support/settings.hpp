#pragma once

/// A shader's defines and constants, from text.

#include "support/text.hpp"

#include <ingot/result.hpp>
#include <ingot/shader_desc.hpp>

#include <fmt/format.h>

namespace ingot {

/// Takes "NAME", whose value is 1, or "NAME=VALUE".
inline Result<Define> parse_define(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (text.empty() || equals == 0) {
        return Error{.message = fmt::format("a define is K or K=V, not \"{}\"", text)};
    }
    return Define{text.substr(0, equals), equals == std::string::npos ? "1" : text.substr(equals + 1)};
}

/// Takes "NAME=VALUE".
inline Result<Constant> parse_constant(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
        return Error{.message = fmt::format("a constant is NAME=VALUE, not \"{}\"", text)};
    }
    const std::string name = text.substr(0, equals);
    const std::string value = text.substr(equals + 1);
    if (value == "true" || value == "false") {
        return Constant{name, value == "true"};
    }
    const bool is_hex = lower_case(value).starts_with("0x");
    if (const auto number = parse_exactly<std::uint64_t>(value.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) {
        return Constant{name, *number};
    }
    if (const auto number = parse_exactly<std::int64_t>(value)) {
        return Constant{name, *number};
    }
    if (const auto number = parse_exactly<double>(value)) {
        return Constant{name, *number};
    }
    return Error{.message = fmt::format(R"(constant "{}" takes a number, true or false, not "{}")", name, value)};
}

}  // namespace ingot
