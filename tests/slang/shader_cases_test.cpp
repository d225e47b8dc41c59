// Runs each file in tests/shaders/cases as `ingot run` would. `--subcase=NAME` picks one, by its name without ".slang".
// A file starts with a sentence that says what must hold, and then has these comments:
//
//     run: ARGUMENTS             The arguments of `ingot run`, which are split at spaces.
//     want: OUTPUT               A line that the run must print. There is one for each --print.
//     tolerance: NUMBER          The relative or absolute error that floats may have. The default is none.
//     refused: WORDS             The run must fail instead, with a message that has the words.
//     refused on vulkan: WORDS   The same, on that backend alone. `cuda` can be named too.
//     may be refused on vulkan: WORDS   The same, but only a device that lacks what the words name may refuse it.
//     needs: textures            The case is left out on the host backend.
//     needs: texture_handles     The same, and the case is skipped on a device that lacks that capability.
//     needs: fma                 The case is skipped on a device whose `fma` rounds twice.
//     known fault: OUTPUT        Slang itself gives a wrong output, such as this one. The manual lists the fault.
#include "cli/failure.hpp"
#include "cli/subcommands.hpp"
#include "support/text.hpp"
#include "tests/support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>
#include <sstream>

namespace ingot::test::shader_cases_test {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> words_of(const std::string& text) {
    std::istringstream stream(text);
    return {std::istream_iterator<std::string>(stream), {}};
}

/// What follows `key` in the comments that start `source`, joined by spaces.
std::string header_value(const std::string& source, const std::string& key) {
    const std::string start = "// " + key + ":";
    std::istringstream stream(source);
    std::string value;
    for (std::string line; std::getline(stream, line) && line.starts_with("//");) {
        if (line.starts_with(start)) {
            value += line.substr(start.size());
        }
    }
    return std::string(trimmed(value));
}

bool is_integer(std::string_view word) { return word.find_first_not_of("-0123456789") == std::string_view::npos; }

bool same_word(const std::string& got, const std::string& want, double tolerance) {
    if (got == want) {
        return true;
    }
    // A double would lose the low bits of a 64-bit integer.
    if (tolerance == 0 && is_integer(got) && is_integer(want)) {
        return (got == "-0" && want == "0") || (got == "0" && want == "-0");
    }
    const std::optional<double> a = parse_exactly<double>(got);
    const std::optional<double> b = parse_exactly<double>(want);
    return a && b && std::isfinite(*a) && std::isfinite(*b) &&
           std::abs(*a - *b) <= tolerance * std::max({1.0, std::abs(*a), std::abs(*b)});
}

bool same_output(const std::string& got, const std::string& want, double tolerance) {
    return std::ranges::equal(words_of(got), words_of(want),
                              [&](const std::string& a, const std::string& b) { return same_word(a, b, tolerance); });
}

struct Outcome {
    std::string output;
    /// Empty if the run succeeded.
    std::string error;
};

Outcome run_case(const Gpu& gpu, const fs::path& path, const std::string& options) {
    const std::vector<std::string> words = words_of(options);
    std::vector<const char*> command{"ingot", "run", path.c_str()};
    std::ranges::transform(words, std::back_inserter(command), [](const std::string& word) { return word.c_str(); });
    const auto arguments = std::get<cli::RunArguments>(cli::parse_arguments(command));
    const ShaderDesc shader = ok(read_shader(path, arguments.shader.options));

    Outcome outcome;
    try {
        cli::run_shader(arguments.checked ? gpu.another_device({.checked = true}) : gpu.device, shader, arguments,
                        [&](std::string_view text) { outcome.output += text; });
    } catch (const cli::Failure& failure) {
        outcome.error = failure.what();
    }
    return outcome;
}

/// Debian's lavapipe rounds the product of an `fma`, as Vulkan allows.
bool has_true_fma(const Gpu& gpu) {
    const Buffer values = gpu.buffer(std::vector{1 + 0x1p-23F, 1 - 0x1p-23F, -1.0F});
    const ComputePipeline pipeline = ok(gpu.device.create_pipeline(
        {"[numthreads(1, 1, 1)] void run(uniform RWStructuredBuffer<float> v) { v[0] = fma(v[0], v[1], v[2]); }"}));
    gpu.run(Dispatch(pipeline).bind("v", values).groups(1));
    return read<float>(values)[0] != 0;
}

void check_case(const Gpu& gpu, const fs::path& path) {
    const std::string source = ok(read_shader(path)).source;
    const auto header = [&](const std::string& key) { return header_value(source, key); };
    if (header("needs").starts_with("texture") && gpu.backend->name() == "host") {
        return;
    }
    if (header("needs") == "fma" && !needs("fma", has_true_fma(gpu))) {
        return;
    }
    if (header("needs") == "texture_handles" &&
        !needs("texture_handles", gpu.device.adapter().capabilities.texture_handles)) {
        return;
    }
    const Outcome outcome = run_case(gpu, path, header("run"));

    const std::string refusal_here = header("refused on " + gpu.backend->name());
    if (const std::string refusal = refusal_here.empty() ? header("refused") : refusal_here; !refusal.empty()) {
        CHECK_MESSAGE(contains(outcome.error, refusal), "want an error with \"", refusal, "\", but got ", outcome.error,
                      outcome.output);
        return;
    }
    if (const std::string lack = header("may be refused on " + gpu.backend->name());
        !lack.empty() && contains(outcome.error, lack)) {
        return;
    }
    if (!outcome.error.empty()) {
        FAIL_CHECK(outcome.error);
        return;
    }
    const double tolerance = header("tolerance").empty() ? 0 : parse_exactly<double>(header("tolerance")).value();
    const std::string want = header("want");
    INFO("got ", outcome.output, "want ", want);
    if (!header("known fault").empty()) {
        CHECK_MESSAGE(!same_output(outcome.output, want, tolerance),
                      "The fault is mended. Remove the `known fault` line, and the fault from the manual.");
    } else {
        CHECK_MESSAGE((!want.empty() && same_output(outcome.output, want, tolerance)), "the output is wrong");
    }
}

SHADER_TEST("each shader case gives the output that its header names") {
    const std::set<fs::path> paths(fs::directory_iterator(shader_path("cases")), fs::directory_iterator{});
    REQUIRE(!paths.empty());
    for (const fs::path& path : paths) {
        const std::string name = path.stem().string();
        SUBCASE(name.c_str()) { check_case(gpu, path); }
    }
}

}  // namespace
}  // namespace ingot::test::shader_cases_test
