#include "tests/support/steps.hpp"

#include <ingot/number.hpp>

#include <algorithm>
#include <random>

namespace ingot::test::cooperative_matrix_test {
namespace {

ShaderDesc product_of(const char* in, const char* out) {
    return ok(read_shader(shader_path("matrices/product.slang"), {.defines = {{"IN", in}, {"OUT", out}}}));
}

/// A Vulkan device has only some shapes and types of matrices, and must name what it lacks.
bool lacks_form(const Gpu& gpu, const Result<ComputePipeline>& pipeline) {
    if (pipeline || gpu.backend->name() != "vulkan") {
        return false;
    }
    refused(pipeline, ErrorCode::unsupported, {"cooperative matri"});
    return true;
}

/// Small whole numbers, which every type holds exactly.
template <class In, class Out>
void check_product(const Gpu& gpu, const ShaderDesc& shader, In (*encode)(int)) {
    const Result<ComputePipeline> pipeline = gpu.device.create_pipeline(shader);
    if (lacks_form(gpu, pipeline)) {
        return;
    }
    std::mt19937 random(1);
    std::vector<int> numbers(1024 + 512);
    std::ranges::generate(numbers, [&] { return static_cast<int>(random() % 15) - 7; });
    std::vector<In> encoded(numbers.size());
    std::ranges::transform(numbers, encoded.begin(), encode);
    std::vector<Out> sums(512, 3);
    const Buffer a = gpu.buffer(std::vector(encoded.begin(), encoded.begin() + 1024));
    const Buffer b = gpu.buffer(std::vector(encoded.begin() + 1024, encoded.end()));
    const Buffer c = gpu.buffer(sums);
    gpu.run(Dispatch(ok(pipeline)).bind("a", a).bind("b", b).bind("c", c).groups(1));
    for (std::size_t i = 0; i < sums.size(); ++i) {
        for (std::size_t k = 0; k < 32; ++k) {
            sums[i] += static_cast<Out>(numbers[(i / 16 * 32) + k] * numbers[1024 + (i % 16 * 32) + k]);
        }
    }
    CHECK(read<Out>(c) == sums);
}

SHADER_TEST("cooperative matrices multiply, unless a Vulkan device lacks their form and says so") {
    check_product<std::uint16_t, float>(gpu, product_of("half", "float"), [](int number) {
        return static_cast<std::uint16_t>(detail::encode_number(std::int64_t{number}, ScalarType::f16).value());
    });
    check_product<std::int8_t, int>(gpu, product_of("int8_t", "int"),
                                    [](int number) { return static_cast<std::int8_t>(number); });
    check_product<float, float>(gpu, product_of("float", "float"),
                                [](int number) { return static_cast<float>(number); });
}

SHADER_TEST("a cooperative matrix that runs past its buffer's end touches nothing outside") {
    const ShaderDesc shader = ok(read_shader(shader_path("matrices/edges.slang")));
    const Result<ComputePipeline> pipeline = gpu.device.create_pipeline(shader);
    if (lacks_form(gpu, pipeline)) {
        return;
    }
    // Vulkan hides which lane has which element, so there a matrix is inside or outside as a whole.
    const bool is_by_element = gpu.backend->name() != "vulkan";
    for (const auto& [given, kept] : {std::pair{256U, 256U}, {255U, 300U}, {37U, 256U}, {256U, 101U}, {1U, 1U}}) {
        const Buffer source = gpu.buffer(sequence(300, 1));
        const Buffer copy = gpu.buffer(Words(300, 7));
        const Buffer turned = gpu.buffer(Words(300, 7));
        const auto head = [](const Buffer& buffer, std::uint64_t words) {
            return ok(buffer.view({.size = 4 * words}));
        };
        gpu.run(Dispatch(ok(pipeline))
                    .bind("words", head(source, given))
                    .bind("bytes", head(source, given))
                    .bind("copy", head(copy, kept))
                    .bind("turned", head(turned, kept))
                    .groups(1));
        Words copy_expected(300, 7);
        Words turned_expected(300, 7);
        for (std::uint32_t i = 0; i < std::min(kept, 256U) && (is_by_element || kept >= 256); ++i) {
            const std::uint32_t mirror = (i % 16 * 16) + (i / 16);
            copy_expected[i] = i < given && (is_by_element || given == 256) ? i + 1 : 0;
            turned_expected[i] = mirror < given && (is_by_element || given == 256) ? mirror + 1 : 0;
        }
        CHECK(read(copy) == copy_expected);
        CHECK(read(turned) == turned_expected);
    }
}

TEST_CASE("a product of cooperative matrices uses the tensor cores") {
    for (const ShaderDesc& shader : {product_of("half", "float"), product_of("int8_t", "int")}) {
        CHECK(contains(text_of(ok(compile_shader(shader, {Target::ptx, 90}))), "mma.sync.aligned.m16n8k16"));
        ok(compile_shader(shader, {Target::cubin, 75}));
    }
}

}  // namespace
}  // namespace ingot::test::cooperative_matrix_test
