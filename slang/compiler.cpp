#include "slang/compiler.hpp"

#include "slang/cache.hpp"
#include "slang/cuda_lowering.hpp"
#include "slang/front_end.hpp"
#include "slang/nvrtc.hpp"
#include "slang/spirv_lowering.hpp"
#include "support/exit_gate.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/os.hpp"

#include <algorithm>

namespace ingot {
namespace {

namespace fs = std::filesystem;

bool needs_nvrtc(Target target) { return target == Target::ptx || target == Target::cubin; }

std::vector<std::byte> bytes_of(std::string_view text) {
    const auto bytes = std::as_bytes(std::span(text));
    return {bytes.begin(), bytes.end()};
}

CacheKey key_for(std::string_view source, const CompileTarget& target, FloatMode float_mode) {
    CacheKey key;
    key.add(source)
        .add(static_cast<std::uint64_t>(target.format))
        .add(static_cast<std::uint64_t>(float_mode))
        .add(slang_identity());
    if (needs_nvrtc(target.format)) {
        key.add(target.architecture).add(nvrtc_identity());
    }
    return key;
}

/// Paths go in as given: diagnostics quote them, and the entry's dependencies say what they led to.
CacheKey key_for(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options) {
    CacheKey key = key_for(shader.source, target, options.float_mode);
    key.add(shader.path.string()).add(options.entry).add(static_cast<std::uint64_t>(shader.options.optimization));
    key.add(target.checked ? 1U : 0U).add(shader.options.search_paths.size());
    for (const fs::path& path : shader.options.search_paths) {
        key.add(path.string());
    }
    for (const Define& define : shader.options.defines) {
        key.add(define.name).add(define.value);
    }
    return key;
}

/// The shader as Slang should get it: with no byte-order mark, since text may be put before the source.
ShaderDesc checked_text(ShaderDesc shader) {
    if (constexpr std::string_view mark = "\xEF\xBB\xBF"; shader.source.starts_with(mark)) {
        shader.source.erase(0, mark.size());
    }
    if (const std::size_t zero = shader.source.find('\0'); zero != std::string::npos) {
        fail(ErrorCode::compile_failed, "{} is not UTF-8 text, or UTF-16 with a byte-order mark: byte {} is zero",
             shader.path.string(), zero);
    }
    return shader;
}

CompiledShader compile_afresh(const CacheKey& key, const ShaderDesc& shader, const CompileTarget& target,
                              const PipelineOptions& options, Dependencies& dependencies) {
    SlangOutput output = run_slang(checked_text(shader), target, options, dependencies);
    CompiledShader result{
        .target = target, .print_formats = std::move(output.print_formats), .warnings = std::move(output.warnings)};
    if (target.format == Target::spirv) {
        lower_spirv(output.code, options.float_mode, output.interface, result);
    } else if (target.format == Target::wgsl) {
        result.code = bytes_of(output.code.c_str());
        result.symbol = output.symbol;
    } else {
        lower_cuda(output.code, output.interface, result);
        if (needs_nvrtc(target.format)) {
            result.code = run_nvrtc(result.cuda_source, target, options.float_mode);
        } else {
            const std::string source = std::exchange(result.cuda_source, {});
            result.code = bytes_of(cuda_prelude_for(source) + source.substr(source.find('\n')));
        }
    }
    result.reflection = std::move(output.interface.reflection);
    store_cached(key, result, dependencies);
    return result;
}

}  // namespace

CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options) {
    Dependencies dependencies;
    return compile(shader, target, options, dependencies);
}

CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                       Dependencies& dependencies) {
    const ExitDelay delay;
    if (shader.source.size() > max_shader_bytes) {
        fail(ErrorCode::limit_exceeded, "{} is larger than the limit of {} bytes", shader.path.string(),
             max_shader_bytes);
    }
    if (target.checked && target.format == Target::wgsl) {
        fail(ErrorCode::unsupported, "there is no checked mode for WGSL");
    }
    const CacheKey key = key_for(shader, target, options);
    std::optional<CompiledShader> cached = load_cached(key, dependencies);
    CompiledShader result = cached ? std::move(*cached) : compile_afresh(key, shader, target, options, dependencies);
    result.target = target;
    for (const std::string& difference : layout_differences(result.reflection)) {
        const std::string message = fmt::format("{}: {}", shader.path.string(), difference);
        if (options.strict_layout) {
            throw Failure({ErrorCode::layout_mismatch, message});
        }
        result.warnings.push_back(message);
    }
    for (const std::string& warning : result.warnings) {
        log(LogLevel::warning, warning);
    }
    return result;
}

std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode) {
    const ExitDelay delay;
    const std::string source = cuda_source_for(cuda_source, mode);
    const CacheKey key = key_for(source, target, float_mode);
    if (Dependencies none; auto cached = load_cached(key, none)) {
        return std::move(cached->code);
    }
    const CompiledShader result{.target = target, .code = run_nvrtc(source, target, float_mode)};
    store_cached(key, result, {});
    return result.code;
}

Result<CompiledShader> compile_shader(const ShaderDesc& shader, const CompileTarget& target,
                                      const PipelineOptions& options) {
    return guarded([&] { return compile(shader, target, options); });
}

Result<ShaderDesc> read_shader(const fs::path& path, const ShaderOptions& options) {
    return guarded([&] { return ShaderDesc{read_source(path), path, options, true}; });
}

}  // namespace ingot
