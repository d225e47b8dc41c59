#pragma once

/// Kernels that are short enough to stand in the test that runs them.

#include "tests/support/harness.hpp"

#include <fmt/format.h>

namespace ingot::test {

struct Kernel {
    std::string parameters;
    std::string body;
    std::string before{};
    std::uint32_t threads = 1;

    ShaderDesc shader() const {
        return {fmt::format("import ingot;\n{}\n[ingot_compute] [numthreads({}, 1, 1)]\nvoid run({}) {{\n{}\n}}\n",
                            before, threads, parameters, body)};
    }
    ComputePipeline on(const Gpu& gpu) const { return ok(gpu.device.create_pipeline(shader())); }
};

}  // namespace ingot::test
