#include "bench/tensor_work.hpp"

#include "bench/data.hpp"
#include "support/basics.hpp"

#include <cmath>
#include <numeric>
#include <random>

namespace ingot::bench {
namespace {

/// The words that an input repeats, and the numbers that they hold.
struct Tile {
    Words words;
    std::vector<float> values;
};

/// The numbers lean to the positive side, so that a term that is lost shows in a long sum.
const Tile& tile_of(DType type, std::size_t input) {
    static std::map<std::pair<DType, std::size_t>, Tile> tiles;
    Tile& tile = tiles[{type, input}];
    if (tile.words.empty()) {
        std::vector<float> values;
        for (const std::uint32_t word : random_words(tile_words * word_bytes / size_of(type))) {
            values.push_back((static_cast<float>(word) * 0x1p-32F) - 0.375F);
        }
        const Tensor typed = unwrap(ops::cast(unwrap(Tensor::from({}, std::span{values}, {values.size()})), type));
        tile.words.resize(tile_words);
        unwrap(typed.read_bytes(std::as_writable_bytes(std::span{tile.words})));
        tile.values = unwrap(unwrap(ops::cast(typed, DType::f32)).read<float>());
    }
    return tile;
}

/// One element of the result in doubles, and the sum of its terms' sizes.
std::pair<double, double> expected_element(const Einsum& work, std::uint64_t element) {
    struct Loop {
        std::uint64_t extent;
        std::array<std::uint64_t, 2> strides{};
    };
    std::map<char, Loop> loops;
    std::vector<const std::vector<float>*> values;
    for (const std::string& letters : work.inputs) {
        for (std::size_t axis = 0; axis < letters.size(); ++axis) {
            loops.try_emplace(letters[axis], Loop{work.extents.at(letters[axis])})
                .first->second.strides.at(values.size()) = work.count(letters.substr(axis + 1));
        }
        values.push_back(&tile_of(work.type, values.size()).values);
    }
    std::array<std::uint64_t, 2> start{};
    const auto advance = [](std::array<std::uint64_t, 2>& at, const Loop& loop, std::uint64_t& index) {
        at = {at[0] + (index % loop.extent * loop.strides[0]), at[1] + (index % loop.extent * loop.strides[1])};
        index /= loop.extent;
    };
    for (const char letter : std::string(work.output.rbegin(), work.output.rend())) {
        advance(start, loops.extract(letter).mapped(), element);
    }
    std::uint64_t terms = 1;
    for (const auto& [letter, loop] : loops) {
        terms *= loop.extent;
    }
    std::pair<double, double> sums;
    for (std::uint64_t i = 0; i < terms; ++i) {
        std::array at = start;
        std::uint64_t index = i;
        for (const auto& [letter, loop] : loops) {
            advance(at, loop, index);
        }
        double term = 1;
        for (std::size_t input = 0; input < values.size(); ++input) {
            term *= (*values[input])[at[input] % values[input]->size()];
        }
        sums = {sums.first + term, sums.second + std::abs(term)};
    }
    return sums;
}

/// Checks the first and last elements of the result, and random ones.
template <class Memory>
void check_result(const Einsum& work, const Memory& output) {
    const std::uint64_t count = work.count(work.output);
    const std::size_t size = size_of(work.type);
    const double rounding = work.type == DType::f32 ? 0 : 0x1p-8;
    std::mt19937_64 random(std::random_device{}());
    for (std::uint64_t i = 0; i < std::min<std::uint64_t>(count, 100); ++i) {
        const std::uint64_t element = i < 2 ? i * (count - 1) : random() % count;
        std::array<std::uint32_t, 1> word{};
        read_words(output, word, element * size / word_bytes);
        const auto bytes = std::as_bytes(std::span(word)).subspan(element * size % word_bytes, size);
        const Tensor typed = unwrap(Tensor::from_bytes({}, work.type, bytes, {}));
        const double found = unwrap(unwrap(ops::cast(typed, DType::f64)).template at<double>({}));
        const auto [expected, scale] = expected_element(work, element);
        if (!(std::abs(found - expected) <= (rounding * std::abs(expected)) + (1e-5 * scale))) {
            fail(ErrorCode::driver_failed, "wrong result of {}: element {} is {}, not {}", work.subscripts(), element,
                 found, expected);
        }
    }
}

constexpr std::uint32_t nans = 0xffffffff;

class EinsumSide final : public Side {
public:
    EinsumSide(std::function<void()> call, std::function<void()> wait, std::function<void()> spoil,
               std::function<void()> check)
        : call_(std::move(call)), wait_(std::move(wait)), spoil_(std::move(spoil)), check_(std::move(check)) {}

    void verify() override {
        spoil_();
        call_();
        check_();
    }

    Microseconds sample() override {
        const Microseconds all = timed([&] {
            for (int i = 0; i < calls_in_sample; ++i) {
                call_();
            }
            wait_();
        });
        return all / calls_in_sample;
    }

private:
    std::function<void()> call_;
    std::function<void()> wait_;
    std::function<void()> spoil_;
    std::function<void()> check_;
};

}  // namespace

Shape Einsum::shape(const std::string& letters) const {
    Shape all;
    all.reserve(letters.size());
    for (const char letter : letters) {
        all.push_back(extents.at(letter));
    }
    return all;
}

std::uint64_t Einsum::count(const std::string& letters) const {
    const Shape all = shape(letters);
    return std::accumulate(all.begin(), all.end(), std::uint64_t{1}, std::multiplies());
}

std::string Einsum::subscripts() const {
    return inputs[0] + (inputs.size() > 1 ? "," + inputs[1] : "") + "->" + output;
}

TensorMemory::TensorMemory(const Device& device, DType type, std::uint64_t bytes) {
    for (std::size_t i = 0; i < 3; ++i) {
        buffers.push_back(create_bytes(device, bytes));
    }
    write_tiled(buffers[0], tile_of(type, 0).words, bytes);
    write_tiled(buffers[1], tile_of(type, 1).words, bytes);
}

TensorMemory::TensorMemory(const Cuda& cuda, DType type, std::uint64_t bytes) {
    for (std::size_t i = 0; i < 3; ++i) {
        raw.emplace_back(cuda, bytes);
    }
    write_tiled(raw[0], tile_of(type, 0).words, bytes);
    write_tiled(raw[1], tile_of(type, 1).words, bytes);
}

std::unique_ptr<Side> ingot_side(const Device& device, const TensorMemory& memory, const Einsum& work,
                                 TensorCall call) {
    std::vector<Tensor> inputs;
    inputs.reserve(work.inputs.size());
    for (const std::string& letters : work.inputs) {
        inputs.push_back(unwrap(Tensor::wrap(device, memory.buffers[inputs.size()], work.type, work.shape(letters))));
    }
    const Buffer& output = memory.buffers.back();
    const ops::Options options{.out = unwrap(Tensor::wrap(device, output, work.type, work.shape(work.output)))};
    return std::make_unique<EinsumSide>([=, own = std::move(call)] { unwrap(own(inputs, options)); },
                                        [=] { unwrap(device.wait_idle()); }, [=] { unwrap(output.fill(nans)); },
                                        [=] { check_result(work, output); });
}

std::unique_ptr<Side> raw_side(const Cuda& cuda, const TensorMemory& memory, const Einsum& work, RawCall call) {
    const std::vector<DeviceMemory>& raw = memory.raw;
    return std::make_unique<EinsumSide>(
        [&raw, own = std::move(call)] { own(raw[0].address(), raw[1].address(), raw[2].address()); },
        [&cuda] { cuda.synchronize(); },
        [&raw, &cuda, words = divide_up(work.bytes(work.output), word_bytes)] {
            BENCH_CUDA(cuMemsetD32Async, raw[2].address(), nans, words, cuda.stream());
        },
        [&raw, work] { check_result(work, raw[2]); });
}

std::unique_ptr<Side> copy_side(const Cuda& cuda, const TensorMemory& memory) {
    return raw_side(cuda, memory, {{"i"}, "i", {{'i', copied_bytes / 4}}},
                    [&cuda](CUdeviceptr from, CUdeviceptr, CUdeviceptr to) {
                        BENCH_CUDA(cuMemcpyDtoDAsync, to, from, copied_bytes, cuda.stream());
                    });
}

}  // namespace ingot::bench
