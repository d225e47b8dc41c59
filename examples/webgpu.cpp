// Keeps tensors on a WebGPU device, as an opaque backend on wgpu-native, and runs Ingot's WGSL on them there.
#include "examples/example.hpp"

#include <wgpu.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <numeric>

namespace {

using ingot::Result;

constexpr const char* source = R"(
    [shader("compute")] [numthreads(64, 1, 1)]
    void square(uniform RWStructuredBuffer<float> data, uint id : SV_DispatchThreadID) {
        if (id < data.getCount()) data[id] *= data[id];
    })";

template <class Handle>
using Own = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

/// wgpu-native calls back before these two requests return.
template <class Handle>
const auto keep_handle = [](auto /*status*/, Handle handle, WGPUStringView /*why*/, void* place, void* /*unused*/) {
    *static_cast<Handle*>(place) = handle;
};

class WebGpu final : public ingot::OpaqueBackend, public std::enable_shared_from_this<WebGpu> {
public:
    /// Null if there is no device.
    static std::shared_ptr<WebGpu> open() {
        auto gpu = std::make_shared<WebGpu>();
        WGPUAdapter found = nullptr;
        wgpuInstanceRequestAdapter(gpu->instance_.get(), nullptr,
                                   {nullptr, WGPUCallbackMode_AllowSpontaneous, keep_handle<WGPUAdapter>, &found});
        const Own<WGPUAdapter> adapter(found, wgpuAdapterRelease);
        const auto note_error = [](const WGPUDevice* /*device*/, WGPUErrorType /*type*/, WGPUStringView why,
                                   void* error, void* /*unused*/) {
            static_cast<std::string*>(error)->assign(why.data, why.length);
        };
        const WGPUDeviceDescriptor desc{.uncapturedErrorCallbackInfo = {nullptr, note_error, &gpu->error_}};
        WGPUDevice device = nullptr;
        if (adapter) {
            wgpuAdapterRequestDevice(found, &desc,
                                     {nullptr, WGPUCallbackMode_AllowSpontaneous, keep_handle<WGPUDevice>, &device});
        }
        gpu->device_.reset(device);
        gpu->queue_.reset(device != nullptr ? wgpuDeviceGetQueue(device) : nullptr);
        return device != nullptr ? gpu : nullptr;
    }

    std::string name() const override { return "webgpu"; }

    Result<std::shared_ptr<ingot::OpaqueMemory>> allocate(std::uint64_t size) override {
        const std::scoped_lock lock(mutex_);
        auto memory = std::make_shared<Memory>(shared_from_this(), size);
        if (const Result<void> made = outcome(); !made) {
            return made.error();
        }
        return memory;
    }

    /// Runs a shader whose only binding is the whole storage of the tensor.
    Result<void> run(const ingot::CompiledShader& shader, const ingot::Tensor& tensor) {
        const std::scoped_lock lock(mutex_);
        Memory& memory = dynamic_cast<Memory&>(*tensor.opaque_memory().value());
        WGPUShaderSourceWGSL text{{nullptr, WGPUSType_ShaderSourceWGSL},
                                  {reinterpret_cast<const char*>(shader.code.data()), shader.code.size()}};
        const WGPUShaderModuleDescriptor module_desc{&text.chain};
        const Own<WGPUShaderModule> module(wgpuDeviceCreateShaderModule(device_.get(), &module_desc),
                                           wgpuShaderModuleRelease);
        const WGPUComputePipelineDescriptor desc{.compute = {nullptr, module.get(), view_of(shader.symbol)}};
        const Own<WGPUComputePipeline> pipeline(wgpuDeviceCreateComputePipeline(device_.get(), &desc),
                                                wgpuComputePipelineRelease);
        if (!error_.empty()) {
            return outcome();
        }
        const Own<WGPUBindGroupLayout> layout(wgpuComputePipelineGetBindGroupLayout(pipeline.get(), 0),
                                              wgpuBindGroupLayoutRelease);
        const WGPUBindGroupEntry entry{.buffer = memory.buffer.get(), .size = WGPU_WHOLE_SIZE};
        const WGPUBindGroupDescriptor group_desc{.layout = layout.get(), .entryCount = 1, .entries = &entry};
        const Own<WGPUBindGroup> group(wgpuDeviceCreateBindGroup(device_.get(), &group_desc), wgpuBindGroupRelease);
        submit([&](WGPUCommandEncoder encoder) {
            const Own<WGPUComputePassEncoder> pass(wgpuCommandEncoderBeginComputePass(encoder, nullptr),
                                                   wgpuComputePassEncoderRelease);
            const std::uint32_t each = shader.reflection.group_size[0];
            wgpuComputePassEncoderSetPipeline(pass.get(), pipeline.get());
            wgpuComputePassEncoderSetBindGroup(pass.get(), 0, group.get(), 0, nullptr);
            wgpuComputePassEncoderDispatchWorkgroups(
                pass.get(), static_cast<std::uint32_t>((tensor.count() + each - 1) / each), 1, 1);
            wgpuComputePassEncoderEnd(pass.get());
        });
        ++memory.changes;  // Ingot then drops its copy of the bytes.
        return outcome();
    }

private:
    /// WebGPU copies only whole words, so a range that ends inside a word is widened.
    struct Memory final : ingot::OpaqueMemory {
        Memory(std::shared_ptr<WebGpu> owner, std::uint64_t own_bytes)
            : gpu(std::move(owner)),
              bytes(own_bytes),
              buffer(gpu->create_buffer(words_up_to(bytes), WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc)) {}

        static std::uint64_t words_up_to(std::uint64_t end) { return (end + 3) / 4 * 4; }
        std::uint64_t size() const override { return bytes; }
        std::uint64_t version() const override { return changes; }

        Result<void> read(std::uint64_t offset, std::span<std::byte> data) override {
            const std::scoped_lock lock(gpu->mutex_);
            const std::uint64_t start = offset / 4 * 4;
            const std::uint64_t length = words_up_to(offset + data.size()) - start;
            const Own<WGPUBuffer> landing = gpu->create_buffer(length, WGPUBufferUsage_MapRead);
            gpu->submit([&](WGPUCommandEncoder encoder) {
                wgpuCommandEncoderCopyBufferToBuffer(encoder, buffer.get(), start, landing.get(), 0, length);
            });
            const auto ignore = [](WGPUMapAsyncStatus, WGPUStringView, void*, void*) {};
            wgpuBufferMapAsync(landing.get(), WGPUMapMode_Read, 0, length,
                               {nullptr, WGPUCallbackMode_AllowSpontaneous, ignore});
            wgpuDevicePoll(gpu->device_.get(), 1, nullptr);
            if (gpu->error_.empty() && !data.empty()) {
                const auto* mapped =
                    static_cast<const std::byte*>(wgpuBufferGetConstMappedRange(landing.get(), 0, length));
                std::memcpy(data.data(), mapped + (offset - start), data.size());
            }
            return gpu->outcome();
        }

        Result<void> write(std::uint64_t offset, std::span<const std::byte> data) override {
            const std::uint64_t start = offset / 4 * 4;
            std::vector<std::byte> words(words_up_to(offset + data.size()) - start);
            if (words.size() != data.size()) {
                if (Result<void> kept = read(start, words); !kept) {
                    return kept;
                }
            }
            std::ranges::copy(data, words.data() + (offset - start));
            const std::scoped_lock lock(gpu->mutex_);
            wgpuQueueWriteBuffer(gpu->queue_.get(), buffer.get(), start, words.data(), words.size());
            return gpu->outcome();
        }

        std::shared_ptr<WebGpu> gpu;
        std::uint64_t bytes;
        Own<WGPUBuffer> buffer;
        std::atomic<std::uint64_t> changes = 0;
    };

    Own<WGPUBuffer> create_buffer(std::uint64_t size, WGPUBufferUsage usage) const {
        const WGPUBufferDescriptor desc{.usage = usage | WGPUBufferUsage_CopyDst, .size = size};
        return {wgpuDeviceCreateBuffer(device_.get(), &desc), wgpuBufferRelease};
    }

    template <class Record>
    void submit(const Record& record) const {
        const Own<WGPUCommandEncoder> encoder(wgpuDeviceCreateCommandEncoder(device_.get(), nullptr),
                                              wgpuCommandEncoderRelease);
        record(encoder.get());
        WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder.get(), nullptr);
        if (error_.empty()) {
            wgpuQueueSubmit(queue_.get(), 1, &commands);
        }
        wgpuCommandBufferRelease(commands);
    }

    /// Takes the error that WebGPU has reported since the last time.
    Result<void> outcome() {
        return error_.empty() ? Result<void>()
                              : ingot::Error{ingot::ErrorCode::driver_failed, std::exchange(error_, "")};
    }

    std::mutex mutex_;
    std::string error_;
    Own<WGPUInstance> instance_{wgpuCreateInstance(nullptr), wgpuInstanceRelease};
    Own<WGPUDevice> device_{nullptr, wgpuDeviceRelease};
    Own<WGPUQueue> queue_{nullptr, wgpuQueueRelease};
};

}  // namespace

int main() {
    const ingot::Device device = open_device();
    const std::shared_ptr<WebGpu> webgpu = WebGpu::open();
    if (!webgpu) {
        fmt::print(stderr, "WebGPU has no device\n");
        return EXIT_FAILURE;
    }
    std::vector<float> numbers(1000);
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    const ingot::Tensor doubled =
        ingot::ops::multiply(ingot::Tensor::from(device, numbers, {10, 100}).value(), 2).value();

    const ingot::Tensor there = doubled.to(ingot::Place(webgpu)).value();
    const float before = there.at<float>({9, 99}).value();
    webgpu->run(ingot::compile_shader({.source = source}, {ingot::Target::wgsl}).value(), there).value();

    const std::vector<float> squares = there.to(device).value().read<float>().value();
    const bool is_right =
        before == 1998 && there.at<float>({9, 99}).value() == before * before &&
        std::ranges::equal(squares, numbers, [](float square, float x) { return square == 4 * x * x; });
    fmt::print("The squares from {} are {}\n", there.place().name(), is_right ? "right" : "wrong");
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
