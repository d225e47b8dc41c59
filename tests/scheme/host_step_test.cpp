// Host steps, in lists and in schemes.
#include "tests/support/kernels.hpp"

#include <algorithm>
#include <array>
#include <random>

namespace ingot::test::host_step_test {
namespace {

constexpr std::uint32_t length = 4096;

ComputePipeline mixer(const Gpu& gpu) {
    return Kernel{"BufRO<uint> input, Scattered<uint> output, uint salt, ThreadId id",
                  "output[id.x] = output[id.x] * 3 + input[(id.x + 67) % 4096] + salt;", "", 64}
        .on(gpu);
}

void mix(const Words& input, Words& output, std::uint32_t salt) {
    for (std::uint32_t i = 0; i < length; ++i) {
        output[i] = (output[i] * 3) + input[(i + 67) % length] + salt;
    }
}

/// Writes its first buffer to its second in reverse, through the host.
HostStepCallback reverser(const Gpu& gpu) {
    return [&gpu, context = ok(gpu.device.create_context())](const HostStep& step) {
        Words words(length);
        ok(gpu.backend->read_buffer(step.buffers[0], 0, std::as_writable_bytes(std::span(words))));
        std::ranges::reverse(words);
        CommandList list;
        return context.submit(list.write(step.buffers[1], 0, words), {.gpu_waits = {step.after}});
    };
}

/// Copies its first buffer to its second on another context, with no wait.
HostStepCallback copier(const Gpu& gpu) {
    return [context = ok(gpu.device.create_context())](const HostStep& step) {
        CommandList list;
        return context.submit(list.copy(step.buffers[0], 0, step.buffers[1], 0), {.gpu_waits = {step.after}});
    };
}

/// Random dispatches, steps and loops over four buffers and two transients, beside a model of them.
class RandomProgram {
public:
    RandomProgram(const Gpu& gpu, std::uint32_t seed)
        : gpu_(gpu), random_(seed), scheme_(gpu.device, {.timing = seed % 4 == 3}), rounds_(gpu.buffer(Words{2})) {
        for (std::uint32_t i = 0; i < 4; ++i) {
            expected_.push_back(sequence(length, i, i + 1));
            resources_.emplace_back(buffers_.emplace_back(gpu.buffer(expected_.back())));
        }
        expected_.resize(6);
        resources_.insert(resources_.end(),
                          {scheme_.transient<std::uint32_t>(length), scheme_.transient<std::uint32_t>(length)});
        for (int i = 0; i < 24; ++i) {
            add();
        }
    }

    void run_and_check() {
        const Submission submission = ok(scheme_.submit());
        ok(submission.wait());
        expected_[4] = expected_[5] = Words(length);
        for (const Action& action : actions_) {
            Words& output = expected_[action.to];
            for (std::uint32_t round = 0; round < action.rounds; ++round) {
                mix(expected_[action.from], output, action.salt);
            }
            if (action.rounds == 0) {
                output = expected_[action.from];
                std::reverse(output.begin(), action.salt == 0 ? output.end() : output.begin());
            }
        }
        for (std::size_t i = 0; i < buffers_.size(); ++i) {
            REQUIRE(read(buffers_[i]) == expected_[i]);
        }
    }

    void edit() {
        Action& action = actions_[random_() % actions_.size()];
        if (action.rounds != 0) {
            action.node.set("salt", ++action.salt);
            action.from = action.from < 4 && action.to < 4 ? (action.to + 1 + (random_() % 3)) % 4 : action.from;
            action.node.bind("input", resources_[action.from]);
        }
    }

private:
    struct Action {
        Node node;
        std::size_t from;
        std::size_t to;
        /// Zero for a step, which reverses if its salt is zero.
        std::uint32_t rounds;
        std::uint32_t salt;
    };

    void add() {
        const std::size_t from = random_() % 6;
        const std::size_t to = (from + 1 + (random_() % 5)) % 6;
        const auto dispatch = [&](std::uint32_t rounds) {
            Node node = scheme_.node("mix", mixer_);
            node.bind(resources_[from]).bind(resources_[to]).set("salt", 5).threads(length);
            actions_.push_back({node, from, to, rounds, 5});
        };
        if (const auto kind = static_cast<std::uint32_t>(random_() % 6); kind < 2) {
            Node node = scheme_.host_step("step", kind == 0 ? reverser_ : copier_);
            node.uses(resources_[from], Access::read).uses(resources_[to], Access::write);
            actions_.push_back({node, from, to, 0, kind});
        } else if (kind == 2) {
            scheme_.repeat(GpuCount{rounds_, 0, 3}, [&](const Repeat&) { dispatch(2); });
        } else {
            dispatch(1);
        }
    }

    const Gpu& gpu_;
    std::mt19937 random_;
    Scheme scheme_;
    Buffer rounds_;
    ComputePipeline mixer_ = mixer(gpu_);
    HostStepCallback reverser_ = reverser(gpu_);
    HostStepCallback copier_ = copier(gpu_);
    std::vector<Buffer> buffers_;
    std::vector<Resource> resources_;
    std::vector<Words> expected_;
    std::vector<Action> actions_;
};

GPU_TEST("host steps: random schemes act as if run in order, also after edits") {
    for (std::uint32_t seed = 0; seed < 12; ++seed) {
        CAPTURE(seed);
        RandomProgram program(gpu, seed);
        for (int submission = 0; submission < 6; ++submission) {
            program.run_and_check();
            program.edit();
        }
    }
}

GPU_TEST("host steps: a step follows only what it conflicts with, and other work is on its way when it is called") {
    const ComputePipeline pipeline = mixer(gpu);
    const std::array buffers{gpu.buffer(sequence(length)), gpu.zeros(length), gpu.zeros(length), gpu.zeros(length)};
    const auto dispatch = [&](std::size_t from, std::size_t to) {
        return Dispatch(pipeline)
            .bind("input", buffers.at(from))
            .bind("output", buffers.at(to))
            .set("salt", 1)
            .threads(length);
    };
    std::vector<TimelineValue> follows;
    Words unrelated(length);
    const HostStepCallback step = [&](const HostStep& own) -> Result<TimelineValue> {
        follows.push_back(own.after);
        mix(sequence(length), unrelated, 1);
        CHECK(read(buffers[2]) == unrelated);
        return TimelineValue{0};
    };
    const std::array uses{BufferUse{buffers[1]}};
    CommandList list;
    list.add(dispatch(0, 1)).host_step(step, {.buffers = uses}).add(dispatch(0, 2)).add(dispatch(1, 3));
    Scheme scheme{gpu.device};
    scheme.batch("before", std::array{dispatch(0, 1)});
    scheme.host_step("step", step).uses(buffers[1]);
    scheme.batch("unrelated", std::array{dispatch(0, 2)});
    scheme.batch("after", std::array{dispatch(1, 3)});

    const TimelineValue of_list = ok(gpu.device.submit(list));
    const TimelineValue first = ok(scheme.submit()).value();
    const TimelineValue second = ok(scheme.submit()).value();
    CHECK(follows == std::vector{of_list - 2, first - 2, second - 2});
    CHECK(scheme.counters().recordings == 1);
    CHECK(scheme.counters().replays == 1);
}

GPU_TEST("host steps: deposits come first, withdrawals last, and a switch to fused kernels keeps the results") {
    const ComputePipeline twice = Kernel{"Scattered<uint> data, ThreadId id", "data[id.x] *= 2;", "", 64}.on(gpu);
    const Buffer input = gpu.zeros(length);
    Scheme scheme{gpu.device};
    const Transient middle = scheme.transient<std::uint32_t>(length);
    const Transient output = scheme.transient<std::uint32_t>(length);
    const Deposit deposit = scheme.deposit(input);
    scheme.host_step("first", copier(gpu)).uses(input, Access::read).uses(middle, Access::overwrite);
    scheme.node("a", twice).bind(middle).threads(length);
    scheme.node("b", twice).bind(middle).threads(length);
    scheme.host_step("last", reverser(gpu)).uses(middle, Access::read).uses(output, Access::overwrite);
    const Withdrawal result = scheme.withdraw(output);
    for (std::uint32_t frame = 0; frame < 3; ++frame) {
        ok(deposit.write(sequence(length, frame)));
        const Submission submission = ok(scheme.submit());
        CHECK(ok(result.claim(submission).read<std::uint32_t>()) == sequence(length, 4 * (frame + length - 1), 0U - 4));
        ok(scheme.wait_for_fusion());
    }
    CHECK(scheme.counters().fused_nodes == 2);
}

GPU_TEST("host steps: a fault in an early part is heard by the last part's wait, and by a read") {
    const Device device = gpu.another_device({.checked = true});
    const Buffer data = ok(device.create_buffer<std::uint32_t>(4));
    const ComputePipeline overrun =
        ok(device.create_pipeline(Kernel{"Scattered<uint> o", "o[0] = 1; o[9] = 1;"}.shader()));
    const HostStepCallback nothing = [](const HostStep&) { return TimelineValue{0}; };
    CommandList list;
    list.add(Dispatch(overrun).bind("o", data).groups(1)).host_step(nothing);
    Scheme scheme{device};
    scheme.node("overrun", overrun).bind(data).groups(1);
    scheme.host_step("nothing", nothing);

    refused(device.wait(ok(device.submit(list))), ErrorCode::shader_fault);
    refused(ok(scheme.submit()).wait(), ErrorCode::shader_fault);
    ok(device.submit(list));
    refused(data.read<std::uint32_t>(), ErrorCode::shader_fault);
    ok(scheme.submit());
    refused(data.read<std::uint32_t>(), ErrorCode::shader_fault);
    ok(device.wait_idle());
}

GPU_TEST("host steps: mistakes are refused before any step is called, and a step's error names it") {
    const Buffer data = gpu.zeros(length);
    int calls = 0;
    const HostStepCallback failing = [&](const HostStep&) -> Result<TimelineValue> {
        ++calls;
        return Error{ErrorCode::io_failed, "no answer"};
    };
    CommandList list;
    list.host_step(failing).fill(data, 1, 4 * length, 4);
    refused(gpu.device.submit(list), ErrorCode::out_of_range, {"command 1"});
    list.reset();
    refused(gpu.device.submit(list.host_step({})), ErrorCode::invalid_argument, {"empty"});
    Scheme counted{gpu.device};
    counted.when(GpuFlag{data}, [&] { counted.host_step("ask", failing); });
    refused(counted.submit(), ErrorCode::unsupported, {"ask", "host step"});
    CHECK(calls == 0);

    list.reset();
    refused(gpu.device.submit(list.host_step(failing, {.label = "ask"})), ErrorCode::io_failed, {"ask", "no answer"});
    Scheme scheme{gpu.device};
    scheme.host_step("ask", failing);
    refused(scheme.submit(), ErrorCode::io_failed, {"ask", "no answer"});

    Scheme resizing{gpu.device};
    resizing.host_step("grow", [&](const HostStep&) -> Result<TimelineValue> {
        ok(data.resize(64 * length));
        return TimelineValue{0};
    });
    resizing.fill("fill", data, 1);
    refused(resizing.submit(), ErrorCode::invalid_argument, {"resized", "host steps"});
}

}  // namespace
}  // namespace ingot::test::host_step_test
