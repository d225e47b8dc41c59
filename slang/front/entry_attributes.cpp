#include "slang/front/entry_attributes.hpp"

#include "slang/front/keywords.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace ingot {
namespace {

/// A function, with the text of its `shader(...)` and `numthreads(...)`.
struct MarkedFunction {
    std::string_view name;
    std::string_view stage;
    std::string_view size;
};

/// The name that the text starts with, and the parentheses after it.
std::string_view call_at(std::string_view text) {
    std::size_t end = token_length(text);
    for (int depth = 0; end < text.size() && (depth != 0 || text[end - 1] != ')');
         end += token_length(text.substr(end))) {
        depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
        if (depth == 0 && text[end] != ')' && white_space.find(text[end]) == std::string_view::npos) {
            return {};
        }
    }
    return text.substr(0, end);
}

std::vector<MarkedFunction> marked_functions(std::string_view source) {
    std::vector<MarkedFunction> found;
    MarkedFunction next;
    std::string_view previous;
    for (int brackets = 0; !source.empty();) {
        std::string_view token = source.substr(0, token_length(source));
        const std::string word = brackets > 0 && (previous == "[" || previous == ",") ? lower_case(token) : "";
        if (const std::string_view call = word == "shader" || word == "numthreads" ? call_at(source) : "";
            !call.empty()) {
            (word == "shader" ? next.stage : next.size) = token = call;
        } else if (brackets == 0 && token == "(" && !(next.stage.empty() && next.size.empty())) {
            next.name = previous;
            found.push_back(std::exchange(next, {}));
        }
        brackets += token == "[" ? 1 : token == "]" ? -1 : 0;
        previous = trimmed(token).empty() || token.starts_with('/') ? previous : token;
        source.remove_prefix(token.size());
    }
    return found;
}

}  // namespace

std::string without_other_entry_points(std::string_view source, std::string_view wanted) {
    std::string result(source);
    for (const MarkedFunction& function : marked_functions(source)) {
        const bool computes = function.stage.empty() || function.stage.find("compute") != std::string_view::npos;
        if (wanted.empty() ? computes : function.name == wanted) {
            continue;
        }
        for (const std::string_view attribute : {function.stage, function.size}) {
            // The brackets need something in them, and this attribute means nothing to a function that is not called.
            if (constexpr std::string_view harmless = "noinline"; !attribute.empty()) {
                const auto start = result.begin() + (attribute.data() - source.data());
                std::replace_if(start, start + std::ssize(attribute), [](char each) { return each != '\n'; }, ' ');
                std::ranges::copy(harmless, start);
            }
        }
    }
    return result;
}

std::string with_main_marked(std::string_view source) {
    if (!marked_functions(source).empty()) {
        return std::string(source);
    }
    std::string result;
    for (std::string_view rest = source; !rest.empty();) {
        const std::string_view token = rest.substr(0, token_length(rest));
        rest.remove_prefix(token.size());
        const std::string_view next =
            token == "void" ? rest.substr(std::min(rest.find_first_not_of(white_space), rest.size())) : "";
        result += !next.empty() && next.substr(0, token_length(next)) == "main" ? "[shader(\"compute\")] " : "";
        result += token;
    }
    return result;
}

std::string_view group_size_text(std::string_view source, std::string_view function) {
    const std::vector<MarkedFunction> all = marked_functions(source);
    const auto found = std::ranges::find(all, function, &MarkedFunction::name);
    if (found == all.end() || found->size.empty()) {
        return {};
    }
    const std::size_t start = found->size.find('(') + 1;
    return found->size.substr(start, found->size.size() - 1 - start);
}

}  // namespace ingot
