#pragma once

/// Reading and writing a pack's bytes, and choosing from what it holds.

#include "slang/compile_job.hpp"
#include "slang/pack_contents.hpp"

#include <memory>

namespace ingot {

/// What a pack's code has in place of its CUDA source, before that source's hash.
inline constexpr std::string_view packed_source_mark = "packed:";

/// Names a job by its source and options, whatever its entry point and its target, and wherever its files are.
std::string pack_key_of(const CompileJob& job);
/// The jobs of the kernels that lists and schemes need for themselves. Their keys do not depend on their source.
std::vector<CompileJob> support_jobs();

std::string compressed(std::string_view bytes);
std::string write_pack(const std::vector<PackedProgram>& programs);

/// A pack whose checksum is right. Thread-safe.
class PackFile {
public:
    /// The pack is the shader's source. Throws the reason if it cannot be read.
    explicit PackFile(std::shared_ptr<const ShaderDesc> shader);

    std::vector<std::string> entry_points() const;
    /// The program that the options name. Throws if there is not just one, or if the options contradict it.
    const PackedProgram& choose(const PipelineOptions& options) const;
    /// Whether a program's source had the name of this file.
    bool has_file(const std::filesystem::path& path) const;
    /// Null if it has no program that can stand in for the job.
    const PackedProgram* find(const CompileJob& job) const;
    CompiledShader code_of(const PackedProgram& program, const CompileTarget& target) const;

    const std::string& bytes() const { return shader_->source; }

private:
    std::shared_ptr<const ShaderDesc> shader_;
    std::vector<PackedProgram> programs_;
};

}  // namespace ingot
