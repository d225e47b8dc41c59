#pragma once

/// Drivers that lack something, or that count their objects and fail when they are told to.

#include "tests/doubles/faults.hpp"
#include "tests/support/harness.hpp"

namespace ingot::test {

using Opener = std::function<Result<Device>()>;

/// Runs `body` on the real driver, through shims.
void on_faulty_vulkan(void (*body)(const Opener&, Faults&));
/// Runs `body` on an engine's Vulkan device that has no conditional rendering.
void on_vulkan_without_conditions(void (*body)(const Gpu&));
/// Runs `body` in a process of its own, on tests/doubles/cuda_driver.cpp.
void on_cuda_double(void (*body)(const Opener&, Faults&));

}  // namespace ingot::test

#define INGOT_CONDITION_TEST(name, body)                                                        \
    INGOT_TEST_ON("cuda", name, body)                                                           \
    INGOT_TEST_ON("vulkan", name, body)                                                         \
    TEST_CASE("vulkan: with gates, " name) { ingot::test::on_vulkan_without_conditions(body); } \
    void body(const ingot::test::Gpu& gpu)

/// A `GPU_TEST` of groups that the GPU counts or tests, which also runs where those need gates.
#define CONDITION_TEST(name) INGOT_CONDITION_TEST(name, DOCTEST_ANONYMOUS(gpu_test_))

#define INGOT_SKIPPING_TEST(name, body) \
    INGOT_TEST_ON("host", name, body)   \
    INGOT_CONDITION_TEST(name, body)

/// The same, and it also runs on the host, which skips stretches of a graph as only CUDA does otherwise.
#define SKIPPING_TEST(name) INGOT_SKIPPING_TEST(name, DOCTEST_ANONYMOUS(gpu_test_))
