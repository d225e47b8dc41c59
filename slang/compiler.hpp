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

/// `compile_shader`, throwing its errors.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options);
/// The same. It notes the files that it looked for, even if it throws.
CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                       std::map<std::string, std::string>& dependencies);

ThreadAccesses thread_accesses_of(const CompiledShader& shader);
/// Compiles a fused kernel, through the disk cache. Its groups are those of the first part.
CompiledShader compile_fused(std::vector<FusedPart> parts, const CompileTarget& target);

/// Throws, with the reason, unless there is an NVRTC whose code suits the target's GPU and driver. It loads none.
void check_nvrtc(const CompileTarget& target);

/// Compiles a shader's `cuda_source` into the kernel for another kind of launch, through the disk cache.
std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode);

/// Gives the storage image at each binding of descriptor set 0 its SPIR-V format, for a device that must be told. The
/// result has only the code and what that needs of a device.
CompiledShader declare_image_formats(std::span<const std::byte> spirv, std::vector<std::uint32_t> formats);

}  // namespace ingot
