#pragma once

#include "slang/interface.hpp"
#include "slang/source_files.hpp"

#include <ingot/compiler.hpp>

#include <string>
#include <vector>

namespace ingot {

/// What Slang made of a shader, before Ingot's own lowering.
struct SlangOutput {
    /// CUDA source without its prelude, SPIR-V or WGSL.
    std::string code;
    /// The name of the entry point that Slang compiled.
    std::string symbol;
    Interface interface;
    std::vector<std::string> warnings;
    std::vector<std::pair<std::uint32_t, std::string>> print_formats;
};

/// Thread-safe; calls take turns. `dependencies` is filled in even if it throws.
SlangOutput run_slang(const ShaderDesc& shader, const CompileTarget& target, const PipelineOptions& options,
                      Dependencies& dependencies);

}  // namespace ingot
