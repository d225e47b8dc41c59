#pragma once

/// The compiler's types as bytes. Each reader throws `io_failed` for bytes that are not of its type.

#include "slang/compile_job.hpp"
#include "slang/ir/thread_accesses.hpp"
#include "slang/pack_contents.hpp"

namespace ingot::stored {

std::string bytes_of(const CompiledShader& shader);
std::string bytes_of(const CompileJob& job);
std::string bytes_of(const CompileOutcome& outcome);
std::string bytes_of(const ThreadAccesses& accesses);
std::string bytes_of(const std::vector<PackedProgram>& programs);

CompiledShader read_code(std::string_view bytes);
CompileJob read_job(std::string_view bytes);
CompileOutcome read_outcome(std::string_view bytes);
ThreadAccesses read_accesses(std::string_view bytes);
/// The result refers to the bytes.
std::vector<PackedProgram> read_programs(std::string_view bytes);

}  // namespace ingot::stored
