#include "tests/support/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ingot::test {

Reals reals(const Tensor& tensor) { return ok(ok(ops::cast(ok(tensor.to(Place::host())), DType::f64)).read<double>()); }

Tensor tensor_of(const Place& place, DType type, const Shape& shape, const Reals& values, const std::string& name) {
    const Tensor wide = ok(Tensor::from(Place::host(), std::span{values}, shape));
    return ok(ok(ops::cast(wide, type, {.name = name})).to(place));
}

Tensor counting(const Place& place, DType type, const Shape& shape, const std::string& name) {
    Reals values(std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()));
    std::iota(values.begin(), values.end(), 0);
    return tensor_of(place, type, shape, values, name);
}

std::vector<Place> places(const Gpu& gpu) { return {Place::host(), gpu.device}; }

std::string RandomTensors::shuffled(std::string letters) {
    for (std::size_t i = 1; i < letters.size(); ++i) {
        std::swap(letters[i], letters[between(0, i)]);
    }
    return letters;
}

Tensor RandomTensors::make(DType type, const Shape& shape, Arrangement arrangement) {
    const bool is_awkward = arrangement == Arrangement::awkward;
    std::string order(shape.size(), 0);
    std::iota(order.rbegin(), order.rend(), 0);
    Strides strides(shape.size());
    std::uint64_t offset = is_awkward ? 1 + (2 * between(0, 1)) : 0;
    std::uint64_t size = is_awkward && between(0, 3) == 0 ? 2 : 1;
    for (const char each : arrangement == Arrangement::packed ? order : shuffled(order)) {
        const auto axis = static_cast<std::size_t>(static_cast<unsigned char>(each));
        strides[axis] = static_cast<std::int64_t>(size);
        if (is_awkward && shape[axis] != 0 && between(0, 5) == 0) {
            offset += (shape[axis] - 1) * size;
            strides[axis] = -strides[axis];
        }
        size *= shape[axis] + (is_awkward ? between(0, 1) : 0);
    }
    Reals values(size + 3);
    const bool is_float = type <= DType::bf16;
    for (double& value : values) {
        value = is_float ? (static_cast<double>(engine_()) / 0x1p31) - 1
                         : static_cast<double>(between(0, type == DType::boolean ? 1 : 100));
    }
    return ok(tensor_of(place_, type, {values.size()}, values).restride(shape, strides, offset));
}

Tensor storage_of(const Tensor& tensor) {
    return ok(tensor.restride({tensor.allocation().bytes / size_of(tensor.dtype())}, {1}));
}

Expected reference_einsum(const std::vector<std::string>& inputs, const std::string& output,
                          const std::vector<Tensor>& operands) {
    struct Loop {
        std::size_t extent = 1;
        /// For each operand, and then for the output.
        std::vector<std::size_t> steps;
        std::size_t index = 0;
    };
    const std::size_t count = operands.size();
    std::map<char, Loop> by_letter;
    const auto add_steps = [&](std::size_t which, const std::string& letters, const Shape& shape) {
        std::size_t step = 1;
        for (std::size_t axis = letters.size(); axis-- > 0; step *= shape[axis]) {
            Loop& loop = by_letter[letters[axis]];
            loop.steps.resize(count + 1);
            loop.extent = shape[axis] != 1 ? shape[axis] : loop.extent;
            loop.steps[which] += shape[axis] != 1 ? step : 0;
        }
        return step;
    };
    std::vector<Reals> values;
    for (std::size_t i = 0; i < count; ++i) {
        add_steps(i, inputs[i], operands[i].shape());
        values.push_back(reals(operands[i]));
    }
    Expected expected;
    for (const char letter : output) {
        expected.shape.push_back(by_letter.at(letter).extent);
    }
    expected.values.resize(add_steps(count, output, expected.shape));
    expected.scales = expected.values;

    std::vector<Loop> loops;
    std::size_t terms = 1;
    for (const auto& [letter, loop] : by_letter) {
        loops.push_back(loop);
        terms *= loop.extent;
    }
    std::vector<std::size_t> at(count + 1);
    for (std::size_t done = 0; done < terms; ++done) {
        double term = 1;
        for (std::size_t i = 0; i < count; ++i) {
            term *= values[i][at[i]];
        }
        expected.values[at[count]] += term;
        expected.scales[at[count]] += std::abs(term);
        for (Loop& loop : loops) {
            const bool wraps = ++loop.index == loop.extent;
            for (std::size_t i = 0; i <= count; ++i) {
                at[i] += loop.steps[i] - (wraps ? loop.steps[i] * loop.extent : 0);
            }
            if (!wraps) {
                break;
            }
            loop.index = 0;
        }
    }
    return expected;
}

void check_close(const Tensor& actual, const Expected& expected, int roundings) {
    REQUIRE(actual.shape() == expected.shape);
    const std::map<DType, double> units{{DType::f16, 0x1p-11}, {DType::bf16, 0x1p-8}, {DType::f32, 0x1p-24}};
    const double rounding = units.contains(actual.dtype()) ? units.at(actual.dtype()) : 0;
    const double summing = actual.dtype() == DType::f64 ? 0x1p-48 : 0x1p-20;
    const Reals values = reals(actual);
    for (std::size_t i = 0; i < values.size(); ++i) {
        // Only the last rounding is of the result itself. The constant is for f16's denormals.
        const double allowed = (rounding * (std::abs(expected.values[i]) + 0x1p-13)) +
                               ((summing + (rounding * (roundings - 1))) * expected.scales[i]);
        if (!(std::abs(values[i] - expected.values[i]) <= allowed)) {
            FAIL_CHECK("element ", i, " is ", values[i], ", not ", expected.values[i], " within ", allowed);
            return;
        }
    }
    CHECK(values.size() == expected.values.size());
}

void check_near(const Reals& values, const Reals& expected, double tolerance) {
    REQUIRE(values.size() == expected.size());
    const auto is_near = [&](double value, double wanted) {
        return std::isfinite(wanted) ? std::abs(value - wanted) <= tolerance * std::max(std::abs(wanted), 1.0)
                                     : value == wanted || (std::isnan(value) && std::isnan(wanted));
    };
    if (const auto [value, wanted] = std::ranges::mismatch(values, expected, is_near); value != values.end()) {
        FAIL_CHECK("element ", value - values.begin(), " is ", *value, ", not ", *wanted, "; they differ by ",
                   *value - *wanted);
    }
}

}  // namespace ingot::test
