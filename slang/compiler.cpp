#include "slang/compiler.hpp"

#include "slang/archive.hpp"
#include "slang/cache.hpp"
#include "slang/compiler_process.hpp"
#include "support/exit_gate.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/os.hpp"

#include <array>

namespace ingot {
namespace {

namespace fs = std::filesystem;

/// A compiler's library, found without loading it.
struct Compiler {
    fs::path path;
    std::string identity = os::file_identity(path);
};

const Compiler& slang() {
    static const Compiler found{os::find_library(
        "INGOT_SLANG_LIBRARY", std::array<std::string, 1>{INGOT_SLANG_FILE_NAME}, {INGOT_SLANG_FOLDER})};
    return found;
}

const Compiler& nvrtc() {
#ifdef INGOT_NVRTC_FOLDER
    static const Compiler found{[] {
        std::vector<fs::path> folders{INGOT_NVRTC_FOLDER};
        for (const fs::path& root : os::cuda_toolkit_roots()) {
            folders.insert(folders.end(), {root / "lib64", root / "lib"});
        }
        return os::find_library("INGOT_NVRTC_LIBRARY", std::array<std::string, 2>{"libnvrtc.so.13", "libnvrtc.so.12"},
                                folders);
    }()};
    return found;
#else
    fail(ErrorCode::unavailable, "Ingot was built with INGOT_WITH_CUDA off");
#endif
}

bool needs_nvrtc(Target target) { return target == Target::ptx || target == Target::cubin; }

/// Paths go in as given: diagnostics quote them, and the entry's dependencies say what they led to.
CacheKey key_for(CompileJob job) {
    const bool has_nvrtc = needs_nvrtc(job.target.format);
    job.target.architecture = has_nvrtc ? job.target.architecture : 0;
    std::string compilers = slang().identity + '\n' + (has_nvrtc ? nvrtc().identity : "");
    Archive<Writer> archive;
    archive(job, compilers);
    return {hash_of(archive.bytes)};
}

/// From the cache, or else from the compiler process.
CompiledShader run(CompileJob job, Dependencies& dependencies) {
    const ExitDelay delay;
    const CacheKey key = key_for(job);
    if (std::optional<CompiledShader> cached = load_cached(key, dependencies)) {
        return std::move(*cached);
    }
    job.slang = slang().path;
    job.nvrtc = needs_nvrtc(job.target.format) ? nvrtc().path : fs::path();
    CompileOutcome outcome = run_in_compiler_process(std::move(job));
    for (const auto& [path, hash] : outcome.dependencies) {
        dependencies[path] = hash;
    }
    if (outcome.failed) {
        throw Failure(outcome.error);
    }
    store_cached(key, outcome.shader, dependencies);
    return std::move(outcome.shader);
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
    CompiledShader result = run({CompileJob::Kind::shader, shader, target, options}, dependencies);
    result.target = target;
    for (const std::string& warning : result.warnings) {
        log(LogLevel::warning, warning);
    }
    return result;
}

std::vector<std::byte> compile_cuda_variant(const std::string& cuda_source, driver::LaunchMode mode,
                                            const CompileTarget& target, FloatMode float_mode) {
    const char* choice = mode == driver::LaunchMode::indirect ? "#define INGOT_INDIRECT\n" : "#define INGOT_BATCH\n";
    Dependencies none;
    return run({CompileJob::Kind::cuda_source, {choice + cuda_source}, target, {.float_mode = float_mode}}, none).code;
}

CompiledShader declare_image_formats(std::span<const std::byte> spirv, std::vector<std::uint32_t> formats) {
    Dependencies none;
    const std::string bytes(reinterpret_cast<const char*>(spirv.data()), spirv.size());
    return run({.kind = CompileJob::Kind::image_formats, .shader = {bytes}, .formats = std::move(formats)}, none);
}

Result<CompiledShader> compile_shader(const ShaderDesc& shader, const CompileTarget& target,
                                      const PipelineOptions& options) {
    return guarded([&] { return compile(shader, target, options); });
}

Result<ShaderDesc> read_shader(const fs::path& path, const ShaderOptions& options) {
    return guarded([&] { return ShaderDesc{read_source(path), path, options, true}; });
}

}  // namespace ingot
