#pragma once

/// Splits the CUDA source that Slang generates, never the user's, into its top-level declarations.

#include <string_view>
#include <vector>

namespace ingot {

struct CudaParameter {
    std::string_view declaration;
    std::string_view name;
};

/// A function, a type, a variable or a preprocessor line. All views point into the source.
struct CudaDeclaration {
    /// With the blank lines and `#line`s before it, so that the texts add up to the source.
    std::string_view text;
    /// Words and single punctuation marks, without comments and `#line`s.
    std::vector<std::string_view> tokens;
    /// Only a function's definition has one.
    std::string_view name;

    bool is_function() const { return !name.empty(); }
    std::vector<CudaParameter> parameters() const;
};

std::vector<CudaDeclaration> split_cuda_declarations(std::string_view source);

}  // namespace ingot
