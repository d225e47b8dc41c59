#include "slang/toolchain.hpp"

#include "slang/cache.hpp"
#include "slang/compiler_process.hpp"
#include "slang/stored.hpp"
#include "support/exit_gate.hpp"
#include "support/failure.hpp"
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
    job.slang = slang().identity;
    job.nvrtc = has_nvrtc ? nvrtc(job.target).identity : "";
    job.target.architecture = has_nvrtc ? job.target.architecture : 0;
    job.target.cuda_version = 0;
    const auto forget_names = [](PipelineOptions& options) {
        options.name = options.variant = "";
        options.prepare_indirect = options.prepare_batch = false;
    };
    forget_names(job.options);
    for (FusedPart& part : job.parts) {
        forget_names(part.options);
    }
    job.shader.is_file = false;
    job.shader.folder.clear();
    return {hash_of(stored::bytes_of(job))};
}

}  // namespace

bool has_toolchain() {
    return guarded([] { return std::pair(slang().path, find_compiler_program()); }).ok();
}

void require_nvrtc(const CompileTarget& target) { nvrtc(target); }

CompiledShader run_toolchain(CompileJob job, Dependencies& dependencies) {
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
    outcome.dependencies.assign(dependencies.begin(), dependencies.end());
    store_cached(key, outcome);
    return std::move(outcome.shader);
}

}  // namespace ingot
