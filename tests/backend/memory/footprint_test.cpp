// Memory follows what is live.
#include "tests/support/kernels.hpp"
#include "tests/support/manual_driver.hpp"
#include "tests/support/scheme_steps.hpp"

#include <malloc.h>

#include <thread>

namespace ingot::test::footprint_test {
namespace {

constexpr std::uint64_t mib = 1 << 20;

/// Under a sanitizer, whose allocator this does not see, the leak checker does the job.
void check_heap_stays(std::size_t rounds, const std::function<void(std::size_t)>& round) {
    const auto heap_after = [&](std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
            round(i);
        }
        const struct mallinfo2 heap = mallinfo2();
        return heap.uordblks + heap.hblkhd;
    };
    const std::size_t warm = heap_after(2048);
    CHECK(heap_after(rounds) < warm + (4 * rounds));
}

GPU_TEST("a buffer that grows in small steps holds a few times its size at most") {
    const Buffer buffer = gpu.buffer(Words{17});
    for (std::uint64_t size = 8192; size <= 6 * mib; size += 8192) {
        ok(buffer.resize(size));
    }
    CHECK(ok(gpu.device.memory_stats()).device.peak < 48 * mib);
    CHECK(read(buffer)[0] == 17);
}

GPU_TEST("a budget has room for what is live, however it is divided") {
    const Gpu tight{gpu.backend, gpu.another_device({.memory_budget = 100 * mib})};
    {
        std::vector<Buffer> buffers;
        for (const std::uint64_t size : {std::uint64_t{8}, 40 * mib, std::uint64_t{300}, 40 * mib, 4 * mib}) {
            buffers.push_back(ok(tight.device.create_buffer({.size = size})));
        }
    }
    Scheme scheme{tight.device};
    const std::array transients{scheme.transient({.size = 4}), scheme.transient({.size = 4})};
    scheme.copy("both", transients[0], 0, transients[1], 0, 4);
    for (std::size_t turn = 0; turn < 4; ++turn) {
        transients.at(turn % 2).resize(64 * mib);
        transients.at(1 - (turn % 2)).resize(16 * mib);
        run(scheme);
    }
}

GPU_TEST("what is dropped unused makes room at once") {
    const Gpu tight{gpu.backend, gpu.another_device({.memory_budget = 100 * mib})};
    for (int turn = 0; turn < 3; ++turn) {
        ok(tight.device.create_texture({.size = {4096, 4096, 1}, .format = TextureFormat::rgba8_unorm}));
    }
    CHECK(ok(tight.device.create_buffer({.size = 64 * mib})).size() == 64 * mib);
}

GPU_TEST("what another thread has just found to be free makes room too") {
    const Gpu tight{gpu.backend, gpu.another_device({.memory_budget = 3 * mib})};
    const std::jthread watcher([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            static_cast<void>(tight.device.retired());
        }
    });
    for (int turn = 0; turn < 2000; ++turn) {
        const Buffer buffer = ok(tight.device.create_buffer({.size = 2 * mib, .flags = BufferFlags::uninitialized}));
        if (turn % 2 == 0) {
            ok(buffer.bindless_index());
        }
        ok(tight.device.submit(CommandList().fill(buffer, 1, 0, 4096)));
    }
}

GPU_TEST("a withdrawal that nobody holds is no longer copied") {
    const Buffer data = gpu.zeros(mib / 4);
    Scheme scheme{gpu.device};
    scheme.fill("fill", data, 3);
    for (int frame = 0; frame < 40; ++frame) {
        const Withdrawal latest = scheme.withdraw(data);
        CHECK(ok(latest.claim(ok(scheme.submit())).read<std::uint32_t>()).back() == 3);
    }
    CHECK(ok(gpu.device.memory_stats()).host_visible.peak < 8 * mib);
}

TEST_CASE("frames, and schemes that come and go, leave nothing on the heap") {
    const Manual gpu;
    const Buffer data = gpu.zeros(1);
    const ComputePipeline store = Kernel{"Scattered<uint> to, uint value", "to[0] = value;"}.on(gpu);
    const std::array parameters{SchemeParameter{1U}, SchemeParameter{2U}};
    Scheme frame{gpu.device};
    Node node = frame.node("store", store).bind(data).groups(1);
    check_heap_stays(20'000, [&](std::size_t round) {
        node.set("value", parameters.at(round % 2));
        ok(frame.deposit(data).write(Words{1}));
        const Withdrawal dropped = frame.withdraw(data);
        run(frame);
    });
    const std::vector items{Dispatch(store).bind("to", data).set("value", 1).groups(1)};
    Node batch = frame.batch("batch", items);
    check_heap_stays(5'000, [&](std::size_t /*round*/) {
        batch.items(items);
        run(frame);
    });
    check_heap_stays(20'000, [&](std::size_t /*round*/) {
        Scheme(gpu.device).node("store", store).bind(data).set("value", parameters[0]).groups(1);
    });
}

}  // namespace
}  // namespace ingot::test::footprint_test
