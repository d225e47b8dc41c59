#include "tests/support/random_generator.hpp"

#include "tests/support/random_arithmetic.hpp"
#include "tests/support/random_builders.hpp"
#include "tests/support/random_evaluator.hpp"
#include "tests/support/random_expressions.hpp"

#include <algorithm>
#include <iterator>

namespace ingot::test::random_shader {
namespace {

/// The entry point grows until it has observed this many values.
constexpr std::size_t wanted_results = 32;
constexpr std::uint32_t max_rounds = 4;
constexpr std::uint32_t max_nesting = 2;

Statement needed(Statement statement) {
    statement.is_needed = true;
    return statement;
}

class Generator {
public:
    explicit Generator(std::uint64_t seed) : choices_(seed) {}

    Program generate() {
        add_structs();
        add_memories();
        for (std::uint32_t count = choices_.between(1, 3); count > 0; --count) {
            add_function();
        }
        state_ = start_of(program_);
        scope_ = {.counters = {counter("t"), counter("lane"), counter("group")}};
        if (exchanges_) {
            extend_body([&](Block& block) { add_groupshared_start(block); });
            scope_.exchange = Exchange::write_own;
        }
        while (program_.results.parts.size() < wanted_results) {
            extend_body([&](Block& block) { add_uniform_statement(block); });
        }
        for (std::uint32_t t = 0; t < thread_count; ++t) {
            std::ranges::copy(choices_.value(program_.results), std::back_inserter(program_.results_before));
        }
        return program_;
    }

private:
    // Declarations

    static Expression counter(const std::string& name) { return variable(name, {ScalarType::u32}, false); }
    std::string new_name(const char* start) { return start + std::to_string(names_++); }

    Type element_type() {
        return choices_.percent(25) && !program_.structs.empty() ? choices_.one_of(program_.structs)
                                                                 : choices_.scalar_or_vector_type();
    }

    Type any_type() {
        const Type element = element_type();
        return choices_.percent(15) && scalar_count(element) <= 6 ? array_of(element, choices_.between(2, 4)) : element;
    }

    void add_structs() {
        while (program_.structs.size() < 2) {
            Type type{.struct_name = new_name("S")};
            for (std::uint32_t count = choices_.between(2, 4); count > 0; --count) {
                type.parts.push_back(any_type());
            }
            if (scalar_count(type) <= 14) {
                program_.structs.push_back(type);
            }
        }
    }

    void add_memory(const std::string& name, Storage storage, const Type& element, std::uint32_t length) {
        Memory memory{name, storage, element, length};
        // Slang gives a vector of bools no layout unless it is in a struct.
        if (memory.is_buffer() && element.scalar == ScalarType::boolean) {
            memory.element.lanes = 1;
        }
        for (std::uint32_t i = 0; i < length; ++i) {
            std::ranges::copy(choices_.value(memory.element), std::back_inserter(memory.contents));
        }
        program_.memories.push_back(std::move(memory));
    }

    /// Each buffer but the exchanged one is too short for the last threads.
    void add_memories() {
        const Type word{ScalarType::u32};
        const std::uint32_t served = thread_count - choices_.between(1, 3);
        for (const Type& type : {word, element_type(), element_type(), choices_.one_of(program_.structs)}) {
            add_memory(new_name("input"), Storage::input, type, served);
        }
        for (const Type& type : {choices_.scalar_or_vector_type(), choices_.one_of(program_.structs)}) {
            add_memory(new_name("output"), Storage::output, type, (served * owned_elements) - 1);
        }
        add_memory("input_bytes", Storage::input_bytes, word, served * owned_words);
        add_memory("output_bytes", Storage::output_bytes, word, served * owned_words);
        const std::uint32_t table_length = choices_.between(2, 5);
        add_memory("table", Storage::constant, element_type(), table_length);

        exchanges_ = choices_.percent(60);
        if (exchanges_) {
            add_memory("tile", Storage::groupshared, element_type(), group_size);
        }
        if (exchanges_ && choices_.percent(40)) {
            add_memory("exchange", Storage::exchange, element_type(), thread_count);
            barrier_ = Action::device_barrier;
        }
    }

    void add_function() {
        Function function{new_name("helper"), choices_.scalar_or_vector_type(), {counter("t")}, choices_.percent(50)};
        scope_ = {.counters = {counter("t")}, .has_effects = function.has_effects, .function = &function};
        for (std::uint32_t count = choices_.between(1, 3); count > 0; --count) {
            const Type type = any_type();
            function.parameters.push_back(variable(new_name("p"), type, false));
            scope_.variables.push_back(function.parameters.back());
        }
        for (std::uint32_t count = choices_.between(1, 3); count > 0; --count) {
            add_statement(function.body, 1);
        }
        if (function.has_effects) {
            add_assignment(function.body, expressions_.part_of(function.parameters.back(), 1));
        }
        function.body.push_back(needed({Action::return_value, {expressions_.value(function.result, 2)}}));
        program_.functions.push_back(std::move(function));
    }

    // Simple statements

    /// Only the entry point observes values.
    void observe(Block& block, const Expression& value) {
        if (scope_.function == nullptr) {
            block.push_back(
                {.action = Action::observe, .expressions = {value}, .number = program_.results.parts.size()});
            program_.results.parts.push_back(value.type);
        }
    }

    Expression declare(Block& block, const Expression& value) {
        const bool opaque = value.opaque && value.type.is_scalar_or_vector() && choices_.percent(50);
        scope_.variables.push_back(variable(new_name("v"), value.type, opaque));
        block.push_back({Action::declare, {scope_.variables.back(), value}});
        return scope_.variables.back();
    }

    void add_assignment(Block& block, const Expression& place) {
        const Expression value = place.type.is_scalar_or_vector() && choices_.percent(45)
                                     ? expressions_.combined(place, choices_.below(2))
                                     : expressions_.value(place.type, choices_.below(3));
        block.push_back({Action::assign, {place, place.opaque ? hidden(value) : value}});
    }

    void add_variable_assignment(Block& block) {
        const Expression whole = choices_.one_of(scope_.variables);
        add_assignment(block, expressions_.part_of(whole, 1));
        observe(block, whole);
    }

    /// A load, some stores that may or may not hit the same element, and another load.
    void add_stores(Block& block, const Memory& memory) {
        const Expression place = expressions_.place_in(memory, 1);
        const auto same_or_other = [&] { return choices_.percent(50) ? place : expressions_.place_in(memory, 1); };
        const Expression old = declare(block, expressions_.part_of(place, 0));
        for (std::uint32_t count = choices_.between(1, 2); count > 0; --count) {
            add_assignment(block, expressions_.part_of(same_or_other(), 0));
        }
        observe(block, old);
        observe(block, same_or_other());
    }

    void add_call(Block& block, const Function& function) {
        std::vector<Expression> arguments = expressions_.arguments(function, 1);
        if (function.has_effects) {
            const Expression start = expressions_.value(function.parameters.back().type, 1);
            // The function may store a constant in the variable, so the variable is not opaque.
            scope_.variables.push_back(variable(new_name("v"), start.type, false));
            block.push_back({Action::declare, {scope_.variables.back(), start}});
            arguments.push_back(scope_.variables.back());
        }
        observe(block, declare(block, call(function, arguments)));
        if (function.has_effects) {
            observe(block, arguments.back());
        }
    }

    // Control flow

    /// The statements can name the variables of the enclosing scope, which gets none of theirs.
    Block nested_block(std::uint32_t nesting) {
        const Scope outer = scope_;
        Block block;
        for (std::uint32_t count = choices_.between(1, 2); count > 0; --count) {
            add_statement(block, nesting + 1);
        }
        scope_ = outer;
        return block;
    }

    /// A break, continue or return that some threads take, if the scope allows any.
    void add_jump(Block& block) {
        Statement jump{Action::break_out};
        if (scope_.function != nullptr && (!scope_.can_break || choices_.percent(40))) {
            jump = {Action::return_value, {expressions_.value(scope_.function->result, 1)}};
        } else if (scope_.can_continue && choices_.percent(50)) {
            jump = {Action::continue_loop};
        } else if (!scope_.can_break) {
            return;
        }
        block.push_back({Action::branch, {expressions_.condition(1)}, {{jump}, {}}});
    }

    void add_loop(Block& block, std::uint32_t nesting) {
        const Scope outer = scope_;
        Statement loop{choices_.percent(75) ? Action::for_loop : Action::do_loop, {counter(new_name("i"))}};
        loop.expressions.push_back(choices_.percent(40) ? uint_literal(choices_.between(1, max_rounds))
                                                        : expressions_.below(max_rounds + 1, 1));
        // Slang gives invalid control flow for a break in a `do` loop that it can see never repeats.
        if (loop.action == Action::do_loop) {
            loop.expressions[1] = hidden(loop.expressions[1]);
        }
        scope_.counters.push_back(loop.expressions[0]);
        scope_.can_break = scope_.can_continue = true;
        Block body = nested_block(nesting);
        if (choices_.percent(60)) {
            add_jump(body);
        }
        // The loop carries a value from each round to the next.
        if (!scope_.variables.empty()) {
            add_variable_assignment(body);
        }
        loop.blocks = {body};
        block.push_back(loop);
        scope_ = outer;
    }

    void add_switch(Block& block, std::uint32_t nesting) {
        using enum ScalarType;
        const Scope outer = scope_;
        const ScalarType type = choices_.one_of({i32, u32});
        const Expression lowest = literal({type}, {wrapped(type, choices_.one_of({0U, 0U, 100U, ~1U}))});
        const Expression selector = binary(Op::add, converted(expressions_.below(5, 1), type), lowest);
        // Slang gives invalid control flow for a break in a switch whose selector it can fold.
        Statement statement{Action::switch_cases, {hidden(selector)}};
        scope_.can_break = true;
        for (Scalar offset = choices_.below(2); offset < 4; offset += choices_.between(1, 3)) {
            statement.labels.push_back(wrapped(type, lowest.value[0] + offset));
        }
        // Only empty blocks fall through, because Slang can give invalid control flow for others that do.
        while (statement.blocks.size() <= statement.labels.size()) {
            Block& body = statement.blocks.emplace_back();
            if (choices_.percent(85)) {
                body = nested_block(std::max(nesting, max_nesting - 1));
                body.push_back(needed({Action::break_out}));
            }
        }
        block.push_back(statement);
        scope_ = outer;
    }

    void add_control_flow(Block& block, std::uint32_t nesting) {
        if (const std::uint32_t kind = choices_.below(10); kind < 4) {
            block.push_back({Action::branch,
                             {expressions_.condition(2)},
                             {nested_block(nesting), choices_.percent(50) ? nested_block(nesting) : Block{}}});
        } else if (kind < 8) {
            add_loop(block, nesting);
        } else {
            add_switch(block, nesting);
        }
        // What the paths leave in a variable shows only after they have joined.
        if (!scope_.variables.empty()) {
            observe(block, choices_.one_of(scope_.variables));
        }
    }

    void add_statement(Block& block, std::uint32_t nesting) {
        if (nesting > 0 && choices_.percent(20)) {
            add_jump(block);
        }
        const std::vector<const Memory*> memories = expressions_.writable_memories();
        const Function* function = program_.functions.empty() ? nullptr : &choices_.one_of(program_.functions);
        if (nesting < max_nesting && scope_.variables.size() >= 2 && choices_.percent(25)) {
            add_control_flow(block, nesting);
        } else if (!memories.empty() && choices_.percent(15)) {
            add_stores(block, *choices_.one_of(memories));
        } else if (function != nullptr && (scope_.has_effects || !function->has_effects) && choices_.percent(15)) {
            add_call(block, *function);
        } else if (!scope_.variables.empty() && choices_.percent(nesting == 0 ? 25 : 65)) {
            add_variable_assignment(block);
        } else {
            const Type type = any_type();
            observe(block, declare(block, expressions_.value(type, choices_.between(2, 3))));
        }
    }

    // Barriers

    /// A groupshared array starts with no defined contents, so each thread stores all of its element.
    void add_groupshared_start(Block& block) {
        for (const Memory& memory : program_.memories) {
            if (memory.storage == Storage::groupshared) {
                const Expression place = element(variable(memory), counter("lane"));
                block.push_back(needed({Action::assign, {place, expressions_.value(memory.element, 2)}}));
            }
        }
    }

    /// Threads write their own elements, and then read each other's between two barriers.
    void add_exchange(Block& block) {
        std::vector<const Memory*> memories = expressions_.writable_memories();
        std::erase_if(memories, [](const Memory* memory) { return !memory->is_exchanged(); });
        const Memory& memory = *choices_.one_of(memories);
        add_assignment(block, expressions_.part_of(expressions_.place_in(memory, 0), 0));
        block.push_back(needed({barrier_}));
        scope_.exchange = Exchange::read_any;
        const Expression seen = declare(block, expressions_.place_in(memory, 1));
        add_statement(block, 1);
        block.push_back(needed({barrier_}));
        scope_.exchange = Exchange::write_own;
        add_assignment(block, expressions_.place_in(memory, 0));
        observe(block, seen);
    }

    /// A statement that all threads of a group reach together.
    void add_uniform_statement(Block& block) {
        if (!exchanges_ || !choices_.percent(20)) {
            add_statement(block, 0);
            return;
        }
        if (choices_.percent(40)) {
            add_exchange(block);
            return;
        }
        const Scope outer = scope_;
        const auto is_input = [](const Memory& memory) { return memory.storage == Storage::input; };
        const Expression word = element(variable(*std::ranges::find_if(program_.memories, is_input)), counter("group"));
        const Expression count = binary(Op::remainder, word, uint_literal(max_rounds));
        Statement statement{.action = Action::branch,
                            .expressions = {binary(Op::not_equal, count, uint_literal(0))},
                            .blocks = {{}, {}},
                            .uniform = true};
        if (choices_.percent(60)) {
            statement.action = Action::for_loop;
            statement.expressions = {counter(new_name("i")), choices_.percent(50) ? count : uint_literal(2)};
            scope_.counters.push_back(statement.expressions[0]);
        }
        add_exchange(statement.blocks[0]);
        block.push_back(statement);
        scope_ = outer;
    }

    // The whole program

    /// Adds what `add` generates to the entry point, and tries again while that has an unspecified result.
    template <class Add>
    void extend_body(const Add& add) {
        const Scope scope = scope_;
        const Type results = program_.results;
        for (;;) {
            Block block;
            add(block);
            DispatchState state = state_;
            try {
                execute(program_, block, state);
            } catch (const Unspecified&) {
                scope_ = scope;
                program_.results = results;
                continue;
            }
            state_ = std::move(state);
            std::ranges::move(block, std::back_inserter(program_.body));
            return;
        }
    }

    Choices choices_;
    Program program_;
    Scope scope_;
    ExpressionGenerator expressions_{choices_, program_, scope_};
    DispatchState state_;
    std::uint32_t names_ = 0;
    bool exchanges_ = false;
    Action barrier_ = Action::group_barrier;
};

}  // namespace

Program generate_program(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace ingot::test::random_shader
