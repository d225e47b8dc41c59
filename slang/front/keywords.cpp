#include "slang/front/keywords.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <span>

namespace ingot {
namespace {

constexpr std::array<std::string_view, 4> cuda_words{"__intrinsic_asm", "__requirePrelude", "CUDAKernel", "CudaKernel"};
constexpr std::array<std::string_view, 7> other_words{"precise",          "countbits",       "fmod", "struct", "bool",
                                                      "IncrementCounter", "DecrementCounter"};
/// These count only with the text around them.
constexpr std::array<std::string_view, 2> phrases{"#version", ".length()"};

}  // namespace

std::size_t token_length(std::string_view text) {
    const auto until = [&](std::string_view end) { return std::min(text.find(end, 2), text.size()) + end.size(); };
    if (text.starts_with("//") || text.starts_with("/*")) {
        return until(text[1] == '/' ? "\n" : "*/");
    }
    if (text[0] == '"') {
        std::size_t at = 1;
        for (; at < text.size() && text[at] != '"' && text[at] != '\n'; at += text[at] == '\\' ? 2U : 1U) {
        }
        return at + 1;
    }
    return std::max<std::size_t>(
        text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"), 1);
}

std::set<std::string_view> keywords_in(std::string_view source) {
    std::set<std::string_view> found;
    while (!source.empty()) {
        std::ranges::copy_if(phrases, std::inserter(found, found.end()),
                             [&](std::string_view phrase) { return source.starts_with(phrase); });
        const std::string_view token = source.substr(0, token_length(source));
        source.remove_prefix(token.size());
        for (const auto words :
             {std::span<const std::string_view>(cuda_words), std::span<const std::string_view>(other_words)}) {
            if (const auto word = std::ranges::find(words, token.starts_with("bool") ? "bool" : token);
                word != words.end()) {
                found.insert(*word);
            }
        }
    }
    return found;
}

std::vector<std::string> imports_in(std::string_view source) {
    std::vector<std::string> files;
    std::optional<std::string> name;
    while (!source.empty()) {
        const std::string_view token = source.substr(0, token_length(source));
        source.remove_prefix(token.size());
        if (token == "import" || token == "__import") {
            name.emplace();
        } else if (name && token == ";") {
            files.push_back(name->ends_with(".slang") ? *name : *name + ".slang");
            name.reset();
        } else if (name && token[0] == '"') {
            *name += token.substr(1, token.size() - 2);
        } else if (name && token[0] != '/' && static_cast<unsigned char>(token[0]) > ' ') {
            *name += token == "." ? "/" : token;
        }
    }
    return files;
}

std::string separate_calls(std::string_view source, std::span<const std::string_view> names, std::string_view nothing) {
    std::string result;
    std::string_view previous;
    bool is_directive = false;
    int open_attributes = 0;
    // For each open square bracket, whether it is a subscript. The last to close is kept, for `a[i][j]`.
    std::vector<bool> subscripts;
    bool closed_subscript = false;
    while (!source.empty()) {
        const std::string_view token = source.substr(0, token_length(source));
        source.remove_prefix(token.size());
        result += token;
        if (token == "[") {
            const auto last = static_cast<unsigned char>(previous.empty() ? ' ' : previous.back());
            subscripts.push_back(last == ']' ? closed_subscript
                                             : std::isalnum(last) != 0 || last == '_' || last == ')');
            open_attributes += subscripts.back() ? 0 : 1;
        } else if (token == "]" && !subscripts.empty()) {
            closed_subscript = subscripts.back();
            open_attributes -= closed_subscript ? 0 : 1;
            subscripts.pop_back();
        } else if (open_attributes == 0 && !is_directive && std::ranges::count(names, token) != 0) {
            result += fmt::format(" {}", nothing);
        }
        const bool ends_line = token.ends_with('\n') && previous != "\\";
        is_directive = token == "#" || (is_directive && !ends_line);
        previous = ends_line                                                                            ? ""
                   : token.starts_with("/*") || std::isspace(static_cast<unsigned char>(token[0])) != 0 ? previous
                                                                                                        : token;
    }
    return result;
}

Error blame_cuda_text(Error error, const std::set<std::string_view>& keywords) {
    const auto* const word =
        std::ranges::find_if(cuda_words, [&](std::string_view each) { return keywords.contains(each); });
    const auto says = [&](const char* words) { return error.message.find(words) != std::string::npos; };
    if (word == cuda_words.end() || !(error.code == ErrorCode::unsupported || says("E999") || says("spirv") ||
                                      says("SPIR-V") || says("no compute entry point"))) {
        return error;
    }
    return {ErrorCode::unsupported, fmt::format("the shader has CUDA text ({}), which Ingot cannot run: both backends "
                                                "take Slang's SPIR-V, so write that code in Slang\n{}",
                                                *word, error.message)};
}

}  // namespace ingot
