// Fills, copies, casts, arithmetic and reductions, on the host and on the GPU.
#include "tests/support/tensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

namespace ingot::test::tensor_ops_test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Counts all NaNs as the same.
bool same(const Reals& first, const Reals& second) {
    return std::ranges::equal(first, second, [](double x, double y) { return x == y || (x != x && y != y); });
}

template <class T>
Tensor vector_of(const Place& place, const std::vector<T>& values) {
    return ok(Tensor::from(place, std::span{values}, {values.size()}));
}

GPU_TEST("tensor: fill writes a view's elements and no others") {
    for (const Place& place : places(gpu)) {
        for (const DType type : {DType::f64, DType::bf16, DType::i32, DType::boolean}) {
            const Tensor grid = ok(Tensor::zeros(place, type, {2, 4}));
            const double value = type == DType::boolean ? 1 : -3;
            ok(ops::fill(ok(grid.slice(1, 1, 2, 2)), value));
            CHECK(reals(grid) == Reals{0, value, 0, value, 0, value, 0, value});
        }
        const Tensor wide = ok(Tensor::uninitialized(place, DType::i64, {}));
        CHECK(ok(ok(ops::fill(wide, INT64_MIN + 1)).at<std::int64_t>({})) == INT64_MIN + 1);
        refused(ops::fill(wide, 0.5), ErrorCode::type_mismatch, {"i64 cannot hold 0.5"});
        refused(ops::fill(ok(Tensor::zeros(place, DType::u8, {1})), 256), ErrorCode::type_mismatch, {"256"});
    }
}

GPU_TEST("tensor: copies permute any view into any other") {
    struct Case {
        DType type;
        Shape shape;
        Arrangement arrangement;
    };
    const std::vector<Case> cases{
        {DType::f32, {132, 200}, Arrangement::shuffled},  {DType::f32, {8, 12, 4, 20}, Arrangement::shuffled},
        {DType::i32, {67, 3, 71}, Arrangement::awkward},  {DType::u32, {3, 4, 5, 3, 2, 7}, Arrangement::awkward},
        {DType::f16, {40, 3, 72}, Arrangement::shuffled}, {DType::u8, {33, 9, 14}, Arrangement::awkward},
        {DType::f64, {45, 70}, Arrangement::shuffled}};
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 4);
        for (const auto& [type, shape, arrangement] : cases) {
            for (int round = 0; round < 5; ++round) {
                const Tensor input = random.make(type, shape, arrangement);
                const Tensor output = random.make(type, shape, arrangement);
                // Elements between the output's must keep their values.
                const Tensor expected = ok(ops::copy(ok(storage_of(output).to(Place::host()))));
                ok(ops::copy(input, {.out = output}));
                REQUIRE(reals(output) == reals(input));
                ok(ops::copy(ok(input.to(Place::host())),
                             {.out = ok(expected.restride(shape, output.strides(), output.offset()))}));
                REQUIRE(reals(storage_of(output)) == reals(expected));
            }
        }
        Shape many(32, 1);
        std::fill_n(many.begin() + 10, 12, 2);
        Axes backwards(32);
        std::iota(backwards.rbegin(), backwards.rend(), 0);
        const Reals reversed = reals(ok(ops::copy(ok(counting(place, DType::i32, many).permute(backwards)))));
        CHECK((reversed[1] == 2048 && reversed[6] == 1536 && reversed[4094] == 2047));
        CHECK(reals(ok(ops::copy(counting(place, DType::f32, {2, 1}), {.out = random.make(DType::f32, {2, 2, 2})}))) ==
              Reals{0, 0, 1, 1, 0, 0, 1, 1});
    }
}

GPU_TEST("tensor: casts round, saturate and wrap alike everywhere") {
    for (const Place& place : places(gpu)) {
        const auto cast = [&](const Tensor& from, DType to) { return reals(ok(ops::cast(from, to))); };
        const Tensor floats = tensor_of(place, DType::f32, {7}, {-2.7, 2.7, 300, 1e30, -infinity, nan, -0.0});
        CHECK(cast(floats, DType::u8) == Reals{0, 2, 255, 255, 0, 0, 0});
        CHECK(cast(floats, DType::i32) == Reals{-2, 2, 300, INT32_MAX, INT32_MIN, 0, 0});
        CHECK(cast(floats, DType::u32) == Reals{0, 2, 300, UINT32_MAX, 0, 0, 0});
        CHECK(cast(floats, DType::boolean) == Reals{1, 1, 1, 1, 1, 1, 0});
        const Tensor doubles = vector_of<double>(place, {-1e300, 1e300, 0x1p53 + 2, 1 + 0x1p-24 + 0x1p-40});
        CHECK(ok(ok(ops::cast(doubles, DType::i64)).read<std::int64_t>()) ==
              std::vector<std::int64_t>{INT64_MIN, INT64_MAX, (1LL << 53) + 2, 1});
        CHECK(cast(doubles, DType::f32) == Reals{-infinity, infinity, 0x1p53, 1 + 0x1p-23});
        const Tensor integers = vector_of<std::int64_t>(place, {-1, 256, (1LL << 32) + 7});
        CHECK(cast(integers, DType::u8) == Reals{255, 0, 7});
        CHECK(cast(integers, DType::boolean) == Reals{1, 1, 1});
        CHECK(cast(integers, DType::f16) == Reals{-1, 256, infinity});
        CHECK(cast(vector_of<std::int32_t>(place, {-5}), DType::i64) == Reals{-5});
        const std::array flags{std::byte{0}, std::byte{2}};
        CHECK(cast(ok(Tensor::from_bytes(place, DType::boolean, flags, {2})), DType::f64) == Reals{0, 1});

        const Tensor ties =
            vector_of<float>(place, {1 + 0x1p-11F, 1 + 0x3p-11F, 65519, 65520, 0x1p-25F, 0x3p-25F, 257, 259});
        CHECK(cast(ties, DType::f16) == Reals{1, 1 + 0x1p-9, 65504, infinity, 0, 0x1p-23, 257, 259});
        CHECK(cast(ties, DType::bf16) == Reals{1, 1, 65536, 65536, 0x1p-25, 0x3p-25, 256, 260});
    }
}

GPU_TEST("tensor: every 16-bit float converts as on the host") {
    std::vector<std::uint16_t> all(1 << 16);
    std::iota(all.begin(), all.end(), 0);
    // Each sign, exponent and rounding position, on a tie and to either side of it.
    std::vector<float> floats;
    for (std::uint32_t high = 0; high < 1 << 20; high += 3) {
        floats.push_back(std::bit_cast<float>((high << 12) + (high / 3 % 3) - 1));
    }
    floats.resize(floats.size() / 4 * 4);
    for (const DType type : {DType::f16, DType::bf16}) {
        const Tensor narrow = ok(Tensor::from_bytes({}, type, std::as_bytes(std::span{all}), {all.size()}));
        CHECK(same(reals(ok(ops::cast(ok(narrow.to(gpu.device)), DType::f32))), reals(narrow)));
        CHECK(same(reals(ok(ops::cast(vector_of(gpu.device, floats), type))),
                   reals(ok(ops::cast(vector_of({}, floats), type)))));
    }
}

GPU_TEST("tensor: arithmetic broadcasts") {
    using Operation = Result<Tensor> (*)(const ops::Input&, const ops::Input&, const ops::Options&);
    struct Case {
        Operation operation;
        DType type;
        Arrangement arrangement;
        double (*expected)(double, double);
    };
    const std::vector<Case> cases{
        {ops::add, DType::f32, Arrangement::packed, [](double x, double y) { return x + y; }},
        {ops::add, DType::bf16, Arrangement::awkward, [](double x, double y) { return x + y; }},
        {ops::subtract, DType::i64, Arrangement::awkward, [](double x, double y) { return x - y; }},
        {ops::multiply, DType::f16, Arrangement::packed, [](double x, double y) { return x * y; }},
        {ops::divide, DType::f64, Arrangement::shuffled, [](double x, double y) { return x / y; }},
        {ops::minimum, DType::u8, Arrangement::packed, [](double x, double y) { return std::min(x, y); }},
        {ops::maximum, DType::boolean, Arrangement::awkward, [](double x, double y) { return std::max(x, y); }}};
    const Shape shape{5, 37, 12};
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 5);
        for (const auto& [operation, type, arrangement, expected] : cases) {
            const Tensor a = random.make(type, {5, 1, 12}, arrangement);
            const Tensor b = random.make(type, {37, 1}, arrangement);
            Expected wanted{shape, reals(ok(a.broadcast(shape))), {}};
            std::ranges::transform(wanted.values, reals(ok(b.broadcast(shape))), wanted.values.begin(), expected);
            std::ranges::transform(wanted.values, std::back_inserter(wanted.scales),
                                   [](double x) { return std::abs(x); });
            check_close(ok(operation(a, b, {})), wanted);
        }
        const Tensor top = vector_of<std::int32_t>(place, {-7, 7, INT32_MIN, 5, INT32_MAX});
        const Tensor bottom = vector_of<std::int32_t>(place, {2, -1, -1, 0, 2});
        CHECK(reals(ok(ops::divide(top, bottom))) == Reals{-3, -7, INT32_MIN, 0, INT32_MAX / 2});
        CHECK(reals(ok(ops::multiply(top, bottom))) == Reals{-14, -7, INT32_MIN, 0, -2});
        CHECK(reals(ok(ops::divide(vector_of<std::uint32_t>(place, {UINT32_MAX, 9, 9}),
                                   vector_of<std::uint32_t>(place, {UINT32_MAX, 0, 2})))) == Reals{1, 0, 4});
        CHECK(same(reals(ok(ops::maximum(tensor_of(place, DType::f32, {3}, {nan, 1, 1}),
                                         tensor_of(place, DType::f32, {3}, {2, nan, 2})))),
                   {nan, nan, 2}));
        CHECK(ok(ops::add(random.make(DType::f32, {0, 3}), random.make(DType::f32, {}))).shape() == Shape{0, 3});
    }
}

GPU_TEST("tensor: sums, minima and maxima go over any axes") {
    struct Case {
        DType type;
        Shape shape;
        std::string kept;
        Arrangement arrangement;
    };
    const std::vector<Case> cases{
        {DType::f32, {300000}, "", Arrangement::packed},    {DType::f32, {5001, 7}, "b", Arrangement::packed},
        {DType::f32, {300, 3}, "a", Arrangement::awkward},  {DType::f64, {9, 31, 5, 17}, "bd", Arrangement::awkward},
        {DType::f16, {3, 40000}, "a", Arrangement::packed}, {DType::u8, {2, 90, 301}, "a", Arrangement::awkward},
        {DType::f32, {4, 5}, "ab", Arrangement::awkward}};
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 6);
        for (const auto& [type, shape, kept, arrangement] : cases) {
            const Tensor input = random.make(type, shape, arrangement);
            const std::string letters = std::string("abcd").substr(0, shape.size());
            Axes axes;
            Axes kept_first;
            for (const char letter : letters) {
                (contains(kept, {&letter, 1}) ? kept_first : axes).push_back(letter - 'a');
            }
            const Tensor sum = ok(ops::sum(input, {axes}));
            CHECK(sum.dtype() == (type == DType::u8 ? DType::i64 : type));
            check_close(sum, reference_einsum({letters}, kept, {input}));

            kept_first.insert(kept_first.end(), axes.begin(), axes.end());
            const Reals values = reals(ok(input.permute(kept_first)));
            const bool takes_least = shape.size() % 2 == 0;
            const Reals found = reals(ok((takes_least ? ops::min : ops::max)(input, {axes}, {})));
            const std::size_t each = values.size() / found.size();
            for (std::size_t i = 0; i < found.size(); ++i) {
                const auto [least, most] = std::ranges::minmax(std::span(values).subspan(i * each, each));
                REQUIRE(found[i] == (takes_least ? least : most));
            }
        }
        const Tensor grid = tensor_of(place, DType::f32, {2, 3}, {1, nan, 3, 4, 5, 6});
        const Tensor least = ok(ops::min(grid, {.axes = Axes{-1}, .keep_axes = true}));
        CHECK((least.shape() == Shape{2, 1} && same(reals(least), {nan, 4})));
        const Tensor empty = random.make(DType::f32, {2, 0});
        CHECK(reals(ok(ops::sum(empty, {Axes{1}}, {.out = random.make(DType::f32, {2})}))) == Reals{0, 0});
        CHECK(ok(ops::max(empty, {Axes{0}})).shape() == Shape{0});
        refused(ops::max(empty), ErrorCode::invalid_argument, {"axis 1", "is empty"});
        CHECK(reals(ok(ops::sum(vector_of<std::int32_t>(place, {INT32_MIN, INT32_MIN})))) == Reals{-0x1p32});
    }
}

GPU_TEST("tensor: offsets pass 2^31 elements") {
    const std::uint64_t row = std::min(gpu.device.adapter().limits.max_buffer_bytes, std::uint64_t{5} << 30) / 64;
    REQUIRE(64 * row >= (std::uint64_t{1} << 31) - (1 << 20));
    const Tensor corner = ok(ok(Tensor::uninitialized(gpu.device, DType::u8, {64, row})).slice(1, row - 40, 40));
    const Tensor values = RandomTensors(gpu.device, 7).make(DType::u8, {40, 64});
    ok(ops::copy(ok(values.permute({1, 0})), {.out = corner}));
    CHECK(reals(ok(corner.select(0, 63))) == reals(ok(values.select(1, 63))));
    check_close(ok(ops::sum(corner, {Axes{0}})), reference_einsum({"ab"}, "a", {values}));
}

GPU_TEST("tensor: threads and contexts share the plans") {
    const Tensor input = counting(gpu.device, DType::i64, {40000});
    std::vector<std::int64_t> sums(4);
    {
        std::vector<std::jthread> threads;
        threads.reserve(sums.size());
        for (std::int64_t& sum : sums) {
            threads.emplace_back([&] {
                const Context context = gpu.device.create_context().value();
                for (int round = 0; round < 10; ++round) {
                    sum += ops::sum(input, {}, {.context = context})->at<std::int64_t>({}).value();
                }
            });
        }
    }
    CHECK(sums == std::vector<std::int64_t>(4, 10LL * 39999 * 20000));
    CHECK(ok(ops::counters(gpu.device)).plans_reused >= 36);
}

TEST_CASE("tensor: an output is refused exactly when it overlaps an input") {
    RandomTensors random(Place::host(), 8);
    const Tensor all = counting(Place::host(), DType::i32, {4, 6, 6});
    int overlaps = 0;
    for (int round = 0; round < 500; ++round) {
        const auto piece = [&] {
            Tensor view = all;
            for (int axis = 0; axis < 3; ++axis) {
                const std::uint64_t step = random.between(1, 3);
                const std::uint64_t start = random.between(0, all.shape()[static_cast<std::size_t>(axis)] - 1 - step);
                const auto forwards = static_cast<std::int64_t>(step);
                view = ok(random.between(0, 1) == 0 ? view.slice(axis, start, 2, forwards)
                                                    : view.slice(axis, start + step, 2, -forwards));
            }
            return view;
        };
        const Tensor input = piece();
        const Tensor output = ok(piece().select(static_cast<int>(random.between(0, 2)), 0));
        const Reals read = reals(input);
        const Reals written = reals(output);
        const bool overlap = std::ranges::find_first_of(read, written) != read.end();
        REQUIRE(ops::max(input, {Axes{0}}, {.out = output}).ok() != overlap);
        ok(ops::copy(counting(Place::host(), DType::i32, all.shape()), {.out = all}));
        overlaps += overlap ? 1 : 0;
    }
    CHECK((overlaps > 50 && overlaps < 450));
}

GPU_TEST("tensor: mistakes in an operation name the operand and the axis") {
    const Tensor x = counting(gpu.device, DType::f32, {3, 3}, "x");
    const Tensor y = counting(gpu.device, DType::f32, {4}, "y");
    const Tensor flags = counting(gpu.device, DType::boolean, {2});
    Scheme scheme{gpu.device};
    refused(ops::add(x, y, {.scheme = scheme, .name = "bias"}), ErrorCode::invalid_argument,
            {"add \"bias\"", "axis 1 has extent 4 in operand B (\"y\")", "3 in operand A (\"x\")"});
    refused(ops::add(x, flags), ErrorCode::type_mismatch, {"operand B holds bool", "f32"});
    refused(ops::add(flags, flags), ErrorCode::type_mismatch, {"bool"});
    refused(ops::add(y, ok(y.to(Place::host()))), ErrorCode::wrong_device, {"operand B", "host"});
    refused(ops::copy(ok(y.to(Place::host())), {.scheme = scheme}), ErrorCode::wrong_device, {"scheme"});
    refused(ops::copy(y, {.context = gpu.another_device().context()}), ErrorCode::wrong_device);
    refused(ops::copy(x, {.out = y}), ErrorCode::invalid_argument, {"the output (\"y\")", "2 axes"});
    refused(ops::cast(y, DType::f16, {.out = y}), ErrorCode::type_mismatch, {"the output", "f16"});
    refused(ops::copy(ok(x.permute({1, 0})), {.out = x}), ErrorCode::invalid_argument,
            {"the output (\"x\") overlaps the input (\"x\") at axis 0 = "});
    refused(ops::add(x, ok(x.select(0, 0)), {.out = x}), ErrorCode::invalid_argument, {"overlaps operand B"});
    refused(ops::sum(x, {Axes{0, 0}}), ErrorCode::invalid_argument, {"axis 0 is named twice"});
    refused(ops::sum(x, {Axes{2}}), ErrorCode::out_of_range, {"no axis 2"});
    refused(ops::sum(x, {}, {.alpha = 2}), ErrorCode::invalid_argument, {"alpha"});
    CHECK(!contains(ok(scheme.graphviz()), "bias"));
    CHECK(reals(x) == Reals{0, 1, 2, 3, 4, 5, 6, 7, 8});
}

}  // namespace
}  // namespace ingot::test::tensor_ops_test
