// Reductions and scans of plain numbers in a thread group.
#include "tests/support/kernels.hpp"

#include <algorithm>
#include <limits>

namespace ingot::test::number_collectives_test {
namespace {

/// Each thread has `width` components, and gives a reduction and a scan for each of the three operations.
template <class T>
void check_numbers(const Gpu& gpu, const std::string& type, std::size_t width, std::uint32_t threads,
                   std::size_t lanes) {
    INFO(type, " in ", threads, " threads");
    const Kernel kernel{
        fmt::format("BufRO<{0}> values, Scattered<{0}> results, GroupThreadId lane", type), R"(
        let value = values[lane.x];
        results[6 * lane.x + 0] = workgroup_reduce(value, lane.x, scratch);
        results[6 * lane.x + 1] = workgroup_inclusive_scan(value, lane.x, scratch);
        results[6 * lane.x + 2] = workgroup_reduce(value, lane.x, scratch, WorkgroupOp.min);
        results[6 * lane.x + 3] = workgroup_inclusive_scan(value, lane.x, scratch, WorkgroupOp.min);
        results[6 * lane.x + 4] = workgroup_reduce(value, lane.x, scratch, WorkgroupOp.max);
        results[6 * lane.x + 5] = workgroup_inclusive_scan<Number, lanes>(value, lane.x, scratch, WorkgroupOp.max);)",
        fmt::format("typealias Number = {}; static const int lanes = {}; groupshared Number scratch[lanes];", type,
                    lanes),
        threads};
    // Sums of these are exact in any order. An unsigned type wraps the negative values.
    std::vector<T> values(threads * width);
    std::ranges::generate(
        values, [next = 1U]() mutable { return static_cast<T>(static_cast<int>((next *= 69069) >> 24) - 128); });
    const Buffer input = ok(gpu.buffer(values).view({.stride = any_stride}));
    const Buffer output = ok(gpu.device.create_buffer({.size = 6 * values.size() * sizeof(T)}));
    gpu.run(Dispatch(kernel.on(gpu)).bind("values", input).bind("results", output).groups(1));

    std::vector<T> expected;
    for (std::size_t at = 0; at < 6 * values.size(); ++at) {
        const std::size_t lane = at / width / 6;
        const std::size_t result = at / width % 6;
        const auto [first, end] =
            result % 2 == 0 ? std::pair(lane, std::size_t{threads}) : std::pair(std::size_t{0}, lane + 1);
        T total = values[(first * width) + (at % width)];
        for (std::size_t other = first + 1; other < end; ++other) {
            const T value = values[(other * width) + (at % width)];
            total = result < 2   ? static_cast<T>(total + value)
                    : result < 4 ? std::min(total, value)
                                 : std::max(total, value);
        }
        expected.push_back(total);
    }
    CHECK(read<T>(output) == expected);
}

SHADER_TEST("reductions and scans take floats, integers and vectors, for sums, minima and maxima") {
    check_numbers<float>(gpu, "float", 1, 256, 256);
    check_numbers<float>(gpu, "float3", 3, 64, 64);
    check_numbers<std::int32_t>(gpu, "int2", 2, 40, 64);
    check_numbers<std::uint32_t>(gpu, "uint", 1, 32, 32);
    const Capabilities has = gpu.device.adapter().capabilities;
    if (needs("float64", has.float64) && needs("int64", has.int64) && needs("int16", has.int16)) {
        check_numbers<double>(gpu, "double2", 2, 32, 32);
        check_numbers<std::uint64_t>(gpu, "uint64_t", 1, 16, 16);
        check_numbers<std::int16_t>(gpu, "int16_t4", 4, 16, 16);
    }
}

SHADER_TEST("absent lanes and NaNs leave a minimum alone, and a shader's own monoid of a number still counts") {
    const Kernel kernel{"Scattered<float> data, GroupThreadId lane", R"(
        let value = data[lane.x];
        let least = workgroup_reduce(value, lane.x, scratch, WorkgroupOp.min);
        let absent = scratch[3];
        let product = workgroup_reduce(float(lane.x + 2), lane.x, scratch);
        if (lane.x == 0) {
            data[0] = least;
            data[1] = absent;
            data[2] = product;
        })",
                        R"(
        groupshared float scratch[4];
        extension float : IMonoid {
            static float identity() { return 1; }
            float combine(float other) { return this * other; }
        })",
                        3};
    const Buffer data = gpu.buffer(std::vector{7.0F, std::numeric_limits<float>::quiet_NaN(), 5.0F});
    gpu.run(Dispatch(kernel.on(gpu)).bind("data", data).groups(1));
    CHECK(read<float>(data) == std::vector{5.0F, 5.0F, 24.0F});
}

}  // namespace
}  // namespace ingot::test::number_collectives_test
