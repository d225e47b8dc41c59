#pragma once

/// NVRTC, loaded on first use. It needs no GPU.

#include "slang/compile_job.hpp"

#include <cstddef>
#include <string>
#include <vector>

namespace ingot {

/// Compiles generated CUDA to PTX or a cubin, with the library that the job names. For a GPU newer than NVRTC knows,
/// the "cubin" is PTX, which the driver loads just the same.
std::vector<std::byte> run_nvrtc(const std::string& source, const CompileJob& job);

}  // namespace ingot
