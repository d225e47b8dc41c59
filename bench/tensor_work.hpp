#pragma once

/// What the tensor rows share: random operands, a check of any einsum on them, and the two kinds of side.

#include "bench/cuda.hpp"
#include "bench/row.hpp"

#include <ingot/tensor_ops.hpp>

#include <map>
#include <string>
#include <vector>

namespace ingot::bench {

/// A product, a sum or a permutation of packed row-major operands.
struct Einsum {
    std::vector<std::string> inputs;
    std::string output;
    std::map<char, std::uint64_t> extents;
    DType type = DType::f32;

    Shape shape(const std::string& letters) const;
    std::uint64_t count(const std::string& letters) const;
    std::uint64_t bytes(const std::string& letters) const { return count(letters) * size_of(type); }
    std::string subscripts() const;
};

/// Random memory for one side: the inputs, and an output of up to `bytes` each. Cases can share it.
class TensorMemory {
public:
    TensorMemory(const Device& device, DType type, std::uint64_t bytes);
    TensorMemory(const Cuda& cuda, DType type, std::uint64_t bytes);

    /// The output is the last.
    std::vector<Buffer> buffers;
    std::vector<DeviceMemory> raw;
};

/// A sample is this many calls one after the other, and a wait; its time is for one call.
inline constexpr int calls_in_sample = 10;

using TensorCall = std::function<Result<Tensor>(const std::vector<Tensor>&, const ops::Options&)>;
/// It gets the addresses of the two inputs and the output.
using RawCall = std::function<void(CUdeviceptr, CUdeviceptr, CUdeviceptr)>;

std::unique_ptr<Side> ingot_side(const Device& device, const TensorMemory& memory, const Einsum& work, TensorCall call);
std::unique_ptr<Side> raw_side(const Cuda& cuda, const TensorMemory& memory, const Einsum& work, RawCall call);

inline constexpr std::uint64_t copied_bytes = std::uint64_t{1} << 30;
/// A device copy of that many bytes, which gives the memory's rate.
std::unique_ptr<Side> copy_side(const Cuda& cuda, const TensorMemory& memory);

}  // namespace ingot::bench
