#pragma once

#include <ingot/owned.hpp>
#include <ingot/reflection.hpp>
#include <ingot/shader_desc.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <utility>

namespace ingot {

/// Owns a compiled entry point. `Dispatch` sets its parameters by name. Thread-safe.
class INGOT_API ComputePipeline : public Owned<PipelineHandle> {
public:
    std::string name() const { return backend().pipeline_name(*this).value(); }
    /// It describes the code that runs now. The reference stays valid for as long as the pipeline, also after a reload.
    const Reflection& reflection() const { return *reflection_->load(); }

private:
    friend class Shader;
    ComputePipeline(GpuBackend& backend, std::shared_ptr<const PipelineHandle> handle,
                    std::shared_ptr<const std::atomic<const Reflection*>> reflection)
        : Owned(backend, std::move(handle)), reflection_(std::move(reflection)) {}

    detail::Shared<const std::atomic<const Reflection*>> reflection_;
};

/// Owns a shader's source, from which any of its entry points can be compiled. Thread-safe.
class INGOT_API Shader : public Owned<ShaderHandle> {
public:
    Result<ComputePipeline> create_pipeline(const PipelineOptions& options = {}) const;

private:
    friend class Device;
    using Owned::Owned;
};

}  // namespace ingot
