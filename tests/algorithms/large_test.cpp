// Arrays of more than 2^31 elements, which are made and checked on the GPU.
#include "tests/algorithms/arrays.hpp"

namespace ingot::test::algorithms_large {
namespace {

/// Element i of the input is i times an odd factor, so `index_of` tells where any element came from.
constexpr const char* source = R"(
static const uint FACTOR = 0x9e3779b1;
uint index_of(uint element) { return element * 0x0e8b2f51; }
bool is_kept(uint element) { return index_of(element) % 1024 != 1023; }

RWStructuredBuffer<uint> data;
RWStructuredBuffer<uint> errors;
uniform uint count;

#define FOR_EACH_ELEMENT(name, statement) \
    [shader("compute")] [numthreads(256, 1, 1)] \
    void name(uint3 id : SV_DispatchThreadID) { \
        for (uint64_t wide = id.x; wide < count; wide += 256 * 256) { \
            const uint i = uint(wide); \
            statement; \
        } \
    }
#define CHECK(name, condition) FOR_EACH_ELEMENT(name, if (!(condition)) InterlockedAdd(errors[0], 1u))

FOR_EACH_ELEMENT(make, data[i] = i * FACTOR)
CHECK(check_scan, data[i] == uint(wide * (wide + 1) / 2) * FACTOR)
CHECK(check_partition,
      index_of(data[i]) == (i < count - count / 1024 ? i + i / 1023 : (i - (count - count / 1024)) * 1024 + 1023))
CHECK(check_sort, index_of(data[i]) < count && (i == 0 || data[i - 1] < data[i]))
)";

void check_on_gpu(const Gpu& gpu, std::uint32_t count) {
    const Buffer input = gpu.zeros(count);
    const Buffer output = gpu.zeros(count);
    const auto errors_of = [&](const char* entry, const Buffer& data) {
        const Buffer errors = gpu.zeros(1);
        gpu.run(Dispatch(ok(gpu.device.create_pipeline({source}, {.entry = entry})))
                    .bind("data", data)
                    .bind("errors", errors)
                    .set("count", count)
                    .groups(256));
        return read(errors)[0];
    };
    errors_of("make", input);
    CHECK(errors_of("check_sort", input) != 0);
    const algo::Array array = algo::as<std::uint32_t>(input);
    const algo::Options options{.count = {gpu.buffer(Words{count})}, .shader = {{source}}};
    const Buffer result = gpu.zeros(1);

    ok(algo::inclusive_scan(gpu.device, array, output, {}, options));
    CHECK(errors_of("check_scan", output) == 0);

    ok(algo::partition(gpu.device, array, output, result, {.predicate = "is_kept"}, options));
    CHECK(errors_of("check_partition", output) == 0);
    CHECK(read(result)[0] == count - (count / 1024));

    ok(algo::sort(gpu.device, array, output, {}, options));
    CHECK(errors_of("check_sort", output) == 0);

    const Buffer highest = gpu.zeros(1);
    ok(algo::reduce(gpu.device, algo::as<std::uint32_t>(output), highest, {algo::Operator::max, {}, result}, options));
    CHECK(read(result)[0] == count - 1);
    ok(algo::upper_bound(gpu.device, algo::as<std::uint32_t>(output), highest, result));
    CHECK(read(result)[0] == count);
    ok(algo::histogram(gpu.device, array, result, {.width = UINT32_MAX}, options));
    CHECK(read(result)[0] == count - (read(highest)[0] == UINT32_MAX ? 1 : 0));
}

GPU_TEST("algorithms take more than 2^31 elements, where a buffer can hold them") {
    constexpr std::uint32_t large = (1U << 31) + (1U << 24) + 12'345;
    const AdapterInfo adapter = gpu.device.adapter();
    // Elsewhere the same checks run on fewer elements.
    if (!gpu.is_cuda()) {
        check_on_gpu(gpu, is_cpu(gpu) ? 20'011 : 1U << 28);
    } else if (needs("32 GiB of memory", adapter.memory_bytes >= std::uint64_t{32} << 30)) {
        check_on_gpu(gpu, large);
    }
}

}  // namespace
}  // namespace ingot::test::algorithms_large
