#pragma once

/// What a pack holds. docs/shipping.md describes the format.

#include <ingot/compiler.hpp>

#include <string_view>

namespace ingot {

/// A program's code for one target, or the reason why there is none.
struct PackedBuild {
    CompileTarget target{};
    /// A stored `CompiledShader` of `size` bytes, compressed by zlib. It is read only if it is used.
    std::string_view shader{};
    std::uint64_t size = 0;
    std::string refusal{};
};

/// A file that a program's source imports or includes.
struct PackedImport {
    /// From the source's folder, or from one of its search paths.
    std::string path{};
    std::string hash{};

    friend auto operator<=>(const PackedImport&, const PackedImport&) = default;
};

struct PackedProgram {
    /// What a compile that the program can stand in for is known by.
    std::string key{};
    /// The name of its source file. It is empty for a program that Ingot asks for by itself.
    std::string file{};
    PipelineOptions options{};
    std::vector<PackedBuild> builds{};
    /// In order, and each once.
    std::vector<PackedImport> imports{};
};

}  // namespace ingot
