// Making packs, from shaders or from what a recorder has noted.
#include "shaders/embedded.hpp"
#include "slang/packs_in_use.hpp"
#include "slang/stored.hpp"
#include "slang/toolchain.hpp"
#include "support/failure.hpp"
#include "support/log.hpp"
#include "support/pending_file.hpp"
#include "support/source_files.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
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
        for (std::size_t i = 0; i < builds_.size(); ++i) {
            const Build& build = builds_[i];
            // The PTX for 7.5, which is the build before, serves 8.0 too.
            if (build.target.architecture == 80 && !build.instructions.empty() &&
                build.instructions == builds_[i - 1].instructions) {
                continue;
            }
            programs_[build.program].builds.push_back(
                {build.target, build.shader, build.size, build.error ? build.error->message : ""});
            files.insert(build.files.begin(), build.files.end());
            warnings.insert(build.warnings.begin(), build.warnings.end());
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

void add_shader(Packer& packer, ShaderDesc shader, const PackVariant& variant, const PackOptions& options,
                std::set<std::string>& names) {
    if (is_pack(shader)) {
        fail(ErrorCode::invalid_argument, "{} is already a pack", shader.path.string());
    }
    std::ranges::copy(variant.defines, std::back_inserter(shader.options.defines));
    std::ranges::copy(variant.constants, std::back_inserter(shader.options.constants));
    const std::string file = shader.path.filename().string();
    for (const std::string& entry :
         options.pipeline.entry.empty() ? unwrap(entry_points(shader)) : std::vector{options.pipeline.entry}) {
        if (!names.insert(fmt::format("{}:{} {}", file, entry, variant.name)).second) {
            fail(ErrorCode::invalid_argument,
                 "the pack would have {}:{} twice; each file and each variant needs a name of its own", file, entry);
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

/// With no compiler, a program is found by its own text and options, since its imports may not be there.
void check_unambiguous(const detail::RecordedJobs::Job& noted) {
    for (const auto& [target, digests] : noted.digests) {
        const auto differ = [](const auto& a, const auto& b) { return a.second != b.second; };
        if (std::ranges::adjacent_find(digests, differ) != digests.end()) {
            fail(ErrorCode::invalid_argument,
                 "{} was compiled twice with the same text and options but different imports, which a pack cannot tell "
                 "apart; give one of them a define",
                 noted.job.shader.path.filename().string());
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
        std::set<std::string> names;
        for (const ShaderDesc& shader : shaders) {
            for (const PackVariant& variant :
                 options.variants.empty() ? std::vector<PackVariant>(1) : options.variants) {
                add_shader(packer, shader, variant, options, names);
            }
        }
        packer.add_launch_modes();
        packer.add_support(options.targets);
        return packer.finish();
    });
}

Result<void> save_pack(const Pack& pack, const std::filesystem::path& path) {
    return guarded([&] {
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
        Packer packer;
        PackTargets all{false, false};
        const auto add = [&](const detail::RecordedJobs::Job& noted) {
            check_unambiguous(noted);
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
