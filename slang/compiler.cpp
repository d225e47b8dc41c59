#include "slang/compiler.hpp"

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
CacheKey key_for(const CompileJob& job) {
    const auto number = [](auto value) { return static_cast<std::uint64_t>(value); };
    const CompileTarget& target = job.target;
    const ShaderOptions& options = job.shader.options;
    CacheKey key;
    key.add(number(job.kind)).add(job.shader.source).add(job.shader.path.string()).add(slang().identity);
    key.add(number(target.format))
        .add(number(target.checked))
        .add(target.keeps_denormals)
        .add(target.keeps_specials)
        .add(target.rounds_to_nearest);
    key.add(job.options.entry)
        .add(number(job.options.float_mode))
        .add(number(job.options.bounds_checks))
        .add(number(options.optimization));
    if (needs_nvrtc(target.format)) {
        key.add(target.architecture).add(nvrtc().identity);
    }
    key.add(job.formats.size()).add(options.search_paths.size());
    for (const std::uint32_t format : job.formats) {
        key.add(format);
    }
    for (const fs::path& path : options.search_paths) {
        key.add(path.string());
    }
    for (const Define& define : options.defines) {
        key.add(define.name).add(define.value);
    }
    return key;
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
