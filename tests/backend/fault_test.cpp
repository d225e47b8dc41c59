// Native calls that fail: on a double of the CUDA driver, and through shims over a real Vulkan one.
#include "support/deadline.hpp"
#include "tests/support/command.hpp"
#include "tests/support/faulty_drivers.hpp"

#include <algorithm>
#include <future>
#include <set>

namespace ingot::test::fault_test {
namespace {

constexpr std::uint64_t large = std::uint64_t{32} << 20;

template <class T>
Result<void> status(const Result<T>& result) {
    return result ? Result<void>() : result.error();
}

template <class T>
Result<void> keep(std::optional<T>& place, const Result<T>& result) {
    if (result) {
        place = result.value();
    }
    return status(result);
}

template <class T>
T& made(std::optional<T>& object) {
    if (!object) {
        throw std::logic_error("an earlier step should have made it");
    }
    return *object;
}

/// Uses each kind of native object. After its third step `data` starts with `pattern`.
struct Workload {
    std::vector<std::function<Result<void>()>> steps(const Opener& open) {
        return {
            [&] { return keep(device, open()); },
            [&] { return keep(data, made(device).create_buffer(std::span{pattern}, {.name = "data"})); },
            [&] { return keep(output, made(device).create_buffer<std::uint32_t>(64)); },
            [&] { return keep(context, made(device).create_context()); },
            [&] { return keep(mix, made(device).load_pipeline(shader_path("steps.slang"), {.entry = "mix"})); },
            [&] { return keep(add, made(device).load_pipeline(shader_path("handles.slang"), {.entry = "add_one"})); },
            [&] { return keep(texture, made(device).create_texture({.size = {8, 8}, .mip_levels = 2})); },
            [&] { return status(made(context).submit(list())); },
            [&] { return made(data).resize(large); },
            [&] { return made(data).resize(large + (large / 2)); },
            [&] { return made(data).write(std::span{bulk}, large); },
            [&] { return replay(1); },
            [&] { return replay(2); },
            [&] { return status(made(texture).read()); },
            [&] { return made(data).resize(4 * pattern.size()); },
            [&] { return made(device).wait_idle(); },
        };
    }

    CommandList list() {
        const auto dispatch = [&] {
            return Dispatch(made(add)).bind("input", made(data)).bind("output", made(output));
        };
        return CommandList()
            .add(dispatch().groups(1))
            .clear(made(output))
            .add(dispatch().indirect(made(output)))
            .clear_texture(made(texture), {1, 0, 0, 1});
    }

    Result<void> replay(std::uint32_t salt) {
        if (!scheme) {
            const Transient copy = scheme.emplace(made(device)).transient<std::uint32_t>(64);
            scheme->copy("copy", made(data), 0, copy, 0, 256);
            node = scheme->node("mix", made(mix)).bind(copy).bind(made(output)).set("count", 64).groups(1);
            withdrawal = scheme->withdraw(copy);
        }
        made(node).set("salt", salt);
        const Result<Submission> submission = scheme->submit();
        const Result<Words> words =
            submission ? made(withdrawal).claim(submission.value()).read<std::uint32_t>() : submission.error();
        CHECK((!words || words.value() == pattern));
        return status(words);
    }

    void check_data() {
        Words start(pattern.size());
        ok(made(data).read(std::span{start}));
        CHECK(start == pattern);
    }

    Words pattern = sequence(64, 7);
    Words bulk = Words(300000, 5);
    std::optional<Device> device;
    std::optional<Buffer> data;
    std::optional<Buffer> output;
    std::optional<Context> context;
    std::optional<ComputePipeline> mix;
    std::optional<ComputePipeline> add;
    std::optional<Texture> texture;
    std::optional<Scheme> scheme;
    std::optional<Node> node;
    std::optional<Withdrawal> withdrawal;
};

void check_out_of_memory(const Result<void>& done, const Device& device) {
    refused(done, ErrorCode::out_of_memory, {"bytes"});
    const std::vector<Signal> signals = ok(device.context().poll_signals());
    CHECK(std::ranges::count(signals, SignalKind::out_of_memory, &Signal::kind) > 0);
}

/// Unless the fault loses the device, the step that met it works when it is tried again, and no data is lost.
void run_workload(const Opener& open, Faults& faults, Fault fault) {
    Workload work;
    for (const auto& step : work.steps(open)) {
        const Result<void> done = step();
        if (done) {
            continue;
        }
        faults.arm(Fault::none);
        INFO(faults.failed(), ": ", done.error().message);
        CHECK(contains(done.error().message, fault == Fault::memory || fault == Fault::device
                                                 ? " failed with "
                                                 : faults.failed().substr(0, 10)));
        CHECK((fault != Fault::memory_once || !work.device));
        if (fault == Fault::memory && work.device) {
            check_out_of_memory(done, *work.device);
        } else if (work.device && !work.device->is_valid()) {
            refused(work.device->wait_idle(), ErrorCode::device_lost);
            return;
        }
        if (work.data) {
            work.check_data();
        }
        ok(step());
    }
    faults.arm(Fault::none);
    work.check_data();
}

void fail_each_call(const Opener& open, Faults& faults) {
    for (const Fault fault : {Fault::memory_once, Fault::memory, Fault::call, Fault::device}) {
        std::set<std::string> calls;
        for (std::uint64_t after = 0; !calls.contains(""); ++after) {
            INFO("fault ", static_cast<int>(fault), " after ", after, " calls");
            faults.arm(fault, after);
            run_workload(open, faults, fault);
            REQUIRE_MESSAGE(faults.leaks().empty(), faults.failed(), " leaks ", faults.leaks());
            calls.insert(faults.failed());
        }
        CHECK(calls.size() > 5);
    }
}

template <Fault fault>
void lose_with_waiters(const Opener& open, Faults& faults) {
    {
        const Gpu gpu{nullptr, ok(open())};
        const ComputePipeline slow = gpu.load("steps.slang", "slow");
        const Buffer first = gpu.zeros(1);
        const Buffer second = gpu.zeros(1);
        const Context other = ok(gpu.device.create_context());
        Scheme frame{gpu.device, {.name = "frame", .context = other}};
        frame.node("step", slow).bind(second).set("rounds", 1).groups(1);
        const CommandList list =
            CommandList().add(Dispatch(slow).bind("value", first).set("rounds", 1).groups(1).label("integrate"));
        ok(ok(frame.submit()).wait());
        const TimelineValue value = ok(gpu.device.submit(list));
        const Submission submission = ok(frame.submit());

        faults.arm(fault);
        std::array waiters{std::async([&] { return gpu.device.wait(value); }),
                           std::async([&] { return submission.wait(); }),
                           std::async([&] { return gpu.device.wait_idle(); }),
                           std::async([&] { return status(first.read<std::uint32_t>()); })};
        for (auto& waiter : waiters) {
            refused(waiter.get(), ErrorCode::device_lost, {"in flight", "integrate", "frame"});
        }
        CHECK(!gpu.device.is_valid());
        refused(gpu.device.submit(list), ErrorCode::device_lost);
        refused(gpu.device.create_buffer<float>(1), ErrorCode::device_lost);
    }
    faults.arm(Fault::none);
    CHECK(faults.leaks() == "");
}

void lose_while_polling(const Opener& open, Faults& faults) {
    const std::vector<std::function<Result<void>(const Device&, TimelineValue)>> polls{
        [](const Device& device, TimelineValue value) { return device.wait(value, Timeout::zero()); },
        [](const Device& device, TimelineValue) { return status(device.retired()); },
        [](const Device& device, TimelineValue) { return status(device.context().progress()); }};
    for (const auto& poll : polls) {
        faults.arm(Fault::none);
        const Gpu gpu{nullptr, ok(open())};
        const Buffer buffer = gpu.zeros(1);
        const TimelineValue value = ok(gpu.device.submit(CommandList().clear(buffer)));
        faults.arm(Fault::silent_loss);
        Result<void> polled;
        Deadline(std::chrono::minutes(1)).poll([&] {
            polled = poll(gpu.device, value);
            return !polled && polled.error().code != ErrorCode::timeout;
        });
        refused(polled, ErrorCode::device_lost);
    }
    faults.arm(Fault::none);
    CHECK(faults.leaks() == "");
}

/// On CUDA the launch takes memory, and on Vulkan the descriptor pool for its texture.
void run_out_in_queue(const Opener& open, Faults& faults) {
    for (const Fault fault : {Fault::memory_once, Fault::memory}) {
        const Gpu gpu{nullptr, ok(open())};
        const bool is_cuda = gpu.device.adapter().backend == "cuda";
        const ComputePipeline load =
            gpu.load("shapes/texels.slang", "load",
                     {.defines = {{"SHAPE", "2D"}, {"TEXEL", "float4"}, {"AT", "xy"}, {"COUNT", "2"}}});
        const Texture image = ok(gpu.device.create_texture({.size = {1, 1}}));
        const Buffer texel = gpu.zeros<std::array<float, 4>>(1);
        const Buffer words = gpu.buffer(Words{1, 2, 3});
        // Each run moves the words one place down, so a second run shows.
        const CommandList list = CommandList()
                                     .copy(words, 4, words, 0, 4)
                                     .barrier()
                                     .copy(words, 8, words, 4, 4)
                                     .add(Dispatch(load)
                                              .bind("image", image)
                                              .set("level", 0)
                                              .set("size", Words{1, 1})
                                              .bind("values", texel)
                                              .groups(1));
        SubmitSync sync;
        std::optional<SharedTimeline> timeline;
        if (!is_cuda) {
            sync.shared_signals = {timeline.emplace(ok(gpu.device.create_timeline())).at(1)};
        }
        ok(gpu.device.wait_idle());

        faults.arm(fault, is_cuda ? 2 : 1);  // The copies, or the command buffer, come first.
        const Result<TimelineValue> submitted = gpu.device.submit(list, sync);
        faults.arm(Fault::none);
        CHECK(faults.failed() == (is_cuda ? "cuLaunchKernelEx" : "vkCreateDescriptorPool"));
        if (fault == Fault::memory) {
            check_out_of_memory(status(submitted), gpu.device);
            ok(gpu.device.wait_idle());
            CHECK(read(words) == (is_cuda ? Words{2, 3, 3} : Words{1, 2, 3}));
            ok(words.write(std::span<const std::uint32_t>(Words{1, 2, 3})));
        }
        ok(gpu.device.wait(ok(fault == Fault::memory ? gpu.device.submit(list, sync) : submitted)));
        CHECK(read(words) == Words{2, 3, 3});
    }
    CHECK(faults.leaks() == "");
}

/// A long list reaches the queue in several pieces, each with a command buffer and a submission that can fail.
void run_out_in_long_list(const Opener& open, Faults& faults) {
    constexpr std::uint32_t length = 300;
    for (const Fault fault : {Fault::memory_once, Fault::memory}) {
        for (std::uint64_t spared = 0;; ++spared) {
            const Gpu gpu{nullptr, ok(open())};
            const ComputePipeline count = ok(gpu.device.create_pipeline({R"(
                [shader("compute")] [numthreads(1, 1, 1)]
                void count(uniform RWStructuredBuffer<uint> total, uniform uint step) {
                    total[0] = total[0] == step ? step + 1 : 1000000;
                })"}));
            const Buffer total = gpu.zeros(1);
            CommandList list;
            for (std::uint32_t step = 0; step < length; ++step) {
                list.add(Dispatch(count).bind("total", total).set("step", step).groups(1));
            }
            ok(gpu.device.wait_idle());
            faults.arm(fault, spared);
            const Result<TimelineValue> submitted = gpu.device.submit(list);
            faults.arm(Fault::none);
            ok(gpu.device.wait_idle());
            CHECK((submitted || fault == Fault::memory));
            CHECK((submitted ? read(total)[0] == length : read(total)[0] < length));
            if (faults.failed().empty()) {
                CHECK(spared >= 4);
                break;
            }
        }
    }
    CHECK(faults.leaks() == "");
}

TEST_CASE("vulkan: no dispatch of a long list runs twice if memory is short") {
    on_faulty_vulkan(run_out_in_long_list);
}
TEST_CASE("double of CUDA: a queue that finds no memory fails only that submit") { on_cuda_double(run_out_in_queue); }
TEST_CASE("vulkan: a queue that finds no memory fails only that submit") { on_faulty_vulkan(run_out_in_queue); }
TEST_CASE("double of CUDA: each native call fails in turn") { on_cuda_double(fail_each_call); }
TEST_CASE("vulkan: each native call fails in turn") { on_faulty_vulkan(fail_each_call); }
TEST_CASE("double of CUDA: a lost device fails every waiter with the labels") {
    on_cuda_double(lose_with_waiters<Fault::device>);
}
TEST_CASE("vulkan: a lost device fails every waiter with the labels") {
    on_faulty_vulkan(lose_with_waiters<Fault::device>);
}
TEST_CASE("vulkan: a loss that the driver's waits do not report fails every waiter too") {
    on_faulty_vulkan(lose_with_waiters<Fault::silent_loss>);
}
TEST_CASE("vulkan: such a loss is also found by polling") { on_faulty_vulkan(lose_while_polling); }

// A fault ruins CUDA for the whole process, and with some drivers stops the GPU from drawing for every program.
TEST_CASE("cuda: a kernel that faults fails its waiters with its label") {
    if (!backend_or_skip("cuda") || !asked_for_or_skip("INGOT_FAULT_THE_GPU") || !in_own_process()) {
        return;
    }
    const Gpu gpu{nullptr, ok(Device::open({.backend = {.name = "cuda"}}))};
    const Buffer bytes = gpu.zeros<std::uint8_t>(4);
    const ComputePipeline wild = gpu.load("handles.slang", "far_bound");
    const TimelineValue value = ok(gpu.device.submit(
        CommandList().add(Dispatch(wild).bind("bytes", bytes).set("at", 1ULL << 45).groups(1).label("wild write"))));
    auto other = std::async([&] { return gpu.device.wait_idle(); });
    refused(gpu.device.wait(value), ErrorCode::device_lost, {"wild write"});
    refused(other.get(), ErrorCode::device_lost, {"wild write"});
}

}  // namespace
}  // namespace ingot::test::fault_test
