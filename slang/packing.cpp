// Making packs, from shaders or from what a recorder has noted.
#include "shaders/embedded.hpp"
#include "slang/pack_imports.hpp"
#include "slang/packs_in_use.hpp"
#include "slang/stored.hpp"
#include "slang/toolchain.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/pending_file.hpp"
#include "support/source_files.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <fstream>
#include <set>
#include <thread>

namespace ingot {
namespace {

/// The targets that a program is built for. SPIR-V comes for GPUs, and with the forms that lavapipe needs.
std::vector<CompileTarget> expand(const PackTargets& wanted, bool reports = true) {
    constexpr std::uint32_t every_width = 16 | 32 | 64;
    std::vector<CompileTarget> targets;
    if (wanted.vulkan) {
        for (const bool is_lavapipe : {false, true}) {
            targets.push_back(
                {Target::spirv, 0, false, every_width, every_width, every_width, is_lavapipe, is_lavapipe && reports});
        }
    }
    if (wanted.cuda) {
        // Generated CUDA has other instructions from each of these on.
        for (const std::uint32_t architecture : {75U, 80U, 90U}) {
            targets.push_back({Target::ptx, architecture});
        }
        for (const std::uint32_t architecture : std::set(wanted.architectures.begin(), wanted.architectures.end())) {
            targets.push_back({Target::cubin, architecture});
        }
    }
    for (std::size_t i = 0, count = targets.size(); wanted.checked && reports && i < count; ++i) {
        CompileTarget checked = targets[i];
        checked.checked = true;
        targets.push_back(checked);
    }
    return targets;
}

class Packer {
public:
    /// `file` is empty for a program that users do not ask for by its name.
    void add(CompileJob job, const std::vector<CompileTarget>& targets, const std::string& file = {}) {
        job.options.name.clear();
        job.options.prepare_indirect = job.options.prepare_batch = false;
        programs_.push_back({pack_key_of(job), file, job.options});
        jobs_.push_back(std::move(job));
        for (const CompileTarget& target : targets) {
            builds_.push_back({programs_.size() - 1, target});
        }
    }

    /// Adds CUDA's kernels for indirect dispatches and for batches, of each program so far.
    void add_launch_modes() {
        compile_new();
        std::map<std::string, detail::RecordedJobs::Job> modes;
        for (const Build& build : builds_) {
            for (const auto kind : {CompileJob::Kind::indirect, CompileJob::Kind::batch}) {
                if (!build.cuda_source.empty()) {
                    const CompileJob job{
                        kind, {build.cuda_source}, {}, {.float_mode = jobs_[build.program].options.float_mode}};
                    add_target(
                        modes.try_emplace(pack_key_of(job), detail::RecordedJobs::Job{job}).first->second.targets,
                        build.target);
                }
            }
        }
        for (const auto& [key, mode] : modes) {
            add(mode.job, mode.targets);
        }
    }

    void add_support(const PackTargets& wanted) {
        for (const CompileJob& job : support_jobs()) {
            PackTargets own = wanted;
            own.cuda = own.cuda && job.shader.path != "indirect_guard.slang";
            add(job, expand(own, job.shader.path == "scheme_control.slang"));
        }
    }

    Pack finish() {
        compile_new();
        std::set<std::filesystem::path> files;
        std::set<std::string> warnings;
        std::map<std::size_t, std::set<PackedImport>> imports;
        for (std::size_t i = 0; i < builds_.size(); ++i) {
            const Build& build = builds_[i];
            // The PTX for 7.5, which is the build before, serves 8.0 too.
            if (build.target.architecture == 80 && !build.instructions.empty() &&
                build.instructions == builds_[i - 1].instructions) {
                continue;
            }
            programs_[build.program].builds.push_back(
                {build.target, build.shader, build.size, build.error ? build.error->message : ""});
            imports[build.program].insert(build.imports.begin(), build.imports.end());
            files.insert(build.files.begin(), build.files.end());
            warnings.insert(build.warnings.begin(), build.warnings.end());
        }
        for (const auto& [program, own] : imports) {
            programs_[program].imports.assign(own.begin(), own.end());
        }
        // A backend may refuse a program, but not only for some of its targets.
        for (const Build& build : builds_) {
            const auto runs = [](const PackedBuild& each) { return each.refusal.empty(); };
            const auto runs_on_backend = [&](const PackedBuild& each) {
                return runs(each) && (each.target.format == Target::spirv) == (build.target.format == Target::spirv);
            };
            const std::vector<PackedBuild>& all = programs_[build.program].builds;
            if (build.error && (std::ranges::none_of(all, runs) || std::ranges::any_of(all, runs_on_backend))) {
                throw Failure(*build.error);
            }
        }
        for (const std::string& warning : warnings) {
            log(LogLevel::warning, warning);
        }
        return {write_pack(programs_), {files.begin(), files.end()}};
    }

private:
    struct Build {
        std::size_t program;
        CompileTarget target;
        std::string shader{};
        std::uint64_t size = 0;
        /// For PTX, a hash of all that follows its architecture.
        std::string instructions{};
        std::string cuda_source{};
        std::optional<Error> error{};
        std::vector<std::filesystem::path> files{};
        std::vector<PackedImport> imports{};
        std::vector<std::string> warnings{};
    };

    void compile_one(Build& build) const {
        CompileJob job = jobs_[build.program];
        job.target = build.target;
        Dependencies dependencies;
        CompiledShader shader = run_toolchain(job, dependencies);
        if (build.target.format == Target::cubin && shader.code.at(0) != std::byte{0x7f}) {
            fail(ErrorCode::unsupported, "this NVRTC makes no cubins for sm_{}", build.target.architecture);
        }
        build.imports = imports_of(job.shader, dependencies);
        if (job.shader.is_file) {
            dependencies[job.shader.path.string()] = "present";
        }
        for (const auto& [path, hash] : dependencies) {
            hash.empty() ? void() : build.files.push_back((folder_of(job.shader) / path).lexically_normal());
        }
        build.warnings = std::exchange(shader.warnings, {});
        build.cuda_source = shader.cuda_source;
        shader.cuda_source =
            shader.cuda_source.empty() ? "" : std::string(packed_source_mark) + hash_of(shader.cuda_source);
        shader.from_cache = false;
        shader.target = build.target;
        const std::string bytes = stored::bytes_of(shader);
        build.shader = compressed(bytes);
        build.size = bytes.size();
        if (build.target.format == Target::ptx) {
            const std::string_view ptx(reinterpret_cast<const char*>(shader.code.data()), shader.code.size());
            build.instructions = hash_of(ptx.substr(ptx.find('\n', ptx.find(".target"))));
        }
    }

    void compile_new() {
        std::atomic<std::size_t> next = std::exchange(compiled_, builds_.size());
        const auto work = [&] {
            for (std::size_t i = next++; i < builds_.size(); i = next++) {
                Build& build = builds_[i];
                if (const Result<void> done = guarded([&] { compile_one(build); }); !done) {
                    build.error = done.error();
                    build.warnings = {
                        fmt::format("\"{}\" is not packed for {}: {}", programs_[build.program].options.entry,
                                    build.target.format == Target::spirv ? "Vulkan" : "CUDA", done.error().message)};
                    next = done.error().code != ErrorCode::unsupported ? builds_.size() : next.load();
                }
            }
        };
        {
            std::vector<std::jthread> workers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U) - 1);
            std::ranges::generate(workers, [&] { return std::jthread(work); });
            work();
        }
        for (const Build& build : builds_) {
            if (build.error && build.error->code != ErrorCode::unsupported) {
                throw Failure(*build.error);
            }
        }
    }

    std::vector<CompileJob> jobs_;
    std::vector<PackedProgram> programs_;
    std::deque<Build> builds_;
    /// How many of the builds have been compiled.
    std::size_t compiled_ = 0;
};

void check_targets(const PackTargets& targets) {
    if (!targets.cuda && (!targets.vulkan || !targets.architectures.empty())) {
        fail(ErrorCode::invalid_argument, "a pack needs a backend, and its architectures need CUDA");
    }
}

bool has_derivative(const ShaderDesc& shader, const PipelineOptions& options) {
    Dependencies unused;
    const auto compiled = guarded(
        [&] { return run_toolchain({.shader = shader, .target = {Target::cuda}, .options = options}, unused); });
    return compiled || compiled.error().code != ErrorCode::invalid_argument;
}

/// Adds defines or constants, in place of those of the same names.
template <class Setting>
void override_with(std::vector<Setting>& settings, const std::vector<Setting>& others) {
    std::erase_if(settings, [&](const Setting& each) { return std::ranges::count(others, each.name, &Setting::name); });
    settings.insert(settings.end(), others.begin(), others.end());
}

/// `paths` has the file of each program so far, by the program's name.
void add_shader(Packer& packer, ShaderDesc shader, const PackVariant& variant, const PackOptions& options,
                std::map<std::string, std::string>& paths) {
    if (is_pack(shader)) {
        fail(ErrorCode::invalid_argument, "{} is already a pack", shader.path.string());
    }
    override_with(shader.options.defines, variant.defines);
    override_with(shader.options.constants, variant.constants);
    const std::string file = shader.path.filename().string();
    for (const std::string& entry :
         options.pipeline.entry.empty() ? unwrap(entry_points(shader)) : std::vector{options.pipeline.entry}) {
        const auto [first, is_new] = paths.emplace(fmt::format("{}:{} {}", file, entry, variant.name), shader.path);
        if (!is_new) {
            fail(ErrorCode::invalid_argument,
                 "the pack would have {}:{} twice, from {} and {}; each file and each variant needs a name of its own",
                 file, entry, first->second, shader.path.string());
        }
        PipelineOptions own = options.pipeline;
        own.entry = entry;
        own.variant = variant.name;
        if (own.backward && has_derivative(shader, own)) {
            packer.add({.shader = shader, .options = own}, expand(options.targets), file);
        }
        own.backward = false;
        packer.add({.shader = shader, .options = own}, expand(options.targets), file);
    }
}

/// Ingot's libraries name their sources and entry points in their own ways.
bool is_users(const CompileJob& job) {
    return job.kind == CompileJob::Kind::shader && !job.options.entry.starts_with("ingot_") &&
           !embedded_shader(job.shader.path.native());
}

/// The pack's code is compiled anew, and must be the code that ran. With no compiler, a program is found by its own
/// text and options, since its imports may not be there.
void check_imports(const detail::RecordedJobs::Job& noted) {
    std::map<std::string, std::string> hashes;
    for (const auto& [shader, dependencies] : noted.compiles) {
        for (const PackedImport& import : imports_of(shader, dependencies)) {
            if (hashes.emplace(import.path, import.hash).first->second != import.hash) {
                fail(ErrorCode::invalid_argument,
                     "{} was compiled twice with the same text and options but different imports, which a pack cannot "
                     "tell apart; give one of them a define",
                     shader.path.filename().string());
            }
        }
    }
}

/// A forgotten or misplaced argument must not cost a shader, or any other work.
void check_replaceable(const std::filesystem::path& path) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored) && lower_case(path.extension().string()) != ".ingot") {
        std::string start(pack_magic);
        std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
        if (start != pack_magic) {
            fail(ErrorCode::invalid_argument, "saving the pack would overwrite {}, which is no pack", path.string());
        }
    }
}

}  // namespace

Result<Pack> make_pack(std::span<const ShaderDesc> shaders, const PackOptions& options) {
    return guarded([&] {
        check_targets(options.targets);
        if (shaders.empty()) {
            fail(ErrorCode::invalid_argument, "a pack needs at least one shader");
        }
        Packer packer;
        std::map<std::string, std::string> paths;
        for (const ShaderDesc& shader : shaders) {
            for (const PackVariant& variant :
                 options.variants.empty() ? std::vector<PackVariant>(1) : options.variants) {
                const auto add = [&] { add_shader(packer, shader, variant, options, paths); };
                variant.name.empty() ? add()
                                     : explained(add, [&] { return fmt::format("variant \"{}\"", variant.name); });
            }
        }
        packer.add_launch_modes();
        packer.add_support(options.targets);
        return packer.finish();
    });
}

Result<void> save_pack(const Pack& pack, const std::filesystem::path& path) {
    return guarded([&] {
        check_replaceable(path);
        os::PendingFile file(path);
        file.write(std::as_bytes(std::span(pack.bytes)));
        file.commit();
    });
}

PackRecorder::PackRecorder() : jobs_(start_recording()) {}

Result<Pack> PackRecorder::make_pack(const PackTargets& targets) const {
    return guarded([&] {
        check_targets(targets);
        std::unique_lock lock(jobs_->mutex);
        auto jobs = jobs_->jobs;
        lock.unlock();
        if (jobs.empty()) {
            fail(ErrorCode::invalid_argument,
                 "nothing was compiled during the recording; start it before the device is used");
        }
        Packer packer;
        PackTargets all{false, false};
        const auto add = [&](const detail::RecordedJobs::Job& noted) {
            check_imports(noted);
            PackTargets own{false, false, targets.architectures, targets.checked};
            std::vector<CompileTarget> others;
            for (const CompileTarget& asked : noted.targets) {
                const bool is_cuda = asked.format == Target::ptx || asked.format == Target::cubin;
                own.vulkan = own.vulkan || (targets.vulkan && asked.format == Target::spirv);
                own.cuda = own.cuda || (targets.cuda && is_cuda);
                own.checked = own.checked || asked.checked;
                asked.format == Target::cubin ? own.architectures.push_back(asked.architecture) : void();
                is_cuda || asked.format == Target::spirv ? void() : others.push_back(asked);
            }
            std::ranges::copy(expand(own), std::back_inserter(others));
            packer.add(noted.job, others, is_users(noted.job) ? noted.job.shader.path.filename().string() : "");
            all = {all.vulkan || own.vulkan, all.cuda || own.cuda, all.architectures, all.checked || own.checked};
            std::ranges::copy(own.architectures, std::back_inserter(all.architectures));
        };
        std::set<std::string> support;
        std::ranges::transform(support_jobs(), std::inserter(support, support.end()), pack_key_of);
        for (auto& [name, noted] : jobs) {
            noted.job.options.entry = noted.job.kind == CompileJob::Kind::shader ? name.second : "";
            const bool is_mode =
                noted.job.kind == CompileJob::Kind::indirect || noted.job.kind == CompileJob::Kind::batch;
            support.contains(name.first) || (is_mode && targets.checked) ? void() : add(noted);
        }
        // Checked code has other kernels for those than the ones that were noted.
        targets.checked ? packer.add_launch_modes() : void();
        packer.add_support(all);
        return packer.finish();
    });
}

}  // namespace ingot
