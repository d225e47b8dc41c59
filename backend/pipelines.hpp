#pragma once

/// Compiling pipelines, and compiling them again when their files change. Call these without the device's lock.

#include "backend/device_core.hpp"

namespace ingot {

PipelineHandle create_pipeline(DeviceCore& device, ShaderHandle shader, const PipelineOptions& options);
std::uint32_t reload_pipelines(DeviceCore& device);

}  // namespace ingot
