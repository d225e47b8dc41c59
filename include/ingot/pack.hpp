#pragma once

/// Packs: compiled shaders in one file, which run with neither Slang nor NVRTC. Every call that makes a pipeline from
/// a shader's file or source also takes a pack, and every later release opens it. A pack is code, so load only those
/// that you trust. These calls need no GPU, and are thread-safe.

#include <ingot/export.hpp>
#include <ingot/result.hpp>
#include <ingot/shader_desc.hpp>

#include <memory>
#include <span>

namespace ingot {

namespace detail {
struct RecordedJobs;
}

/// A larger pack is refused.
inline constexpr std::size_t max_pack_bytes = std::size_t{256} << 20;

/// Defines and constants that are added to a shader's own, or replace those of the same names.
/// `PipelineOptions::variant` picks a variant by its name.
struct PackVariant {
    std::string name{};
    std::vector<Define> defines{};
    std::vector<Constant> constants{};
};

/// The code that a pack has for each program.
struct PackTargets {
    bool vulkan = true;
    /// PTX, which a driver compiles for any GPU when it first loads the code.
    bool cuda = true;
    /// The compute capabilities that also get a cubin, as in 90 for sm_90.
    std::vector<std::uint32_t> architectures{};
    /// Adds the code that a device in checked mode needs.
    bool checked = false;
};

struct PackOptions {
    PackTargets targets{};
    /// With no variants, each shader is packed once, as it is.
    std::vector<PackVariant> variants{};
    /// With no `entry`, every compute entry point is packed. `backward` adds the derivative of each that has one.
    PipelineOptions pipeline{};
};

struct Pack {
    /// The same inputs give the same bytes. They can be the `source` of a `ShaderDesc`.
    std::string bytes{};
    /// The files that the shaders were read from or import, for a build system.
    std::vector<std::filesystem::path> files{};
};

/// Compiles and validates the shaders. An entry point that only one backend can run is packed for that backend, with a
/// warning.
INGOT_API Result<Pack> make_pack(std::span<const ShaderDesc> shaders, const PackOptions& options = {});
/// Replaces the file in one step, so a save that fails or is interrupted leaves the old file. A file that is
/// not empty is replaced only if it is a pack, or if its name ends in ".ingot".
INGOT_API Result<void> save_pack(const Pack& pack, const std::filesystem::path& path);

/// While it lives, it notes all that the process compiles or takes from the cache: your shaders, and Ingot's tensor
/// kernels, algorithms and fused kernels. A device asks for each of its own kernels only once, so start before the
/// device is used.
class INGOT_API PackRecorder {
public:
    PackRecorder();

    /// Packs what has been noted so far. Each program is packed for the backends that asked for it, if the targets
    /// have them, and gets a cubin for the GPU that it ran on. The files that the shaders import must be unchanged.
    Result<Pack> make_pack(const PackTargets& targets = {}) const;

private:
    std::shared_ptr<detail::RecordedJobs> jobs_;
};

/// For the rest of the process, a compile that finds no compiler takes its code from this pack, if the pack has the
/// same source and options, and if no import that is there has changed. CUDA then also opens without NVRTC. A pack does
/// this anyway while a pipeline from it lives.
INGOT_API Result<void> use_pack(const ShaderDesc& pack);

/// Whether the shader is a pack, and not source.
INGOT_API bool is_pack(const ShaderDesc& shader);

}  // namespace ingot
