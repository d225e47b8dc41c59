#include "slang/cuda_declarations.hpp"

#include <algorithm>
#include <utility>

namespace ingot {
namespace {

bool is_word(char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           static_cast<unsigned char>(c) >= 0x80;
}

/// Just past `closing`, or the end. A backslash hides the character after it.
std::size_t skip_past(std::string_view source, std::size_t at, std::string_view closing) {
    while (at < source.size() && !source.substr(at).starts_with(closing)) {
        at += source[at] == '\\' ? 2U : 1U;
    }
    return std::min(at + closing.size(), source.size());
}

/// Takes the next token off `rest`; empty at the end.
std::string_view next_token(std::string_view& rest) {
    for (;;) {
        rest.remove_prefix(std::min(rest.find_first_not_of(std::string_view(" \t\r\n\0", 5)), rest.size()));
        if (rest.starts_with("//") || rest.starts_with("#line")) {
            rest.remove_prefix(skip_past(rest, 0, "\n"));
        } else if (rest.starts_with("/*")) {
            rest.remove_prefix(skip_past(rest, 2, "*/"));
        } else {
            break;
        }
    }
    std::size_t length = std::min<std::size_t>(1, rest.size());
    if (rest.starts_with('"') || rest.starts_with('\'')) {
        length = skip_past(rest, 1, rest.substr(0, 1));
    } else if (!rest.empty() && is_word(rest.front())) {
        length = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_word) - rest.begin());
    }
    const std::string_view token = rest.substr(0, length);
    rest.remove_prefix(length);
    return token;
}

/// The word before the bracket that the last token closes.
std::string_view called_name(const std::vector<std::string_view>& tokens) {
    int depth = 0;
    for (std::size_t i = tokens.size() - 1; i > 0; --i) {
        depth += static_cast<int>(tokens[i] == ")") - static_cast<int>(tokens[i] == "(");
        if (depth == 0) {
            return tokens[i - 1];
        }
    }
    return {};
}

void read_directive(std::string_view& rest, CudaDeclaration& declaration) {
    std::string_view line = rest.substr(0, skip_past(rest, 0, "\n"));
    rest.remove_prefix(line.size());
    for (std::string_view token = next_token(line); !token.empty(); token = next_token(line)) {
        declaration.tokens.push_back(token);
    }
}

CudaDeclaration read_declaration(std::string_view& rest) {
    const std::string_view start = rest;
    CudaDeclaration declaration;
    std::vector<std::string_view>& tokens = declaration.tokens;
    int depth = 0;
    for (std::string_view token = next_token(rest); !token.empty(); token = next_token(rest)) {
        if (token == "{" && depth == 0 && !tokens.empty() && tokens.back() == ")") {
            declaration.name = called_name(tokens);
        }
        tokens.push_back(token);
        if (token == "#" && tokens.size() == 1) {
            read_directive(rest, declaration);
            break;
        }
        depth += static_cast<int>(token == "{") - static_cast<int>(token == "}");
        if (depth == 0 && (token == ";" || (token == "}" && declaration.is_function()))) {
            break;
        }
    }
    declaration.text = start.substr(0, start.size() - rest.size());
    return declaration;
}

}  // namespace

std::vector<CudaParameter> CudaDeclaration::parameters() const {
    std::vector<CudaParameter> found;
    auto first = std::ranges::find(tokens, name.data(), &std::string_view::data) + 2;
    int depth = 0;
    for (auto token = first; depth >= 0 && token != tokens.end(); ++token) {
        depth += static_cast<int>(*token == "(" || *token == "<") - static_cast<int>(*token == ")" || *token == ">");
        if ((depth < 0 || (depth == 0 && *token == ",")) && token != first) {
            const std::string_view last = *(token - 1);
            found.push_back({{first->begin(), last.end()}, last});
            first = token + 1;
        }
    }
    return found;
}

std::vector<CudaDeclaration> split_cuda_declarations(std::string_view source) {
    std::vector<CudaDeclaration> declarations;
    while (!source.empty()) {
        if (CudaDeclaration declaration = read_declaration(source); !declaration.tokens.empty()) {
            declarations.push_back(std::move(declaration));
        }
    }
    return declarations;
}

}  // namespace ingot
