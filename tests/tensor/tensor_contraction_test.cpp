// Matmul, contraction and einsum against a float64 reference, and `ingot einsum`.
#include "tests/support/command.hpp"
#include "tests/support/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ingot::test::tensor_contraction_test {
namespace {

using ops::Method;
using Extents = std::map<char, std::uint64_t>;

constexpr std::array float_types{DType::f32, DType::f64, DType::f16, DType::bf16};

Shape shape_of(const std::string& letters, const Extents& extents) {
    Shape shape;
    for (const char letter : letters) {
        shape.push_back(extents.at(letter));
    }
    return shape;
}

/// On CUDA, the kernels and cuBLASLt each get every case.
std::vector<Method> methods(const Gpu& gpu, const Place& place) {
    return gpu.is_cuda() && !place.is_host() ? std::vector{Method::kernel, Method::library}
                                             : std::vector{Method::automatic};
}

struct Case {
    std::string a;
    std::string b;
    std::string c;
    Extents extents;
    DType type = DType::f32;
    Arrangement arrangement = Arrangement::packed;
    double beta = 0;
};

/// With a beta of zero the output starts as NaNs. What lies between its elements must not change.
void check_contraction(RandomTensors& random, const Case& each, const std::vector<Method>& all_methods) {
    constexpr double alpha = -1.5;
    const Tensor a = random.make(each.type, shape_of(each.a, each.extents), each.arrangement);
    const Tensor b = random.make(each.type, shape_of(each.b, each.extents), each.arrangement);
    const Expected product = reference_einsum({each.a, each.b}, each.c, {a, b});
    for (const Method method : all_methods) {
        INFO(each.a, ",", each.b, "->", each.c, " of ", format_shape(a.shape()), format_shape(b.shape()), " in ",
             std::string(to_string(each.type)), " by method ", static_cast<int>(method));
        const Tensor c = random.make(each.type, product.shape, each.arrangement);
        const Reals before = reals(c);
        const Reals around = reals(storage_of(c));
        Expected expected = product;
        for (std::size_t i = 0; i < before.size(); ++i) {
            expected.values[i] = (alpha * product.values[i]) + (each.beta * before[i]);
            expected.scales[i] = std::abs(alpha * product.scales[i]) + std::abs(each.beta * before[i]);
        }
        if (each.beta == 0) {
            ok(c.write_bytes(std::vector(c.count() * size_of(each.type), std::byte{0xff})));
        }
        ok(ops::contract(a, each.a, b, each.b, each.c,
                         {.out = c, .alpha = alpha, .beta = each.beta, .method = method}));
        check_close(c, expected);

        const Tensor after = ok(ops::copy(ok(storage_of(c).to(Place::host()))));
        ok(ops::copy(tensor_of({}, each.type, c.shape(), before),
                     {.out = ok(after.restride(c.shape(), c.strides(), c.offset()))}));
        CHECK(reals(after) == around);
    }
}

GPU_TEST("tensor: random contractions of odd extents and unaligned views") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 9);
        for (std::size_t round = 0; round < 64; ++round) {
            Case each{.type = float_types[round % 8 < 4 ? 0 : round % 4],
                      .arrangement = round % 3 == 0 ? Arrangement::shuffled : Arrangement::awkward,
                      .beta = round % 16 < 8 ? 0 : 0.75};
            // Rows, columns, inner and batch modes, and a mode that only A sums.
            std::uint64_t room = 300000;
            char letter = 'a';
            const auto add = [&](std::uint64_t count, std::initializer_list<std::string*> owners) {
                for (; count > 0; --count, ++letter) {
                    const std::uint64_t extent = std::min(1 + (2 * random.between(0, 9)), room);
                    room /= each.extents[letter] = extent;
                    for (std::string* owner : owners) {
                        *owner = random.shuffled(*owner + letter);
                    }
                }
            };
            add(random.between(0, 5) == 0 ? 0 : random.between(1, 2), {&each.a, &each.c});
            add(random.between(1, 2), {&each.b, &each.c});
            add(random.between(0, 5) == 0 ? 0 : random.between(1, 2), {&each.a, &each.b});
            add(random.between(0, 1), {&each.a, &each.b, &each.c});
            add(random.between(0, 5) == 0 ? 1 : 0, {&each.a});
            check_contraction(random, each, methods(gpu, place));
        }
    }
}

GPU_TEST("tensor: large contractions, by each way of reading and writing tiles") {
    const std::vector<Case> cases{
        {"mk", "kn", "mn", {{'m', 140}, {'n', 252}, {'k', 44}}},
        {"km", "nk", "mn", {{'m', 131}, {'n', 127}, {'k', 75}}, DType::f32, Arrangement::awkward, 0.5},
        {"zmk", "znk", "zmn", {{'z', 3}, {'m', 72}, {'n', 128}, {'k', 48}}, DType::f16, Arrangement::packed, 2},
        {"mk", "kn", "nm", {{'m', 125}, {'n', 250}, {'k', 37}}, DType::f64},
        // The input's and the result's fastest modes differ.
        {"aebd", "ce", "dcba", {{'a', 24}, {'b', 5}, {'c', 24}, {'d', 20}, {'e', 24}}},
        {"adb", "cd", "cba", {{'a', 20}, {'b', 37}, {'c', 7}, {'d', 250}}, DType::bf16},
        // Several inner modes in different orders, so that an input is permuted first.
        {"bfae", "cedf", "dcba", {{'a', 24}, {'b', 22}, {'c', 16}, {'d', 32}, {'e', 4}, {'f', 3}}},
        // Few results of long sums, in chunks.
        {"mk", "nk", "mn", {{'m', 20}, {'n', 12}, {'k', 9000}}, DType::f32, Arrangement::packed, -1},
        {"km", "k", "m", {{'m', 5}, {'k', 30001}}, DType::bf16, Arrangement::packed, 1},
        {"k", "k", "", {{'k', 100000}}}};
    RandomTensors random(gpu.device, 10);
    for (const Case& each : cases) {
        check_contraction(random, each, methods(gpu, gpu.device));
    }
}

GPU_TEST("tensor: matmul batches and broadcasts, and takes vectors and empty matrices") {
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 11);
        const auto check = [&](const Shape& a, const Shape& b, const std::vector<std::string>& letters) {
            const std::vector operands{random.make(DType::f32, a), random.make(DType::f32, b)};
            check_close(ok(ops::matmul(operands[0], operands[1])),
                        reference_einsum({letters[0], letters[1]}, letters[2], operands));
        };
        check({2, 1, 9, 7}, {3, 7, 11}, {"xymk", "ykn", "xymn"});
        check({7}, {3, 7, 11}, {"k", "ykn", "yn"});
        check({9, 7}, {7}, {"mk", "k", "m"});
        check({7}, {7}, {"k", "k", ""});
        check({0, 7}, {7, 3}, {"mk", "kn", "mn"});
        const Tensor c = tensor_of(place, DType::f32, {1, 2}, {3, 4});
        ok(ops::matmul(random.make(DType::f32, {1, 0}), random.make(DType::f32, {0, 2}), {.out = c, .beta = 2}));
        CHECK(reals(c) == Reals{6, 8});
    }
}

GPU_TEST("tensor: f32 is strict unless TF32 is asked for") {
    const Tensor a = ok(ops::fill(ok(Tensor::uninitialized(gpu.device, DType::f32, {256, 256})), 1 + 0x1p-14));
    const Tensor b = ok(ops::fill(ok(Tensor::uninitialized(gpu.device, DType::f32, {256, 256})), 1));
    CHECK(reals(ok(ops::matmul(a, b))) == Reals(256 * 256, 256 + 0x1p-6));
    const float loose = ok(ok(ops::matmul(a, b, {.tf32 = true})).at<float>({0, 0}));
    CHECK((loose == 256 + 0x1p-6F || (gpu.is_cuda() && loose == 256)));
}

GPU_TEST("tensor: a matmul into a given tensor takes the plan, and gives the bits, of one that makes its result") {
    RandomTensors random(gpu.device, 5);
    for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{{{9, 5}, {5, 7}},
                                                                          {{2, 3, 9, 5}, {2, 3, 5, 7}},
                                                                          {{3, 1, 5}, {3, 5, 7}},
                                                                          {{1, 9, 1}, {1, 1, 7}},
                                                                          {{4, 1, 5}, {4, 5, 1}},
                                                                          {{1, 1}, {1, 1}},
                                                                          {{3, 9, 5}, {1, 5, 7}}}) {
        CAPTURE(format_shape(left));
        const Tensor a = random.make(DType::f32, left);
        const Tensor b = random.make(DType::f32, right);
        const Tensor made = ok(ops::matmul(a, b));
        const Tensor given = ok(Tensor::zeros(gpu.device, DType::f32, made.shape()));
        const std::uint64_t plans = ok(ops::counters(gpu.device)).plans_made;
        ok(ops::matmul(a, b, {.out = given}));
        CHECK(ok(ops::counters(gpu.device)).plans_made == plans);
        CHECK(reals(given) == reals(made));
    }
    const Tensor all = random.make(DType::f32, {12, 4});
    const auto rows = [&](std::uint64_t first) { return ok(all.slice(0, first, 4)); };
    ok(ops::matmul(rows(0), rows(8), {.out = rows(4)}));
    refused(ops::matmul(rows(0), rows(8), {.out = rows(3)}), ErrorCode::invalid_argument, {"overlaps", "operand A"});
    refused(ops::matmul(rows(0), rows(8), {.out = rows(5)}), ErrorCode::invalid_argument, {"overlaps", "operand B"});
}

GPU_TEST("tensor: plans are cached, cuBLASLt works in place, and the workspace is bounded") {
    RandomTensors random(gpu.device, 12);
    const Tensor a = random.make(DType::f32, {5, 6, 7, 8});
    const Tensor b = random.make(DType::f32, {9, 7, 8});
    for (int round = 0; round < 3; ++round) {
        check_close(ok(ops::contract(a, {1, 2, 3, 4}, b, {-9, 3, 4}, {-9, 1, 2})),
                    reference_einsum({"abcd", "ecd"}, "eab", {a, b}));
    }
    const ops::Counters counters = ok(ops::counters(gpu.device));
    CHECK((counters.plans_made == 1 && counters.plans_reused == 2));
    CHECK(counters.library_calls == (gpu.is_cuda() ? 3 : 0));
    CHECK(counters.kernels == (gpu.is_cuda() ? 0 : 3));

    const Tensor wide = random.make(DType::f32, {12, 50, 60});
    const Tensor other = random.make(DType::f32, {60, 12, 50});
    const Expected expected = reference_einsum({"mjk", "knj"}, "mn", {wide, other});
    for (const std::uint64_t limit : {0U, 1U << 10, 1U << 20}) {
        ok(ops::trim(gpu.device));
        for (int round = 0; round < 3; ++round) {
            check_close(ok(ops::contract(wide, "mjk", other, "knj", "mn", {.max_workspace = limit})), expected);
        }
        const std::uint64_t kept = ok(ops::counters(gpu.device)).workspace_bytes;
        CHECK((kept <= limit && (kept != 0 || limit < 1 << 20)));
    }
    refused(ops::contract(wide, "mjk", other, "knj", "mn", {.max_workspace = 0, .method = Method::library}),
            ErrorCode::limit_exceeded, {"max_workspace"});
    if (!gpu.is_cuda()) {
        refused(ops::contract(a, "abcd", b, "ecd", "eab", {.method = Method::library}), ErrorCode::unavailable);
    }
}

GPU_TEST("tensor: einsum takes NumPy's subscripts") {
    struct Einsum {
        std::string subscripts;
        /// The same, spelled out, with the result last.
        std::vector<std::string> letters;
    };
    const Extents extents{{'i', 5}, {'j', 7}, {'k', 9}, {'l', 11}, {'B', 3}, {'x', 2}, {'y', 3}, {'1', 1}};
    const std::vector<Einsum> cases{{"ij,jk", {"ij", "jk", "ik"}},
                                    {"ji", {"ji", "ij"}},
                                    {"iB", {"iB", "Bi"}},
                                    {"ii", {"ii", ""}},
                                    {"iji->ij", {"iji", "ij"}},
                                    {" i j -> ", {"ij", ""}},
                                    {"i,j", {"i", "j", "ij"}},
                                    {",ij->ji", {"", "ij", "ji"}},
                                    {"ijj,kjl->ki", {"ijj", "kjl", "ki"}},
                                    {"...ij,...jk", {"xyij", "yjk", "xyik"}},
                                    {"i...j,j...->...i", {"ix1j", "jy", "xyi"}},
                                    {"ij,jk->ik", {"i1", "jk", "ik"}},
                                    {"ij,jk,kl->li", {"ij", "jk", "kl", "li"}},
                                    {"Bi,ij,Bj,k,Bl->B", {"Bi", "ij", "Bj", "k", "Bl", "B"}}};
    for (const Place& place : places(gpu)) {
        RandomTensors random(place, 13);
        for (const auto& [subscripts, letters] : cases) {
            INFO(subscripts);
            const std::vector inputs(letters.begin(), letters.end() - 1);
            std::vector<Tensor> operands;
            operands.reserve(inputs.size());
            for (const std::string& each : inputs) {
                operands.push_back(random.make(DType::f32, shape_of(each, extents), Arrangement::awkward));
            }
            check_close(ok(ops::einsum(subscripts, operands)), reference_einsum(inputs, letters.back(), operands), 4);
        }
        const Tensor total = tensor_of(place, DType::f32, {}, {10});
        ok(ops::einsum("ii", {counting(place, DType::f32, {2, 2})}, {.out = total, .alpha = 2, .beta = -1}));
        CHECK(reals(total) == Reals{-4});
    }
}

GPU_TEST("tensor: einsum finds a cheap order, and can be replayed") {
    // Left to right, the first product would take 4 TB.
    constexpr std::uint64_t n = 1 << 20;
    const Tensor one = tensor_of(gpu.device, DType::f32, {}, {1});
    const Tensor tall = ok(one.broadcast({n, 2}));
    const Tensor vector = ok(Tensor::zeros(gpu.device, DType::f32, {n}));
    Scheme scheme{gpu.device};
    const Tensor result = ok(ops::einsum("ia,ja,jb,kb,k->i", {tall, tall, tall, tall, vector}, {.scheme = scheme}));
    for (const float value : {1.0F, 3.0F}) {
        ok(ops::fill(ok(vector.select(0, 5)), value));
        ok(scheme.submit());
        CHECK(ok(result.at<float>({n - 1})) == value * 4 * n);
    }
    CHECK((scheme.counters().recordings == 1 && scheme.counters().replays == 1));

    const std::vector<Tensor> many(24, tensor_of({}, DType::f64, {2, 2}, {1, 1, 1, 0}));
    std::string chain = "ab";
    for (char letter = 'b'; letter < 'y'; ++letter) {
        chain += {',', letter, static_cast<char>(letter + 1)};
    }
    CHECK(reals(ok(ops::einsum(chain, many))) == Reals{75025, 46368, 46368, 28657});
}

TEST_CASE("tensor: mistakes in a contraction name the operand and the mode") {
    const Tensor a = counting({}, DType::f32, {2, 3}, "left");
    const Tensor b = counting({}, DType::f32, {3, 3}, "right");
    const Tensor one = counting({}, DType::f32, {1, 3});
    constexpr ErrorCode invalid = ErrorCode::invalid_argument;
    refused(ops::contract(a, "ki", b, "kj", "ij"), invalid,
            {"contract: mode 'k' has extent 3 in operand B (\"right\"), but 2 in operand A (\"left\")"});
    refused(ops::contract(one, {7, 8}, b, {7, 9}, {8, 9}), invalid, {"mode 7", "operand B"});
    refused(ops::contract(a, "ikl", b, "kj", "ij"), invalid, {"operand A", "3 axes"});
    refused(ops::contract(a, "ik", b, "kj", "iz"), invalid, {"mode 'z'", "no operand"});
    refused(ops::contract(a, "ik", b, "kj", "ii"), invalid, {"mode 'i' twice"});
    refused(ops::contract(a, "ik", b, "kj", "ij", {.out = b}), invalid, {"mode 'i' has extent 3 in the output"});
    refused(ops::contract(a, "ik", b, "kj", "ij", {.out = a}), invalid, {"overlaps operand A", "mode 'i' = "});
    refused(ops::contract(a, "ik", b, "kj", "ij", {.out = ok(one.broadcast({2, 3}))}), invalid,
            {"the output overlaps itself", "mode 'i'", "stride 0"});
    refused(ops::matmul(a, b, {.beta = 1}), invalid, {"beta", "no output"});
    refused(ops::matmul(a, one), invalid, {"mode 'k'", "operand B"});
    refused(ops::matmul(a, counting({}, DType::f32, {})), invalid, {"operand B has rank 0"});
    refused(ops::matmul(a, counting({}, DType::f64, {3})), ErrorCode::type_mismatch, {"operand B holds f64"});
    refused(ops::einsum("i", {counting({}, DType::i32, {3})}), ErrorCode::type_mismatch, {"operand 0 holds i32"});
    refused(ops::einsum("ij,jk", {a}), invalid, {"2 operands", "1 was given"});
    refused(ops::einsum("", {}), invalid, {"0 were given"});
    refused(ops::einsum("ijk", {a}), invalid, {"operand 0 (\"left\")", "(2, 3)", "\"ijk\""});
    refused(ops::einsum("ii", {a}), invalid, {"repeats mode 'i' with extents 2 and 3"});
    refused(ops::einsum("i1", {a}), invalid, {"\"1\""});
    refused(ops::einsum("i..", {a}), invalid, {"\"..\""});
    refused(ops::einsum("ij->i->j", {a}), invalid, {"\"->j\""});
    refused(ops::einsum("...j->j", {a}), invalid, {"the result needs one too"});
    refused(ops::einsum("...j,...j", {a, b}), invalid, {"axis 0 of the ellipsis", "operand 1"});
}

GPU_TEST("tensor: ingot einsum reads and writes .npy files") {
    const CommandFolder folder;
    folder.write("a.npy", npy_file({"'<f4'", "(2, 3)", true}, raw_bytes<float>({1, 4, 2, 5, 3, 6})));
    folder.write("b.npy", npy_file({"'<f4'", "(3,)"}, raw_bytes<float>({1, 10, 100})));
    folder.write("c.npy", npy_file({"'<i4'", "()"}, raw_bytes({1})));
    const std::string command = "einsum --backend " + gpu.backend->name();
    CHECK(folder.output_of(command + " ij,j a.npy b.npy -o out.npy").empty());
    CHECK(ok(ok(load_npy({}, folder.path() / "out.npy")).read<float>()) == std::vector<float>{321, 654});
    // Without cuBLASLt, Ingot's own kernel takes over.
    folder.output_of(command + " ij,kj a.npy a.npy -o out.npy", {{{"INGOT_CUBLASLT_LIBRARY", "/no/such/file"}}});
    CHECK(ok(ok(load_npy({}, folder.path() / "out.npy")).read<float>()) == std::vector<float>{14, 32, 32, 77});

    folder.check_fails(command + " ij,i a.npy b.npy -o bad.npy", 1, {"mode 'i'", "a.npy", "b.npy"});
    folder.check_fails(command + " ij, a.npy c.npy -o bad.npy", 1, {"c.npy", "i32"});
    folder.check_fails(command + " ij none.npy -o bad.npy", 1, {"none.npy"});
    folder.check_fails(command + " ij a.npy", 2, {"-o"});
    folder.check_fails(command + " ij a.npy -o bad.bin", 2, {".npy"});
    CHECK(folder.file_names() == std::vector<std::string>{"a.npy", "b.npy", "c.npy", "out.npy"});
}

GPU_TEST("einsum's intermediate results neither overflow nor vanish where its result would not") {
    if (!needs("float64", gpu.device.adapter().capabilities.float64)) {
        return;
    }
    constexpr double huge = 0x1p100;
    for (const Place& place : places(gpu)) {
        for (const DType type : {DType::f32, DType::bf16}) {
            // Whichever pair goes first, one element overflows f32 and another vanishes.
            const Tensor a = tensor_of(place, type, {6}, {huge, huge, 1 / huge, 1 / huge, 1 / huge, huge});
            const Tensor b = tensor_of(place, type, {6}, {huge, 1 / huge, huge, 1 / huge, huge, 1 / huge});
            const Tensor c = tensor_of(place, type, {6}, {1 / huge, huge, huge, huge, 1 / huge, 1 / huge});
            const Tensor product = ok(ops::einsum("i,i,i->i", {a, b, c}));
            CHECK(product.dtype() == type);
            CHECK(reals(product) == Reals{huge, huge, huge, 1 / huge, 1 / huge, 1 / huge});
            const Reals narrow = reals(ok(ops::einsum("i,i,i->i", {a, b, c}, {.f64_intermediates = false})));
            CHECK(std::ranges::count(narrow, std::numeric_limits<double>::infinity()) == 1);

            const Tensor largest = tensor_of(place, type, {4096}, Reals(4096, 0x1p127));
            const Tensor small = tensor_of(place, type, {1}, {0x1p-60});
            CHECK(reals(ok(ops::einsum("i,j,j->", {largest, small, small}))) == Reals{0x1p19});
        }
        std::vector<Tensor> halves(10, tensor_of(place, DType::f16, {2}, {0x1p14, 0x1p-14}));
        halves.resize(20, tensor_of(place, DType::f16, {2}, {0x1p-14, 0x1p14}));
        CHECK(reals(ok(ops::einsum("i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i->i", halves))) == Reals{1, 1});
    }
    const Tensor matrix = counting(gpu.device, DType::f32, {8, 8});
    const auto steps = [&] {
        return ok(ops::counters(gpu.device)).kernels + ok(ops::counters(gpu.device)).library_calls;
    };
    const std::uint64_t before = steps();
    ok(ops::einsum("ij,jk", {matrix, matrix}));
    CHECK(steps() == before + 1);
}

GPU_TEST("tensor: a product with a short sum and many results takes its columns in passes") {
    RandomTensors random(gpu.device, 12);
    const Tensor a = random.make(DType::f32, {2044, 24});
    const Tensor b = random.make(DType::f32, {24, 2012});
    check_close(ok(ops::contract(a, "mk", b, "kn", "nm", {.method = ops::Method::kernel})),
                reference_einsum({"mk", "kn"}, "nm", {a, b}));
}

}  // namespace
}  // namespace ingot::test::tensor_contraction_test
