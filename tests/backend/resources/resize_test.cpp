#include "tests/support/steps.hpp"

#include <atomic>
#include <future>

namespace ingot::test::resize_test {
namespace {

constexpr std::uint64_t mib = 1 << 20;

Words words_at(const Buffer& buffer, std::uint64_t offset, std::size_t count) {
    Words words(count);
    ok(buffer.read(std::span(words), offset));
    return words;
}

GPU_TEST("resize keeps the handle, slot, views and contents, and new bytes are zero") {
    for (const BufferFlags flags : {BufferFlags::none, BufferFlags::host_visible}) {
        const Buffer buffer = gpu.buffer(sequence(6, 1), {.flags = flags});
        const Buffer view = ok(buffer.view({.offset = 8, .size = 12, .name = "window"}));
        const BindlessIndex index = ok(buffer.bindless_index());
        ok(buffer.resize(40000));
        Words expected = sequence(6, 1);
        expected.resize(10000);
        CHECK(read(buffer) == expected);
        CHECK(read(view) == Words{3, 4, 5});
        CHECK(ok(buffer.bindless_index()) == index);

        ok(buffer.resize(16));
        CHECK(buffer.capacity() == 16);
        refused(view.read<std::uint32_t>(), ErrorCode::out_of_range, {"\"window\"", "byte 20", "only 16"});
        const ComputePipeline doubler = gpu.load("double_plain.slang");
        refused(gpu.device.submit(CommandList().set_pipeline(doubler).bind({view}).dispatch({})),
                ErrorCode::out_of_range, {"\"window\""});
        ok(buffer.resize(24));
        CHECK(read(view) == Words{3, 4, 0});
        ok(buffer.resize(12, {.keep_contents = false}));
        CHECK(read(buffer) == Words{0, 0, 0});
        refused(view.resize(4), ErrorCode::type_mismatch, {"resize its buffer"});
    }
}

GPU_TEST("a resize that skips its zeros keeps the old bytes, and a later one zeros only its own") {
    const Buffer buffer = gpu.buffer(sequence(1000, 1));
    ok(buffer.resize(8 << 20, {.zeroed = false}));
    CHECK(read(ok(buffer.view({.size = 4000}))) == sequence(1000, 1));
    ok(buffer.fill(7));
    ok(buffer.resize(8, {.zeroed = false}));
    ok(buffer.resize(16));
    CHECK(read(buffer) == Words{7, 7, 0, 0});
}

GPU_TEST("a list that was recorded before a resize uses the new memory") {
    const Buffer buffer = gpu.buffer(Words{1});
    const ComputePipeline doubler = gpu.load("double_plain.slang");
    CommandList list;
    list.set_pipeline(doubler).bind({buffer}).dispatch({});
    for (std::uint64_t size = 1024; size <= mib; size *= 32) {
        ok(gpu.device.submit(list));
        ok(buffer.resize(size));
    }
    CHECK(words_at(buffer, 0, 2) == Words{8, 0});
}

GPU_TEST("work in flight is unaffected by a resize, and later work sees it") {
    const ComputePipeline pipeline = gpu.load("handles.slang", "slow_stored");
    const std::uint32_t rounds = slow_rounds(gpu);
    const Context second = ok(gpu.device.create_context());
    for (const bool declared : {false, true}) {
        for (const std::uint64_t size : {std::uint64_t{64}, 40 * mib}) {
            const Buffer buffer = gpu.zeros(size / 4);
            const Buffer table = gpu.buffer(std::vector{ok(buffer.shader_handle<std::uint32_t>())});
            const ResourceSet set = ok(gpu.device.create_resource_set());
            ok(set.add(buffer));
            Dispatch dispatch = Dispatch(pipeline).bind("table", table).set("rounds", rounds).groups(1);
            const CommandList list = CommandList().add(declared ? dispatch.uses(set) : dispatch);
            const Buffer seen = gpu.zeros(2);

            ok(gpu.device.submit(list));
            ok(buffer.resize(size * 20));
            ok(seen.copy_from(buffer, 4, 0, 4));
            ok(second.submit(list));
            ok(buffer.set_size(8));
            ok(seen.copy_from(buffer, 4, 4, 4));
            ok(gpu.device.submit(list));
            CHECK(read(seen) == Words{static_cast<std::uint32_t>(size / 4), static_cast<std::uint32_t>(size * 5)});
            CHECK(read(buffer) == Words{slow_result(slow_result(slow_result(0, rounds), rounds), rounds), 2});
        }
    }
}

GPU_TEST("a resize on another thread loses no submission's write") {
    const Buffer counter = gpu.zeros(1);
    const ComputePipeline increment = gpu.load("typed.slang", "no_ids");
    std::atomic<bool> done = false;
    auto resizer = std::async(std::launch::async, [&] {
        for (std::uint64_t i = 0; !done; ++i) {
            counter.resize(i % 2 == 0 ? 4096 : 4).value();
        }
    });
    CommandList list;
    list.set_pipeline(increment).bind({counter}).dispatch({});
    for (int i = 0; i < 1000; ++i) {
        gpu.device.wait(gpu.device.submit(list).value()).value();
    }
    done = true;
    resizer.get();
    CHECK(words_at(counter, 0, 1) == Words{1000});
}

GPU_TEST("a large buffer resizes as the capabilities say") {
    const bool in_place = gpu.device.adapter().capabilities.resize == ResizeMethod::in_place;
    CHECK(in_place == gpu.is_cuda());
    const auto stats = [&] {
        ok(gpu.device.wait_idle());
        return ok(gpu.device.memory_stats()).device;
    };
    const Buffer buffer = gpu.zeros<std::byte>(64 * mib);
    ok(buffer.fill(7));
    ok(buffer.resize(192 * mib));
    CHECK(words_at(buffer, (64 * mib) - 4, 2) == Words{7, 0});
    CHECK(stats().live == 192 * mib);
    CHECK(stats().peak == (in_place ? 192 : 256) * mib);

    ok(buffer.fill(8));
    ok(buffer.resize(40 * mib));
    CHECK(stats().live == 40 * mib);
    CHECK((stats().pooled == 0) == in_place);
    ok(buffer.resize(100 * mib));
    CHECK(words_at(buffer, (40 * mib) - 4, 2) == Words{8, 0});
    CHECK(words_at(buffer, (100 * mib) - 4, 1) == Words{0});
}

GPU_TEST("a buffer over 4 GiB works with 64-bit indices, or is refused with the limit") {
    constexpr std::uint64_t size = std::uint64_t{5} << 30;
    const Buffer buffer = gpu.buffer(std::vector<std::uint8_t>{1});
    if (!gpu.is_cuda()) {
        refused(buffer.resize(size), ErrorCode::limit_exceeded, {"max_buffer_bytes"});
        return;
    }
    ok(buffer.resize(48 * mib));
    ok(buffer.resize(size));  // Past the range that was reserved for it, so it moves.
    const std::uint64_t at = size - 4;
    ok(buffer.fill(42, at, 1));
    const Buffer result = gpu.zeros<std::uint64_t>(2);
    gpu.run(Dispatch(gpu.load("handles.slang", "far"))
                .bind("bytes", buffer)
                .set("at", at)
                .bind("result", result)
                .groups(1));
    gpu.run(Dispatch(gpu.load("handles.slang", "far_bound")).bind("bytes", buffer).set("at", at + 2).groups(1));
    CHECK(read<std::uint64_t>(result) == std::vector<std::uint64_t>{size, 42});
    CHECK(words_at(buffer, at, 1) == Words{42 + (99 << 8) + (55 << 16)});
    CHECK(words_at(buffer, at % (std::uint64_t{1} << 32), 1) == Words{0});
    CHECK(words_at(buffer, 0, 1) == Words{1});
}

}  // namespace
}  // namespace ingot::test::resize_test
