#pragma once

#include "backend/resources/buffers.hpp"
#include "slang/ir/fused_shader.hpp"

#include <mutex>

namespace ingot {

/// Code that some work needs, and that its pipeline does not have yet.
struct MissingVariant {
    std::shared_ptr<const PipelineRecord> pipeline;
    PipelineVariant variant;

    friend auto operator<=>(const MissingVariant&, const MissingVariant&) = default;
};

/// Compiles pipelines, and compiles them again when their files change. Thread-safe; call it with no lock held.
class Pipelines {
public:
    Pipelines(driver::Device& native, DeviceMemory& memory, Resources& resources, Buffers& buffers)
        : native_(native), memory_(memory), resources_(resources), buffers_(buffers) {}

    CompileTarget target() const;
    PipelineHandle create(ShaderHandle shader, const PipelineOptions& options);
    /// `options` gives its name, and says what to prepare.
    PipelineHandle create_fused(std::vector<FusedPart> parts, const PipelineOptions& options);
    void prepare(const MissingVariant& missing);
    std::uint32_t reload_changed();
    /// How often a pipeline has been given new code.
    std::uint64_t reloads() const { return reloads_; }

private:
    std::shared_ptr<const PipelineRecord> build(const std::shared_ptr<PipelineSource>& source);
    std::shared_ptr<const PipelineRecord> load(CompiledShader compiled, const std::shared_ptr<PipelineSource>& source,
                                               const PipelineOrigin& origin);
    void reload(PipelineHandle handle, const PipelineRecord& old);

    driver::Device& native_;
    DeviceMemory& memory_;
    Resources& resources_;
    Buffers& buffers_;
    /// Held throughout a reload.
    std::mutex reload_mutex_;
    std::atomic<std::uint64_t> reloads_ = 0;
};

}  // namespace ingot
