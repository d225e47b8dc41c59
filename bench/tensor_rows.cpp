/// Tensor operations, submitted one by one. Each case's own times go to standard error.

#include "bench/process.hpp"
#include "bench/tensor_baselines.hpp"
#include "bench/tensor_work.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

namespace ingot::bench {
namespace tensor_cases {
namespace {

struct Baselines {
    os::Library library{own_path().parent_path().parent_path() / INGOT_LIBRARY_FOLDER / "libingot-bench-tensor.so"};
    BENCH_FUNCTION(baseline_matmul_create);
    BENCH_FUNCTION(baseline_matmul_run);
    BENCH_FUNCTION(baseline_matmul_destroy);
    BENCH_FUNCTION(baseline_sum);
};

const Baselines& baselines() {
    static const Result<Baselines> loaded = guarded([] { return Baselines(); });
    if (!loaded) {
        throw NotRun{"its baseline needs a CUDA toolkit: " + loaded.error().message};
    }
    return loaded.value();
}

void check_status(int status, const char* call) {
    if (status != 0) {
        fail(ErrorCode::driver_failed, "{} failed with status {}", call, status);
    }
}

/// The spreads are the means of the cases'.
Measurement geometric_mean(const std::vector<Measurement>& all) {
    Measurement mean{{1, 0}, {1, 0}};
    const double share = 1 / static_cast<double>(all.size());
    for (const Measurement& each : all) {
        for (const auto side : {&Measurement::ingot, &Measurement::baseline}) {
            (mean.*side).median_us *= std::pow((each.*side).median_us, share);
            (mean.*side).spread += (each.*side).spread * share;
        }
    }
    return mean;
}

Result<Tensor> einsum_of(const Einsum& work, const std::vector<Tensor>& inputs, const ops::Options& options) {
    return ops::einsum(work.subscripts(), inputs, options);
}

Result<Tensor> matmul_of(const std::vector<Tensor>& inputs, const ops::Options& options) {
    return ops::matmul(inputs[0], inputs[1], options);
}

Einsum matmul_work(DType type, std::uint64_t batch, std::uint64_t m, std::uint64_t n, std::uint64_t k) {
    return {{"zmk", "zkn"}, "zmn", {{'z', batch}, {'m', m}, {'n', n}, {'k', k}}, type};
}

std::unique_ptr<Side> cublas_side(const Cuda& cuda, const TensorMemory& memory, const Einsum& work) {
    const auto extent = [&](char letter) { return static_cast<int>(work.extents.at(letter)); };
    const BaselineType half = work.type == DType::f16 ? BaselineType::f16 : BaselineType::bf16;
    BaselineMatmul* made = nullptr;
    const int status = baselines().baseline_matmul_create(&made, work.type == DType::f32 ? BaselineType::f32 : half,
                                                          extent('z'), extent('m'), extent('n'), extent('k'));
    const std::shared_ptr<BaselineMatmul> matmul(made, baselines().baseline_matmul_destroy);
    check_status(status, "setting cuBLASLt up");
    return raw_side(cuda, memory, work, [matmul, &cuda](CUdeviceptr a, CUdeviceptr b, CUdeviceptr c) {
        check_status(baselines().baseline_matmul_run(matmul.get(), a, b, c, cuda.stream()), "cublasLtMatmul");
    });
}

Measurement matmul_cases(const Device& device, const Cuda& cuda) {
    baselines();
    std::vector<Measurement> all;
    for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
        const std::uint64_t bytes = 128 * mib * size_of(type);
        const TensorMemory own(device, type, bytes);
        const TensorMemory raw(cuda, type, bytes);
        for (const Einsum& work : {matmul_work(type, 1, 4096, 4096, 4096), matmul_work(type, 1, 32, 16384, 8192),
                                   matmul_work(type, 32, 1024, 1024, 1024)}) {
            all.push_back(measure_case(
                device, fmt::format("matmul {} {}", to_string(type), format_shape(work.shape("zmnk"))),
                {2, type == DType::f32 ? 9 : 101}, [&] { return ingot_side(device, own, work, matmul_of); },
                [&] { return cublas_side(cuda, raw, work); }));
        }
    }
    return std::ranges::min(all, {}, &Measurement::speedup);
}

Measurement vulkan_matmul(Machine& machine) {
    baselines();
    const Device& device = machine.vulkan_device();
    const Einsum work = matmul_work(DType::f16, 1, 4096, 4096, 4096);
    const TensorMemory own(device, work.type, work.bytes(work.output));
    const TensorMemory raw(machine.cuda(), work.type, work.bytes(work.output));
    return measure(
        device, {2, 15}, [&] { return ingot_side(device, own, work, matmul_of); },
        [&] { return cublas_side(machine.cuda(), raw, work); });
}

Measurement permute_cases(const Device& device, const Cuda& cuda) {
    const TensorMemory own(device, DType::f32, gib);
    const TensorMemory raw(cuda, DType::f32, gib);
    std::vector<Measurement> all;
    for (const Shape& shape : {Shape{16384, 16384}, Shape{512, 512, 1024}, Shape{128, 128, 128, 128},
                               Shape{64, 32, 64, 32, 64}, Shape{32, 16, 32, 16, 32, 32}}) {
        Einsum work{{std::string("abcdef").substr(0, shape.size())}, {}, {}};
        const std::string& letters = work.inputs[0];
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            work.extents[letters[axis]] = shape[axis];
        }
        for (const std::string& output : {std::string(letters.rbegin(), letters.rend()), "ba" + letters.substr(2)}) {
            work.output = output;
            all.push_back(measure_case(
                device, "permute " + work.subscripts(), {1, 7},
                [&] { return ingot_side(device, own, work, std::bind_front(einsum_of, work)); },
                [&] { return copy_side(cuda, raw); }));
        }
    }
    return geometric_mean(all);
}

Measurement sum_case(const Device& device, const Cuda& cuda) {
    constexpr int count = 1 << 28;
    std::size_t scratch_bytes = 0;
    check_status(baselines().baseline_sum(0, &scratch_bytes, 0, 0, count, cuda.stream()), "CUB");
    const DeviceMemory scratch(cuda, scratch_bytes);
    const auto cub = [&](CUdeviceptr input, CUdeviceptr, CUdeviceptr output) {
        check_status(baselines().baseline_sum(scratch.address(), &scratch_bytes, input, output, count, cuda.stream()),
                     "CUB");
    };
    const auto sum = [](const auto& inputs, const auto& options) { return ops::sum(inputs[0], {}, options); };
    const Einsum work{{"i"}, "", {{'i', count}}};
    const TensorMemory own(device, DType::f32, gib);
    const TensorMemory raw(cuda, DType::f32, gib);
    return measure_case(
        device, "sum", {}, [&] { return ingot_side(device, own, work, sum); },
        [&] { return raw_side(cuda, raw, work, cub); });
}

/// A line has a name, subscripts and extents: `1  adb,cd->cba  a=312,b=312,c=24,d=312`.
std::pair<std::string, Einsum> parse_case(const std::string& line) {
    std::string name;
    std::string subscripts;
    std::string extents;
    std::istringstream(line) >> name >> subscripts >> extents;
    const std::size_t comma = subscripts.find(',');
    const std::size_t arrow = subscripts.find("->");
    if (arrow == std::string::npos || comma > arrow) {
        fail(ErrorCode::invalid_argument, "{}: \"{}\" has no subscripts of two operands", tccg_table, line);
    }
    Einsum work{{subscripts.substr(0, comma), subscripts.substr(comma + 1, arrow - comma - 1)},
                subscripts.substr(arrow + 2),
                {}};
    for (const std::string_view each : split_list(extents)) {
        if (each.size() > 2 && each[1] == '=') {
            work.extents[each[0]] = parse_exactly<std::uint32_t>(each.substr(2)).value_or(0);
        }
    }
    for (const char letter : work.inputs[0] + work.inputs[1] + work.output) {
        if (work.extents[letter] == 0) {
            fail(ErrorCode::invalid_argument, "{}: case {} has no extent for '{}'", tccg_table, name, letter);
        }
    }
    return {name, work};
}

/// A time that is worked out, not run.
class Bound final : public Side {
public:
    explicit Bound(double microseconds) : time_(microseconds) {}
    void verify() override {}
    Microseconds sample() override { return time_; }

private:
    Microseconds time_;
};

Measurement tccg_cases(const Device& device, const Cuda& cuda) {
    if (tccg_table.empty()) {
        throw NotRun{"--tccg must name its table"};
    }
    baselines();
    std::vector<std::pair<std::string, Einsum>> cases;
    std::uint64_t bytes = 0;
    std::istringstream table(os::read_file(tccg_table));
    for (std::string line; std::getline(table, line);) {
        if (!trimmed(line).empty() && !line.starts_with('#')) {
            const Einsum& work = cases.emplace_back(parse_case(line)).second;
            bytes = std::max({bytes, work.bytes(work.inputs[0]), work.bytes(work.inputs[1]), work.bytes(work.output)});
        }
    }
    if (cases.empty()) {
        fail(ErrorCode::invalid_argument, "{} has no cases", tccg_table);
    }

    constexpr std::uint64_t side = 4096;
    const TensorMemory raw(cuda, DType::f32, gib);
    const auto [sgemm, copy] = measure(
        device, {1, 7}, [&] { return cublas_side(cuda, raw, matmul_work(DType::f32, 1, side, side, side)); },
        [&] { return copy_side(cuda, raw); });
    const double flops_rate = 2.0 * side * side * side / sgemm.median_us;
    const double bytes_rate = 2.0 * gib / copy.median_us;
    fmt::print(stderr, "  roofline: sgemm at {:.1f} TFLOP/s, copy at {:.0f} GB/s\n", flops_rate / 1e6,
               bytes_rate / 1e3);

    const TensorMemory own(device, DType::f32, bytes);
    std::vector<Measurement> all;
    for (const auto& each : cases) {
        const Einsum& work = each.second;
        double flops = 2;
        for (const auto& [letter, extent] : work.extents) {
            flops *= static_cast<double>(extent);
        }
        const auto moved = work.bytes(work.inputs[0]) + work.bytes(work.inputs[1]) + work.bytes(work.output);
        const double roofline = std::max(flops / flops_rate, static_cast<double>(moved) / bytes_rate);
        all.push_back(measure_case(
            device, fmt::format("tccg {} {}", each.first, work.subscripts()), {1, roofline > 2000 ? 3 : 9},
            [&] { return ingot_side(device, own, work, std::bind_front(einsum_of, work)); },
            [&] { return std::make_unique<Bound>(roofline); }));
    }
    return geometric_mean(all);
}

Row cases_row(std::string_view name, double target, Measurement (*cases)(const Device&, const Cuda&)) {
    return {name, target, [cases](Machine& machine) { return cases(machine.cuda_device(), machine.cuda()); }};
}

}  // namespace
}  // namespace tensor_cases

std::vector<Row> tensor_rows() {
    using namespace tensor_cases;
    return {
        cases_row("tensor.matmul", 0.97, matmul_cases), cases_row("tensor.permute", 0.9, permute_cases),
        cases_row("tensor.sum", 0.95, sum_case),        cases_row("tensor.tccg", 0.8, tccg_cases),
        {"cores.vulkan_matmul", 0.5, vulkan_matmul},
    };
}

}  // namespace ingot::bench
