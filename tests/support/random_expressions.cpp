#include "tests/support/random_expressions.hpp"

#include "tests/support/random_builders.hpp"

#include <algorithm>

namespace ingot::test::random_shader {
namespace {

using enum ScalarType;

Expression thread_index(const char* name) { return variable(name, {u32}, true); }

Expression times(const Expression& value, std::uint32_t factor) {
    return binary(Op::multiply, value, uint_literal(factor));
}

std::uint32_t less_one(std::uint32_t depth) { return depth == 0 ? 0 : depth - 1; }

}  // namespace

// Places

bool ExpressionGenerator::can_read(const Memory& memory) const {
    return memory.is_exchanged() ? scope_.exchange != Exchange::nothing : scope_.has_effects || !memory.is_writable();
}

std::vector<const Memory*> ExpressionGenerator::writable_memories() const {
    std::vector<const Memory*> memories;
    for (const Memory& memory : program_.memories) {
        if (memory.is_exchanged() ? scope_.exchange == Exchange::write_own
                                  : memory.is_writable() && scope_.has_effects) {
            memories.push_back(&memory);
        }
    }
    return memories;
}

Expression ExpressionGenerator::below(std::uint32_t limit, std::uint32_t depth) {
    if (choices_.percent(15)) {
        return uint_literal(choices_.below(limit));
    }
    const Expression any = depth == 0 ? choices_.one_of(scope_.counters) : value({u32}, depth - 1);
    return std::has_single_bit(limit) ? binary(Op::bit_and, any, uint_literal(limit - 1))
                                      : binary(Op::remainder, any, uint_literal(limit));
}

/// Some of the distances are multiples of 4 GiB once they are multiplied by a stride, and none wraps the index itself.
Expression ExpressionGenerator::sometimes_far(const Expression& index, std::uint32_t depth) {
    if (!choices_.percent(15)) {
        return index;
    }
    const std::uint32_t distance = choices_.one_of({0x1000U, 0x10000000U, 0x40000000U, 0x80000000U, 0xffff0000U});
    return binary(Op::add, index, times(below(2, depth), distance));
}

Expression ExpressionGenerator::index_in(const Memory& memory, std::uint32_t depth) {
    const bool own = scope_.exchange == Exchange::write_own;
    if (memory.storage == Storage::groupshared) {
        return own ? thread_index("lane") : below(group_size, depth);
    }
    if (memory.storage == Storage::exchange) {
        return own ? thread_index("t")
                   : binary(Op::add, times(thread_index("group"), group_size), below(group_size, depth));
    }
    if (memory.storage == Storage::constant) {
        return below(memory.length, depth);
    }
    Expression index = thread_index("t");
    if (memory.storage == Storage::output) {
        index = binary(Op::add, times(index, owned_elements), below(owned_elements, depth));
    } else if (choices_.percent(40)) {
        index = below(memory.length + 2, depth);
    }
    index = sometimes_far(index, depth);
    return choices_.percent(15) ? converted(index, i32) : index;
}

Expression ExpressionGenerator::place_in(const Memory& memory, std::uint32_t depth) {
    if (!memory.is_bytes()) {
        return element(variable(memory), index_in(memory, depth));
    }
    const std::uint32_t count = choices_.between(1, 4);
    const std::uint32_t step = choices_.percent(50) ? std::bit_ceil(count) : 1;
    const Expression inside = times(below(((owned_words - count) / step) + 1, depth), 4 * step);
    const Expression offset = binary(Op::add, times(thread_index("t"), 4 * owned_words), inside);
    return words(variable(memory), sometimes_far(offset, depth), count);
}

Expression ExpressionGenerator::step_into(const Expression& whole, std::uint32_t depth) {
    if (whole.type.is_struct()) {
        return field(whole, choices_.below(whole.type.parts.size()));
    }
    return element(whole, below(whole.type.is_array() ? whole.type.length : whole.type.lanes, depth));
}

Expression ExpressionGenerator::part_of(Expression place, std::uint32_t depth) {
    while (!place.type.is_scalar_or_vector() && choices_.percent(75)) {
        place = step_into(place, depth);
    }
    if (place.type.lanes == 1 || place.op == Op::words || choices_.percent(50)) {
        return place;
    }
    // Slang gives an invalid access chain for a store to several lanes of bools in a buffer.
    if ((place.type.scalar == boolean && place.op != Op::variable) || choices_.percent(30)) {
        return step_into(place, depth);
    }
    std::vector<std::uint32_t> lanes;
    for (std::uint32_t count = choices_.between(1, place.type.lanes); lanes.size() < count;) {
        if (const std::uint32_t lane = choices_.below(place.type.lanes); std::ranges::count(lanes, lane) == 0) {
            lanes.push_back(lane);
        }
    }
    return swizzle(place, lanes);
}

Expression ExpressionGenerator::any_place(std::uint32_t depth) {
    if (choices_.percent(8)) {
        return choices_.one_of(scope_.counters);
    }
    if (!scope_.variables.empty() && choices_.percent(55)) {
        return choices_.one_of(scope_.variables);
    }
    for (;;) {
        if (const Memory& memory = choices_.one_of(program_.memories); can_read(memory)) {
            return place_in(memory, depth);
        }
    }
}

// Values

Expression ExpressionGenerator::with_lanes(const Expression& vector, std::uint32_t lanes) {
    if (vector.type.lanes == 1 && lanes == 1) {
        return vector;
    }
    if (vector.type.lanes == 1) {
        return {.op = Op::convert, .type = {vector.type.scalar, lanes}, .operands = {vector}, .opaque = vector.opaque};
    }
    if (vector.type.lanes == lanes && choices_.percent(60)) {
        return vector;
    }
    std::vector<std::uint32_t> picks(lanes);
    std::ranges::generate(picks, [&] { return choices_.below(vector.type.lanes); });
    return swizzle(vector, picks);
}

Expression ExpressionGenerator::leaf(const Type& type, std::uint32_t depth) {
    if (only_constants_ || choices_.percent(22)) {
        const Expression constant = literal(type, choices_.value(type));
        return choices_.percent(only_constants_ ? 70 : 40) ? hidden(constant) : constant;
    }
    // A few tries often find a place that needs no conversion.
    Expression place;
    for (std::uint32_t tries = 0; tries == 0 || (tries < 4 && place.type.scalar != type.scalar); ++tries) {
        place = any_place(depth);
        while (!place.type.is_scalar_or_vector()) {
            place = step_into(place, depth);
        }
    }
    if (type.lanes == 1 && place.type.lanes > 1 && place.op != Op::words && choices_.percent(20)) {
        place = step_into(place, depth);
    }
    return converted(with_lanes(place, type.lanes), type.scalar);
}

Expression ExpressionGenerator::aggregate(const Type& type, std::uint32_t depth) {
    for (std::uint32_t tries = choices_.percent(75) ? 12 : 0; tries > 0; --tries) {
        for (Expression place = any_place(depth); !place.type.is_scalar_or_vector(); place = step_into(place, depth)) {
            if (name_of(place.type) == name_of(type)) {
                return place;
            }
        }
    }
    std::vector<Expression> parts;
    while (parts.size() < (type.is_array() ? type.length : type.parts.size())) {
        parts.push_back(value(type.parts[type.is_array() ? 0 : parts.size()], 0));
    }
    return construct(type, parts);
}

/// A vector from shorter ones, or else lanes of a longer one.
Expression ExpressionGenerator::from_parts(const Type& type, std::uint32_t depth) {
    if (type.lanes == 1 || choices_.percent(35)) {
        return with_lanes(value({type.scalar, choices_.between(2, 4)}, depth), type.lanes);
    }
    std::vector<Expression> parts;
    for (std::uint32_t left = type.lanes; left > 0; left -= parts.back().type.lanes) {
        parts.push_back(value({type.scalar, choices_.between(1, std::min(left, type.lanes - 1))}, less_one(depth)));
    }
    return construct(type, parts);
}

std::vector<Expression> ExpressionGenerator::arguments(const Function& function, std::uint32_t depth) {
    std::vector<Expression> all{thread_index("t")};
    while (all.size() < function.parameters.size() - (function.has_effects ? 1 : 0)) {
        all.push_back(value(function.parameters[all.size()].type, depth));
    }
    return all;
}

Expression ExpressionGenerator::called(const Type& type, std::uint32_t depth) {
    const Function* function = program_.functions.empty() ? nullptr : &choices_.one_of(program_.functions);
    if (function == nullptr || function->has_effects) {
        return value(type, depth);
    }
    const Expression result = call(*function, arguments(*function, less_one(depth)));
    return converted(with_lanes(result, type.lanes), type.scalar);
}

Expression ExpressionGenerator::unary_operation(const Type& type, std::uint32_t depth) {
    Op op = Op::logical_not;
    if (is_float(type.scalar)) {
        op = choices_.one_of({Op::negate, Op::abs, Op::floor, Op::ceil, Op::trunc, Op::round, Op::round});
    } else if (is_integer(type.scalar)) {
        op = choices_.one_of({Op::negate, Op::complement, is_signed(type.scalar) ? Op::abs : Op::complement});
    }
    return unary(op, value(type, depth));
}

Expression ExpressionGenerator::combined(const Expression& left, std::uint32_t depth) {
    using enum Op;
    Type type = left.type;
    Op op = choices_.one_of({bit_and, bit_or, bit_xor});
    if (is_float(type.scalar)) {
        op = choices_.one_of({add, add, subtract, subtract, multiply, multiply, min, max});
    } else if (is_integer(type.scalar) && choices_.percent(80)) {
        op = choices_.one_of(
            {add, add, subtract, multiply, multiply, divide, remainder, shift_left, shift_right, min, max});
    } else if (type.scalar == boolean && type.lanes == 1 && choices_.percent(60)) {
        op = choices_.one_of({logical_and, logical_or});
    }
    if (op >= add && op <= remainder && choices_.percent(20)) {
        type.lanes = 1;
    }
    if ((op == shift_left || op == shift_right) && type.scalar == u64 && choices_.percent(40)) {
        type.scalar = u32;
    }
    return binary(op, left, value(type, depth));
}

Expression ExpressionGenerator::comparison(std::uint32_t lanes, std::uint32_t depth) {
    using enum Op;
    if (lanes == 1 && choices_.percent(15)) {
        const Op op = choices_.one_of({any, all});
        return unary(op, comparison(choices_.between(2, 4), depth));
    }
    const Type type{choices_.scalar_type(), lanes};
    const Op op = type.scalar == boolean || choices_.percent(20)
                      ? choices_.one_of({equal, not_equal})
                      : choices_.one_of({less, less_equal, greater, greater_equal});
    const Expression left = value(type, depth);
    return binary(op, left, value(type, depth));
}

Expression ExpressionGenerator::condition(std::uint32_t depth) {
    if (choices_.percent(40)) {
        return binary(Op::not_equal, below(choices_.between(2, 4), depth), uint_literal(0));
    }
    return value({boolean}, depth);
}

Expression ExpressionGenerator::value(const Type& type, std::uint32_t depth) {
    if (!type.is_scalar_or_vector()) {
        return aggregate(type, std::min(depth, 1U));
    }
    if (depth == 0 || choices_.percent(10)) {
        return leaf(type, depth);
    }
    if (!only_constants_ && choices_.percent(12)) {
        only_constants_ = true;
        Expression constant = value(type, depth);
        only_constants_ = false;
        return constant;
    }
    --depth;
    switch (choices_.below(14)) {
        case 0:
        case 1: return converted(value({choices_.scalar_type(), type.lanes}, depth), type.scalar);
        case 2:
        case 3: return unary_operation(type, depth);
        case 4: return from_parts(type, depth);
        case 5: return called(type, depth);
        case 6: {
            const Op op = choices_.one_of({Op::select, Op::conditional});
            const Expression test = op == Op::select ? value({boolean, type.lanes}, depth) : condition(depth);
            const Expression if_true = value(type, depth);
            return choice(op, test, if_true, value(type, depth));
        }
        default:
            return type.scalar == boolean && choices_.percent(70) ? comparison(type.lanes, depth)
                                                                  : combined(value(type, depth), depth);
    }
}

}  // namespace ingot::test::random_shader
