// Softmax, the norms, products of mixed floats and with vectors, and `linear`.
#include "tests/support/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ingot::test::tensor_layers_test {
namespace {

/// Applies `change` to each row of `length` values.
template <class Change>
Reals by_row(Reals values, std::size_t length, const Change& change) {
    for (std::size_t at = 0; at < values.size(); at += length) {
        change(std::span(values).subspan(at, length));
    }
    return values;
}

Reals softmax_of(const Tensor& tensor) {
    return by_row(reals(tensor), tensor.shape().back(), [](std::span<double> row) {
        const double greatest = std::ranges::max(row);
        std::ranges::transform(row, row.begin(), [&](double x) { return std::exp(x - greatest); });
        const double sum = std::accumulate(row.begin(), row.end(), 0.0);
        std::ranges::transform(row, row.begin(), [&](double x) { return x / sum; });
    });
}

Reals norm_of(const Tensor& tensor, const ops::Norm& norm, bool centres) {
    const std::size_t length = tensor.shape().back();
    const Reals weights = norm.weight ? reals(*norm.weight) : Reals(length, 1);
    const Reals biases = norm.bias ? reals(*norm.bias) : Reals(length, 0);
    return by_row(reals(tensor), length, [&](std::span<double> row) {
        const auto count = static_cast<double>(length);
        const double mean = centres ? std::accumulate(row.begin(), row.end(), 0.0) / count : 0;
        std::ranges::transform(row, row.begin(), [&](double x) { return x - mean; });
        const double root =
            std::sqrt((std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / count) + norm.epsilon);
        for (std::size_t i = 0; i < length; ++i) {
            row[i] = (row[i] / root * weights[i]) + biases[i];
        }
    });
}

GPU_TEST("tensor: softmax and the norms are right for short, long and strided rows") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 1);
        for (const auto& [shape, arrangement] : {std::pair{Shape{5, 576}, Arrangement::packed},
                                                 {{3, 70, 9}, Arrangement::awkward},
                                                 {{2, 100003}, Arrangement::packed},
                                                 {{1}, Arrangement::packed}}) {
            INFO(format_shape(shape), " on ", place.name());
            const Tensor x = random.make(DType::f32, shape, arrangement);
            const Tensor wide = ok(ops::multiply(x, 200));
            check_near(reals(ok(ops::softmax(wide))), softmax_of(wide), 1e-5);
            const ops::Norm norm{random.make(DType::bf16, {shape.back()}, arrangement),
                                 random.make(DType::f32, {shape.back()}), 1e-3};
            check_near(reals(ok(ops::rms_norm(x, norm))), norm_of(x, norm, false), 1e-5);
            // A mean far from zero must not swamp the variance.
            ok(ops::add(x, 100, {.out = x}));
            const Reals expected = norm_of(x, norm, true);
            check_near(reals(ok(ops::layer_norm(x, norm, {.out = x}))), expected, 2e-4);
        }
        const Tensor columns = random.make(place.is_host() || gpu.is_cuda() ? DType::f64 : DType::f32, {40, 33});
        check_near(reals(ok(ok(ops::softmax(columns, 0)).permute({1, 0}))), softmax_of(ok(columns.permute({1, 0}))),
                   columns.dtype() == DType::f64 ? 1e-12 : 1e-6);
        const Tensor special =
            tensor_of(place, DType::f16, {4, 3},
                      {-INFINITY, 0, -INFINITY, -INFINITY, -INFINITY, -INFINITY, 1, NAN, 2, 1, INFINITY, 2});
        check_near(reals(ok(ops::softmax(special))), {0, 1, 0, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}, 0);
        CHECK(ok(ops::softmax(counting(place, DType::f32, {2, 0}))).count() == 0);
        refused(ops::rms_norm(special, {.weight = counting(place, DType::f16, {1})}), ErrorCode::invalid_argument,
                {"the norm's weight"});
        refused(ops::layer_norm(special, {.epsilon = -1}), ErrorCode::invalid_argument, {"epsilon is -1"});
        refused(ops::softmax(counting(place, DType::i32, {2})), ErrorCode::type_mismatch, {"holds i32"});
    }
}

GPU_TEST("tensor: products take mixed floats, and give f32 from 16-bit inputs") {
    using enum DType;
    RandomTensors random(gpu.device, 2);
    for (const auto& [first, second, result] :
         {std::array{f32, bf16, f32}, {f16, f16, f32}, {bf16, bf16, f32}, {f16, bf16, bf16}, {f32, f32, f16}}) {
        const Tensor a = random.make(first, {72, 200});
        const Tensor b = random.make(second, {200, 96});
        const Expected expected = reference_einsum({"mk", "kn"}, "mn", {a, b});
        for (const ops::Method method :
             {ops::Method::kernel, gpu.is_cuda() ? ops::Method::library : ops::Method::automatic}) {
            const Tensor product = ok(ops::matmul(a, b, {.method = method, .type = result}));
            CHECK(product.dtype() == result);
            check_close(product, expected);
        }
    }
    const std::vector chain{random.make(bf16, {5, 6}), random.make(f32, {6, 7}), random.make(f16, {7, 3})};
    check_close(ok(ops::einsum("ij,jk,kl->il", chain)), reference_einsum({"ij", "jk", "kl"}, "il", chain));
}

GPU_TEST("tensor: a product with a vector is one of Ingot's own kernels, whichever way the matrix lies") {
    RandomTensors random(gpu.device, 3);
    for (const DType type : {DType::bf16, DType::f16, DType::f32, DType::f64}) {
        for (const Shape& shape : {Shape{577, 576}, Shape{8203, 136}, Shape{132, 2501}}) {
            const Tensor matrix = random.make(type, shape);
            const DType other = type == DType::f64 ? type : DType::f32;
            const Tensor along = random.make(other, {shape[1]});
            const Tensor down = random.make(other, {shape[0]});
            check_close(ok(ops::matmul(matrix, along)), reference_einsum({"nk", "k"}, "n", {matrix, along}));
            check_close(ok(ops::matmul(down, matrix)), reference_einsum({"k", "kn"}, "n", {down, matrix}));
        }
    }
    const Tensor out = tensor_of(gpu.device, DType::f32, {2}, {1, 2});
    const Tensor ones = tensor_of(gpu.device, DType::f32, {2, 128}, Reals(256, 1));
    CHECK(reals(ok(ops::matmul(ones, ok(ones.select(0, 0)), {.out = out, .alpha = 2, .beta = -1}))) == Reals{255, 254});
    CHECK(ok(ops::counters(gpu.device)).library_calls == 0);
}

SHADER_TEST("tensor: matrix cores take every layout, and edges that are no multiple of anything") {
    RandomTensors random(gpu.device, 4);
    const auto check_product = [&](DType type, const std::string& first, const std::string& second,
                                   const std::string& result, const Shape& extents) {
        const auto make = [&](const std::string& letters) {
            Shape shape;
            for (const char letter : letters) {
                shape.push_back(extents.at(std::string_view("mnkz").find(letter)));
            }
            return random.make(type, shape);
        };
        const std::vector operands{make(first), make(second)};
        const ops::Options options{.method = ops::Method::kernel, .type = type == DType::f16 ? type : DType::f32};
        check_close(ok(ops::einsum(first + "," + second + "->" + result, operands, options)),
                    reference_einsum({first, second}, result, operands));
    };
    check_product(DType::f16, "mk", "kn", "mn", {136, 104, 88});
    check_product(DType::bf16, "km", "nk", "mn", {136, 104, 88});
    check_product(DType::f16, "zmk", "nk", "mzn", {71, 67, 83, 3});
    if (gpu.device.adapter().type != AdapterType::cpu) {
        check_product(DType::f16, "mk", "nk", "mn", {1500, 1400, 72});
        check_product(DType::bf16, "zkm", "zkn", "zmn", {520, 264, 40, 9});
    }
}

GPU_TEST("tensor: the layers' kernels reach the end of a storage of over 2^31 elements") {
    // Elsewhere no buffer holds that many, and the same checks run on fewer.
    const std::uint64_t rows_before = gpu.is_cuda() ? 1 << 23 : 256;
    RandomTensors random(gpu.device, 6);
    const Tensor storage = ok(Tensor::uninitialized(gpu.device, DType::bf16, {rows_before + 256, 256}));
    const Tensor far = ok(storage.slice(0, rows_before, 256));
    const Tensor near = random.make(DType::bf16, {256, 256});
    const Tensor row = random.make(DType::f32, {256});
    const Tensor indices = tensor_of(gpu.device, DType::i64, {2}, {-1, -256});
    ok(ops::copy(near, {.out = far}));
    const ops::Options own{.method = ops::Method::kernel};
    CHECK(reals(ok(ops::linear(row, far))) == reals(ok(ops::linear(row, near))));
    CHECK(reals(ok(ops::matmul(far, far, own))) == reals(ok(ops::matmul(near, near, own))));
    CHECK(reals(ok(ops::softmax(far))) == reals(ok(ops::softmax(near))));
    CHECK(reals(ok(ops::argmax(far))) == reals(ok(ops::argmax(near))));
    ok(ops::scatter(storage, 0, indices, row));
    ok(ops::scatter(near, 0, indices, row));
    CHECK(reals(far) == reals(near));
    CHECK(reals(ok(ops::gather(storage, 0, indices))) == reals(ok(ops::gather(near, 0, indices))));
}

Reals linear_of(const Tensor& input, const Tensor& weights, const ops::Linear& steps) {
    const std::optional<ops::Norm>& norm = steps.rms_norm ? steps.rms_norm : steps.layer_norm;
    const Reals x = norm ? norm_of(input, *norm, steps.layer_norm.has_value()) : reals(input);
    const std::size_t count = weights.shape()[0];
    const std::size_t length = weights.shape()[1];
    const auto product = [&](const Tensor& matrix) {
        const Reals rows = reals(matrix);
        Reals all(x.size() / length * count);
        for (std::size_t i = 0; i < all.size(); ++i) {
            const auto row = std::span(rows).subspan(i % count * length, length);
            all[i] = std::inner_product(row.begin(), row.end(), &x[i / count * length], 0.0);
        }
        return all;
    };
    Reals values = product(weights);
    const Reals biases = steps.bias ? reals(*steps.bias) : Reals(count, 0);
    const Reals gates = steps.gated ? product(*steps.gated) : Reals(values.size(), 1);
    const Reals residuals = steps.residual ? reals(*steps.residual) : Reals(values.size(), 0);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const double sum = values[i] + biases[i % count];
        const std::map<ops::Activation, double> activated{{ops::Activation::none, sum},
                                                          {ops::Activation::silu, sum / (1 + std::exp(-sum))},
                                                          {ops::Activation::relu, std::max(sum, 0.0)}};
        values[i] = (activated.at(steps.activation) * gates[i]) + residuals[i];
    }
    return values;
}

GPU_TEST("tensor: linear takes its steps in order, and for one row in one kernel") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 5);
        for (const auto& [rows, count, length] :
             {std::array<std::uint64_t, 3>{1, 4099, 264}, {1, 7, 131}, {1, 1, 1}, {5, 40, 64}}) {
            const auto make = [&](const Shape& shape) { return random.make(DType::bf16, shape); };
            const Tensor input = random.make(DType::f32, {1, rows, length});
            const Tensor weights = make({count, length});
            const Tensor out = random.make(DType::f32, {1, rows, count});
            for (const ops::Linear& steps :
                 std::vector<ops::Linear>{{.residual = out},
                                          {.rms_norm = ops::Norm{make({length})},
                                           .activation = ops::Activation::silu,
                                           .gated = make({count, length})},
                                          {.layer_norm = ops::Norm{make({length}), make({length})},
                                           .bias = make({count}),
                                           .activation = ops::Activation::relu,
                                           .residual = make(out.shape())}}) {
                INFO(rows, " x ", length, " to ", count, " on ", place.name());
                const Reals expected = linear_of(input, weights, steps);
                const std::uint64_t before = ok(ops::counters(gpu.device)).kernels;
                check_near(reals(ok(ops::linear(input, weights, steps, {.out = out}))), expected, 2e-4);
                CHECK((place.is_host() || rows > 1 || ok(ops::counters(gpu.device)).kernels == before + 1));
            }
        }
        const Tensor turned = ok(random.make(DType::f16, {6, 6}).permute({1, 0}));
        const Tensor x = random.make(DType::f16, {6});
        const ops::Linear steps{.rms_norm = ops::Norm(), .bias = x};
        check_near(reals(ok(ops::linear(x, turned, steps, {.type = DType::f32}))), linear_of(x, turned, steps), 1e-5);
        const Reals before = reals(x);
        refused(ops::linear(x, turned, steps, {.out = x}), ErrorCode::invalid_argument, {"overlaps the input"});
        refused(ops::linear(x, turned, {.bias = counting(place, DType::f16, {5})}), ErrorCode::invalid_argument,
                {"extent 5 in the bias"});
        refused(ops::linear(x, x), ErrorCode::invalid_argument, {"the weights", "needs 2 axes"});
        refused(ops::linear(x, turned, {ops::Norm(), ops::Norm()}), ErrorCode::invalid_argument, {"one norm"});
        refused(ops::linear(x, turned, {}, {.alpha = 2}), ErrorCode::invalid_argument, {"alpha"});
        CHECK(reals(x) == before);
    }
}

}  // namespace
}  // namespace ingot::test::tensor_layers_test
