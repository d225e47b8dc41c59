#pragma once

/// The disk cache: one file for each key, in `INGOT_CACHE_DIR` or the user's cache folder. It is disposable. An entry
/// that is damaged, of another version or out of date is a miss, and a failure to store one is only a warning.
/// So is one that another user could have written. Past a cap, those that were used longest ago are removed.

#include "slang/compile_job.hpp"
#include "support/source_files.hpp"

#include <ingot/compiler.hpp>

#include <optional>
#include <string>

namespace ingot {

/// Stands for all that decides a compile's result, but for the files that it reads.
struct CacheKey {
    std::string hash;
};

std::optional<CompiledShader> load_cached(const CacheKey& key, const std::filesystem::path& folder,
                                          Dependencies& dependencies);
void store_cached(const CacheKey& key, const CompileOutcome& outcome);

}  // namespace ingot
