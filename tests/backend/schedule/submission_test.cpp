#include "support/deadline.hpp"
#include "tests/support/faulty_drivers.hpp"
#include "tests/support/steps.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <future>
#include <random>

namespace ingot::test::submission_test {
namespace {

GPU_TEST("the adapter describes itself") {
    const AdapterInfo adapter = gpu.device.adapter();
    CHECK(adapter.backend == gpu.backend->name());
    CHECK(!adapter.name.empty());
    CHECK(adapter.memory_bytes > 0);
    CHECK(!adapter.capabilities.graphics);
    CHECK(adapter.limits.max_groups[2] >= 65535);
    CHECK(adapter.limits.max_contexts >= 32);
    CHECK(ok(gpu.device.bindless_slots()).free >= 1000000);
}

GPU_TEST("a list is submitted again and again, and a copy of it is its own") {
    const Buffer counter = gpu.zeros(1);
    const ComputePipeline increment = gpu.load("typed.slang", "no_ids");
    CommandList list;
    list.set_pipeline(increment).bind({counter}).dispatch({}).barrier().dispatch({});
    CommandList longer = list;
    longer.dispatch({});
    for (TimelineValue expected = 1; expected <= 600; ++expected) {
        CHECK(gpu.device.submit(expected % 2 == 0 ? list : longer).value() == expected);
    }
    CHECK(read(counter) == Words{1500});
    CHECK(ok(gpu.device.retired()) == 600);
    list.reset();
    CHECK(list.empty());
}

GPU_TEST("a dispatch on an idle context sees what has changed since the one before") {
    // Each round reads the same few addresses, so stale lines are there to be hit.
    constexpr std::uint32_t words = 64;
    const std::uint32_t rounds = gpu.device.adapter().type == AdapterType::cpu ? 30 : 3000;
    const Context other = ok(gpu.device.create_context());
    const Buffer on_device = gpu.zeros(words);
    const Buffer mapped = gpu.zeros(words, {.flags = BufferFlags::host_visible});
    const Buffer output = gpu.zeros(words);
    const ComputePipeline pipeline = gpu.load("steps.slang", "mix");
    const auto mix = [&](const Buffer& from, const Buffer& to) {
        return CommandList().add(
            Dispatch(pipeline).bind("input", from).bind("output", to).set("salt", 1).set("count", words).groups(1));
    };
    const std::span host = ok(mapped.map<std::uint32_t>());
    Words input(words);
    Words expected(words);
    for (std::uint32_t round = 0; round < rounds; ++round) {
        std::ranges::copy(sequence(words, round, 7), host.begin());
        gpu.run(mix(mapped, output));
        mix_on_host(host, expected, 1);

        if (round % 2 == 0) {
            input = sequence(words, round, 3);
            ok(on_device.write(input));
        } else {
            ok(other.submit(mix(mapped, on_device)));
            mix_on_host(host, input, 1);
        }
        ok(gpu.device.wait_idle());
        gpu.run(mix(on_device, output));
        mix_on_host(input, expected, 1);
    }
    CHECK(read(output) == expected);
}

GPU_TEST("small dispatches in a list never read what the one before has yet to write") {
    // Groups read what others wrote, and a second context takes every third turn, after a wait on the GPU.
    constexpr std::uint32_t words = 4096;
    constexpr std::uint32_t links = 10;
    const std::uint32_t turns = gpu.device.adapter().type == AdapterType::cpu ? 12 : 900;
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    MixChain buffers(gpu, words);
    const Buffer slow_value = gpu.zeros(1);
    const ComputePipeline spin = gpu.load("steps.slang", "slow");
    const CommandList slow = slow_list(gpu, slow_value, spin);
    CommandList chain;
    for (std::uint32_t link = 0; link < links; ++link) {
        chain.set_pipeline(mix).bind({buffers.input(link), buffers.output(link)}, {link, words}).dispatch({words / 64});
    }
    const std::array contexts{gpu.device.context(), gpu.device.context(), ok(gpu.device.create_context())};
    for (std::uint32_t turn = 0; turn < turns; ++turn) {
        if (turn % 50 == 0) {  // So that launches queue up behind it, and then run back to back.
            ok(contexts.at(turn % 3).submit(slow));
        }
        ok(contexts.at(turn % 3).submit(chain));
    }
    buffers.check_after(turns, links);
}

GPU_TEST("without busy waits, a thread that waits leaves its core to others") {
    const Gpu quiet{gpu.backend, gpu.another_device({.busy_waits = false})};
    const Buffer value = quiet.zeros(1);
    const ComputePipeline slow = quiet.load("steps.slang", "slow");
    // Short enough to end while a busy wait would still poll.
    const std::uint32_t rounds = std::min(slow_rounds(quiet), 300000U);
    const CommandList list = CommandList().add(Dispatch(slow).bind("value", value).set("rounds", rounds).groups(1));
    const auto thread_time = [] {
        timespec time{};
        REQUIRE(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) == 0);
        return std::chrono::seconds(time.tv_sec) + Timeout(time.tv_nsec);
    };
    // The work may be done before a wait starts, so it tries until some have had to sleep.
    CHECK(Deadline(std::chrono::seconds(20)).poll([&] {
        Timeout waited{};
        Timeout worked{};
        for (int i = 0; i < 100; ++i) {
            const TimelineValue submitted = ok(quiet.device.submit(list));
            const auto start = std::chrono::steady_clock::now();
            worked -= thread_time();
            ok(quiet.device.wait(submitted));
            worked += thread_time();
            waited += std::chrono::steady_clock::now() - start;
        }
        return worked < waited / 2;
    }));
}

GPU_TEST("a timed wait either times out or finds the work done") {
    const Buffer value = gpu.zeros(1);
    const ComputePipeline slow = gpu.load("steps.slang", "slow");
    const CommandList list = slow_list(gpu, value, slow);
    TimelineValue last = 0;
    for (int i = 0; i < 20; ++i) {
        last = ok(gpu.device.submit(list));
    }
    if (const Result<void> early = gpu.device.wait(last, std::chrono::microseconds(10)); !early) {
        refused(early, ErrorCode::timeout);
    } else {
        CHECK(ok(gpu.device.retired()) == last);
    }
    ok(gpu.device.wait(last, std::chrono::minutes(1)));
    CHECK(ok(gpu.device.context().progress()) == last);
    CHECK(ok(gpu.device.context().poll_signals()).size() == 20);
}

GPU_TEST("40 contexts take turns on one buffer, and are destroyed with their work in flight") {
    const Buffer value = gpu.zeros(1);
    const ComputePipeline slow = gpu.load("steps.slang", "slow");
    std::vector<Context> contexts;
    std::uint32_t expected = 0;
    for (std::uint32_t i = 0; i < 40; ++i) {
        const std::uint32_t rounds = 30000 + i;
        contexts.push_back(ok(gpu.device.create_context()));
        ok(contexts.back().submit(CommandList().set_pipeline(slow).bind({value}, {rounds}).dispatch({})));
        expected = slow_result(expected, rounds);
    }
    contexts.clear();
    ok(gpu.device.wait(40));
    CHECK(read(value) == Words{expected});
}

GPU_TEST("explicit waits order work that Ingot cannot see") {
    const ComputePipeline pipeline = gpu.load("handles.slang", "slow_stored");
    const Context second = ok(gpu.device.create_context());
    for (const bool on_host : {false, true}) {
        const Buffer buffer = gpu.zeros(2);
        const Buffer seen = gpu.zeros(2);
        const Buffer table = gpu.buffer(std::vector{ok(buffer.shader_handle<std::uint32_t>())});
        const TimelineValue first =
            ok(gpu.device.submit(CommandList().set_pipeline(pipeline).bind({table}, {slow_rounds(gpu)}).dispatch({})));
        const Words nine{9};
        SubmitSync sync{.host_writes = {{buffer, 4, std::as_bytes(std::span(nine))}}};
        (on_host ? sync.host_waits : sync.gpu_waits).push_back(first);
        ok(second.submit(CommandList().copy(buffer, 0, seen, 0), sync));
        CHECK(read(seen) == Words{slow_result(0, slow_rounds(gpu)), 9});
    }
}

GPU_TEST("buffers, pipelines and the device's owner may go while their work runs") {
    std::optional<Buffer> result;
    {
        const Gpu own{gpu.backend, gpu.another_device()};
        result = own.zeros(1);
        {
            const Buffer value = own.buffer(Words{5});
            const ComputePipeline slow = own.load("steps.slang", "slow");
            ok(own.device.submit(slow_list(gpu, value, slow).copy(value, 0, *result, 0)));
        }
        CHECK(read(own.buffer(Words{6})) == Words{6});
    }
    CHECK(read(*result) == Words{slow_result(5, slow_rounds(gpu))});
}

/// Random commands on overlapping views, from several contexts and the host, beside a serial model.
class RandomWork {
public:
    RandomWork(const Gpu& gpu, ComputePipeline mix, std::uint32_t seed) : mix_(std::move(mix)), random_(seed) {
        for (std::size_t i = 0; i < 3; ++i) {
            contexts_.push_back(gpu.device.create_context().value());
            buffers_.push_back(gpu.device.create_buffer<std::uint32_t>(words).value());
        }
    }

    /// Whether the buffers end up as the model does.
    bool run(int steps) {
        for (int step = 0; step < steps; ++step) {
            if (below(3) == 0) {
                host_step();
                continue;
            }
            CommandList list;
            for (std::uint32_t count = below(6); count > 0; --count) {
                add_command(list);
            }
            contexts_[below(3)].submit(list).value();
            views_.clear();
        }
        return std::ranges::equal(buffers_, model_, [](const Buffer& buffer, const Words& expected) {
            return buffer.read<std::uint32_t>().value() == expected;
        });
    }

private:
    static constexpr std::uint32_t words = 2048;

    struct Range {
        Buffer buffer;
        std::uint64_t offset;
        std::span<std::uint32_t> model;
    };

    std::uint32_t below(std::uint32_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

    Range pick(std::uint32_t count, std::uint32_t which) {
        const std::uint32_t start = below(words - count + 1);
        return {buffers_[which], std::uint64_t{4} * start, std::span(model_[which]).subspan(start, count)};
    }

    BufferHandle view(const Range& range) {
        return views_.emplace_back(range.buffer.view({range.offset, range.model.size_bytes()}).value());
    }

    void add_command(CommandList& list) {
        const std::uint32_t count = 1 + below(words / 2);
        const std::uint32_t which = below(3);
        const std::uint32_t salt = below(1000);
        const Range to = pick(count, which);
        if (const std::uint32_t kind = below(6); kind == 0) {
            list.fill(to.buffer, salt, to.offset, to.model.size_bytes());
            std::ranges::fill(to.model, salt);
        } else if (kind == 1) {
            std::ranges::copy(sequence(count, salt), to.model.begin());
            list.write(to.buffer, to.offset, to.model);
        } else if (kind == 2) {
            const Range from = pick(count, below(3));
            list.copy(from.buffer, from.offset, to.buffer, to.offset, to.model.size_bytes());
            std::memmove(to.model.data(), from.model.data(), to.model.size_bytes());
        } else {
            const Range from = pick(count, (which + 1 + below(2)) % 3);
            list.set_pipeline(mix_).bind({view(from), view(to)}, {salt, count}).dispatch({(count + 63) / 64});
            mix_on_host(from.model, to.model, salt);
        }
    }

    void host_step() {
        const Range range = pick(1 + below(64), below(3));
        if (const std::uint32_t kind = below(4); kind == 0) {
            range.buffer.resize(std::uint64_t{4} * words * (2 + below(8))).value();
            range.buffer.set_size(std::uint64_t{4} * words).value();
        } else if (kind == 1) {
            range.buffer.clear(range.offset, range.model.size_bytes()).value();
            std::ranges::fill(range.model, 0);
        } else {
            // A wrong read shows in the end, because it is written back.
            Words seen(range.model.size());
            range.buffer.read(std::span(seen), range.offset).value();
            std::ranges::reverse(seen);
            std::ranges::reverse(range.model);
            range.buffer.write(std::span(seen), range.offset).value();
        }
    }

    ComputePipeline mix_;
    std::mt19937 random_;
    std::vector<Context> contexts_;
    std::vector<Buffer> buffers_;
    std::vector<Buffer> views_;
    std::vector<Words> model_{3, Words(words)};
};

GPU_TEST("random work on several contexts equals a serial model") {
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    for (std::uint32_t seed = 0; seed < 20; ++seed) {
        CHECK_MESSAGE(RandomWork(gpu, mix, seed).run(100), "seed ", seed);
    }
}

GPU_TEST("threads compile, create, submit and destroy at once") {
    std::vector<std::future<bool>> threads;
    threads.reserve(8);
    for (std::uint32_t seed = 100; seed < 108; ++seed) {
        threads.push_back(std::async(std::launch::async, [&gpu, seed] {
            const ShaderOptions distinct{.defines = {{"SEED", std::to_string(seed)}}};
            return RandomWork(gpu,
                              gpu.device.load_pipeline(shader_path("steps.slang"), {.entry = "mix"}, distinct).value(),
                              seed)
                .run(150);
        }));
    }
    for (std::future<bool>& thread : threads) {
        CHECK(thread.get());
    }
}

void check_readbacks(const Gpu& gpu) {
    constexpr std::uint32_t count = 40;
    const Buffer source = gpu.buffer(sequence(count, 1));
    const Buffer landing = ok(gpu.device.create_buffer<std::uint32_t>(count, {.kind = BufferKind::readback}));
    CommandList list;
    Words expected(count);
    const auto copy = [&](std::uint32_t from, std::uint32_t to, std::uint32_t words) {
        list.copy(source, std::uint64_t{4} * from, landing, std::uint64_t{4} * to, std::uint64_t{4} * words);
        std::ranges::copy(sequence(words, from + 1), expected.begin() + to);
    };
    for (std::uint32_t i = 0; i < count; ++i) {
        copy(i, count - 1 - i, 1);
    }
    for (std::uint32_t i = 0; i < 10; ++i) {
        copy(3 * i, 2 * i, 3);
    }
    ok(gpu.device.submit(list));
    CHECK(read(landing) == expected);
}

GPU_TEST("a row of copies to the host keeps its order where they overlap") { check_readbacks(gpu); }

TEST_CASE("double of CUDA: copies to the host go in one call only if their order does not matter") {
    on_cuda_double([](const Opener& open, Faults& /*faults*/) { check_readbacks({nullptr, ok(open())}); });
}

GPU_TEST("the last of a burst of small submissions is seen by a wait, by polling and by another context") {
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    const Context other = ok(gpu.device.create_context());
    for (const std::uint32_t links : {7U, 8U, 9U, 300U}) {
        for (const std::string_view observer : {"wait", "poll", "context"}) {
            MixChain chain(gpu, 256);
            TimelineValue last;
            for (std::uint32_t link = 0; link < links; ++link) {
                const Context& context = observer == "context" && link % 20 == 19 ? other : gpu.device.context();
                last = ok(context.submit(CommandList().add(Dispatch(mix)
                                                               .bind("input", chain.input(link))
                                                               .bind("output", chain.output(link))
                                                               .set("count", 256)
                                                               .set("salt", link)
                                                               .threads(256))));
            }
            if (observer == "wait") {
                ok(gpu.device.context().wait(last));
            }
            const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
            while (observer == "poll" && ok(gpu.device.context().progress()) < last) {
                REQUIRE(std::chrono::steady_clock::now() < deadline);
            }
            chain.check_after(1, links);
        }
    }
}

}  // namespace
}  // namespace ingot::test::submission_test
