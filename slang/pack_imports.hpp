#pragma once

/// What a packed program knows of the files that its source imports or includes. Its key leaves them out, because they
/// need not be shipped.

#include "slang/pack_contents.hpp"
#include "support/source_files.hpp"

namespace ingot {

/// A text's hash, whichever line ends the text was saved with.
std::string hash_of_lines(std::string_view text);

/// Reads the files that a compile of the shader has found. Throws if one is no longer as it was then.
std::vector<PackedImport> imports_of(const ShaderDesc& shader, const Dependencies& dependencies);

/// The first of the imports that is there for the shader, but with other text; or null.
const PackedImport* changed_import(std::span<const PackedImport> imports, const ShaderDesc& shader);

}  // namespace ingot
