#pragma once

/// What nvcc builds from tensor_baselines.cu, as a library of its own. Each call returns 0, or a status of cuBLASLt or
/// of the CUDA runtime.

#include <cstddef>
#include <cstdint>

extern "C" {

/// A batch of packed row-major products, with the algorithm that cuBLASLt ranks first and 32 MiB of workspace.
struct BaselineMatmul;
enum class BaselineType { f32, f16, bf16 };

int baseline_matmul_create(BaselineMatmul** made, BaselineType type, int batch, int m, int n, int k);
int baseline_matmul_run(BaselineMatmul* matmul, std::uint64_t a, std::uint64_t b, std::uint64_t c, void* stream);
void baseline_matmul_destroy(BaselineMatmul* matmul);

/// `cub::DeviceReduce::Sum` of floats. With no scratch memory, it only says how much it needs.
int baseline_sum(std::uint64_t scratch, std::size_t* scratch_bytes, std::uint64_t input, std::uint64_t output,
                 int count, void* stream);
}
