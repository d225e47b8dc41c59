#include "slang/compiler.hpp"

#include "slang/packs_in_use.hpp"
#include "slang/stored.hpp"
#include "slang/toolchain.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Code that came from a pack has no source to make more code of.
bool has_source(const CompileJob& job) {
    return job.kind == CompileJob::Kind::shader || (!job.shader.source.starts_with(packed_source_mark) &&
                                                    std::ranges::none_of(job.parts, is_pack, &FusedPart::shader));
}

std::string name_of(const CompileJob& job) {
    switch (job.kind) {
        case CompileJob::Kind::indirect: return "the pipeline's kernel for indirect dispatches";
        case CompileJob::Kind::batch: return "the pipeline's kernel for batches";
        case CompileJob::Kind::fused: return "the fused kernel";
        case CompileJob::Kind::shader: break;
    }
    const std::string& entry = job.options.name.empty() ? job.options.entry : job.options.name;
    return fmt::format("{}{}", entry.empty() ? "" : fmt::format("\"{}\" of ", entry), job.shader.path.string());
}

/// The compiler comes first, because it also sees a new file that hides an import.
CompiledShader run(const CompileJob& job, Dependencies& dependencies) {
    Result<CompiledShader> result = has_source(job) ? guarded([&] { return run_toolchain(job, dependencies); })
                                                    : Error{ErrorCode::unavailable, "a pack has no source to compile"};
    if (result) {
        note_job(job, result.value(), dependencies);
    } else if (const Error cause = result.error(); cause.code == ErrorCode::unavailable) {
        if (!has_packs_in_use()) {
            fail(cause.code, "{} cannot be compiled, and no pack is in use: {}", name_of(job), cause.message);
        }
        result = find_packed(job, name_of(job));
        if (!result) {
            fail(cause.code, "{}; a PackRecorder packs all that a run compiles. It cannot be compiled here: {}",
                 result.error().message, cause.message);
        }
    }
    CompiledShader shader = unwrap(std::move(result));
    shader.target = job.target;
    return shader;
}

}  // namespace

CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options) {
    Dependencies dependencies;
    return compile(shader, target, options, dependencies);
}

CompiledShader compile(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                       Dependencies& dependencies) {
    if (shader.source.size() > max_shader_bytes) {
        fail(ErrorCode::limit_exceeded, "{} is larger than the limit of {} bytes", shader.path.string(),
             max_shader_bytes);
    }
    if (target.checked && target.format == Target::wgsl) {
        fail(ErrorCode::unsupported, "there is no checked mode for WGSL");
    }
    if (!options.variant.empty()) {
        fail(ErrorCode::invalid_argument, "{} is source, and only a pack has variants such as \"{}\"",
             shader.path.string(), options.variant);
    }
    CompiledShader result = run({CompileJob::Kind::shader, shader, target, options}, dependencies);
    for (const std::string& warning : result.warnings) {
        log(LogLevel::warning, warning);
    }
    return result;
}

ThreadAccesses thread_accesses_of(const CompiledShader& shader) { return stored::read_accesses(shader.analysis); }

CompiledShader compile_fused(std::vector<FusedPart> parts, const CompileTarget& target) {
    Dependencies none;  // The parts' digests stand for their files.
    CompileJob job{
        CompileJob::Kind::fused, {.path = "a fused kernel"}, target, {.float_mode = parts[0].options.float_mode}};
    job.parts = std::move(parts);
    return run(job, none);
}

void check_cuda_target(const CompileTarget& target) {
    constexpr std::uint32_t oldest_packed = 75;
    if (target.architecture < oldest_packed || (has_toolchain() && !has_packs_in_use())) {
        require_nvrtc(target);
    }
}

std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode) {
    const auto kind = mode == driver::LaunchMode::indirect ? CompileJob::Kind::indirect : CompileJob::Kind::batch;
    Dependencies none;
    return run({kind, {cuda_source}, target, {.float_mode = float_mode}}, none).code;
}

Result<CompiledShader> compile_shader(const ShaderDesc& shader, const CompileTarget& target,
                                      const PipelineOptions& options) {
    return guarded([&] {
        if (!is_pack(shader)) {
            return compile(shader, target, options);
        }
        const PackFile pack({std::shared_ptr<void>(), &shader});
        return pack.code_of(pack.choose(options), target);
    });
}

Result<std::vector<std::string>> entry_points(const ShaderDesc& shader) {
    return guarded([&]() -> std::vector<std::string> {
        if (is_pack(shader)) {
            return PackFile({std::shared_ptr<void>(), &shader}).entry_points();
        }
        const auto compile_for = [&](Target format) {
            Dependencies unused;
            return guarded([&] { return run_toolchain({.shader = shader, .target = {format}}, unused); });
        };
        Result<CompiledShader> only = compile_for(Target::cuda);
        if (!only && only.error().code == ErrorCode::unsupported) {
            only = compile_for(Target::spirv);
        }
        const std::size_t at = only ? std::string::npos : only.error().message.rfind(before_entry_points);
        if (at == std::string::npos || only.error().code != ErrorCode::invalid_argument) {
            return {unwrap(std::move(only)).reflection.entry};
        }
        const auto names = split_list(std::string_view(only.error().message).substr(at + before_entry_points.size()));
        return {names.begin(), names.end()};
    });
}

Result<ShaderDesc> read_shader(const std::filesystem::path& path, const ShaderOptions& options) {
    return guarded([&] { return ShaderDesc{read_source(path), path, options, true, folder_of({})}; });
}

}  // namespace ingot
