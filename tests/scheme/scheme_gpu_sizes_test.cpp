// Dispatches and withdrawals whose sizes only the GPU knows.
#include "tests/support/kernels.hpp"
#include "tests/support/scheme_steps.hpp"

#include <algorithm>

namespace ingot::test::scheme_gpu_sizes_test {
namespace {

SHADER_TEST("a frame culls, works on what is left, and withdraws just that") {
    constexpr std::uint32_t total = 50000;
    const ComputePipeline cull =
        Kernel{"Scattered<uint> count, Scattered<uint> kept, uint below, ThreadId id",
               "if (id.x < below) { uint at; InterlockedAdd(count[1], 1, at); kept[at] = id.x; }", "", 64}
            .on(gpu);
    const ComputePipeline shade = Kernel{"BufRO<uint> count, Scattered<uint> kept, ThreadId id",
                                         "if (id.x < count[1]) { kept[id.x] = kept[id.x] * 3 + 1; }", "", 96}
                                      .on(gpu);
    Scheme frame{gpu.device};
    const Transient count = frame.transient<std::uint32_t>(2);
    const Transient kept = frame.transient<std::uint32_t>(total);
    Node first = frame.node("cull", cull).bind(count).bind(kept).threads(total);
    frame.node("shade", shade).bind(count).bind(kept).indirect_threads(count, 4);
    const Withdrawal result = frame.withdraw(kept, GpuLength{count, 4});
    // Neither transient may lend its memory to this one.
    frame.fill("later", frame.transient<std::uint32_t>(total), 7);

    std::vector<std::pair<std::uint32_t, Claim>> claims;
    for (const std::uint32_t below : {1000U, 0U, total, 1U, 97U}) {
        first.set("below", below);
        claims.emplace_back(below, ok<Claim>(result.claim(ok(frame.submit()))));
    }
    for (const auto& [below, claim] : claims) {
        CHECK(claim.size() == 4 * below);
        CHECK(ok(claim.gpu_length()) == below);
        Words values = ok(claim.read<std::uint32_t>());
        std::ranges::sort(values);
        CHECK(values == sequence(below, 1, 3));
        Words more(below + 1);
        refused(claim.read(more), ErrorCode::out_of_range);
    }
    CHECK(tally(frame) == Words{1, 4, 0});
}

SHADER_TEST("a withdrawal's length counts elements of any size, from any offset, up to the end of its range") {
    std::vector<std::uint8_t> bytes(300003);
    std::ranges::generate(bytes, [next = 1U]() mutable { return static_cast<std::uint8_t>((next *= 69069) >> 24); });
    const Buffer data = gpu.buffer(bytes);
    const Buffer length = gpu.zeros(1);
    struct Range {
        std::uint64_t element, offset, size;
    };
    for (const auto [element, offset, size] : {Range{1, 0, to_end}, Range{3, 8, to_end}, Range{6, 5, to_end},
                                               Range{12, 4, 100}, Range{4, 0, 0}, Range{1 << 20, 0, to_end}}) {
        Scheme scheme{gpu.device};
        const Withdrawal withdrawal = scheme.withdraw(data, GpuLength{length, 0, element}, offset, size);
        for (const std::uint32_t count : {0U, 7U, 20001U, 300002U, 1U << 30, UINT32_MAX}) {
            ok(length.write(Words{count}));
            const Claim claim = ok<Claim>(withdrawal.claim(ok(scheme.submit())));
            const auto expected = std::span(bytes).subspan(
                offset, element * std::min<std::uint64_t>(count, std::min(size, bytes.size() - offset) / element));
            INFO(count, " elements of ", element);
            CHECK(std::ranges::equal(ok(claim.read<std::uint8_t>()), expected));
            CHECK(ok(claim.gpu_length()) == count);
        }
    }
}

GPU_TEST("a withdrawal's length must have an element size and lie in its buffer") {
    const Buffer data = ok(gpu.device.create_buffer({.size = 64, .name = "raw"}));
    const Buffer length = gpu.zeros(1);
    const auto submit = [&](const GpuLength& given) {
        Scheme scheme{gpu.device};
        const Withdrawal withdrawal = scheme.withdraw(data, given);
        return scheme.submit();
    };
    refused(submit(GpuLength{length}), ErrorCode::invalid_argument, {"\"raw\" has no stride"});
    refused(submit(GpuLength{length, 4, 4}), ErrorCode::out_of_range, {"a withdrawal: its length"});

    Scheme scheme{gpu.device};
    const Withdrawal plain = scheme.withdraw(data);
    refused(plain.claim(ok(scheme.submit()))->gpu_length(), ErrorCode::invalid_argument, {"GpuLength"});
}

SHADER_TEST("a node's number of threads can be past the limit, or stand in a group that the GPU counts") {
    const ComputePipeline census = gpu.load("steps.slang", "census");
    const Buffer counts = gpu.buffer(Words{3, 5, UINT32_MAX});
    const Buffer totals = gpu.zeros(2);
    Scheme scheme{gpu.device};
    std::optional<Node> node;
    scheme.repeat(GpuCount{counts, 0, 4}, [&](const Repeat&) {
        node = scheme.node("census", census).bind(totals).indirect_threads(counts, 4);
    });
    const Withdrawal withdrawal = scheme.withdraw(totals, GpuLength{counts});
    run(scheme);
    CHECK(read(totals) == Words{9, 9});

    node->indirect_threads(counts, 4, 2);
    const Claim claim = ok<Claim>(withdrawal.claim(ok(scheme.submit())));
    // Asking for the size must not swallow the failure.
    CHECK(claim.size() == 8);
    refused(gpu.device.wait_idle(), ErrorCode::limit_exceeded, {"\"census[0]\"", "3 x 2147483648 x 1"});
    refused(claim.read<std::uint32_t>(), ErrorCode::limit_exceeded);
    node->indirect_threads(counts, 0, 4);
    refused(scheme.submit(), ErrorCode::invalid_argument, {"\"census[0]\"", "axes"});
}

}  // namespace
}  // namespace ingot::test::scheme_gpu_sizes_test
