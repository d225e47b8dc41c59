// Functions of single elements, numbers as operands, mixed floats, and the operations on indices.
#include "tests/support/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ingot::test::tensor_functions_test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Tensor line(const Place& place, DType type, const Reals& values) {
    return tensor_of(place, type, {values.size()}, values);
}

struct Function {
    const char* name;
    Result<Tensor> (*call)(const Tensor&, const ops::Options&);
    double (*expected)(double);
};

const std::vector<Function> functions{
    {"negate", ops::negate, [](double x) { return -x; }},
    {"abs", ops::abs, [](double x) { return std::fabs(x); }},
    {"relu", ops::relu, [](double x) { return x < 0 ? 0 : x; }},
    {"floor", ops::floor, [](double x) { return std::floor(x); }},
    {"ceil", ops::ceil, [](double x) { return std::ceil(x); }},
    {"sqrt", ops::sqrt, [](double x) { return std::sqrt(x); }},
    {"rsqrt", ops::rsqrt, [](double x) { return 1 / std::sqrt(x); }},
    {"exp", ops::exp, [](double x) { return std::exp(x); }},
    {"log", ops::log, [](double x) { return std::log(x); }},
    {"sin", ops::sin, [](double x) { return std::sin(x); }},
    {"cos", ops::cos, [](double x) { return std::cos(x); }},
    {"tanh", ops::tanh, [](double x) { return std::tanh(x); }},
    {"sigmoid", ops::sigmoid, [](double x) { return (1 + std::tanh(x / 2)) / 2; }},
    {"silu", ops::silu, [](double x) { return x * (1 + std::tanh(x / 2)) / 2; }},
    {"gelu", ops::gelu,
     [](double x) { return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + (0.044715 * x * x * x)))) / 2; }}};

GPU_TEST("tensor: each function of floats is right on ordinary, large and special values") {
    const Reals values{-80, -7.5, -1, -0.25, 0, 0x1p-10, 0.5, 1, 2.75, 20, 80, nan};
    for (const Place& place : places(gpu)) {
        for (const DType type : {DType::f32, DType::f64}) {
            for (const Function& function : functions) {
                INFO(std::string(function.name), " of ", to_string(type), " on ", place.name());
                Reals expected(values.size());
                std::ranges::transform(values, expected.begin(), function.expected);
                const Result<Tensor> result = function.call(line(place, type, values), {});
                if (!result && type == DType::f64 && gpu.backend->name() == "vulkan") {
                    refused(result, ErrorCode::unsupported, {"of a double is not available"});
                    continue;
                }
                check_near(reals(ok(result)), expected, type == DType::f32 ? 2e-5 : 1e-12);
            }
        }
        check_near(reals(ok(ops::tanh(line(place, DType::f32, {-1e30, 200, infinity})))), {-1, 1, 1}, 0);
        check_near(reals(ok(ops::sigmoid(line(place, DType::bf16, {-infinity, -1000, 0, infinity})))), {0, 0, 0.5, 1},
                   0);
        CHECK(reals(ok(ops::abs(line(place, DType::i32, {-3, 4, INT32_MIN})))) == Reals{3, 4, INT32_MIN});
        CHECK(reals(ok(ops::negate(line(place, DType::u8, {0, 1, 200})))) == Reals{0, 255, 56});
        CHECK(reals(ok(ops::relu(line(place, DType::i64, {-5, 5})))) == Reals{0, 5});
        refused(ops::exp(line(place, DType::i32, {1})), ErrorCode::type_mismatch,
                {"exp: the input holds i32", "cast it"});
        refused(ops::negate(line(place, DType::boolean, {1})), ErrorCode::type_mismatch, {"takes numbers"});
    }
}

GPU_TEST("tensor: comparisons give bools, and where chooses by them") {
    for (const Place& place : places(gpu)) {
        const Tensor x = line(place, DType::f16, {1, 2, 3, nan});
        CHECK(ok(ops::less(x, 2)).dtype() == DType::boolean);
        CHECK(reals(ok(ops::equal(x, 2))) == Reals{0, 1, 0, 0});
        CHECK(reals(ok(ops::not_equal(x, x))) == Reals{0, 0, 0, 1});
        CHECK(reals(ok(ops::less(2, x))) == Reals{0, 0, 1, 0});
        CHECK(reals(ok(ops::less_equal(x, 2))) == Reals{1, 1, 0, 0});
        CHECK(reals(ok(ops::greater(x, 2))) == Reals{0, 0, 1, 0});
        CHECK(reals(ok(ops::greater_equal(x, 2))) == Reals{0, 1, 1, 0});
        CHECK(reals(ok(ops::greater(line(place, DType::u32, {1, 4e9}), 3'000'000'000U))) == Reals{0, 1});

        const Tensor row = counting(place, DType::i64, {4});
        const Tensor causal = ok(ops::less_equal(row, counting(place, DType::i64, {2, 1})));
        CHECK(reals(ok(ops::where(causal, x, -infinity))) ==
              Reals{1, -infinity, -infinity, -infinity, 1, 2, -infinity, -infinity});
        CHECK(reals(ok(ops::where(causal, INT64_MIN, row))) == Reals{-0x1p63, 1, 2, 3, -0x1p63, -0x1p63, 2, 3});
        CHECK(reals(ok(ops::where(causal, 0.5, 2))) == Reals{0.5, 2, 2, 2, 0.5, 0.5, 2, 2});
        CHECK(ok(ops::where(causal, 1, 2, {.type = DType::u8})).dtype() == DType::u8);
        refused(ops::where(row, 1, 2), ErrorCode::type_mismatch, {"the condition holds i64"});
        refused(ops::add(row, 0.5), ErrorCode::type_mismatch, {"i64 cannot hold 0.5"});
        refused(ops::add(1, 2), ErrorCode::invalid_argument, {"one must be a tensor"});
        refused(ops::less(row, x), ErrorCode::type_mismatch, {"cast one"});
    }
}

GPU_TEST("tensor: f16, bf16 and f32 mix, and a result is rounded once") {
    for (const Place& place : places(gpu)) {
        const Tensor coarse = line(place, DType::bf16, {256, 1, 3, -2});
        const Tensor fine = line(place, DType::f16, {0.25, 0x1p-10, 1, 2});
        const Tensor sum = ok(ops::add(coarse, fine));
        CHECK(sum.dtype() == DType::f32);
        CHECK(reals(sum) == Reals{256.25, 1 + 0x1p-10, 4, 0});
        CHECK(reals(ok(ops::add(coarse, sum, {.type = DType::bf16}))) == Reals{512, 2, 7, -2});
        CHECK(reals(ok(ops::subtract(1, coarse, {.out = sum}))) == Reals{-255, 0, -2, 3});
        CHECK(ok(ops::multiply(coarse, 1.001)).dtype() == DType::bf16);
        CHECK(reals(ok(ops::sum(coarse, {}, {.type = DType::f32}))) == Reals{258});
        refused(ops::add(sum, sum, {.out = coarse}), ErrorCode::type_mismatch, {"holds bf16, but the result is f32"});
        refused(ops::add(sum, sum, {.type = DType::i32}), ErrorCode::type_mismatch, {"cannot be given the type i32"});
        refused(ops::add(sum, line(place, DType::f64, {1})), ErrorCode::type_mismatch, {"cast one"});
    }
}

Reals first_extremes(const Tensor& matrix, bool greatest) {
    const Reals values = reals(matrix);
    const auto length = static_cast<std::ptrdiff_t>(matrix.shape()[1]);
    Reals found;
    for (auto row = values.begin(); row != values.end(); row += length) {
        found.push_back(static_cast<double>(
            (greatest ? std::max_element(row, row + length) : std::min_element(row, row + length)) - row));
    }
    return found;
}

GPU_TEST("tensor: argmin and argmax give the first index, of a NaN too") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 3);
        for (const Shape& shape : {Shape{1, 128256}, Shape{3, 70001}, Shape{300, 12}, Shape{5, 1}}) {
            for (const auto& [type, arrangement] :
                 {std::pair{DType::bf16, Arrangement::packed}, {DType::i32, Arrangement::awkward}}) {
                const Tensor matrix = random.make(type, shape, arrangement);
                CHECK(reals(ok(ops::argmax(matrix))) == first_extremes(matrix, true));
                CHECK(reals(ok(ops::argmin(ok(matrix.permute({1, 0})), 0, {.type = DType::i32}))) ==
                      first_extremes(matrix, false));
            }
        }
        CHECK(reals(ok(ops::argmax(tensor_of(place, DType::f32, {2, 4},
                                             {1, nan, 9, nan, -infinity, -infinity, -infinity, -infinity})))) ==
              Reals{1, 0});
        refused(ops::argmax(counting(place, DType::f32, {2, 0})), ErrorCode::invalid_argument, {"axis 1", "empty"});
        refused(ops::argmax(counting(place, DType::f32, {2}), 0, {.type = DType::u8}), ErrorCode::type_mismatch,
                {"not u8"});
    }
}

GPU_TEST("tensor: gather takes indices of any shape, and gives zeros outside the axis") {
    for (const Place& place : places(gpu)) {
        const Tensor table = counting(place, DType::bf16, {3, 4});
        const Tensor picked =
            ok(ops::gather(table, 0, tensor_of(place, DType::i32, {2, 2}, {2, -3, 3, -4}), {.type = DType::f32}));
        CHECK(picked.shape() == Shape{2, 2, 4});
        CHECK(reals(picked) == Reals{8, 9, 10, 11, 0, 1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0});
        CHECK(reals(ok(ops::gather(table, -1, line(place, DType::i64, {3, 0x1p32, 1, -0x1p63})))) ==
              Reals{3, 0, 1, 0, 7, 0, 5, 0, 11, 0, 9, 0});
        CHECK(reals(ok(ops::gather(table, 1, tensor_of(place, DType::u32, {}, {4294967295})))) == Reals{0, 0, 0});
        CHECK(reals(ok(ops::gather(ok(table.slice(0, 0, 0)), 0, line(place, DType::i32, {0})))) == Reals{0, 0, 0, 0});
        CHECK(reals(ok(ops::gather(ok(Tensor::zeros(place, DType::f32, {4800, 0})), 1,
                                   line(place, DType::i32, {0})))) == Reals(4800, 0));
        refused(ops::gather(table, 0, table), ErrorCode::type_mismatch, {"the indices hold bf16"});
        refused(ops::gather(table, 0, line(place, DType::i32, {2, 1, 0}), {.out = table}), ErrorCode::invalid_argument,
                {"overlaps"});
    }
}

GPU_TEST("tensor: of equal indices in a scatter the last wins") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 9);
        for (const Arrangement arrangement : {Arrangement::packed, Arrangement::awkward}) {
            const Tensor target = random.make(DType::f32, {2, 90, 8}, arrangement);
            const Tensor indices = random.make(DType::i32, {30, 40}, arrangement);
            const Tensor values = random.make(DType::f16, {30, 40, 8}, arrangement);
            const Reals places_given = reals(indices);
            const Reals given = reals(values);
            Reals expected = reals(target);
            for (std::size_t i = 0; i < 2 * given.size(); ++i) {
                if (const auto row = static_cast<std::size_t>(places_given[i / 8 % 1200]); row < 90) {
                    expected[(i / given.size() * 720) + (row * 8) + (i % 8)] = given[i % given.size()];
                }
            }
            CHECK(reals(ok(ops::scatter(target, 1, indices, values))) == expected);
        }
        const Tensor grid = counting(place, DType::u8, {2, 2});
        const Tensor first = line(place, DType::i32, {0});
        refused(ops::scatter(grid, 0, first, first, {.type = DType::u8}), ErrorCode::type_mismatch, {"holds u8"});
        CHECK(reals(ok(ops::scatter(grid, 0, line(place, DType::i64, {-1}), line(place, DType::u8, {9})))) ==
              Reals{0, 1, 9, 9});
        CHECK(reals(ok(ops::scatter(grid, 0, line(place, DType::i64, {}), line(place, DType::u8, {7})))) ==
              Reals{0, 1, 9, 9});
        refused(ops::scatter(grid, 0, line(place, DType::i32, {0}), counting(place, DType::u8, {3, 2})),
                ErrorCode::invalid_argument, {"the values must fit"});
        refused(ops::scatter(grid, 0, line(place, DType::i32, {0}), line(place, DType::i32, {1})),
                ErrorCode::type_mismatch, {"holds u8"});
    }
    Scheme scheme{gpu.device};
    const Tensor cells = ok(Tensor::transient(scheme, DType::i32, {3}));
    ok(ops::scatter(cells, 0, line(gpu.device, DType::i32, {1}), line(gpu.device, DType::i32, {5}),
                    {.scheme = scheme}));
    const Withdrawal result = scheme.withdraw(ok(ops::add(cells, 1, {.out = cells, .scheme = scheme})));
    for (int round = 0; round < 2; ++round) {
        CHECK(ok(result.claim(ok(scheme.submit())).read<int>()) == std::vector{1, 6, 1});
    }
}

GPU_TEST("tensor: concatenate joins along any axis, and writes nothing if it is refused") {
    for (const Place& place : places(gpu)) {
        const Tensor square = counting(place, DType::f16, {2, 2});
        CHECK(reals(ok(ops::concatenate({square, counting(place, DType::f32, {2, 1}), ok(square.slice(1, 0, 0))},
                                        -1))) == Reals{0, 1, 0, 2, 3, 1});
        const Tensor out = ok(Tensor::zeros(place, DType::f16, {4, 2}));
        refused(ops::concatenate({square, ok(out.slice(0, 0, 2))}, 0, {.out = out}), ErrorCode::invalid_argument,
                {"overlaps tensor 1"});
        refused(ops::concatenate({square, counting(place, DType::f16, {2})}), ErrorCode::invalid_argument,
                {"tensor 1 has shape"});
        refused(ops::concatenate({}), ErrorCode::invalid_argument, {"at least one"});
        CHECK(reals(out) == Reals(8, 0));
    }
}

}  // namespace
}  // namespace ingot::test::tensor_functions_test
