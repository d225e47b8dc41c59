#pragma once

/// The compilers that the machine has. A build with no compiler has runtime/absent/toolchain.cpp in their place.

#include "slang/compile_job.hpp"
#include "support/source_files.hpp"

namespace ingot {

/// Whether Slang and the compiler process are there.
bool has_toolchain();
/// Throws, with the reason, unless there is an NVRTC whose code suits the target's GPU and driver. It loads none.
void require_nvrtc(const CompileTarget& target);
/// Takes the result from the cache, or else from the compiler process. Throws `unavailable` if a compiler is missing.
/// It notes the files that it looked for, even if it throws.
CompiledShader run_toolchain(CompileJob job, Dependencies& dependencies);

}  // namespace ingot
