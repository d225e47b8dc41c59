#pragma once

#include "slang/front/interface.hpp"
#include "support/source_files.hpp"

#include <ingot/compiler.hpp>

#include <string>
#include <vector>

namespace ingot {

/// What Slang made of a shader, before Ingot's own passes.
struct SlangOutput {
    /// SPIR-V that is not optimised, or WGSL.
    std::string code;
    /// The name of the entry point that Slang compiled.
    std::string symbol;
    Interface interface;
    std::vector<std::string> warnings;
    std::vector<std::pair<std::uint32_t, std::string>> print_formats;
    /// The bits of the specialization constants that the user has set, by ID.
    std::map<std::uint32_t, std::uint64_t> constants;
    /// Whether anything is declared `precise`, which Slang's SPIR-V does not show.
    bool is_precise = false;
};

/// `dependencies` is filled in even if it throws.
SlangOutput run_slang(const ShaderDesc& shader, Target target, const PipelineOptions& options,
                      Dependencies& dependencies);

}  // namespace ingot
