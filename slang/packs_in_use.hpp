#pragma once

/// The process's packs and recorders. Thread-safe.

#include "slang/pack_file.hpp"
#include "support/source_files.hpp"

#include <ingot/pack.hpp>

#include <map>
#include <mutex>

namespace ingot {

struct detail::RecordedJobs {
    struct Job {
        CompileJob job;
        /// What the job was asked for.
        std::vector<CompileTarget> targets{};
        /// Its different compiles: the shader with no source and an absolute folder, and the files that were found.
        std::vector<std::pair<ShaderDesc, Dependencies>> compiles{};
    };

    std::mutex mutex;
    /// By key and entry point.
    std::map<std::pair<std::string, std::string>, Job> jobs;
};

/// The pack is in use for as long as the result lives.
std::shared_ptr<const PackFile> open_pack(std::shared_ptr<const ShaderDesc> shader);
bool has_packs_in_use();
/// The code for a job, from the packs in use, or else an `unavailable` error with the reason.
Result<CompiledShader> find_packed(const CompileJob& job, std::string_view name);

std::shared_ptr<detail::RecordedJobs> start_recording();
/// Adds the target, unless one of the targets has its format, architecture and checks.
void add_target(std::vector<CompileTarget>& targets, const CompileTarget& target);
/// Tells each recorder of a job that has been done.
void note_job(const CompileJob& job, const CompiledShader& result, const Dependencies& dependencies);

}  // namespace ingot
