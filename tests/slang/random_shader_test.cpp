// Seeded random shaders, beside what the host computes for them. INGOT_RANDOM_SHADERS says how many, and
// INGOT_RANDOM_SEED gives the first seed. A run of one shader shrinks it if it gives a wrong value.
#include "tests/support/harness.hpp"
#include "tests/support/random_evaluator.hpp"
#include "tests/support/random_generator.hpp"
#include "tests/support/random_shrinker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace ingot::test::random_shader_test {
namespace {

using namespace random_shader;
using Bytes = std::vector<std::byte>;

/// Fills the padding in a buffer's elements, and the bytes around the view that the shader gets.
constexpr std::byte filler{0xA5};
constexpr const char* wrong_value = "but should be";

/// The sign of a zero and the payload of a NaN are left open.
bool same(ScalarType type, Scalar a, Scalar b) {
    return is_float(type) ? to_real(a) == to_real(b) || (std::isnan(to_real(a)) && std::isnan(to_real(b))) : a == b;
}

/// A shader's buffer, as a view of a larger one so that an access outside it shows.
class GuardedBuffer {
public:
    /// `skew` moves a byte buffer off the alignment that wide accesses need.
    GuardedBuffer(const Gpu& gpu, const ExpectedBuffer& expected, std::size_t skew)
        : expected_(expected),
          leaves_(leaves_of(expected.before.element)),
          stride_(size_of(expected.before.element)),
          offset_((16 * stride_) + (expected.before.is_bytes() ? skew : 0)),
          size_(expected.before.length * stride_),
          whole_(gpu.buffer(start())),
          view_(ok(whole_.view({offset_, size_, static_cast<std::uint32_t>(stride_), expected.before.name}))) {}

    void bind_to(Dispatch& dispatch) const { dispatch.bind(expected_.before.name, view_); }

    /// Says which value is the first to be wrong, by the order of the fields, or is empty.
    std::string difference() const {
        const Bytes bytes = read<std::byte>(whole_);
        for (std::size_t i = 0; i < leaves_.size(); ++i) {
            const Leaf& leaf = leaves_[i];
            for (std::size_t element = 0; element < expected_.before.length; ++element) {
                const Scalar got = load(leaf, std::span(bytes).subspan(offset_ + (element * stride_)));
                const Scalar want = expected_.after[(element * leaves_.size()) + i];
                if (!same(leaf.scalar, got, want)) {
                    return fmt::format("{}[{}]{} is {}, {} {}", expected_.before.name, element, leaf.path,
                                       literal_text(leaf.scalar, got), wrong_value, literal_text(leaf.scalar, want));
                }
            }
        }
        for (std::size_t at = 0; at < bytes.size(); ++at) {
            if ((at < offset_ || at >= offset_ + size_) && bytes[at] != filler) {
                return fmt::format("a store went outside {}", expected_.before.name);
            }
        }
        return "";
    }

private:
    Bytes start() const {
        Bytes bytes(offset_ + size_ + (32 * stride_), filler);
        const Scalars& contents = expected_.before.contents;
        for (std::size_t i = 0; i < contents.size(); ++i) {
            const std::size_t element = i / leaves_.size();
            store(leaves_[i % leaves_.size()], contents[i], std::span(bytes).subspan(offset_ + (element * stride_)));
        }
        return bytes;
    }

    const ExpectedBuffer& expected_;
    std::vector<Leaf> leaves_;
    std::size_t stride_;
    std::size_t offset_;
    std::size_t size_;
    Buffer whole_;
    Buffer view_;
};

/// Takes the log, and returns its first message that is not one of Slang's warnings, which random code deserves.
std::string unexpected_message() {
    const std::vector<std::string> log = take_log();
    const auto found = std::ranges::find_if(log, [](const std::string& text) { return !contains(text, "warning[E"); });
    return found == log.end() ? "" : *found;
}

/// Says what went wrong, or is empty.
std::string failure_of(const Gpu& gpu, const Program& program, std::uint64_t seed) {
    const std::vector<ExpectedBuffer> all_expected = expected_buffers(program);
    const auto pipeline =
        gpu.device.create_pipeline({.source = source_of(program)}, {.float_mode = FloatMode::unfused});
    if (std::string message = unexpected_message(); !pipeline || !message.empty()) {
        return pipeline ? message : pipeline.error().message;
    }
    Dispatch dispatch(pipeline.value());
    std::vector<GuardedBuffer> buffers;
    buffers.reserve(all_expected.size());
    for (const ExpectedBuffer& expected : all_expected) {
        buffers.emplace_back(gpu, expected, 4 * (seed % 4)).bind_to(dispatch);
    }
    const auto submitted = gpu.device.submit(CommandList().add(dispatch.groups(group_count)));
    if (const Result<void> done = submitted ? gpu.device.wait(submitted.value()) : submitted.error(); !done) {
        return done.error().message;
    }
    for (const GuardedBuffer& buffer : buffers) {
        if (std::string difference = buffer.difference(); !difference.empty()) {
            return difference;
        }
    }
    return unexpected_message();
}

SHADER_TEST("random shaders compute what the host computes") {
    const std::uint64_t first = number_in("INGOT_RANDOM_SEED", 1);
    const std::uint64_t count = number_in("INGOT_RANDOM_SHADERS", 100);
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        INFO("seed ", seed);
        // It is one of the shaders that docs/shaders.md counts as crashing NVIDIA's compiler. Asked for alone, it runs.
        const bool crashes = seed == 68 && count != 1 && gpu.backend->name() == "vulkan" &&
                             contains(gpu.device.adapter().name, "NVIDIA");
        if (!needs("a Vulkan driver that can compile seed 68", !crashes)) {
            continue;
        }
        Program program = generate_program(seed);
        std::string failure = failure_of(gpu, program, seed);
        if (count == 1 && contains(failure, wrong_value)) {
            program = shrink(
                program, [&](const Program& smaller) { return contains(failure_of(gpu, smaller, seed), wrong_value); });
            failure = failure_of(gpu, program, seed);
        }
        if (!failure.empty()) {
            FAIL_CHECK(fmt::format("seed {}: {}\n{}", seed, failure, source_of(program)));
            REQUIRE(gpu.device.is_valid());
        }
    }
}

SHADER_TEST("a random shader shrinks to what one of its results needs, and is still right") {
    for (std::uint64_t seed = 1; seed <= 2; ++seed) {
        const Program whole = generate_program(seed);
        const auto has_result = [](const Program& each) { return contains(source_of(each), "results[t].f20 ="); };
        const Program small = shrink(whole, has_result);
        INFO(source_of(small));
        CHECK(has_result(small));
        CHECK(!contains(source_of(small), "results[t].f19 ="));
        CHECK(source_of(small).size() < source_of(whole).size() / 3);
        CHECK(failure_of(gpu, small, seed) == "");
    }
}

}  // namespace
}  // namespace ingot::test::random_shader_test
