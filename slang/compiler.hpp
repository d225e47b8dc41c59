#pragma once

#include <ingot/compiler.hpp>
#include <ingot/driver.hpp>

#include <map>

#include <cstddef>
#include <string>
#include <vector>

namespace ingot {

/// `compile_shader`, throwing its errors.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options);
/// The same. It notes the files that it looked for, even if it throws.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                       std::map<std::string, std::string>& dependencies);

/// Compiles a shader's `cuda_source` into the kernel for another kind of launch, through the disk cache.
std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode);

}  // namespace ingot
