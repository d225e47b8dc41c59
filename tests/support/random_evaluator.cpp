#include "tests/support/random_evaluator.hpp"

#include "tests/support/random_arithmetic.hpp"

#include <algorithm>

namespace ingot::test::random_shader {
namespace {

/// How a statement ends.
enum class Flow { onward, broke, continued, returned };

/// Runs the expressions and statements of one thread.
class Thread {
public:
    Thread(const Program& program, DispatchState& state, std::uint32_t index)
        : program_(program), state_(state), index_(index) {}

    void define(const Expression& variable, Scalars value) { state_.threads[index_][variable.name] = std::move(value); }

    Scalar evaluate_scalar(const Expression& expression) { return evaluate(expression)[0]; }

    Flow run(const Statement& statement) {
        const std::vector<Expression>& expressions = statement.expressions;
        switch (statement.action) {
            case Action::declare: define(expressions[0], evaluate(expressions[1])); break;
            case Action::assign: assign(expressions[0], evaluate(expressions[1])); break;
            case Action::observe: state_.observed[index_][statement.number] = evaluate(expressions[0]); break;
            case Action::branch: return run(statement.blocks[evaluate_scalar(expressions[0]) != 0 ? 0 : 1]);
            case Action::for_loop:
            case Action::do_loop: return run_loop(statement);
            case Action::switch_cases: return run_switch(statement);
            case Action::break_out: return Flow::broke;
            case Action::continue_loop: return Flow::continued;
            case Action::return_value: returned_ = evaluate(expressions[0]); return Flow::returned;
            case Action::group_barrier:
            case Action::device_barrier: break;
        }
        return Flow::onward;
    }

private:
    Flow run(const Block& block) {
        for (const Statement& statement : block) {
            if (const Flow flow = run(statement); flow != Flow::onward) {
                return flow;
            }
        }
        return Flow::onward;
    }

    Flow run_loop(const Statement& loop) {
        for (Scalar round = 0;; ++round) {
            define(loop.expressions[0], {round});
            const bool is_tested = round > 0 || loop.action == Action::for_loop;
            if (is_tested && round >= evaluate_scalar(loop.expressions[1])) {
                return Flow::onward;
            }
            if (const Flow flow = run(loop.blocks[0]); flow == Flow::broke || flow == Flow::returned) {
                return flow == Flow::broke ? Flow::onward : flow;
            }
        }
    }

    Flow run_switch(const Statement& statement) {
        const auto label = std::ranges::find(statement.labels, evaluate_scalar(statement.expressions[0]));
        auto block = statement.blocks.begin() + (label - statement.labels.begin());
        for (; block != statement.blocks.end(); ++block) {
            if (const Flow flow = run(*block); flow != Flow::onward) {
                return flow == Flow::broke ? Flow::onward : flow;
            }
        }
        return Flow::onward;
    }

    Scalars& variable(const std::string& name) {
        for (Variables* scope : {&state_.threads[index_], &state_.groups[index_ / group_size]}) {
            if (const auto found = scope->find(name); found != scope->end()) {
                return found->second;
            }
        }
        return state_.globals.at(name);
    }

    /// The scalars that a variable, a field, an element or some words name. There are none outside a buffer.
    std::span<Scalar> locate(const Expression& place) {
        if (place.op == Op::variable) {
            return variable(place.name);
        }
        const std::span<Scalar> whole = locate(place.operands[0]);
        const std::size_t count = scalar_count(place.type);
        std::size_t first = 0;
        if (place.op == Op::field) {
            for (std::uint32_t field = 0; field < place.picks[0]; ++field) {
                first += scalar_count(place.operands[0].type.parts[field]);
            }
        } else {
            const Scalar index = wrapped(ScalarType::u32, evaluate_scalar(place.operands[1]));
            first = place.op == Op::words ? index / 4 : index * count;
        }
        if (first >= whole.size()) {
            return {};
        }
        // Words that straddle the end of a byte buffer may be bounded together or one by one.
        if (first + count > whole.size()) {
            throw Unspecified();
        }
        return whole.subspan(first, count);
    }

    void assign(const Expression& place, const Scalars& value) {
        const bool is_swizzle = place.op == Op::swizzle;
        const std::span<Scalar> target = locate(is_swizzle ? place.operands[0] : place);
        for (std::size_t i = 0; i < value.size() && !target.empty(); ++i) {
            target[is_swizzle ? place.picks[i] : i] = value[i];
        }
    }

    Scalars call(const Expression& expression, const std::vector<Scalars>& arguments) {
        const Function& function = *std::ranges::find(program_.functions, expression.name, &Function::name);
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            define(function.parameters[i], arguments[i]);
        }
        run(function.body);
        Scalars result = returned_;
        if (function.has_effects) {
            assign(expression.operands.back(), evaluate(function.parameters.back()));
        }
        return result;
    }

    static Scalar evaluate_lane(const Expression& expression, const std::vector<Scalars>& operands, std::size_t lane) {
        const auto of = [&](const Scalars& operand) { return operand[operand.size() == 1 ? 0 : lane]; };
        const ScalarType type = expression.operands[0].type.scalar;
        switch (expression.op) {
            case Op::swizzle: return operands[0][expression.picks[lane]];
            case Op::any: return std::ranges::max(operands[0]);
            case Op::all: return std::ranges::min(operands[0]);
            case Op::convert: return convert(type, expression.type.scalar, of(operands[0]));
            case Op::select:
            case Op::conditional: return of(operands[of(operands[0]) != 0 ? 1 : 2]);
            default: return apply(expression.op, type, of(operands.front()), of(operands.back()));
        }
    }

    Scalars evaluate(const Expression& expression) {
        const Op op = expression.op;
        if (op == Op::literal) {
            return expression.value;
        }
        if (op == Op::variable || op == Op::field || op == Op::element || op == Op::words) {
            const std::span<const Scalar> found = locate(expression);
            return found.empty() ? Scalars(scalar_count(expression.type)) : Scalars(found.begin(), found.end());
        }
        std::vector<Scalars> operands;
        operands.reserve(expression.operands.size());
        for (const Expression& operand : expression.operands) {
            operands.push_back(evaluate(operand));
        }
        if (op == Op::call) {
            return call(expression, operands);
        }
        Scalars result;
        if (op == Op::construct || op == Op::keep) {
            for (const Scalars& operand : operands) {
                result.insert(result.end(), operand.begin(), operand.end());
            }
            return result;
        }
        result.resize(expression.type.lanes);
        for (std::size_t lane = 0; lane < result.size(); ++lane) {
            result[lane] = evaluate_lane(expression, operands, lane);
        }
        return result;
    }

    const Program& program_;
    DispatchState& state_;
    std::uint32_t index_;
    Scalars returned_;
};

/// Every thread of a group ends each statement before any starts the next, so barriers need no work.
void run_together(std::vector<Thread>& group, const Block& block) {
    for (const Statement& statement : block) {
        if (!statement.uniform) {
            for (Thread& thread : group) {
                thread.run(statement);
            }
        } else if (statement.action == Action::branch) {
            run_together(group, statement.blocks[group[0].evaluate_scalar(statement.expressions[0]) != 0 ? 0 : 1]);
        } else {
            for (Scalar round = 0; round < group[0].evaluate_scalar(statement.expressions[1]); ++round) {
                for (Thread& thread : group) {
                    thread.define(statement.expressions[0], {round});
                }
                run_together(group, statement.blocks[0]);
            }
        }
    }
}

}  // namespace

DispatchState start_of(const Program& program) {
    DispatchState state;
    Variables shared;
    for (const Memory& memory : program.memories) {
        (memory.storage == Storage::groupshared ? shared : state.globals)[memory.name] = memory.contents;
    }
    state.groups.assign(group_count, shared);
    for (Scalar t = 0; t < thread_count; ++t) {
        state.threads.push_back({{"t", {t}}, {"lane", {t % group_size}}, {"group", {t / group_size}}});
    }
    state.observed.resize(thread_count);
    return state;
}

void execute(const Program& program, const Block& block, DispatchState& state) {
    for (std::uint32_t first = 0; first < thread_count; first += group_size) {
        std::vector<Thread> group;
        group.reserve(group_size);
        for (std::uint32_t lane = 0; lane < group_size; ++lane) {
            group.emplace_back(program, state, first + lane);
        }
        run_together(group, block);
    }
}

std::vector<ExpectedBuffer> expected_buffers(const Program& program) {
    DispatchState state = start_of(program);
    execute(program, program.body, state);
    Scalars results = program.results_before;
    std::span<Scalar> rest = results;
    for (const auto& observed : state.observed) {
        for (std::size_t number = 0; number < program.results.parts.size(); ++number) {
            if (const auto found = observed.find(number); found != observed.end()) {
                std::ranges::copy(found->second, rest.begin());
            }
            rest = rest.subspan(scalar_count(program.results.parts[number]));
        }
    }
    std::vector<ExpectedBuffer> buffers{
        {{"results", Storage::output, program.results, thread_count, program.results_before}, results}};
    for (const Memory& memory : program.memories) {
        if (memory.is_buffer()) {
            buffers.push_back({memory, state.globals.at(memory.name)});
        }
    }
    return buffers;
}

}  // namespace ingot::test::random_shader
