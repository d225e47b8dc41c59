// What waits for what, on a backend whose work runs only when something waits for it.
#include "tests/support/manual_driver.hpp"

#include <array>

namespace ingot::test::ordering_test {
namespace {

TEST_CASE("progress is per context, and the retired value ends the completed prefix") {
    const Manual gpu;
    CHECK(ok(gpu.device.submit({})) == 1);
    CHECK(ok(gpu.other.submit({})) == 2);
    CHECK(ok(gpu.device.submit({})) == 3);
    refused(gpu.device.wait(2, std::chrono::milliseconds(1)), ErrorCode::timeout);
    refused(gpu.device.wait_idle(Timeout::zero()), ErrorCode::timeout);
    ok(gpu.other.wait(2));
    CHECK(ok(gpu.other.progress()) == 2);
    CHECK(ok(gpu.device.context().progress()) == 0);
    CHECK(ok(gpu.device.retired()) == 0);
    ok(gpu.device.wait(1));
    CHECK(ok(gpu.device.retired()) == 2);
    ok(gpu.device.wait_idle());
    const std::vector<Signal> signals = ok(gpu.device.context().poll_signals());
    REQUIRE(signals.size() == 2);
    CHECK(signals[0].kind == SignalKind::boundary_crossed);
    CHECK(std::array{signals[0].value, signals[1].value} == std::array<TimelineValue, 2>{1, 3});
    CHECK(ok(gpu.device.context().poll_signals()).empty());
}

TEST_CASE("a producer is held back, and unread signals stay bounded") {
    const Manual gpu({.max_submissions_in_flight = 4});
    for (int i = 0; i < 3000; ++i) {
        gpu.device.submit({}).value();
    }
    CHECK(ok(gpu.device.retired()) == 2996);
    const std::vector<Signal> signals = ok(gpu.device.context().poll_signals());
    CHECK(signals.size() == 1024);
    CHECK(signals.back().value == 2996);
}

TEST_CASE("contexts wait for each other only where bytes overlap and one writes") {
    const Manual gpu;
    const Buffer buffer = gpu.zeros(8);
    const Buffer left = gpu.zeros(2);
    const Buffer right = gpu.zeros(2);
    const auto waits = [&](const CommandList& first, const CommandList& second) {
        ok(gpu.device.wait_idle());
        ok(gpu.device.submit(first));
        ok(gpu.other.submit(second));
        return gpu.state->waits;
    };
    CHECK(waits(CommandList().clear(buffer, 0, 16), CommandList().clear(buffer, 16, 16)) == 0);
    CHECK(waits(CommandList().clear(buffer, 0, 17), CommandList().clear(buffer, 16, 16)) == 1);
    CHECK(waits(CommandList().copy(buffer, 0, left, 0, 8), CommandList().copy(buffer, 0, right, 0, 8)) == 0);
    CHECK(waits(CommandList().copy(buffer, 0, left, 0, 8), CommandList().clear(buffer)) == 1);
    CHECK(waits(CommandList().clear(buffer), CommandList().copy(buffer, 0, right, 0, 8)) == 1);
}

TEST_CASE("a list has barriers only between commands that conflict") {
    const Manual gpu;
    const std::array buffers{gpu.zeros(64), gpu.zeros(64), gpu.zeros(64)};
    const ComputePipeline mix = gpu.load("steps.slang", "mix");
    const auto step = [&](std::size_t from, std::size_t to) {
        return Dispatch(mix)
            .bind("input", buffers.at(from))
            .bind("output", buffers.at(to))
            .set("salt", 0)
            .set("count", 64)
            .groups(1);
    };
    ok(gpu.device.submit(CommandList()
                             .add(step(0, 1))
                             .add(step(0, 2))
                             .add(step(1, 2))
                             .clear(buffers[0])
                             .clear(buffers[1])
                             .barrier()
                             .clear(buffers[2])));
    CHECK(gpu.state->operations == "LL|LF|F|F");
    ok(gpu.device.submit(CommandList().add_batch(std::array{step(0, 1), step(0, 2)}).clear(buffers[2])));
    CHECK(gpu.state->operations == "C|B|F");
}

TEST_CASE("host access follows the work on its buffer, and no other") {
    const Manual gpu;
    const Buffer busy = gpu.zeros(2);
    const Buffer other = gpu.zeros(2);
    const Buffer idle = gpu.zeros(2);
    const TimelineValue unrelated = ok(gpu.other.submit(CommandList().fill(other, 9)));
    const TimelineValue filled = ok(gpu.device.submit(CommandList().fill(busy, 1)));
    const TimelineValue later = ok(gpu.device.submit({}));
    const Words five{5};
    ok(busy.write(std::span(five)));
    ok(idle.write(std::span(five)));
    ok(busy.resize(1024));
    CHECK(read(idle) == Words{5, 0});
    CHECK(!gpu.is_done(filled));
    ok(busy.set_size(12));
    CHECK(read(busy) == Words{5, 1, 0});
    CHECK(gpu.is_done(filled));
    CHECK(!gpu.is_done(later));
    CHECK(!gpu.is_done(unrelated));
}

TEST_CASE("GPU waits leave the host free, host waits do not, and host writes land after both") {
    const Manual gpu;
    const Buffer source = gpu.zeros(1);
    const Buffer seen = gpu.zeros(2);
    const TimelineValue first = ok(gpu.other.submit(CommandList().copy(source, 0, seen, 0)));
    const TimelineValue second = ok(gpu.other.submit({}));
    Words seven{7};
    const TimelineValue waiting =
        ok(gpu.device.submit(CommandList().copy(source, 0, seen, 4),
                             {.gpu_waits = {second}, .host_writes = {{source, 0, std::as_bytes(std::span(seven))}}}));
    seven[0] = 8;
    CHECK(!gpu.is_done(first));
    ok(gpu.device.wait(waiting));
    CHECK(gpu.is_done(second));
    CHECK(read(seen) == Words{0, 7});

    const TimelineValue third = ok(gpu.other.submit({}));
    const TimelineValue fourth = ok(gpu.device.submit({}, {.host_waits = {third}}));
    CHECK(gpu.is_done(third));
    CHECK(!gpu.is_done(fourth));
}

TEST_CASE("what is destroyed lasts until its work retires, and nobody waits for that") {
    const Manual gpu({.max_bindless_slots = 2});
    const Buffer result = gpu.zeros(1);
    TimelineValue value = 0;
    BindlessIndex old_index;
    {
        const Buffer doomed = gpu.buffer(Words{3});
        old_index = ok(doomed.bindless_index());
        value = ok(ok(gpu.device.create_context()).submit(CommandList().copy(doomed, 0, result, 0)));
    }
    CHECK(!gpu.is_done(value));
    CHECK(ok(gpu.device.memory_stats()).device.live == 512);
    CHECK(ok(gpu.device.bindless_slots()).free == 0);
    const Buffer successor = gpu.buffer(Words{4});  // It has to wait for the slot.
    CHECK(gpu.is_done(value));
    CHECK(read(result) == Words{3});
    CHECK(ok(successor.bindless_index()).slot() == old_index.slot());
    CHECK(ok(successor.bindless_index()).generation() == old_index.generation() + 1);
    CHECK(ok(gpu.device.memory_stats()).device.live == 512);
}

struct Stored : Manual {
    Buffer member = zeros(4);
    Buffer outsider = zeros(4);
    Buffer table =
        buffer(std::vector{ok(member.shader_handle<std::uint32_t>()), ok(outsider.shader_handle<std::uint32_t>())});
    ResourceSet set = ok(device.create_resource_set());
    ComputePipeline pipeline = load("handles.slang", "slow_stored");

    Dispatch dispatch() const { return Dispatch(pipeline).bind("table", table).set("rounds", 0).groups(1); }
    CommandList through(const ResourceSet& used, Access access) const {
        return CommandList().add(dispatch().uses(used, access));
    }
    /// Submits on the other context, and says whether that has to wait.
    bool other_waits(const CommandList& list) const {
        ok(other.submit(list));
        return state->waits != 0;
    }
};

TEST_CASE("undeclared work is ordered against the host and other contexts") {
    const Stored gpu;
    const Buffer unreachable = gpu.zeros(1);
    const TimelineValue value = ok(gpu.device.submit(CommandList().add(gpu.dispatch())));
    CHECK(gpu.other_waits(CommandList().clear(gpu.outsider)));
    read(unreachable);
    CHECK(!gpu.is_done(value));
    ok(gpu.member.clear());
    CHECK(gpu.other_waits(CommandList().add(gpu.dispatch())));
    CHECK(!gpu.is_done(value));
    read(gpu.outsider);
    CHECK(gpu.is_done(value));
}

TEST_CASE("a submission's host writes are ordered against undeclared work, like any host access") {
    const Stored gpu;
    ok(gpu.device.submit(CommandList().add(gpu.dispatch())));
    const Words one{1};
    ok(gpu.other.submit({}, {.host_writes = {{gpu.member, 0, std::as_bytes(std::span(one))}}}));
    CHECK(gpu.state->waits == 1);
}

TEST_CASE("a stated access replaces reflection's, and a declared buffer is tracked") {
    const Stored gpu;
    const Buffer copy = gpu.zeros(4);
    const ComputePipeline doubler = gpu.load("double_plain.slang");
    ok(gpu.device.submit(
        CommandList().add(Dispatch(doubler).bind("values", gpu.outsider).uses(gpu.outsider, Access::read).groups(1))));
    CHECK(!gpu.other_waits(CommandList().copy(gpu.outsider, 0, copy, 0)));
    const TimelineValue value = ok(gpu.device.submit(CommandList().add(gpu.dispatch().uses(gpu.member))));
    read(gpu.outsider);
    CHECK(!gpu.is_done(value));
    CHECK(gpu.other_waits(CommandList().copy(gpu.member, 0, copy, 0)));
}

TEST_CASE("a resource set orders work on its members, and only that") {
    const Stored gpu;
    const ResourceSet twin = ok(gpu.device.create_resource_set());
    ok(gpu.set.add(gpu.member));
    const auto after = [&](const CommandList& first) {
        ok(gpu.device.wait_idle());
        return ok(gpu.device.submit(first));
    };
    const TimelineValue value = after(gpu.through(gpu.set, Access::read_write));
    read(gpu.outsider);
    CHECK(!gpu.is_done(value));
    CHECK(!gpu.other_waits(gpu.through(twin, Access::read_write)));
    CHECK(gpu.other_waits(CommandList().clear(gpu.member)));

    after(CommandList().clear(gpu.member));
    CHECK(gpu.other_waits(gpu.through(gpu.set, Access::read)));
    after(gpu.through(gpu.set, Access::read));
    CHECK(!gpu.other_waits(gpu.through(gpu.set, Access::read)));

    // Work stays attached to a buffer that joins or leaves while it runs.
    after(CommandList().clear(gpu.outsider));
    ok(twin.add(gpu.outsider));
    CHECK(gpu.other_waits(gpu.through(twin, Access::read)));
    after(gpu.through(gpu.set, Access::write));
    ok(twin.add(gpu.member));
    CHECK(gpu.other_waits(gpu.through(twin, Access::read)));
    after(gpu.through(gpu.set, Access::write));
    ok(gpu.set.remove(gpu.member));
    CHECK(gpu.other_waits(gpu.through(twin, Access::read)));
    CHECK(gpu.other_waits(CommandList().clear(gpu.member)));
    after(gpu.through(gpu.set, Access::write));
    CHECK(!gpu.other_waits(CommandList().clear(gpu.member)));

    ok(twin.add(gpu.zeros(1)));
    CHECK(twin.size() == 2);
}

TEST_CASE("a handle that is passed as a parameter is tracked like a binding") {
    const Stored gpu;
    const ComputePipeline add_one = gpu.load("handles.slang", "add_one");
    const Buffer copy = gpu.zeros(4);
    ok(gpu.device.submit(
        CommandList().add(Dispatch(add_one).bind("input", gpu.outsider).bind("output", gpu.member).groups(1))));
    CHECK(!gpu.other_waits(CommandList().copy(gpu.outsider, 0, copy, 0)));
    CHECK(gpu.other_waits(CommandList().copy(gpu.member, 0, copy, 0)));
}

TEST_CASE("a driver's failure loses the device, and teardown frees all the same") {
    std::shared_ptr<ManualState> state;
    {
        const Manual gpu;
        state = gpu.state;
        const Buffer buffer = gpu.zeros(1);
        const TimelineValue value = ok(gpu.device.submit(CommandList().clear(buffer)));
        state->broken = true;
        refused(gpu.device.wait(value), ErrorCode::device_lost, {"the cable was pulled"});
        refused(gpu.other.submit({}), ErrorCode::device_lost);
        refused(buffer.read<std::uint32_t>(), ErrorCode::device_lost);
        CHECK(!gpu.device.is_valid());
    }
    CHECK(state->allocations == 0);
}

GPU_TEST("a scheme of many buffers is ordered with other contexts and with the host") {
    const ComputePipeline slow = gpu.load("steps.slang", "slow");
    const Context other = ok(gpu.device.create_context());
    std::vector<Buffer> buffers{gpu.buffer(Words{3})};
    Scheme scheme{gpu.device};
    scheme.node("slow", slow).bind("value", buffers[0]).set("rounds", slow_rounds(gpu)).groups(1);
    for (std::size_t i = 0; i < 70; ++i) {
        buffers.push_back(gpu.zeros(1));
        scheme.copy("pass on", buffers[i], 0, buffers.back(), 0);
    }
    const Buffer seen = gpu.zeros(1);
    std::uint32_t expected = 3;
    for (int round = 0; round < 4; ++round) {
        if (round % 2 != 0) {
            ok(other.submit(slow_list(gpu, buffers[0], slow)));
            expected = slow_result(expected, slow_rounds(gpu));
        }
        ok(scheme.submit());
        expected = slow_result(expected, slow_rounds(gpu));
        if (round < 2) {
            ok(other.submit(CommandList().copy(buffers.back(), 0, seen, 0)));
        }
        CHECK(read(round < 2 ? seen : buffers.back()) == Words{expected});
        ok(gpu.device.wait_idle());
    }
}

TEST_CASE_FIXTURE(Stored,
                  "a destruction follows only what may reach the buffer, and only work with handles follows it") {
    const CommandList reader = through(set, Access::read);
    const TimelineValue unrelated = ok(ok(device.create_context()).submit(reader));
    const TimelineValue earlier = ok(device.submit(CommandList().fill(outsider, 1)));
    outsider = zeros(4);
    ok(member.set_size(8));
    ok(device.wait(ok(other.submit({}))));
    CHECK(!is_done(earlier));
    ok(device.wait(ok(other.submit(reader))));
    CHECK(is_done(earlier));
    CHECK(!is_done(unrelated));
}

TEST_CASE("destructions that wait for one context hold up no other") {
    const Manual gpu({.max_submissions_in_flight = 2});
    const Buffer arena = gpu.zeros(4);
    const TimelineValue stuck = ok(gpu.device.submit(CommandList().fill(arena, 1)));
    for (int frame = 0; frame < 10; ++frame) {
        ok(ok(arena.view({})).bindless_index());
        ok(gpu.device.wait(ok(gpu.other.submit({}))));
    }
    CHECK(!gpu.is_done(stuck));
}

}  // namespace
}  // namespace ingot::test::ordering_test
