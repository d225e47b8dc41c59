#include "slang/compiler.hpp"

#include "slang/archive.hpp"
#include "slang/cache.hpp"
#include "slang/compiler_process.hpp"
#include "support/exit_gate.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/os.hpp"

#include <algorithm>
#include <array>
#include <mutex>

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

/// What a major version of NVRTC needs. Its code loads on every driver of the same or a later major version.
struct NvrtcNeeds {
    std::uint32_t major;
    std::uint32_t architecture;
    std::uint32_t driver;
};
[[maybe_unused]] constexpr std::array<NvrtcNeeds, 2> nvrtc_versions{{{13, 75, 580}, {12, 70, 525}}};

Compiler find_nvrtc([[maybe_unused]] const CompileTarget& target) {
#ifdef INGOT_NVRTC_FOLDER
    const auto name_of = [](const NvrtcNeeds& each) { return fmt::format("libnvrtc.so.{}", each.major); };
    std::vector<std::string> names;
    std::vector<std::string> unsuited;
    std::string reasons;
    for (const NvrtcNeeds& each : nvrtc_versions) {
        const bool suits_driver = target.cuda_version == 0 || target.cuda_version / 1000 >= each.major;
        if (suits_driver && target.architecture >= each.architecture) {
            names.push_back(name_of(each));
            continue;
        }
        unsuited.push_back(name_of(each));
        reasons += suits_driver ? fmt::format("NVRTC {} compiles for sm_{} and later, not for sm_{}; ", each.major,
                                              each.architecture, target.architecture)
                                : fmt::format("code from NVRTC {} needs driver {} or later; ", each.major, each.driver);
    }
    if (names.empty()) {
        fail(ErrorCode::unsupported, "{}no version of NVRTC will do", reasons);
    }
    std::vector<fs::path> folders{INGOT_NVRTC_FOLDER};
    for (const fs::path& root : os::cuda_toolkit_roots()) {
        folders.insert(folders.end(), {root / "lib64", root / "lib"});
    }
    const Result<fs::path> path = guarded([&] { return os::find_library("INGOT_NVRTC_LIBRARY", names, folders); });
    if (!path) {
        fail(path.error().code, "{}{}", reasons, path.error().message);
    }
    const std::string file = fs::canonical(path.value()).filename().string();
    if (std::ranges::any_of(unsuited, [&](const std::string& name) { return file.starts_with(name); })) {
        fail(ErrorCode::unavailable, "{}INGOT_NVRTC_LIBRARY names {}", reasons, file);
    }
    return {path.value()};
#else
    fail(ErrorCode::unavailable, "Ingot was built with INGOT_WITH_CUDA off");
#endif
}

/// The latest that suits the target's GPU and driver.
const Compiler& nvrtc(const CompileTarget& target) {
    struct Found {
        std::mutex mutex;
        std::map<std::pair<std::uint32_t, std::uint32_t>, Compiler> by_target;
    };
    static Found* const found = new Found;  // Never destroyed: other threads may compile during the exit.
    const std::scoped_lock lock(found->mutex);
    const std::pair key(target.architecture, target.cuda_version);
    const auto known = found->by_target.find(key);
    return (known != found->by_target.end() ? known : found->by_target.emplace(key, find_nvrtc(target)).first)->second;
}

bool needs_nvrtc(Target target) { return target == Target::ptx || target == Target::cubin; }

/// Paths go in as given: diagnostics quote them, and the entry's dependencies say what they led to.
CacheKey key_for(CompileJob job) {
    const bool has_nvrtc = needs_nvrtc(job.target.format);
    std::string compilers = slang().identity + '\n' + (has_nvrtc ? nvrtc(job.target).identity : "");
    job.target.architecture = has_nvrtc ? job.target.architecture : 0;
    job.target.cuda_version = 0;
    Archive<Writer> archive;
    archive(job, compilers);
    return {hash_of(archive.bytes)};
}

/// From the cache, or else from the compiler process.
CompiledShader run(CompileJob job, Dependencies& dependencies) {
    const ExitDelay delay;
    const CacheKey key = key_for(job);
    job.folder = folder_of(job.shader);
    if (std::optional<CompiledShader> cached = load_cached(key, job.folder, dependencies)) {
        return std::move(*cached);
    }
    job.slang = slang().path;
    job.nvrtc = needs_nvrtc(job.target.format) ? nvrtc(job.target).path : fs::path();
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

ThreadAccesses thread_accesses_of(const CompiledShader& shader) {
    ThreadAccesses accesses;
    Archive<Reader>{shader.analysis}(accesses);
    return accesses;
}

CompiledShader compile_fused(std::vector<FusedPart> parts, const CompileTarget& target) {
    Dependencies none;  // The parts' digests stand for their files.
    CompileJob job{
        CompileJob::Kind::fused, {.path = "a fused kernel"}, target, {.float_mode = parts[0].options.float_mode}};
    job.parts = std::move(parts);
    CompiledShader result = run(std::move(job), none);
    result.target = target;
    return result;
}

void check_nvrtc(const CompileTarget& target) { nvrtc(target); }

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
    return guarded([&] { return ShaderDesc{read_source(path), path, options, true, folder_of({})}; });
}

}  // namespace ingot
