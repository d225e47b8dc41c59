#include "tensor/python_literal.hpp"

#include "support/failure.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace ingot {
namespace {

constexpr int max_depth = 64;

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text) {}

    Literal whole() {
        Literal literal = value(0);
        if (skip_space(); at_ != text_.size()) {
            refuse();
        }
        return literal;
    }

private:
    [[noreturn]] void refuse() const {
        fail(ErrorCode::invalid_argument, "its header is malformed at character {}", at_);
    }

    void skip_space() { at_ = std::min(text_.find_first_not_of(white_space, at_), text_.size()); }

    bool take(char wanted) {
        skip_space();
        const bool found = at_ < text_.size() && text_[at_] == wanted;
        at_ += found ? 1 : 0;
        return found;
    }

    void expect(char wanted) {
        if (!take(wanted)) {
            refuse();
        }
    }

    Literal value(int depth) {
        skip_space();
        const std::size_t start = at_;
        Literal literal;
        if (take('(')) {
            literal = collection(Literal::Kind::tuple, ')', depth);
        } else if (take('[')) {
            literal = collection(Literal::Kind::list, ']', depth);
        } else if (take('{')) {
            literal = collection(Literal::Kind::dict, '}', depth);
        } else if (take('\'') || take('"')) {
            literal.kind = Literal::Kind::string;
            finish_string(text_[start]);
        } else if (at_ = std::min(text_.find_first_of(" \t\r\n,:)]}", at_), text_.size()); at_ == start) {
            refuse();
        }
        literal.source = text_.substr(start, at_ - start);
        return literal;
    }

    void finish_string(char quote) {
        while (at_ < text_.size() && text_[at_] != quote) {
            at_ += text_[at_] == '\\' ? 2U : 1U;
        }
        expect(quote);
    }

    Literal collection(Literal::Kind kind, char close, int depth) {
        if (depth == max_depth) {
            refuse();
        }
        Literal literal{.kind = kind};
        while (!take(close)) {
            literal.items.push_back(value(depth + 1));
            if (kind == Literal::Kind::dict) {
                expect(':');
                literal.items.push_back(value(depth + 1));
            }
            if (!take(',')) {
                expect(close);
                break;
            }
        }
        return literal;
    }

    std::string_view text_;
    std::size_t at_ = 0;
};

}  // namespace

Literal parse_literal(std::string_view text) { return Parser(text).whole(); }

}  // namespace ingot
