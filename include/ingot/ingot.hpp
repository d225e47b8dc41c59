#pragma once

/// All that a program needs. An engine also takes <ingot/cuda_interop.hpp> or <ingot/vulkan_interop.hpp>, and a
/// backend of its own <ingot/driver.hpp>.

#include <ingot/compiler.hpp>
#include <ingot/device.hpp>
#include <ingot/dispatch.hpp>
#include <ingot/gpu_backend.hpp>
#include <ingot/log.hpp>
#include <ingot/registry.hpp>
#include <ingot/retained_pool.hpp>
#include <ingot/scheme.hpp>
#include <ingot/tensor_exchange.hpp>
#include <ingot/tensor_ops.hpp>
