#pragma once

/// As much of Python's literals as the header of a .npy file uses.

#include <string_view>
#include <vector>

namespace ingot {

/// It points into the text that it was parsed from.
struct Literal {
    enum class Kind { word, string, tuple, list, dict };

    Kind kind = Kind::word;
    /// As written, with quotes or brackets. A word is a number or a name, such as `True`.
    std::string_view source{};
    /// A dict's keys and values alternate.
    std::vector<Literal> items{};

    /// What is between a string's quotes, with escapes as written.
    std::string_view text() const { return source.substr(1, source.size() - 2); }
};

/// Fails unless all of `text` is one literal.
Literal parse_literal(std::string_view text);

}  // namespace ingot
