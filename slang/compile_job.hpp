#pragma once

/// What the library asks of the compiler process, and what it gets back.

#include "slang/ir/fused_shader.hpp"

#include <ingot/compiler.hpp>

#include <filesystem>

namespace ingot {

struct CompileJob {
    /// The numbers are part of the keys in packs.
    enum class Kind {
        shader,    ///< All the steps, from Slang source.
        indirect,  ///< `shader.source` is CUDA that an earlier job generated, to be built for indirect dispatches.
        batch,     ///< The same, for batches.
        fused,     ///< All the steps for each of `parts`, which then become one kernel.
    };

    Kind kind = Kind::shader;
    ShaderDesc shader{};
    CompileTarget target{};
    PipelineOptions options{};
    std::vector<FusedPart> parts{};

    /// The compilers' libraries. NVRTC's is empty if the job does not need it.
    std::filesystem::path slang{};
    std::filesystem::path nvrtc{};
    /// The caller's `compiler_revision`, and where relative paths start.
    std::string revision{};
    std::filesystem::path folder{};
};

/// The entries of a `Dependencies`.
using DependencyList = std::vector<std::pair<std::string, std::string>>;

struct CompileOutcome {
    bool failed = false;
    Error error{};
    CompiledShader shader{};
    /// Also if it failed.
    DependencyList dependencies{};
};

}  // namespace ingot
