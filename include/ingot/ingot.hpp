#pragma once

/// This header has all that a program on one GPU needs. An engine also includes <ingot/cuda_interop.hpp> or
/// <ingot/vulkan_interop.hpp>, a program on several GPUs <ingot/cluster.hpp>, and a custom backend <ingot/driver.hpp>.
///
/// A program that follows the manual and these headers' comments keeps working when it is built with a later release.
/// CHANGELOG.md gives the upgrade step for each exception. A release may add functions, defaulted parameters,
/// enumerators, alternatives of a variant, members at the end of a struct, and virtual functions that have a default.
/// Names in a namespace `detail` are not part of the API.
///
/// If a type's comment says nothing about ownership and threads, the type is a plain value: copies are independent, and
/// many threads may read a value while no thread changes it. A call borrows the value's spans and string views only
/// until the call returns.

#include <ingot/algorithms.hpp>
#include <ingot/buffer_source.hpp>
#include <ingot/compiler.hpp>
#include <ingot/device.hpp>
#include <ingot/dispatch.hpp>
#include <ingot/gpu_backend.hpp>
#include <ingot/log.hpp>
#include <ingot/pack.hpp>
#include <ingot/picture.hpp>
#include <ingot/registry.hpp>
#include <ingot/retained_pool.hpp>
#include <ingot/scheme.hpp>
#include <ingot/tensor_exchange.hpp>
#include <ingot/tensor_ops.hpp>
