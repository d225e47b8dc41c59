#pragma once

#include <ingot/number.hpp>
#include <ingot/result.hpp>

#include <cstddef>
#include <filesystem>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ingot {

/// How much Slang optimises WGSL. Code for CUDA and Vulkan is always optimised in the same way.
enum class OptimizationLevel { none, standard, high, maximal };

struct Define {
    std::string name{};
    std::string value{};
};

/// The value of a specialization constant or a link-time constant. It is converted to the constant's type if it fits.
struct Constant {
    Constant() = default;
    /// `constant` is the constant's name, or a specialization constant's ID in decimal digits.
    template <class T>
        requires std::is_arithmetic_v<T>
    Constant(std::string constant, T number)
        : name(std::move(constant)),
          value(std::conditional_t<std::is_floating_point_v<T>, double,
                                   std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>{number}) {}

    std::string name{};
    detail::Number value{};
};

/// How data lies in buffers, broadcasts and values. A layout that is named on one buffer's type takes precedence.
enum class DataLayout {
    c,       ///< As in a C++ struct with the same fields.
    std430,  ///< As Slang has it for Vulkan: std430 in buffers and push constants, and std140 in constant buffers.
};

/// How a matrix is stored, unless it is declared `row_major` or `column_major`.
enum class MatrixLayout { row, column };

struct ShaderOptions {
    /// Where `import` and `#include` look, after the folder of the file that contains the directive.
    std::vector<std::filesystem::path> search_paths{};
    std::vector<Define> defines{};
    OptimizationLevel optimization = OptimizationLevel::standard;
    DataLayout layout = DataLayout::c;
    MatrixLayout matrix_layout = MatrixLayout::row;
    std::vector<Constant> constants{};
};

/// Slang source, which is compiled when a pipeline is made from it, or the bytes of a pack.
struct ShaderDesc {
    std::string source{};
    /// Names the source in diagnostics; imports are looked up beside it. No such file has to exist.
    std::filesystem::path path = "shader.slang";
    ShaderOptions options{};
    /// Whether `source` is what the file at `path` held, so that a reload reads it again. `read_shader` sets it.
    bool is_file = false;
    /// Where relative paths start. `read_shader` sets `folder` to the working directory; an empty path also means the
    /// working directory.
    std::filesystem::path folder{};
};

/// A shader or an imported file that is larger than this is refused.
inline constexpr std::size_t max_shader_bytes = std::size_t{16} << 20;

/// Reads a shader's source from a file in UTF-8, UTF-16 or UTF-32, and gives it in UTF-8. It also reads a pack.
INGOT_API Result<ShaderDesc> read_shader(const std::filesystem::path& path, const ShaderOptions& options = {});

enum class FloatMode {
    standard,  ///< No fast math; a product that is only added fuses with the addition.
    unfused,   ///< Each operation rounds by itself.
    fast,      ///< Approximate division and functions, and denormals may flush.
};

struct PipelineOptions {
    /// An empty name picks the only compute entry point. In a pack, "blur.slang:main" picks that of one file.
    std::string entry{};
    /// Appears in errors and profilers. An empty name defaults to the entry point's name.
    std::string name{};
    FloatMode float_mode = FloatMode::standard;
    /// These build the code for indirect dispatches, and for batches, when the pipeline is created. Otherwise the first
    /// `submit` that needs the code builds it.
    bool prepare_indirect = false;
    bool prepare_batch = false;
    /// Keeps each access to a buffer, a texture or an array in bounds. Without the checks, an access that is out of
    /// bounds can harm other memory or lose the device. Checked mode always has the checks.
    bool bounds_checks = true;
    /// On CUDA, a thread takes as many registers as let this many groups share a multiprocessor. With zero the
    /// assembler decides, and it then saves registers by waiting for some loads before it starts others.
    std::uint32_t resident_groups = 0;
    /// Compiles the backward derivative of a typed entry point that is `[Differentiable]`. It has the same parameters,
    /// and takes the gradients of each `DiffOutput` back to those of each `DiffInput`.
    bool backward = false;
    /// One of a pack's variants. An empty name picks the variant with no name, or else the only variant.
    std::string variant{};
};

}  // namespace ingot
