#pragma once

/// All that a program needs. An engine also takes <ingot/cuda_interop.hpp> or <ingot/vulkan_interop.hpp>, and a
/// backend of its own <ingot/driver.hpp>.
///
/// Later releases keep source compatibility. They may add functions, defaulted parameters, enumerators, alternatives of
/// a variant, members at the end of a struct, and virtual functions that have a default. Names in `ingot::detail` are
/// not part of the API.
///
/// A type that says nothing of ownership and threads is a plain value: copies are independent, and many threads may
/// read one that none changes. Its spans and string views are borrowed only for the call that is given them.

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
