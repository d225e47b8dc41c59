// Ingot inside an engine's device or context, and two devices on one GPU.
#include "examples/engine/headless_vulkan.hpp"
#include "tests/support/steps.hpp"
#include "tests/support/texels.hpp"

#include <ingot/cuda_interop.hpp>

#include <cuda.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#define QUOTED(name) #name
/// Calls the driver, and requires success.
#define CUDA(name, ...) REQUIRE(cuda_function<decltype(name)>(QUOTED(name))(__VA_ARGS__) == CUDA_SUCCESS)

namespace ingot::test::sharing_test {
namespace {

template <class Function>
Function* cuda_function(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

std::ptrdiff_t open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

/// `values[i] = values[i] * 31 + salt`, if the input is zeros.
Dispatch scramble(const Device& device, const Buffer& zeros, const Buffer& values, std::uint32_t salt) {
    const auto count = values.size() / 4;
    return Dispatch(ok(device.load_pipeline(shader_path("steps.slang"), {.entry = "mix"})))
        .bind("input", zeros)
        .bind("output", values)
        .set("salt", salt)
        .set("count", count)
        .threads(count);
}

TEST_CASE("vulkan: Ingot works on an engine's device, queue, buffer, image and timeline") {
    const auto own = backend_or_skip("vulkan");
    if (!own) {
        return;
    }
    engine::HeadlessVulkan vulkan(
        {.validation = validation_sink(), .uuid = own->adapters()[0].uuid, .features = [](VulkanFeatures& features) {
             features.core.features.shaderFloat64 = VK_FALSE;
         }});
    VulkanAdoption adoption = vulkan.adoption();
    int locks = 0;
    adoption.queues[0].lock.lock = [&, lock = adoption.queues[0].lock.lock] {
        lock();
        ++locks;
    };
    const Device device = ok(Device::open_on(ok(adopt_vulkan(adoption))));
    CHECK(!device.adapter().capabilities.float64);
    CHECK(ok(device.native()).vulkan_device == vulkan.device());
    CHECK(ok(device.context().native()).vulkan_queue == adoption.queues[0].queue);

    const engine::HeadlessVulkan::Buffer raw = vulkan.create_buffer(1024, true);
    std::memset(raw.host, 0, 1024);
    constexpr VkImageUsageFlags usage =
        VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    VkImage image = vulkan.create(vkCreateImage, vkDestroyImage,
                                  VkImageCreateInfo{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                                    nullptr,
                                                    0,
                                                    VK_IMAGE_TYPE_2D,
                                                    VK_FORMAT_R32_UINT,
                                                    {8, 8, 1},
                                                    1,
                                                    1,
                                                    VK_SAMPLE_COUNT_1_BIT,
                                                    VK_IMAGE_TILING_OPTIMAL,
                                                    usage});
    VkMemoryRequirements needs{};
    vkGetImageMemoryRequirements(vulkan.device(), image, &needs);
    engine::check(vkBindImageMemory(vulkan.device(), image, vulkan.allocate(needs, 0), 0), "vkBindImageMemory");
    VkSemaphore semaphore = vulkan.create_timeline();
    vulkan.submit(vulkan.record([&](VkCommandBuffer commands) {
        const VkImageMemoryBarrier start{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                         nullptr,
                                         0,
                                         VK_ACCESS_TRANSFER_WRITE_BIT,
                                         VK_IMAGE_LAYOUT_UNDEFINED,
                                         VK_IMAGE_LAYOUT_GENERAL,
                                         VK_QUEUE_FAMILY_IGNORED,
                                         VK_QUEUE_FAMILY_IGNORED,
                                         image,
                                         {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr,
                             0, nullptr, 1, &start);
        const VkClearColorValue five{.uint32 = {5}};
        vkCmdClearColorImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &five, 1, &start.subresourceRange);
    }),
                  {}, {semaphore, 1});

    const auto owner = std::make_shared<int>();
    {
        const Buffer buffer = ok(device.wrap_buffer({.size = 256, .vulkan_buffer = raw.buffer, .vulkan_offset = 16},
                                                    {.name = "theirs"}, owner));
        const Texture texture = ok(device.wrap_texture({.vulkan_image = image, .vulkan_usage = usage},
                                                       {.size = {8, 8}, .format = TextureFormat::r32_uint}, owner));
        const SharedTimeline timeline = ok(device.wrap_timeline({.vulkan_semaphore = semaphore}));
        const Texture middle = ok(device.create_texture(texture.desc()));
        const Buffer zeros = ok(device.create_buffer<std::uint32_t>(64));
        Dispatch shift(ok(device.load_pipeline(shader_path("textures.slang"), {.entry = "shift"})));
        shift.bind("from", texture).bind("to", middle).set("salt", 1).groups(1);
        ok(device.submit(
            CommandList().add(shift).copy_from_texture(middle, buffer).add(scramble(device, zeros, buffer, 2)),
            {.shared_waits = {timeline.at(1)}, .shared_signals = {timeline.at(2)}}));
        CHECK(ok(buffer.native()).address == raw.address + 16);
        refused(buffer.resize(4), ErrorCode::type_mismatch, {"\"theirs\"", "wrapped"});
        refused(device.submit(CommandList().add(shift.bind("to", texture))), ErrorCode::unsupported, {"storage image"});
        refused(device.submit({}, {.shared_signals = {timeline.at(2)}}), ErrorCode::invalid_argument, {"at least 2"});
        CHECK(owner.use_count() == 3);
    }
    vulkan.wait({semaphore, 2});
    const auto* words = static_cast<const std::uint32_t*>(raw.host);
    CHECK(Words{words[3], words[4], words[67], words[68]} == Words{0, (16 * 31) + 2, (16 * 31) + 2, 0});
    ok(device.wait_idle());
    CHECK(owner.use_count() == 1);
    CHECK(locks > 0);

    refused(device.wrap_buffer({.size = 1 << 20, .vulkan_buffer = raw.buffer}), ErrorCode::out_of_range);
    refused(device.wrap_buffer({.address = raw.address, .size = 4}), ErrorCode::invalid_argument, {"vulkan_buffer"});
    VkDeviceCreateInfo plain = *adoption.create_info;
    plain.pNext = nullptr;
    adoption.create_info = &plain;
    refused(adopt_vulkan(adoption), ErrorCode::unsupported, {"engine's device", "bufferDeviceAddress"});
    refused(adopt_vulkan({}), ErrorCode::invalid_argument);
}

TEST_CASE("vulkan: a shader compares with an engine's depth and stencil image, which no copy can reach") {
    const auto own = backend_or_skip("vulkan");
    if (!own) {
        return;
    }
    engine::HeadlessVulkan vulkan({.validation = validation_sink(), .uuid = own->adapters()[0].uuid});
    const Device device = ok(Device::open_on(ok(adopt_vulkan(vulkan.adoption()))));
    constexpr VkFormat format = VK_FORMAT_D32_SFLOAT_S8_UINT;
    VkImage image = vulkan.create(vkCreateImage, vkDestroyImage,
                                  VkImageCreateInfo{VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                                                    nullptr,
                                                    0,
                                                    VK_IMAGE_TYPE_2D,
                                                    format,
                                                    {8, 8, 1},
                                                    1,
                                                    1,
                                                    VK_SAMPLE_COUNT_1_BIT,
                                                    VK_IMAGE_TILING_OPTIMAL,
                                                    VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs{};
    vkGetImageMemoryRequirements(vulkan.device(), image, &needs);
    engine::check(vkBindImageMemory(vulkan.device(), image, vulkan.allocate(needs, 0), 0), "vkBindImageMemory");
    vulkan.run(vulkan.record([&](VkCommandBuffer commands) {
        const VkImageMemoryBarrier start{
            .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
            .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
            .newLayout = VK_IMAGE_LAYOUT_GENERAL,
            .image = image,
            .subresourceRange = {VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT, 0, 1, 0, 1}};
        vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr,
                             0, nullptr, 1, &start);
        const VkClearDepthStencilValue value{0.25F, 7};
        vkCmdClearDepthStencilImage(commands, image, VK_IMAGE_LAYOUT_GENERAL, &value, 1, &start.subresourceRange);
        engine::full_barrier(commands);
    }));
    const Texture depth = ok(device.wrap_texture(
        {.vulkan_image = image, .vulkan_usage = VK_IMAGE_USAGE_SAMPLED_BIT, .vulkan_format = format},
        {.size = {8, 8}, .format = TextureFormat::d32_float, .name = "shadows"}));
    const Buffer seen = ok(device.create_buffer<float>(3));
    const ComputePipeline shade = ok(device.create_pipeline({R"(
        Texture2D<float> depth; SamplerComparisonState comparer; RWStructuredBuffer<float> seen;
        [numthreads(1, 1, 1)] void main() {
            seen[0] = depth[uint2(3)];
            for (int i = 1; i < 3; ++i) seen[i] = depth.SampleCmpLevelZero(comparer, float2(0.4), 0.2 * i);
        })"}));
    ok(device.submit(CommandList().add(
        Dispatch(shade).bind("depth", depth).bind("comparer", Sampler{}).bind("seen", seen).groups(1))));
    CHECK(read<float>(seen) == std::vector{0.25F, 1.0F, 0.0F});
    refused(depth.read(), ErrorCode::unsupported, {"\"shadows\"", "only shaders"});
    ok(device.wait_idle());
}

TEST_CASE("cuda: Ingot works in an engine's context, on its stream, pointers and arrays") {
    const auto own = backend_or_skip("cuda");
    if (!own) {
        return;
    }
    CUcontext context = nullptr;
    CUDA(cuDevicePrimaryCtxRetain, &context, 0);
    CHECK(ok(ok(Device::open_on(own)).native()).cuda_context == context);
    CUDA(cuCtxPushCurrent, context);
    CUstream stream = nullptr;
    CUdeviceptr pointer = 0;
    CUarray array = nullptr;
    const CUDA_ARRAY3D_DESCRIPTOR shape{8, 8, 0, CU_AD_FORMAT_UNSIGNED_INT32, 1, CUDA_ARRAY3D_SURFACE_LDST};
    CUDA(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    CUDA(cuMemAlloc, &pointer, 1024);
    CUDA(cuArray3DCreate, &array, &shape);
    CUDA(cuCtxPopCurrent, nullptr);
    {
        const Device device = ok(Device::open_on(ok(adopt_cuda({context, stream}))));
        CHECK(ok(device.context().native()).cuda_stream == stream);
        CHECK(ok(ok(device.create_context()).native()).cuda_stream != stream);
        const Buffer buffer = ok(device.wrap_buffer({pointer + 16, 256}));
        const TextureDesc desc{.size = {8, 8}, .format = TextureFormat::r32_uint};
        const Texture texture = ok(device.wrap_texture({.cuda_array = array}, desc));
        const Texture middle = ok(device.create_texture(desc));
        Dispatch shift(ok(device.load_pipeline(shader_path("textures.slang"), {.entry = "shift"})));
        CommandList list;
        list.copy_to_texture(buffer, middle)
            .add(shift.bind("from", middle).bind("to", texture).set("salt", 1).groups(1))
            .copy_from_texture(texture, buffer);
        CUcontext current = context;
        CUDA(cuCtxGetCurrent, &current);
        CHECK(current == nullptr);

        // The stream alone orders the engine's work and Ingot's.
        Words words(256);
        CUDA(cuCtxPushCurrent, context);
        CUDA(cuMemsetD32Async, pointer, 5, 256, stream);
        ok(device.submit(list));
        CUDA(cuMemcpyDtoHAsync, words.data(), pointer, 1024, stream);
        CUDA(cuStreamSynchronize, stream);
        CUDA(cuCtxPopCurrent, nullptr);
        CHECK(Words{words[3], words[4], words[67], words[68]} == Words{5, 16, 16, 5});
        refused(device.wrap_buffer({reinterpret_cast<std::uint64_t>(words.data()), 16}), ErrorCode::invalid_argument,
                {"memory that CUDA knows"});
        refused(device.wrap_texture({.cuda_array = array}, {.size = {8, 8}}), ErrorCode::type_mismatch, {"8 x 8"});
        refused(device.create_buffer({.size = 4, .flags = BufferFlags::shareable}), ErrorCode::unsupported, {"Vulkan"});
    }
    CUDA(cuCtxPushCurrent, context);
    CUDA(cuArrayDestroy, array);
    CUDA(cuMemFree, pointer);
    CUDA(cuStreamDestroy, stream);
    CUDA(cuCtxPopCurrent, nullptr);
    CUDA(cuDevicePrimaryCtxRelease, 0);
    refused(adopt_cuda({}), ErrorCode::invalid_argument);
}

/// A kernel that lets the next one start, where the GPU can, and only a millisecond later writes its word.
std::string late_writer(int major) {
    return fmt::format(R"(.version 7.8
.target sm_{}
.address_size 64
.visible .entry write_late(.param .u64 address, .param .u32 word) {{
    .reg .u64 place, now, end;
    .reg .u32 value;
    .reg .pred early;
    {}
    mov.u64 end, %globaltimer;
    add.u64 end, end, 1000000;
again:
    mov.u64 now, %globaltimer;
    setp.lt.u64 early, now, end;
    @early bra again;
    ld.param.u64 place, [address];
    ld.param.u32 value, [word];
    st.u32 [place], value;
    ret;
}})",
                       major >= 9 ? 90 : 70, major >= 9 ? "griddepcontrol.launch_dependents;" : "");
}

TEST_CASE("cuda: a dispatch waits for an engine's kernel that lets it start early") {
    const auto own = backend_or_skip("cuda");
    if (!own) {
        return;
    }
    const Gpu gpu{own, ok(Device::open_on(own))};
    auto* stream = static_cast<CUstream>(ok(gpu.device.context().native()).cuda_stream);
    CUDA(cuCtxPushCurrent, static_cast<CUcontext>(ok(gpu.device.native()).cuda_context));
    int major = 0;
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CUDA(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    CUDA(cuModuleLoadData, &module, late_writer(major).c_str());
    CUDA(cuModuleGetFunction, &function, module, "write_late");

    const Buffer input = gpu.zeros(1);
    const Buffer output = gpu.zeros(1);
    const Dispatch mix = scramble(gpu.device, input, output, 0);
    std::uint64_t address = ok(input.native()).address;
    Words expected(1);
    for (std::uint32_t word = 1; word <= 20; ++word) {
        std::array<void*, 2> parameters{&address, &word};
        CUDA(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream, parameters.data(), nullptr);
        gpu.run(mix);
        mix_on_host(Words{word}, expected, 0);
    }
    CHECK(read(output) == expected);
    CUDA(cuModuleUnload, module);
    CUDA(cuCtxPopCurrent, nullptr);
}

/// A Vulkan device of Ingot's own making, on the GPU of the test's.
Device exporter_for(const Gpu& gpu) {
    const auto backend = ok(open_backend({.name = "vulkan", .validation = validation_sink() != nullptr}));
    const auto adapter = std::ranges::find(backend->adapters(), gpu.device.adapter().uuid, &AdapterInfo::uuid);
    REQUIRE(adapter != backend->adapters().end());
    return ok(Device::open_on(backend, {.adapter = adapter->index}));
}

GPU_TEST("buffers and textures are shared with a Vulkan device, and no file descriptor leaks") {
    if (!backend_or_skip("vulkan") || !needs("shared_memory", gpu.device.adapter().capabilities.shared_memory)) {
        return;
    }
    const Device exporter = exporter_for(gpu);
    std::mt19937 random(5);
    std::ptrdiff_t descriptors = 0;
    for (const TextureFormat format : {TextureFormat::r8_unorm, TextureFormat::rgba8_srgb, TextureFormat::rgba16_float,
                                       TextureFormat::rgba32_float}) {
        INFO(std::string(to_string(format)));
        {
            const Words start = sequence(1001, 3);
            std::optional<Buffer> original =
                ok(exporter.create_buffer(std::span(start), {.flags = BufferFlags::shareable}));
            const Buffer shared = ok(gpu.device.share(*original));
            CHECK(read(shared) == start);
            gpu.run(CommandList().fill(shared, 9));
            CHECK(read(*original) == Words(1001, 9));
            original.reset();
            CHECK(read(shared) == Words(1001, 9));

            const bool is_deep = format == TextureFormat::rgba32_float;
            const ModelTexture model({.size = {150, 77, is_deep ? 9U : 1U},
                                      .format = format,
                                      .dimensions = is_deep ? 3U : 2U,
                                      .mip_levels = 3,
                                      .shareable = true},
                                     random);
            const Texture texture = model.upload(exporter);
            const Texture twin = ok(gpu.device.share(texture));
            for (std::uint32_t mip = 0; mip < 3; ++mip) {
                CHECK((ok(twin.read({{mip}})).bytes == model.levels[mip]));
            }
            gpu.run(CommandList().clear_texture(twin, {1, 0, 0, 1}));
            CHECK(decode(format, ok(texture.read({{2, 36, 18}})).bytes.data()) == Texel{1, 0, 0, 1});
        }
        ok(exporter.wait_idle());
        ok(gpu.device.wait_idle());
        descriptors = descriptors == 0 ? open_descriptors() : descriptors;
    }
    CHECK(open_descriptors() <= descriptors);
    for (const TextureFormat format :
         {TextureFormat::rg11b10_float, TextureFormat::rg16_sint, TextureFormat::bc1_unorm, TextureFormat::bc7_unorm}) {
        INFO(std::string(to_string(format)));
        for (const bool cube : {false, true}) {
            const ModelTexture model(
                {.size = {72, 72, cube ? 6U : 1U}, .format = format, .mip_levels = 3, .shareable = true, .cube = cube},
                random);
            const Result<Texture> twin = gpu.device.share(model.upload(exporter));
            if (cube && gpu.is_cuda()) {
                refused(twin, ErrorCode::unsupported, {"layered or cube"});
                continue;
            }
            for (std::uint32_t mip = 0; mip < 3; ++mip) {
                CHECK((ok(ok(twin).read({{mip}})).bytes == model.levels[mip]));
            }
        }
    }
    ok(exporter.wait_idle());
    ok(gpu.device.wait_idle());

    const Buffer buffer = ok(exporter.create_buffer({.size = 64, .flags = BufferFlags::shareable}));
    SharedMemory memory = ok(buffer.export_memory());
    descriptors = open_descriptors();
    refused(gpu.device.import_buffer(memory, {.size = 1 << 30}), ErrorCode::out_of_range);
    refused(gpu.device.import_buffer({SystemHandle(), 4096, false, memory.uuid}, {.size = 64}),
            ErrorCode::invalid_argument, {"descriptor -1"});
    memory.uuid[0] ^= 1;
    refused(gpu.device.import_buffer(memory, {.size = 64}), ErrorCode::wrong_device,
            {"UUID", gpu.device.adapter().name});
    CHECK(open_descriptors() == descriptors);
    refused(gpu.device.share(ok(exporter.create_buffer({.size = 4, .name = "plain"}))), ErrorCode::type_mismatch,
            {"\"plain\"", "shareable"});
    refused(gpu.device.share(ok(buffer.view({}))), ErrorCode::type_mismatch, {"view"});
}

GPU_TEST("a shared timeline passes a buffer back and forth with no wait on the host") {
    if (!backend_or_skip("vulkan") || !needs("shared_timelines", gpu.device.adapter().capabilities.shared_timelines)) {
        return;
    }
    constexpr std::uint32_t count = 1 << 20;
    const std::array devices{exporter_for(gpu), gpu.device};
    const Buffer values = ok(devices[0].create_buffer<std::uint32_t>(count, {.flags = BufferFlags::shareable}));
    const std::array buffers{values, ok(devices[1].share(values))};
    const std::array zeros{ok(devices[0].create_buffer<std::uint32_t>(count)), gpu.zeros(count)};
    std::array steps{scramble(devices[0], zeros[0], buffers[0], 0), scramble(devices[1], zeros[1], buffers[1], 0)};
    std::uint32_t expected = 0;
    std::ptrdiff_t descriptors = 0;
    for (int round = 0; round < 3; ++round) {
        const SharedTimeline original = ok(devices[0].create_timeline({.shareable = true}));
        const std::array timelines{original, ok(devices[1].share(original))};
        for (std::uint32_t turn = 0; turn < 20; ++turn) {
            const SharedTimeline& timeline = timelines.at(turn % 2);
            ok(devices.at(turn % 2).submit(
                CommandList().add(steps.at(turn % 2).set("salt", turn)),
                {.shared_waits = {timeline.at(turn)}, .shared_signals = {timeline.at(turn + 1)}}));
            expected = (expected * 31) + turn;
        }
        CHECK(read(buffers[1]) == Words(count, expected));
        ok(devices[0].wait_idle());
        descriptors = descriptors == 0 ? open_descriptors() : descriptors;
        CHECK(open_descriptors() <= descriptors);
    }
    refused(devices[1].share(ok(devices[0].create_timeline())), ErrorCode::type_mismatch, {"shareable"});
}

}  // namespace
}  // namespace ingot::test::sharing_test
