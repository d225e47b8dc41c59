// Solves Poisson's equation by conjugate gradients. The whole solve is one submission: a shader ends the loop when the
// residual is small, and the host waits only for the answer.

#include "examples/example.hpp"

#include <cmath>
#include <cstddef>
#include <random>

namespace {

namespace algo = ingot::algorithms;

constexpr std::uint32_t side = 48;
constexpr std::uint32_t cells = side * side;
constexpr std::uint32_t most_rounds = 200;
constexpr float tolerance = 1e-4F;

/// As solver.slang has it.
struct Progress {
    float error;
    float enough;
    std::uint32_t rounds;
    std::uint32_t is_running;
};

struct Solver {
    ingot::Scheme scheme;
    ingot::Withdrawal solution;
    ingot::Withdrawal progress;
};

Solver build_solver(const ingot::Device& device, const ingot::Buffer& source) {
    const auto shader = device.create_shader(ingot::read_shader(example_shader("solver.slang")).value()).value();
    ingot::Scheme solve{device, {.name = "conjugate gradients"}};
    const auto node = [&](const char* entry) {
        return solve.node(entry, shader.create_pipeline({.entry = entry}).value()).set("side", side);
    };
    const auto solution = solve.transient<float>(cells);
    const auto residual = solve.transient<float>(cells);
    const auto direction = solve.transient<float>(cells);
    const auto product = solve.transient<float>(cells, {.zeroed = false});
    const auto terms = solve.transient<float>(cells);
    const auto sum = solve.transient<float>(1);
    const auto progress = solve.transient<Progress>(1);
    const auto add_terms = [&] { algo::reduce(solve, algo::as<float>(terms), sum).value(); };
    const auto decide = [&] { node("decide").bind(sum).bind(progress).set("tolerance", tolerance).groups(1); };

    node("start").bind(source).bind(residual).bind(direction).bind(terms).threads(cells);
    add_terms();
    decide();
    solve.repeat_while(ingot::GpuFlag(progress, offsetof(Progress, is_running)), most_rounds,
                       [&](const ingot::Repeat&) {
                           node("multiply").bind(direction).bind(product).bind(terms).threads(side, side);
                           add_terms();
                           node("advance")
                               .bind(progress)
                               .bind(sum)
                               .bind(direction)
                               .bind(product)
                               .bind(solution)
                               .bind(residual)
                               .bind(terms)
                               .threads(cells);
                           add_terms();
                           node("turn").bind(progress).bind(sum).bind(residual).bind(direction).threads(cells);
                           decide();
                       });
    return {solve, solve.withdraw(solution), solve.withdraw(progress)};
}

/// The length of the true residual, over that of the source.
double relative_residual(const std::vector<float>& source, const std::vector<float>& solution) {
    const auto at = [&](std::uint32_t x, std::uint32_t y) {
        return x < side && y < side ? double{solution[(y * side) + x]} : 0.0;
    };
    double left = 0;
    double whole = 0;
    for (std::uint32_t i = 0; i < cells; ++i) {
        const std::uint32_t x = i % side;
        const std::uint32_t y = i / side;
        left +=
            std::pow((4 * at(x, y)) - at(x - 1, y) - at(x + 1, y) - at(x, y - 1) - at(x, y + 1) - double{source[i]}, 2);
        whole += std::pow(source[i], 2);
    }
    return std::sqrt(left / whole);
}

}  // namespace

int main() {
    const ingot::Device device = open_device();
    std::mt19937 random(1);
    std::vector<float> charges(cells);
    for (int i = 0; i < 12; ++i) {
        charges[random() % cells] = i % 2 == 0 ? 1 : -1;
    }
    const ingot::Buffer source = device.create_buffer(charges).value();
    Solver solver = build_solver(device, source);

    const ingot::Submission submission = solver.scheme.submit().value();
    const Progress progress = solver.progress.claim(submission).read<Progress>().value()[0];
    const double residual = relative_residual(charges, solver.solution.claim(submission).read<float>().value());
    const bool correct = progress.is_running == 0 && residual < 2 * double{tolerance};
    fmt::print("{} unknowns took {} of at most {} rounds, and left a residual of {:.1e} ({})\n", cells, progress.rounds,
               most_rounds, residual, correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
