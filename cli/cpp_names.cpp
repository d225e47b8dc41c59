#include "cli/cpp_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace ingot::cli {
namespace {

/// C++'s keywords, the macros that compilers and the C library define, and the namespaces that a header uses.
constexpr std::string_view reserved_words =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue contract_assert"
    " decltype default delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
    " register reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch"
    " template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void"
    " volatile wchar_t while xor xor_eq"
    " EOF INFINITY NAN NDEBUG NULL errno i386 linux stderr stdin stdout unix"
    " ingot std ";

bool is_word_letter(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9') ||
           letter == '_';
}

bool is_reserved(std::string_view word) {
    const bool is_upper_case = std::ranges::none_of(word, [](char letter) { return letter >= 'a' && letter <= 'z'; });
    const auto ends_with = [&](std::string_view ending) { return word.ends_with(ending); };
    return reserved_words.find(fmt::format(" {} ", word)) != std::string_view::npos ||
           (is_upper_case && std::ranges::any_of(std::array{"_MAX", "_MIN", "_WIDTH"}, ends_with));
}

/// Punctuation becomes an underscore between words, and a byte outside ASCII its number.
std::string identifier_for(std::string_view text) {
    std::string word;
    bool is_after_punctuation = false;
    for (const char letter : text) {
        const auto byte = static_cast<unsigned char>(letter);
        if (!is_word_letter(letter) && byte < 0x80) {
            is_after_punctuation = true;
            continue;
        }
        word += is_after_punctuation && !word.empty() && !word.ends_with('_') && letter != '_' ? "_" : "";
        word += byte < 0x80 ? std::string(1, letter) : fmt::format("x{:x}", byte);
        is_after_punctuation = false;
    }
    // A name that starts with two underscores may be the compiler's own.
    if (word.empty() || (word[0] >= '0' && word[0] <= '9') || word.starts_with("__")) {
        word.insert(0, "n");
    }
    return is_reserved(word) ? word + '_' : word;
}

}  // namespace

std::string CppNames::take(std::string_view wanted) {
    const std::string stem = identifier_for(wanted);
    std::string name = stem;
    for (int number = 2; !taken_.insert(name).second; ++number) {
        name = fmt::format("{}{}{}", stem, stem.ends_with('_') ? "" : "_", number);
    }
    return name;
}

bool CppNames::is_identifier(std::string_view wanted) { return identifier_for(wanted) == wanted; }

}  // namespace ingot::cli
