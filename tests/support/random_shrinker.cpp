#include "tests/support/random_shrinker.hpp"

#include "tests/support/random_arithmetic.hpp"

#include <algorithm>
#include <set>

namespace ingot::test::random_shader {
namespace {

/// What a program declares, and what it uses. No two things have one name, so scopes do not matter.
class Names {
public:
    explicit Names(const Program& program) {
        for (const Memory& memory : program.memories) {
            declared_.insert(memory.name);
        }
        for (const Function& function : program.functions) {
            declared_.insert(function.name);
            for (const Expression& parameter : function.parameters) {
                declared_.insert(parameter.name);
            }
            add(function.body);
        }
        add(program.body);
    }

    bool are_all_declared() const { return std::ranges::includes(declared_, used_); }

private:
    void add(const Expression& expression) {
        if (!expression.name.empty()) {
            used_.insert(expression.name);
        }
        for (const Expression& operand : expression.operands) {
            add(operand);
        }
    }

    void add(const Block& block) {
        for (const Statement& statement : block) {
            const Action action = statement.action;
            if (action == Action::declare || action == Action::for_loop || action == Action::do_loop) {
                declared_.insert(statement.expressions[0].name);
            }
            for (const Expression& expression : statement.expressions) {
                add(expression);
            }
            for (const Block& inner : statement.blocks) {
                add(inner);
            }
        }
    }

    std::set<std::string> declared_{"t", "lane", "group"};
    std::set<std::string> used_;
};

/// The parts of an expression, at any depth, that have this type and that Slang cannot fold. The deepest come first.
void collect_parts(const Expression& whole, const std::string& type, std::vector<Expression>& parts) {
    for (const Expression& operand : whole.operands) {
        collect_parts(operand, type, parts);
        if (operand.opaque && name_of(operand.type) == type) {
            parts.push_back(operand);
        }
    }
}

/// Whether the statement's last expression may have any value, which a loop's bound and a uniform condition may not.
bool has_free_value(const Statement& statement) {
    const Action action = statement.action;
    return action == Action::declare || action == Action::assign || action == Action::observe ||
           action == Action::return_value || (action == Action::branch && !statement.uniform);
}

class Shrinker {
public:
    Shrinker(Program program, std::function<bool(const Program&)> fails)
        : program_(std::move(program)), fails_(std::move(fails)) {}

    Program run() {
        do {
            has_shrunk_ = false;
            shrink(program_.body);
            remove_some(program_.functions, [](const Function&) { return true; });
            for (Function& function : program_.functions) {
                shrink(function.body);
            }
            remove_some(program_.memories, [](const Memory&) { return true; });
        } while (has_shrunk_);
        return program_;
    }

private:
    bool still_fails() const {
        try {
            return Names(program_).are_all_declared() && fails_(program_);
        } catch (const Unspecified&) {
            return false;
        }
    }

    /// Puts `smaller` in a place of the program, and leaves it there if the program still fails.
    template <class T>
    bool try_instead(T& place, T smaller) {
        std::swap(place, smaller);
        if (!still_fails()) {
            std::swap(place, smaller);
            return false;
        }
        has_shrunk_ = true;
        return true;
    }

    /// Tries long runs before short ones, and later items first, since those use what earlier ones declare.
    template <class T, class Test>
    void remove_some(std::vector<T>& items, const Test& can_go) {
        for (auto run = std::ssize(items); run > 0; run /= 2) {
            for (auto end = std::ssize(items); end > 0; end -= run) {
                std::vector<T> fewer = items;
                const auto last = fewer.begin() + end;
                fewer.erase(std::remove_if(last - std::min(run, end), last, can_go), last);
                if (fewer.size() < items.size()) {
                    try_instead(items, std::move(fewer));
                }
            }
        }
    }

    void shrink(Block& block) {
        remove_some(block, [](const Statement& statement) { return !statement.is_needed; });
        for (Statement& statement : block) {
            for (Block& inner : statement.blocks) {
                shrink(inner);
            }
            if (has_free_value(statement)) {
                shrink(statement.expressions.back());
            }
        }
    }

    void shrink(Expression& expression) {
        std::vector<Expression> parts;
        collect_parts(expression, name_of(expression.type), parts);
        for (const Expression& part : parts) {
            if (try_instead(expression, part)) {
                return;
            }
        }
        // An index stays whole, because it keeps a thread to its own elements.
        if (expression.op != Op::field && expression.op != Op::element && expression.op != Op::words) {
            for (Expression& operand : expression.operands) {
                shrink(operand);
            }
        }
    }

    Program program_;
    std::function<bool(const Program&)> fails_;
    bool has_shrunk_ = false;
};

}  // namespace

Program shrink(Program program, const std::function<bool(const Program&)>& fails) {
    return Shrinker(std::move(program), fails).run();
}

}  // namespace ingot::test::random_shader
