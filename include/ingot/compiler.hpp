#pragma once

#include <ingot/reflection.hpp>
#include <ingot/result.hpp>
#include <ingot/shader_desc.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace ingot {

enum class Target { ptx, cubin, cuda, spirv, wgsl };

struct CompileTarget {
    Target format = Target::spirv;
    /// The CUDA compute capability, as in 90 for sm_90; other targets ignore it.
    std::uint32_t architecture = 75;
    /// Compiles the code that a device with `DeviceDesc::checked` needs.
    bool checked = false;
    /// For SPIR-V, the float widths for which the device can be told to keep denormals, to keep infinities, NaNs and
    /// the sign of zero, and to round to the nearest. Each field is a sum of 16, 32 and 64.
    std::uint32_t keeps_denormals = 0;
    std::uint32_t keeps_specials = 0;
    std::uint32_t rounds_to_nearest = 0;
    /// For SPIR-V, whether the driver may run a load in a branch that no lane takes, if all lanes share the address.
    bool loads_speculatively = false;
    /// For SPIR-V, whether the driver may end long loops early. If so, the code reports any loop that was ended.
    bool ends_long_loops = false;
    /// For PTX and cubins, the CUDA version of the driver that must load them, as in 12020. Zero stands for the latest.
    std::uint32_t cuda_version = 0;
};

/// Where a dispatch's inputs go in the bytes that the code receives. Only a driver or an engine that launches the
/// code itself needs this.
struct ArgumentLayout {
    /// A position in one of the blocks.
    struct Place {
        std::uint32_t block = 0;
        std::uint32_t offset = 0;
    };
    /// Block 0 is the kernel's argument or the push constants. Every other block is in device memory, and its 64-bit
    /// address is stored at `address`, in an earlier block.
    struct Block {
        std::uint32_t size = 0;
        Place address{};
    };
    /// A buffer's 64-bit address, followed by its size in units of `size_unit` bytes. If `size_unit` is zero, there is
    /// no size. A table of textures or samplers is a buffer of bindless indices or of packed samplers.
    struct Buffer {
        /// A position in `Reflection::parameters`, or the constant `slot_table` or `context`.
        std::uint32_t parameter = 0;
        Place place{};
        std::uint32_t size_unit = 0;
    };
    /// Bytes copied from the user words.
    struct Value {
        std::uint32_t source_offset = 0;
        std::uint32_t size = 0;
        Place place{};
    };
    /// The 64 bits that the driver gave for a texture, or `driver::pack` of a sampler. Images come last in block 0. On
    /// Vulkan they are not pushed: an image's position in `images` is its binding in descriptor set 0.
    struct Image {
        std::uint32_t parameter = 0;
        Place place{};
        /// Whether the code is known to read a storage image.
        bool loads = false;
    };

    /// The low 32 bits of `driver::pack` of a sampler whose members the code reads.
    struct SamplerWord {
        std::uint32_t parameter = 0;
        Place place{};
        /// If the code compares, it also filters by itself, and the sampler among `images` must take the nearest texel.
        bool compares = false;
    };

    static constexpr std::uint32_t slot_table = 0xffffffff;
    /// Stands for the data that checks and `print` need to know of the dispatch.
    static constexpr std::uint32_t context = 0xfffffffe;

    std::vector<Block> blocks{};
    std::vector<Buffer> buffers{};
    std::vector<Value> values{};
    std::vector<Image> images{};
    std::vector<SamplerWord> sampler_words{};
};

struct CompiledShader {
    CompileTarget target{};
    /// For PTX, CUDA and WGSL, the code is text without a terminator.
    std::vector<std::byte> code{};
    /// The entry point's name in the code.
    std::string symbol{};
    Reflection reflection{};
    /// Empty for WGSL, which keeps Slang's own bindings.
    ArgumentLayout arguments{};
    /// For PTX and cubin, the CUDA source that the code was compiled from.
    std::string cuda_source{};
    /// The format strings of the shader's `print` calls, each after its hash.
    std::vector<std::pair<std::uint32_t, std::string>> print_formats{};
    /// The warnings also went to the log callback.
    std::vector<std::string> warnings{};
    bool from_cache = false;
    /// For SPIR-V, the capabilities that the code declares.
    std::vector<std::uint32_t> capabilities{};
    std::uint64_t groupshared_bytes = 0;
    /// For SPIR-V, the names of the Vulkan features that the code's atomic operations need.
    std::vector<std::string> atomic_features{};
    /// For SPIR-V, the cooperative matrices and their products that the device must have, in words.
    std::vector<std::string> matrix_forms{};
    /// What a scheme needs to know of the code to fuse it, in a form that only Ingot reads.
    std::string analysis{};
};

/// Compiles one entry point, through the disk cache, or takes its code from a pack. It needs no GPU. Thread-safe.
INGOT_API Result<CompiledShader> compile_shader(const ShaderDesc& shader, const CompileTarget& target,
                                                const PipelineOptions& options = {});

/// The names of a shader's compute entry points. Those of a pack each start with their file's name and a colon.
INGOT_API Result<std::vector<std::string>> entry_points(const ShaderDesc& shader);

}  // namespace ingot
