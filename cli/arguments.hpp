#pragma once

/// The command line, checked as far as it can be without reading a file.

#include <ingot/compiler.hpp>
#include <ingot/pack.hpp>
#include <ingot/shader_desc.hpp>
#include <ingot/texture_desc.hpp>

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace ingot::cli {

/// What `--help` or `--version` asked for.
struct HelpText {
    std::string text{};
};

struct DevicesArguments {
    std::string backend{};
    bool json = false;
};

struct ShaderArguments {
    std::filesystem::path path{};
    ShaderOptions options{};
    PipelineOptions pipeline{};
};

struct CompileArguments {
    ShaderArguments shader{};
    CompileTarget target{};
    /// Empty for standard output.
    std::filesystem::path output{};
    bool reflect = false;
    /// The output is a C++ header of the shader's types, in place of code.
    bool header = false;
};

struct PackArguments {
    std::vector<std::filesystem::path> shaders{};
    ShaderOptions shader_options{};
    PackOptions options{};
    std::filesystem::path output{};
    /// Empty if none is wanted.
    std::filesystem::path depfile{};
};

enum class ValueForm { npy, bin, picture, zeros, list };

struct BindArgument {
    std::string name{};
    ValueForm form = ValueForm::list;
    /// The path or the list.
    std::string text{};
    /// Of `zeros`.
    std::uint64_t count = 0;
    /// A texture's size, if one was given.
    std::vector<std::uint32_t> extents{};
    /// A texture's format, if one was named.
    std::optional<TextureFormat> format{};
};

struct SaveArgument {
    std::string name{};
    /// `npy`, `bin`, or `picture` for a PNG file.
    ValueForm form = ValueForm::npy;
    std::filesystem::path path{};
};

struct RunArguments {
    std::string backend{};
    bool checked = false;
    ShaderArguments shader{};
    std::array<std::uint64_t, 3> size{1, 1, 1};
    /// Otherwise `size` counts groups, and fits 32 bits.
    bool size_in_threads = false;
    /// No name comes twice.
    std::vector<BindArgument> binds{};
    /// Each name in these two is also in `binds`.
    std::vector<SaveArgument> saves{};
    std::vector<std::string> prints{};
};

struct EinsumArguments {
    std::string backend{};
    std::string subscripts{};
    std::vector<std::filesystem::path> operands{};
    std::filesystem::path output{};
    bool checked = false;
};

using Arguments =
    std::variant<HelpText, DevicesArguments, CompileArguments, PackArguments, RunArguments, EinsumArguments>;

/// Takes `main`'s arguments. Throws `UsageError`.
Arguments parse_arguments(std::span<const char* const> words);

}  // namespace ingot::cli
