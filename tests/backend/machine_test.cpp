// Drivers and GPUs other than those at hand, and programs around Ingot that use them too.
#include "tests/support/absent_gpu.hpp"
#include "tests/support/command.hpp"
#include "tests/support/entry_points.hpp"
#include "tests/support/faulty_drivers.hpp"
#include "tests/support/kernels.hpp"
#include "tests/support/scheme_steps.hpp"

#include <ingot/cuda_interop.hpp>

#include <cuda.h>

namespace ingot::test::machine_test {
namespace {

/// Has kernels between two other nodes, so that its graph has edges, and rounds to skip.
void use(const Device& device) {
    const Gpu gpu{nullptr, device};
    const Buffer data = gpu.buffer(Words{1, 2});
    const Buffer copy = gpu.zeros(2);
    Scheme scheme{device};
    scheme.fill("fill", data, 8);
    const ComputePipeline nothing = Kernel{"Scattered<uint> to", "to[0] = to[1];"}.on(gpu);
    scheme.node("first", nothing).bind(data).groups(1);
    scheme.node("second", nothing).bind(data).groups(1);
    scheme.repeat(GpuCount(copy, 0, 20),
                  [&](const Repeat& /*round*/) { scheme.node("round", nothing).bind(data).groups(1); });
    scheme.copy("copy", data, 0, copy, 0);
    run(scheme);
    CHECK(read(copy) == Words{8, 8});
}

void make_every_pipeline(const Device& device) {
    int made = 0;
    for_each_entry_point([&](const ShaderDesc& shader, const PipelineOptions& options) {
        const Result<ComputePipeline> pipeline = device.create_pipeline(shader, options);
        made += pipeline ? 1 : 0;
        CHECK_MESSAGE((pipeline || pipeline.error().code == ErrorCode::unsupported), pipeline.error().message);
    });
    CHECK(made >= 70);
}

/// Whether there is an NVRTC 12 for such a machine depends on what is installed. With none, the reason must be given.
void use_or_refuse(const Opener& open, std::string_view reason) {
    const Result<Device> device = open();
    if (device) {
        use(device.value());
    } else {
        CHECK(variable("INGOT_REQUIRE_NVRTC_12").empty());
        refused(device, ErrorCode::unavailable, {reason, "libnvrtc.so.12"});
    }
}

TEST_CASE("double of CUDA: on driver 535 it works with NVRTC 12, or does not open") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        faults.machine.version = 12020;
        use_or_refuse(open, "driver 580");
    });
}

TEST_CASE("double of CUDA: on a Volta GPU it works with NVRTC 12, or does not open") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        faults.machine.architecture = 70;
        use_or_refuse(open, "sm_70");
        if (const Result<Device> device = open()) {
            make_every_pipeline(device.value());
        }
    });
}

TEST_CASE("double of CUDA: on a GPU that no NVRTC serves, Vulkan is chosen") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        faults.machine.architecture = 61;
        refused(open(), ErrorCode::unavailable, {"sm_61"});
        if (backend_or_skip("vulkan")) {
            CHECK(ok(Device::open()).adapter().backend == "vulkan");
        }
    });
}

TEST_CASE("double of CUDA: another thread's capture and Ingot do not disturb each other") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        const Device device = ok(open());
        faults.machine.is_capturing = true;
        use(device);
        ok(device.trim_memory());
        CHECK(device.is_valid());
        CHECK(!faults.machine.is_capture_spoiled);
    });
}

TEST_CASE("double of CUDA: a stream refuses work while it is being captured") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        const Device device = ok(open());
        const Context stream = ok(device.wrap_context({}));
        const Buffer data = ok(device.create_buffer<std::uint32_t>(1));
        faults.machine.is_capturing = true;
        refused(stream.submit(CommandList().fill(data, 1)), ErrorCode::unsupported, {"captured", "scheme"});
        faults.machine.is_capturing = false;
        CHECK(read(data) == Words{0});
        ok(stream.submit(CommandList().fill(data, 2)));
        CHECK(read(data) == Words{2});
        refused(device.wrap_context({CU_STREAM_PER_THREAD}), ErrorCode::invalid_argument, {"CU_STREAM_PER_THREAD"});
    });
}

TEST_CASE("double of CUDA: peers can reach a large buffer whose address was given out") {
    on_cuda_double([](const Opener& open, Faults& faults) {
        faults.machine.gpus = 3;
        const Buffer buffer = ok(ok(open()).create_buffer({.size = 64 << 20}));
        CHECK(faults.machine.with_access == 0b001);
        ok(buffer.native());
        CHECK(faults.machine.with_access == 0b111);
        auto* context = static_cast<CUcontext>(ok(ok(open()).native()).cuda_context);
        refused(adopt_cuda({context, CU_STREAM_PER_THREAD}), ErrorCode::invalid_argument, {"CU_STREAM_PER_THREAD"});
    });
}

TEST_CASE("RADV: every entry point compiles for an AMD GPU") {
    if (asked_for_or_skip("INGOT_TEST_RADV")) {
        const Device device = open_absent_gpu();
        REQUIRE(contains(device.adapter().name, "Null hardware"));
        make_every_pipeline(device);
    }
}

TEST_CASE("vulkan: thousands of textures take a few allocations") {
    on_faulty_vulkan([](const Opener& open, Faults& faults) {
        const Device device = ok(open());
        std::vector<Texture> textures;
        for (std::uint32_t i = 0; i < 4200; ++i) {
            textures.push_back(ok(device.create_texture({.size = {4, 4}, .format = TextureFormat::r32_uint})));
            ok(textures.back().write(Words(16, i)));
        }
        CHECK(faults.live("Memory") < 32);
        for (std::uint32_t i = 0; i < textures.size(); i += 97) {
            CHECK(ok(textures[i].read<std::uint32_t>()) == Words(16, i));
        }
    });
}

TEST_CASE("vulkan: a context that waits for a later signal does not hold up the one that gives it") {
    run_on_backend("vulkan", [](const Gpu& gpu) {
        const SharedTimeline timeline = ok(gpu.device.create_timeline());
        const Buffer data = gpu.zeros(1);
        const Buffer other = gpu.zeros(1);
        const std::uint64_t address = ok(data.native()).address;
        // More contexts than any device has queues, so some share one.
        std::vector<Context> waiters;
        for (int i = 0; i < 20; ++i) {
            waiters.push_back(ok(gpu.device.create_context()));
            ok(waiters.back().submit(CommandList().fill(other, 1), {.shared_waits = {timeline.at(1)}}));
        }
        ok(gpu.device.submit(CommandList().fill(data, 2), {.shared_signals = {timeline.at(1)}}));
        const ComputePipeline anywhere = Kernel{"uint* at", "*at += 1;"}.on(gpu);
        ok(waiters[0].submit(CommandList().add(Dispatch(anywhere).set("at", address).groups(1)),
                             {.shared_waits = {timeline.at(2)}}));
        ok(gpu.device.submit({}, {.shared_signals = {timeline.at(2)}}));
        ok(gpu.device.wait_idle(std::chrono::seconds(60)));
        CHECK(read(other) == Words{1});
        CHECK(read(data) == Words{3});
    });
}

}  // namespace
}  // namespace ingot::test::machine_test
