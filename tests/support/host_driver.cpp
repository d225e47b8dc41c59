#include "tests/support/host_driver.hpp"

#include "support/basics.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/host_threads.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <random>
#include <sstream>

namespace ingot::test {
namespace {

template <class T>
T* pointer_to(driver::Location location) {
    return std::bit_cast<T*>(location.address());
}

/// Calls the kernel with its parameters, which come as `cuLaunchKernel` takes them.
constexpr std::string_view entry = R"(
template <unsigned long...> struct IngotNumbers {};
template <class T> T ingot_parameter(const void* bytes) { T value; __builtin_memcpy(&value, bytes, sizeof value); return value; }
template <class... T> void ingot_call(void (*kernel)(T...), const void* const* parameters) {
    [&]<unsigned long... i>(IngotNumbers<i...>) {
        kernel(ingot_parameter<T>(parameters[i])...);
    }(IngotNumbers<__integer_pack(sizeof...(T))...>());
}
extern "C" void ingot_entry(const void* const* parameters) { ingot_call(INGOT_NAME, parameters); }
)";

using Entry = void (*)(const void* const*);

/// A misaligned access or a signed overflow traps. The library stays loaded, and shares no static variable.
Result<Entry> compile_for_host(const std::string& source) {
    static std::atomic<int> count;
    const TemporaryFolder folder;
    const std::filesystem::path library = folder.path() / fmt::format("kernel{}.so", count++);
    const std::filesystem::path file = folder.write("kernel.cpp", source + std::string(entry));
    const std::string command = fmt::format(
        "LD_PRELOAD= g++ -std=c++20 -O0 -w -shared -fPIC -ffp-contract=off -fno-gnu-unique "
        "-fsanitize=alignment,signed-integer-overflow,shift-exponent,"
        "integer-divide-by-zero -fsanitize-undefined-trap-on-error -include '{}' '{}' -o '{}' 2>'{}'",
        data_path("host/shim.hpp").string(), file.string(), library.string(), (folder.path() / "log").string());
    void* loaded = std::system(command.c_str()) == 0 ? dlopen(library.c_str(), RTLD_NOW) : nullptr;
    if (loaded == nullptr) {
        std::ostringstream log;
        log << std::ifstream(folder.path() / "log").rdbuf();
        return Error{ErrorCode::compile_failed, "g++ refused the generated CUDA:\n" + log.str().substr(0, 2000)};
    }
    *static_cast<HostCalls**>(dlsym(loaded, "ingot_host")) = &host_calls();
    return reinterpret_cast<Entry>(dlsym(loaded, "ingot_entry"));
}

class Pipeline final : public driver::Pipeline {
public:
    Pipeline(std::string source, Entry entry_point, std::array<std::uint32_t, 3> size)
        : direct(entry_point), source_(std::move(source)), size_{size[0], size[1], size[2]} {}

    Result<void> prepare(driver::LaunchMode mode) override {
        const bool is_batch = mode == driver::LaunchMode::batch;
        if (Entry& variant = is_batch ? batch : indirect; variant == nullptr) {
            const Result<Entry> made =
                compile_for_host((is_batch ? "#define INGOT_BATCH\n" : "#define INGOT_INDIRECT\n") + source_);
            if (!made) {
                return made.error();
            }
            variant = made.value();
        }
        return {};
    }

    bool run(Entry kernel, HostIndex groups, std::initializer_list<const void*> parameters) const {
        return run_host_threads(groups, size_, [&] { kernel(parameters.begin()); });
    }

    Entry direct;
    Entry indirect = nullptr;
    Entry batch = nullptr;

private:
    std::string source_;
    HostIndex size_;
};

/// Returns whether the threads of a launch all ended.
bool perform(const driver::Operation& operation, const std::byte* arguments) {
    const auto pipeline = [](const auto& launch) -> auto& {
        return *static_cast<const Pipeline*>(launch.kernel.pipeline);
    };
    constexpr std::array<std::uint64_t, 8> none{};  // For the link, and for the prefetches.
    return std::visit(Overloaded{[&](const driver::Launch& launch) {
                                     const auto [x, y, z] = launch.groups;
                                     return pipeline(launch).run(pipeline(launch).direct, {x, y, z},
                                                                 {arguments + launch.kernel.arguments, &none, &none});
                                 },
                                 [&](const driver::IndirectLaunch& launch) {
                                     const std::array addresses{launch.counts.address(), launch.refused.address()};
                                     return pipeline(launch).run(
                                         pipeline(launch).indirect, {2, 1, 1},
                                         {arguments + launch.kernel.arguments, addresses.data(), &addresses[1], &none});
                                 },
                                 [&](const driver::BatchLaunch& launch) {
                                     const std::uint64_t records = launch.records.address();
                                     return pipeline(launch).run(
                                         pipeline(launch).batch, {launch.total_groups, 1, 1},
                                         {&records, &launch.stride, &launch.count, &launch.groups_each, &none});
                                 },
                                 [&](const auto& /*other*/) {
                                     move_host_bytes(operation);
                                     return true;
                                 }},
                      operation);
}

/// After a launch whose condition is zero, it skips a random part of what the launch's `Conditional` lets it skip.
class Graph final : public driver::Graph {
public:
    explicit Graph(const driver::GraphDesc& desc) : skippable_(desc.operations.size()) {
        for (const driver::Conditional& each : desc.conditionals) {
            skippable_[each.operation] = each.end - each.operation;
        }
        copy(desc);
    }

    Result<bool> update(const driver::GraphDesc& desc, std::span<const std::uint32_t> /*changed*/) override {
        copy(desc);
        return true;
    }

    /// Returns whether the threads of its launches all ended.
    bool replay(std::mt19937& random) const {
        for (std::size_t next = 0; next < operations_.size();) {
            const driver::Location condition = condition_of(operations_[next]);
            if (condition.memory != nullptr && *pointer_to<std::uint32_t>(condition) == 0) {
                next += 1 + (random() % skippable_[next]);
            } else if (!perform(operations_[next++], arguments_.data())) {
                return false;
            }
        }
        return true;
    }

private:
    void copy(const driver::GraphDesc& desc) {
        operations_.assign(desc.operations.begin(), desc.operations.end());
        arguments_.assign(desc.arguments.begin(), desc.arguments.end());
    }

    std::vector<std::uint32_t> skippable_;
    std::vector<driver::Operation> operations_;
    std::vector<std::byte> arguments_;
};

class Queue final : public driver::Queue {
public:
    Result<void> submit(const driver::Submission& submission) override {
        static std::mutex turn;
        const std::scoped_lock lock(turn);
        for (const driver::Operation& operation : submission.operations) {
            const auto* replay = std::get_if<driver::Replay>(&operation);
            if (replay != nullptr ? !static_cast<const Graph*>(replay->graph)->replay(random_)
                                  : !perform(operation, submission.arguments.data())) {
                return Error{ErrorCode::driver_failed, "threads of a kernel wait for each other for ever"};
            }
        }
        completed_ = submission.value;
        return {};
    }
    Result<std::uint64_t> completed() override { return completed_.load(); }
    Result<bool> wait(std::uint64_t /*value*/, Timeout /*timeout*/) override { return true; }

private:
    std::atomic<std::uint64_t> completed_;
    std::mt19937 random_{1};
};

class HostDevice final : public driver::Device {
public:
    CompileTarget target() const override { return {Target::cuda}; }
    bool needs_barriers() const override { return false; }
    bool has_conditions() const override { return true; }
    Result<std::unique_ptr<driver::Graph>> create_graph(const driver::GraphDesc& desc) override {
        return std::make_unique<Graph>(desc);
    }
    Result<std::unique_ptr<driver::Memory>> allocate(const driver::MemoryDesc& desc) override {
        return std::make_unique<HostMemory>(desc);
    }
    Result<std::unique_ptr<driver::Queue>> create_queue(driver::QueueRole /*role*/) override {
        return std::make_unique<Queue>();
    }
    Result<std::unique_ptr<driver::Pipeline>> create_pipeline(const CompiledShader& shader,
                                                              const PipelineOptions& /*options*/) override {
        const std::string source = text_of(shader);
        const Result<Entry> direct = compile_for_host(source);
        if (!direct) {
            return direct.error();
        }
        return std::make_unique<Pipeline>(source, direct.value(), shader.reflection.group_size);
    }
};

class Driver final : public driver::Driver {
public:
    std::string name() const override { return "host"; }
    std::vector<AdapterInfo> adapters() const override {
        return {{.name = "Generated CUDA on the host",
                 .driver = "g++",
                 .type = AdapterType::cpu,
                 .capabilities = {.float16 = true,
                                  .float64 = true,
                                  .int8 = true,
                                  .int16 = true,
                                  .int64 = true,
                                  .int64_atomics = true,
                                  .float32_atomic_add = true,
                                  .wave_operations = true,
                                  .f16_matrices = true,
                                  .bf16_matrices = true},
                 .limits = {.max_groups = {INT32_MAX, 65535, 65535},
                            .max_group_size = {1024, 1024, 64},
                            .max_group_threads = 1024,
                            .max_groupshared_bytes = 48 * kib,
                            .wave_size = 32,
                            .max_buffer_bytes = gib}}};
    }
    Result<std::unique_ptr<driver::Device>> create_device(const DeviceDesc& /*desc*/) override {
        return std::make_unique<HostDevice>();
    }
};

}  // namespace

HostMemory::HostMemory(const driver::MemoryDesc& desc)
    : bytes_(static_cast<std::byte*>(std::aligned_alloc(256, align_up(desc.size, 256))), std::free),
      size_(desc.size),
      is_host_(desc.kind == driver::MemoryKind::host) {
    std::memset(bytes_.get(), 0xcd, size_);
}

void move_host_bytes(const driver::Operation& operation) {
    if (const auto* copy = std::get_if<driver::Copy>(&operation)) {
        std::memcpy(pointer_to<void>(copy->destination), pointer_to<void>(copy->source), copy->size);
    } else if (const auto* fill = std::get_if<driver::Fill>(&operation)) {
        std::fill_n(pointer_to<std::uint32_t>(fill->destination), fill->size / 4, fill->pattern);
    }
}

std::unique_ptr<driver::Driver> make_host_driver() { return std::make_unique<Driver>(); }

}  // namespace ingot::test
