#pragma once

/// NVRTC, loaded on first use. It needs no GPU.

#include <ingot/compiler.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace ingot {

/// Names the NVRTC library that would be loaded, without loading it.
const std::string& nvrtc_identity();

/// Compiles lowered CUDA source to PTX or a cubin. For a GPU newer than NVRTC knows, the "cubin" is PTX, which the
/// driver loads just the same. Thread-safe.
std::vector<std::byte> run_nvrtc(const std::string& source, const CompileTarget& target, FloatMode float_mode);

}  // namespace ingot
