#pragma once

#include <ingot/compiler.hpp>
#include <ingot/driver.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace ingot {

/// `compile_shader`, throwing its errors.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options);

/// Compiles a shader's `cuda_source` into the kernel for another kind of launch, through the disk cache.
std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode);

}  // namespace ingot
