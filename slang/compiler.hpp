#pragma once

#include "slang/ir/fused_shader.hpp"
#include "slang/ir/thread_accesses.hpp"

#include <ingot/compiler.hpp>
#include <ingot/driver.hpp>

#include <map>

#include <cstddef>
#include <string>
#include <vector>

namespace ingot {

/// `compile_shader` for source, throwing its errors.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options);
/// The same. It notes the files that it looked for, even if it throws.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                       std::map<std::string, std::string>& dependencies);

ThreadAccesses thread_accesses_of(const CompiledShader& shader);
/// Compiles a fused kernel, through the disk cache. Its groups are those of the first part.
CompiledShader compile_fused(std::vector<FusedPart> parts, const CompileTarget& target);

/// Throws, with the reason, if the process compiles its shaders and has no NVRTC that suits the target's GPU and
/// driver.
void check_cuda_target(const CompileTarget& target);

/// Compiles a shader's `cuda_source` into the kernel for another kind of launch, through the disk cache.
std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode);

}  // namespace ingot
