// Mistakes in a scheme: each has a code, runs nothing, and can be mended. No driver sees them.
#include "tests/support/manual_driver.hpp"
#include "tests/support/scheme_steps.hpp"

#include <array>

namespace ingot::test::scheme_bad_input_test {
namespace {

/// A scheme whose first node shows whether it ran.
struct Witnessed {
    Witnessed() { scheme.fill("witness", witness, 1); }

    void is_refused(ErrorCode code, std::initializer_list<std::string_view> parts = {},
                    const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        const Words counters = tally(scheme);
        const TimelineValue before = ok(gpu.device.submit({}));
        refused(scheme.submit(), code, parts, file, line);
        CHECK(ok(gpu.device.submit({})) == before + 1);
        CHECK(read(witness) == Words{0});
        CHECK(tally(scheme) == counters);
    }

    void runs(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
        run(scheme, file, line);
        CHECK(read(witness) == Words{1});
        ok(witness.clear());
    }

    Manual gpu;
    ComputePipeline mix = gpu.load("steps.slang", "mix");
    Buffer witness = gpu.zeros(1);
    Buffer input = gpu.zeros(4, {.name = "photo"});
    Buffer output = gpu.zeros(4);
    Scheme scheme{gpu.device};
};

TEST_CASE_FIXTURE(Witnessed, "a node is refused until it has all that it needs") {
    Node node = scheme.node("blur", mix);
    is_refused(ErrorCode::missing_binding, {"node \"blur\"", "\"input\""});
    refused(scheme.graphviz(), ErrorCode::missing_binding);
    node.bind(input).bind(output).set("salt", 1);
    is_refused(ErrorCode::missing_binding, {"\"count\""});
    node.set("count", 4);
    is_refused(ErrorCode::invalid_argument, {"no size"});
    node.groups(1);
    runs();
    node.pipeline(gpu.load("steps.slang", "measure"));
    is_refused(ErrorCode::missing_binding, {"\"measured\""});
    node.bind("measured", input).bind("result", output).set("at", 0);
    runs();
}

TEST_CASE_FIXTURE(Witnessed, "a wrong value or buffer fails every submission until it is replaced") {
    Node node = add_step(scheme, mix, input, output, 0, 4, "blur");
    const auto until_mended = [&](ErrorCode code, std::initializer_list<std::string_view> parts = {},
                                  int line = __builtin_LINE()) {
        is_refused(code, parts, __FILE__, line);
        is_refused(code, {"node \"blur\""}, __FILE__, line);
        node.pipeline(mix).bind("input", input).bind("output", output).set("salt", 0).groups(1);
        runs(__FILE__, line);
    };
    runs();
    node.set("salt", -1);
    until_mended(ErrorCode::type_mismatch, {"\"salt\"", "-1"});
    node.set("salt", std::array{1, 2});
    until_mended(ErrorCode::type_mismatch, {"4 bytes", "got 8"});

    const Buffer strided = ok(input.view({.size = 12, .stride = 12}));
    node.bind("input", strided);
    until_mended(ErrorCode::stride_mismatch, {"\"input\"", "\"photo\"", "stride 12"});
    node.bind("output", scheme.transient({.size = 24, .stride = 12, .name = "scratch"}));
    until_mended(ErrorCode::stride_mismatch, {"\"scratch\"", "stride 12"});
    const Buffer crooked = ok(input.view({.offset = 2, .size = 8}));
    node.bind("input", crooked);
    until_mended(ErrorCode::misaligned);
    const Buffer constant = gpu.zeros(4, {.kind = BufferKind::broadcast});
    node.bind("output", constant);
    until_mended(ErrorCode::type_mismatch, {"read-only"});

    const Gpu sibling{gpu.backend, gpu.another_device()};
    const Manual stranger;
    const Buffer siblings = sibling.zeros(4);
    const Buffer strangers = stranger.zeros(4);
    node.bind("input", BufferHandle{});
    until_mended(ErrorCode::null_handle);
    node.bind("input", siblings);
    until_mended(ErrorCode::wrong_device);
    node.bind("input", strangers);
    until_mended(ErrorCode::foreign_handle);
    node.pipeline(sibling.load("steps.slang", "mix"));
    until_mended(ErrorCode::wrong_device);

    node.groups(1001);
    until_mended(ErrorCode::limit_exceeded, {"1000"});
    node.threads(to_end);
    until_mended(ErrorCode::limit_exceeded);
    node.indirect(input, 8);
    until_mended(ErrorCode::out_of_range, {"\"photo\""});
    node.indirect(input, 2);
    until_mended(ErrorCode::misaligned);
}

TEST_CASE_FIXTURE(Witnessed, "a call that makes no sense for a node fails the next submission only") {
    Node node = add_step(scheme, mix, input, output, 0, 4, "blur");
    Node copy = scheme.copy("keep", input, 0, output, 0);
    const auto once = [&](ErrorCode code, std::initializer_list<std::string_view> parts, int line = __builtin_LINE()) {
        is_refused(code, parts, __FILE__, line);
        runs(__FILE__, line);
    };
    node.bind("inptu", input);
    once(ErrorCode::extra_binding, {"node \"blur\"", "\"inptu\"", "input, output"});
    node.set("radius", 3);
    once(ErrorCode::extra_binding, {"\"radius\""});
    node.bind(input);
    once(ErrorCode::extra_binding, {"node \"blur\""});
    node.items({});
    once(ErrorCode::invalid_argument, {"node \"blur\""});
    copy.set("pattern", 1);
    once(ErrorCode::extra_binding, {"node \"keep\"", "\"pattern\""});
    copy.groups(1);
    once(ErrorCode::invalid_argument, {"node \"keep\""});
    copy.pipeline(mix);
    once(ErrorCode::invalid_argument, {"node \"keep\""});
}

TEST_CASE_FIXTURE(Witnessed, "a scheme's ranges stay inside their buffers") {
    SUBCASE("a copy") {
        Node copy = scheme.copy("keep", input, 0, output, 4);
        is_refused(ErrorCode::out_of_range, {"node \"keep\""});
        copy.set("size", to_end - 1);
        is_refused(ErrorCode::out_of_range);
        copy.set("size", 12);
    }
    SUBCASE("a transient") {
        const Transient scratch = scheme.transient({.size = 8, .name = "scratch"});
        scheme.fill("fill", scratch, 1, 8, 4);
        is_refused(ErrorCode::out_of_range, {"node \"fill\"", "\"scratch\""});
        scratch.resize(to_end - 3);
        is_refused(ErrorCode::limit_exceeded);
        scratch.resize(12);
    }
    SUBCASE("a withdrawal") {
        const Withdrawal held = scheme.withdraw(input, 16, 4);
        is_refused(ErrorCode::out_of_range, {"\"photo\""});
        ok(input.resize(20));
    }
    SUBCASE("a count") {
        scheme.repeat(GpuCount{input, 16, 2}, [](const Repeat&) {});
        is_refused(ErrorCode::out_of_range, {"\"photo\""});
        ok(input.resize(20));
    }
    runs();
}

TEST_CASE_FIXTURE(Witnessed, "a dropped deposit that cannot go in fails one submission, and spares the others' data") {
    const Deposit held = scheme.deposit(output);
    ok(held.write(Words{5, 6}));
    ok(scheme.deposit(input).write_at(Words{7}, 12));
    SUBCASE("its buffer is gone") {
        input = gpu.zeros(4);
        is_refused(ErrorCode::stale_handle, {"a deposit that was dropped"});
    }
    SUBCASE("its buffer has shrunk") {
        ok(input.resize(8));
        is_refused(ErrorCode::out_of_range, {"a deposit that was dropped", "\"photo\""});
    }
    SUBCASE("its view no longer fits") {
        const Buffer whole = gpu.zeros(4);
        const Buffer tail = ok(whole.view({.offset = 8}));
        ok(scheme.deposit(tail).write(Words{1, 2}));
        ok(whole.set_size(8));
        is_refused(ErrorCode::out_of_range, {"a deposit that was dropped", "view"});
    }
    CHECK(output.size() == 16);
    runs();
    CHECK(read(output) == Words{5, 6});
}

TEST_CASE_FIXTURE(Witnessed, "deposits into one buffer take turns, and a look at the scheme sees their size") {
    ok(scheme.deposit(input).write_at(Words{9}, 12));
    ok(input.set_size(0));
    scheme.copy("keep", input, 0, output, 0, 8);
    ok(scheme.deposit(input).write(Words{1, 2, 3, 4}));
    ok(scheme.deposit(input).write(Words{5, 6}));
    ok(scheme.wait_for_fusion());
    CHECK(contains(ok(scheme.graphviz()), "keep"));
    CHECK(input.size() == 0);
    runs();
    CHECK(read(input) == Words{5, 6});
    CHECK(read(output) == Words{5, 6, 0, 0});
}

TEST_CASE_FIXTURE(Witnessed, "a destroyed buffer that was declared, deposited into or withdrawn can be replaced") {
    Buffer data = gpu.zeros(1);
    Node node = add_step(scheme, mix, input, output, 0, 4, "blur").uses(data);
    const Deposit deposit = scheme.deposit(data);
    const Withdrawal withdrawal = scheme.withdraw(data);
    runs();
    ok(deposit.write(Words{7}));
    data = gpu.zeros(1);
    is_refused(ErrorCode::stale_handle, {"a deposit"});
    deposit.bind(data);
    node.uses(data);
    is_refused(ErrorCode::stale_handle, {"node \"blur\"", "that it uses"});
    node.clear_uses().uses(data);
    is_refused(ErrorCode::stale_handle, {"a withdrawal"});
    withdrawal.bind(data);
    CHECK(ok(withdrawal.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{7});
    withdrawal.bind(scheme.transient<std::uint32_t>(2, {.zeroed = true}));
    CHECK(ok(withdrawal.claim(ok(scheme.submit())).read<std::uint32_t>()) == Words{0, 0});
}

TEST_CASE_FIXTURE(Witnessed, "a refused submission keeps its deposit and its pair for the next") {
    const PingPong pair(input, output);
    const Buffer data = gpu.zeros(2);
    const Words words{5};
    ok(scheme.deposit(data).write(std::span(words)));
    Node copy = scheme.copy("copy", data, 8, pair.next(), 0, 4);
    scheme.swap(pair);
    is_refused(ErrorCode::out_of_range);
    CHECK(pair.buffer().handle() == input.handle());
    CHECK(read(data) == Words{0, 0});
    copy.set("source_offset", 0);
    runs();
    CHECK(pair.buffer().handle() == output.handle());
    CHECK(read(output) == Words{5, 0, 0, 0});
}

TEST_CASE_FIXTURE(Witnessed, "mistakes in composing schemes") {
    SUBCASE("a scheme that includes itself") {
        scheme.include(scheme);
        is_refused(ErrorCode::invalid_argument, {"itself"});
    }
    SUBCASE("two that include each other") {
        Scheme other{gpu.device};
        other.include(scheme);
        scheme.include(other);
        is_refused(ErrorCode::invalid_argument, {"itself"});
    }
    SUBCASE("a scheme of another device") {
        scheme.include(Scheme{gpu.another_device()});
        is_refused(ErrorCode::wrong_device);
    }
    SUBCASE("a context of another device") {
        refused(Scheme(gpu.device, {.context = gpu.another_device().context()}).submit(), ErrorCode::wrong_device);
    }
    SUBCASE("a round's number outside its group") {
        const Repeat group = scheme.repeat(2, [](const Repeat&) {});
        Node node = add_step(scheme, mix, input, output, 0, 4, "blur").set("salt", group.index());
        is_refused(ErrorCode::invalid_argument, {"node \"blur\""});
        node.set("salt", 0);
        runs();
    }
    SUBCASE("too many nodes") {
        const Repeat group = scheme.repeat(0xffffffff, [&](const Repeat&) {
            scheme.repeat(0xffffffff, [&](const Repeat&) { scheme.clear("clear", output); });
        });
        is_refused(ErrorCode::limit_exceeded, {std::to_string(Scheme::max_nodes)});
        group.set_count(0);
        runs();
    }
    SUBCASE("includes that double at each level, and add no node") {
        Scheme inner{gpu.device};
        for (int level = 0; level < 60; ++level) {
            Scheme outer{gpu.device};
            outer.include(inner);
            outer.include(inner);
            inner = outer;
        }
        const Repeat group = scheme.repeat(1, [&](const Repeat&) { scheme.include(inner); });
        is_refused(ErrorCode::limit_exceeded, {"includes others"});
        group.set_count(0);
        runs();
    }
    SUBCASE("groups that nest too deep") {
        Scheme inner{gpu.device};
        std::optional<Repeat> innermost;
        for (int level = 0; level < 1001; ++level) {
            Scheme outer{gpu.device};
            const Repeat group = outer.repeat(1, [&](const Repeat&) { outer.include(inner); });
            innermost = innermost.value_or(group);
            inner = outer;
        }
        scheme.include(inner);
        is_refused(ErrorCode::limit_exceeded, {"1000 deep"});
        innermost->set_count(0);
        runs();
    }
    SUBCASE("a native node in a group that the GPU counts") {
        scheme.repeat(GpuCount{input, 0, 2}, [&](const Repeat&) {
            scheme.native("library", [](const NativeRecording&) { return Result<void>(); });
        });
        is_refused(ErrorCode::unsupported, {"node \"library[0]\""});
    }
    SUBCASE("part of a word in a group that the GPU counts") {
        scheme.repeat(GpuCount{input, 0, 2}, [&](const Repeat&) { scheme.clear("ragged", output, 0, 3); });
        is_refused(ErrorCode::misaligned, {"node \"ragged[0]\""});
    }
}

}  // namespace
}  // namespace ingot::test::scheme_bad_input_test
