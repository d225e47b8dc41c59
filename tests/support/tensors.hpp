#pragma once

/// Random tensors with awkward layouts, and a float64 einsum that shares no code with the library's.

#include "tests/support/harness.hpp"

#include <map>
#include <random>

namespace ingot::test {

using Reals = std::vector<double>;

/// Any tensor's elements, in row-major order.
Reals reals(const Tensor& tensor);
/// A contiguous tensor of these values, converted on the host.
Tensor tensor_of(const Place& place, DType type, const Shape& shape, const Reals& values, const std::string& name = {});
/// 0, 1, 2 and so on.
Tensor counting(const Place& place, DType type, const Shape& shape, const std::string& name = {});
/// The host, and then the GPU.
std::vector<Place> places(const Gpu& gpu);

enum class Arrangement {
    packed,
    /// Packed, with its axes in a random order.
    shuffled,
    /// Also with gaps, axes that run backwards, and a start that is aligned to nothing.
    awkward,
};

class RandomTensors {
public:
    RandomTensors(Place place, std::uint32_t seed) : place_(std::move(place)), engine_(seed) {}

    /// From `low` to `high`, both included.
    std::uint64_t between(std::uint64_t low, std::uint64_t high) { return low + (engine_() % (high - low + 1)); }
    std::string shuffled(std::string letters);
    /// Floats lie between -1 and 1, and integers between 0 and 100. The storage has values between the elements too.
    Tensor make(DType type, const Shape& shape, Arrangement arrangement = Arrangement::packed);

private:
    Place place_;
    std::mt19937 engine_;
};

/// All of a tensor's storage, as a vector.
Tensor storage_of(const Tensor& tensor);

struct Expected {
    Shape shape;
    Reals values;
    /// The sums of the terms' sizes, which rounding errors are relative to.
    Reals scales;
};

/// One string of letters for each operand, with no ellipsis.
Expected reference_einsum(const std::vector<std::string>& inputs, const std::string& output,
                          const std::vector<Tensor>& operands);
/// Allows for sums in f32 or f64, and for `roundings` to the tensor's own type.
void check_close(const Tensor& actual, const Expected& expected, int roundings = 1);
/// The tolerance is relative, or absolute for values below 1. NaNs and infinities must match.
void check_near(const Reals& values, const Reals& expected, double tolerance);

}  // namespace ingot::test
