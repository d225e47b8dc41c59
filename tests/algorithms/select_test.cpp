#include "tests/algorithms/arrays.hpp"

namespace ingot::test::algorithms_select {
namespace {

/// Checks `select` and `partition`. `keeps` takes an index.
template <class T, class Keeps>
void check_choice(const Gpu& gpu, const Input<T>& input, const algo::Array& array, const algo::Condition& condition,
                  const Keeps& keeps) {
    CAPTURE(input.elements.size());
    Words order = sequence(input.elements.size());
    const auto kept =
        static_cast<std::uint32_t>(std::stable_partition(order.begin(), order.end(), keeps) - order.begin());
    for (const auto operation : {algo::partition, algo::select}) {
        const Buffer output = poisoned<T>(gpu, input.length);
        const Buffer count = poisoned(gpu, 3);
        ok(operation(gpu.device, array, output, {count, 4}, condition, input.options));
        expect_start(output, gathered(input.elements, order));
        CHECK(read(count) == Words{poison, kept, poison});
        order.resize(kept);
    }
}

template <class Flag, class T>
void check_flags(const Gpu& gpu, const Input<T>& input, std::vector<Flag> flags) {
    flags.resize(input.length, 1);
    check_choice(gpu, input, input.buffer, {gpu.buffer(flags)}, [&](std::uint32_t i) { return flags[i] != 0; });
}

SHADER_TEST("selections and partitions are right around every tile boundary") {
    for (const std::uint32_t size : boundary_sizes(gpu, 16, gpu.is_cuda() ? 42 : 32)) {
        check_flags(gpu, Input(gpu, sequence(size)), small_numbers(size, 2, size));
    }
}

SHADER_TEST("a selection can keep all or nothing, also when groups stall") {
    const std::uint32_t size = several_tiles(gpu) * 2;
    for (const bool is_stalled : {false, true}) {
        const Input input(gpu, sequence(size), {is_stalled});
        check_flags(gpu, input, Words(size, 0));
        check_flags(gpu, input, Words(size, 0x100));
        check_flags(gpu, input, small_numbers(size, 3, 1));
    }
}

GPU_TEST("flags and elements can have any width") {
    const std::uint32_t size = several_tiles(gpu);
    std::vector<std::array<std::uint8_t, 3>> triples;
    for (const std::uint32_t i : sequence(size)) {
        triples.push_back({static_cast<std::uint8_t>(i), static_cast<std::uint8_t>(i >> 8), 7});
    }
    std::vector<std::uint64_t> wide_flags = small_numbers<std::uint64_t>(size, 2, 1);
    std::ranges::transform(wide_flags, wide_flags.begin(), [](std::uint64_t flag) { return flag << 40; });
    check_flags(gpu, Input(gpu, triples), wide_flags);
    if (!is_cpu(gpu)) {
        std::vector<std::array<std::uint32_t, 59>> large(10'000);
        for (std::uint32_t i = 0; i < large.size(); ++i) {
            large[i].fill(i);
        }
        check_flags(gpu, Input(gpu, large), small_numbers(large.size(), 2, 4));
    }
    check_flags(gpu, Input(gpu, random_numbers<double>(size, 2)), small_numbers<std::uint8_t>(size, 2, 3));
}

struct Particle {
    std::array<float, 3> position;
    std::uint32_t kind;
    float life;
};

constexpr const char* particle_source = R"(
struct Particle { float3 position; uint kind; float life; }

// The kernels use these names too.
uniform float patience;
StructuredBuffer<uint> input;
#define count nothing
bool is_kept(Particle particle) { return particle.life > patience && input[particle.kind] != 0; }
uint kind_of(Particle particle) { return particle.kind; }
)";

std::vector<Particle> random_particles(std::uint32_t size) {
    std::vector<Particle> particles;
    for (const std::uint32_t word : small_numbers(size, 1 << 20, 1)) {
        particles.push_back({{static_cast<float>(particles.size()), 1, 2}, word % 3, static_cast<float>(word % 100)});
    }
    return particles;
}

GPU_TEST("the user's predicate takes the user's struct and arguments") {
    Input input(gpu, random_particles(several_tiles(gpu)));
    input.options.shader = {.source = particle_source, .options = {.defines = {{"THREADS", "3"}}}};
    // The third kind is past the end of the table, where a load gives zero.
    input.options.arguments = {{"patience", 30}, {"input", gpu.buffer(Words{0, 1})}};
    check_choice(gpu, input, {input.buffer, "Particle"}, {.predicate = "is_kept"},
                 [&](std::uint32_t i) { return input.elements[i].life > 30 && input.elements[i].kind == 1; });
}

template <class T, class Equal>
void check_runs(const Gpu& gpu, const Input<T>& input, const algo::Array& array, const std::string& key,
                const Equal& equal) {
    const auto size = static_cast<std::uint32_t>(input.elements.size());
    CAPTURE(size);
    Words starts = sequence(size);
    starts.erase(std::unique(starts.begin(), starts.end(),
                             [&](auto a, auto b) { return equal(input.elements[a], input.elements[b]); }),
                 starts.end());
    const std::vector<T> firsts = gathered(input.elements, starts);
    starts.push_back(size);
    Words lengths;
    for (std::size_t i = 0; i < firsts.size(); ++i) {
        lengths.push_back(starts[i + 1] - starts[i]);
    }

    const Buffer count = poisoned(gpu, 1);
    const Buffer output = poisoned<T>(gpu, input.length);
    const Buffer length_buffer = poisoned(gpu, input.length);
    ok(algo::run_length_encode(gpu.device, array, output, length_buffer, count, {key}, input.options));
    expect_start(output, firsts);
    expect_start(length_buffer, lengths);
    CHECK(read(count)[0] == firsts.size());

    const Buffer offsets = poisoned(gpu, input.length + 1);
    ok(output.fill(poison));
    ok(algo::unique(gpu.device, array, output, count, {key, offsets}, input.options));
    expect_start(output, firsts);
    expect_start(offsets, starts);
}

SHADER_TEST("runs are right around every tile boundary") {
    const auto check = [&](const Input<std::uint32_t>& input) {
        check_runs(gpu, input, input.array(), "", std::equal_to<>());
    };
    for (const std::uint32_t size : boundary_sizes(gpu, 16, gpu.is_cuda() ? 42 : 32)) {
        check({gpu, small_numbers(size, 2, size)});
    }
    check({gpu, Words(several_tiles(gpu), poison)});
    check({gpu, sequence(several_tiles(gpu))});
    check({gpu, small_numbers(several_tiles(gpu), 2, 1), {.stalled_groups = true}});
}

GPU_TEST("runs compare keys as sorts do") {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    const Input doubles(gpu, std::vector{0.0, -0.0, 1.0, nan, -nan, -1.0, -1.0, 5e-324, 0.0});
    const Buffer output = poisoned<double>(gpu, doubles.length);
    ok(algo::unique(gpu.device, doubles.array(), output, gpu.zeros(1)));
    expect_start(output, std::vector{0.0, 1.0, nan, -1.0, 5e-324, 0.0});

    Input particles(gpu, random_particles(several_tiles(gpu)));
    particles.options.shader = {particle_source};
    check_runs(gpu, particles, {particles.buffer, "Particle"}, "kind_of",
               [](const Particle& a, const Particle& b) { return a.kind == b.kind; });
}

GPU_TEST("selections are right with waves of every size") {
    const std::uint32_t size = several_tiles(gpu);
    for (const std::uint32_t wave_size : simulated_waves(gpu)) {
        CAPTURE(wave_size);
        check_flags(gpu, Input(gpu, sequence(size), {.wave_size = wave_size}), small_numbers(size, 2, 1));
    }
}

}  // namespace
}  // namespace ingot::test::algorithms_select
