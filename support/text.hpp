#pragma once

/// Nothing here depends on the locale.

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// The number that all of `text` spells, if `T` can hold it. `base` is for integers.
template <class T, class... Base>
std::optional<T> parse_exactly(std::string_view text, Base... base) {
    T value{};
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
    return error == std::errc{} && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

inline constexpr std::string_view white_space = " \t\r\n";

inline std::string_view trimmed(std::string_view text) {
    const std::size_t first = text.find_first_not_of(white_space);
    return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(white_space) + 1 - first);
}

/// The trimmed pieces between commas, empty ones included.
inline std::vector<std::string_view> split_list(std::string_view text) {
    std::vector<std::string_view> pieces;
    for (std::size_t comma = text.find(','); comma != std::string_view::npos; comma = text.find(',')) {
        pieces.push_back(trimmed(text.substr(0, comma)));
        text.remove_prefix(comma + 1);
    }
    pieces.push_back(trimmed(text));
    return pieces;
}

inline std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& letter : lower) {
        letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    }
    return lower;
}

inline std::string comma_separated(const std::vector<std::string>& pieces) {
    std::string text;
    for (const std::string& piece : pieces) {
        text += text.empty() ? "" : ", ";
        text += piece;
    }
    return text;
}

}  // namespace ingot
