// The calls that a library such as Ingot's tensors is built on.
#include "tests/support/manual_driver.hpp"
#include "tests/support/scheme_steps.hpp"

namespace ingot::test::library_calls_test {
namespace {

/// One word of a buffer, which no parameter named "result" may take.
class Cell final : public BufferSource {
public:
    explicit Cell(const Buffer& all) : all_(all) {}

    void move_to(std::uint64_t index) {
        index_ = index;
        moved();
    }
    Result<Buffer> buffer() const override { return all_.view({4 * index_, 4}); }
    Result<void> check(const Reflection& /*reflection*/, std::string_view parameter) const override {
        return parameter != "result" ? Result<void>() : Error{ErrorCode::type_mismatch, "a cell is too small"};
    }

private:
    Buffer all_;
    std::uint64_t index_ = 0;
};

GPU_TEST("a buffer source is followed by nodes, deposits and withdrawals, and can refuse a parameter") {
    const ComputePipeline digest = gpu.load("scheme_steps.slang", "digest");
    const Buffer all = gpu.zeros(3);
    const Buffer result = gpu.zeros(2);
    const auto cell = std::make_shared<Cell>(all);
    Scheme scheme{gpu.device};
    Node node = scheme.node("digest", digest).bind("input", cell).bind("result", result).groups(1);
    const Deposit deposit = scheme.deposit(all);
    const Withdrawal withdrawal = scheme.withdraw(all);
    deposit.bind(cell);
    withdrawal.bind(cell);
    for (std::uint32_t index = 0; index < 3; ++index) {
        cell->move_to(index);
        ok(deposit.write(Words{10 + index}));
        CHECK(ok(withdrawal.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{10 + index});
        CHECK(read(result) == Words{1, 10 + index});
    }
    CHECK(tally(scheme) == Words{1, 2, 0});

    cell->move_to(1);
    gpu.run(Dispatch(digest).bind("input", *cell).bind("result", result).groups(1));
    CHECK(read(result) == Words{1, 11});
    refused(Dispatch(digest).bind("result", *cell).check(), ErrorCode::type_mismatch, {"too small"});
    node.bind("result", cell);
    refused(scheme.submit(), ErrorCode::type_mismatch, {"\"digest\"", "too small"});
    node.bind("result", result).bind("input", std::shared_ptr<const BufferSource>());
    refused(scheme.submit(), ErrorCode::invalid_argument, {"\"input\"", "null"});
    cell->move_to(3);
    refused(scheme.submit(), ErrorCode::out_of_range, {"a deposit"});

    // A source that gives no buffer is refused until it gives one, and the node does not fall back on the one before.
    Scheme reader{gpu.device};
    reader.node("digest", digest).bind("input", all).bind("result", result).groups(1).bind("input", cell);
    for (const std::uint64_t index : {2U, 0U}) {
        for (int attempt = 0; attempt < 2; ++attempt) {
            refused(reader.submit(), ErrorCode::out_of_range, {"\"digest\"", "\"input\""});
        }
        cell->move_to(index);
        run(reader);
        CHECK(read(result)[1] == 10 + index);
        cell->move_to(3);
    }
}

TEST_CASE("an operation of several nodes is added whole or not at all, and a node keeps what it is given") {
    const Manual gpu;
    const Buffer buffer = gpu.zeros(1);
    Scheme scheme{gpu.device};
    std::weak_ptr<const int> kept;
    const auto add = [&](std::uint32_t pattern, const Result<void>& outcome) {
        return scheme.try_add([&] {
            const auto object = std::make_shared<const int>();
            scheme.fill("fill", buffer, pattern).keep(object);
            kept = object;
            if (!outcome) {
                scheme.repeat(1, [&](const Repeat&) { scheme.clear("mistaken", buffer).groups(1); });
            }
            return outcome;
        });
    };
    ok(add(1, {}));
    run(scheme);
    CHECK(!kept.expired());
    refused(add(2, Error{ErrorCode::unsupported, "no"}), ErrorCode::unsupported);
    CHECK(kept.expired());
    run(scheme);
    CHECK(read(buffer) == Words{1});
    CHECK(tally(scheme) == Words{1, 0, 1});
}

TEST_CASE("each device has its own attachment, which goes with the device's last copy") {
    struct Cache {
        explicit Cache(const Device& device) : buffer(ok(device.create_buffer<int>(1))) {}
        Buffer buffer;
    };
    const Manual gpu;
    const BufferHandle own = gpu.device.attachment<Cache>().buffer;
    CHECK(Device(gpu.device).attachment<Cache>().buffer.handle() == own);
    const BufferHandle other = gpu.another_device().attachment<Cache>().buffer;
    CHECK(other != own);
    refused(gpu.backend->buffer_desc(other), ErrorCode::stale_handle, {"device"});
}

TEST_CASE("a view can drop its stride and fix its size, and a buffer's version follows its writes") {
    const Manual gpu;
    const Buffer buffer = gpu.zeros(4);
    const Buffer view = ok(buffer.view({.offset = 8, .stride = any_stride, .has_fixed_size = true}));
    CHECK(view.desc().stride == 0);
    refused(view.set_size(4), ErrorCode::out_of_range, {"fixed size"});
    const BufferState before = ok(buffer.state());
    CHECK(ok(view.state()).address == before.address + 8);
    read(buffer);
    CHECK(ok(buffer.state()).version == before.version);

    const TimelineValue value = ok(gpu.device.submit(CommandList().fill(view, 1)));
    CHECK(ok(buffer.state()).version != before.version);
    CHECK(!gpu.is_done(value));
    ok(buffer.wait());
    CHECK(gpu.is_done(value));
    ok(buffer.native());
    CHECK(!ok(buffer.state()).version);
    refused(gpu.device.submit(CommandList().native([](const NativeRecording&) { return Result<void>(); })),
            ErrorCode::unsupported, {"command 0, native", "manual"});
}

GPU_TEST("a native command runs in its place in a list, and its error goes to the wait") {
    const Buffer first = gpu.zeros(2);
    const Buffer second = gpu.zeros(2);
    const std::array uses{BufferUse{first, Access::write}};
    int calls = 0;
    const auto fill = [&](const NativeRecording& recording) {
        ++calls;
        return native_fill(recording, recording.buffers[0], 7);
    };
    CommandList list;
    list.fill(first, 9).native(fill, {.buffers = uses}).fill(first, 8, 4).copy(first, 0, second, 0);
    gpu.run(list);
    gpu.run(list);
    CHECK(calls == 2);
    CHECK(read(second) == Words{7, 8});

    const auto fails = [](const NativeRecording&) -> Result<void> {
        return Error{ErrorCode::driver_failed, "no plan"};
    };
    const TimelineValue value = ok(gpu.device.submit(CommandList().native(fails).fill(second, 1)));
    refused(gpu.device.wait(value), ErrorCode::driver_failed, {"command 0, native: no plan"});
    CHECK(read(second) == Words{1, 1});
    refused(gpu.device.submit(CommandList().native({})), ErrorCode::invalid_argument, {"empty"});
}

}  // namespace
}  // namespace ingot::test::library_calls_test
