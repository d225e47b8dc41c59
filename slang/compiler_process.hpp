#pragma once

/// Slang and NVRTC run in a helper process, so that neither can crash or exhaust the user's program. One starts at the
/// first job and stays for later ones. Jobs from several threads get a process each, up to one for each core.

#include "slang/compile_job.hpp"

namespace ingot {

/// Throws `unavailable` with the places that it has looked at.
std::filesystem::path find_compiler_program();

/// Thread-safe. Throws if the process cannot start, crashes or goes past a limit; the next job then starts another.
CompileOutcome run_in_compiler_process(CompileJob job);

}  // namespace ingot
