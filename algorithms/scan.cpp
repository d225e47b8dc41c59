// Scans and reductions.
#include "algorithms/keys.hpp"
#include "algorithms/tile_tree.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::algorithms {
namespace {

constexpr std::uint32_t most_monoid_bytes = 128;

enum class ScanKind { inclusive, exclusive, reduction };

std::string identity_of(Operator op, ScalarType type) {
    const bool is_min = op == Operator::min;
    if (op == Operator::sum) {
        return "Element(0)";
    }
    switch (type) {
        case ScalarType::f32: return is_min ? "asfloat(0x7f800000u)" : "asfloat(0xff800000u)";
        case ScalarType::f64: return is_min ? "asdouble(0u, 0x7ff00000u)" : "asdouble(0u, 0xfff00000u)";
        case ScalarType::i32: return is_min ? "0x7fffffff" : "(-0x7fffffff - 1)";
        case ScalarType::i64: return is_min ? "0x7fffffffffffffffll" : "(-0x7fffffffffffffffll - 1)";
        default: return is_min ? "(~Element(0))" : "Element(0)";
    }
}

void define_operator(KernelSource& kernel, const Operand& input, const Reduction& how) {
    const Element& element = input.element;
    if (element.is_users && how.op) {
        fail(ErrorCode::type_mismatch, "{} holds {}, which is combined as an IMonoid and takes no operator",
             input.description, element.name);
    }
    if (element.is_users && element.size > most_monoid_bytes) {
        fail(ErrorCode::limit_exceeded, "{} holds {}, which has {} bytes; the limit for a monoid is {}",
             input.description, element.name, element.size, most_monoid_bytes);
    }
    if (!element.is_users && !element.is_wide_number()) {
        fail(ErrorCode::type_mismatch, "{} holds {}, but numbers must have 32 or 64 bits to be combined",
             input.description, element.name);
    }
    const Operator op = how.op.value_or(Operator::sum);
    if (how.positions && op == Operator::sum) {
        fail(ErrorCode::invalid_argument, "operand positions needs the operator min or max");
    }
    define_keys(kernel, element).alias("Element", element);
    if (element.is_users) {
        kernel.define("OPERATOR", "INGOT_MONOID");
    } else {
        kernel.define("OPERATOR", op == Operator::sum ? "INGOT_SUM" : op == Operator::min ? "INGOT_MIN" : "INGOT_MAX");
        kernel.define("IDENTITY", identity_of(op, *element.scalar));
    }
}

Tiling scan_tiling(const DeviceShape& shape, const Element& element, std::uint32_t count, bool has_segments) {
    constexpr Shares shares{{7}, {23}, {13, 3}};
    // A thread holds its boundaries of segments in one word.
    const ThreadShare share = has_segments && count > 1U << 18 ? shares.some : shares.for_count(count);
    const std::uint32_t bytes = element.shared_size();
    Tiling tiling = shape.fit(bytes > 32 ? 64 : shape.threads, share, bytes, shape.tile_bytes / bytes);
    // The number of batches is odd, and the kernel needs an odd number of items.
    tiling.items -= tiling.items % 2 == 0 ? tiling.batches : 0;
    return tiling;
}

/// What a scan needs beyond its input and output if it has segments.
class SegmentSteps {
public:
    SegmentSteps(Call& call, const Segments& segments, const CheckedCount& count)
        : offsets_(call.input("offsets", segments.offsets, index_type())),
          count_(call.count("segment count", segments.count, offsets_, 1)),
          boundaries_(call.scratch(4 * (std::uint64_t{count.max / 32} + 2))) {
        call.add_clear(boundaries_, count, 32, 1, 2);
    }

    const CheckedCount& count() const { return count_; }

    Step& bind(Step& step) const {
        return step.bind("offsets", offsets_.memory).bind("boundaries", boundaries_).count("segment_count", count_);
    }

private:
    const Operand& offsets_;
    CheckedCount count_;
    Array::Memory boundaries_;
};

void plan_scan(Call& call, ScanKind kind, const Array& input_array, const Array& output_array, const Reduction& how) {
    const Operand& input = call.input("input", input_array);
    KernelSource kernel("scan", {"group", "keys", "sums", "segments", "group_scan", "tile_tree", "scan"});
    define_operator(kernel, input, how);
    kernel.define("REDUCES", kind == ScanKind::reduction ? 1 : 0);
    kernel.define("POSITIONS", how.positions ? 1 : 0).define("SEGMENTS", how.segments ? 1 : 0);

    const CheckedCount count = call.count("count", call.options().count, input);
    const auto segments = how.segments ? std::optional(SegmentSteps(call, *how.segments, count)) : std::nullopt;
    const auto result = [&](std::string_view role, const Array& array, const Element& type) {
        const Operand& operand = call.output(role, array, type);
        if (kind != ScanKind::reduction) {
            Call::check_length(operand, count, "elements of the input");
        } else if (segments) {
            Call::check_length(operand, segments->count(), "segments");
        } else {
            Call::check_length(operand, {input.memory, 0, 1, true}, "result");
        }
        return &operand;
    };
    const Operand* output = result("output", output_array, input.element);
    const Operand* positions = how.positions ? result("positions", *how.positions, index_type()) : nullptr;
    const auto bind_all = [&](Step& step) -> Step& {
        step.bind("input", input.memory).bind("output", output->memory);
        if (positions != nullptr) {
            step.bind("positions", positions->memory);
        }
        return segments ? segments->bind(step) : step;
    };

    const Tiling tiling = scan_tiling(call.shape(), input.element, count.max, how.segments.has_value());
    const std::uint32_t sum_words = input.element.packed_words + (how.positions ? 1 : 0) + (how.segments ? 1 : 0);
    TileTree tree(call, tiling, sum_words, count);
    if (segments) {
        const std::uint32_t groups = std::min((segments->count().max / tiling.threads) + 1, call.shape().most_groups);
        const KernelSource marking = kernel.with_files("mark_segments", {"group", "keys", "sums", "segments"});
        bind_all(call.add_groups(marking, tiling, count, groups));
    }
    bind_all(tree.add(kernel)).set("is_exclusive", kind == ScanKind::exclusive);
}

}  // namespace

Result<void> reduce(const Executor& on, const Array& input, const Array& output, const Reduction& how,
                    const Options& options) {
    return Call::run("reduce", on, options,
                     [&](Call& call) { plan_scan(call, ScanKind::reduction, input, output, how); });
}

Result<void> inclusive_scan(const Executor& on, const Array& input, const Array& output, const Scan& how,
                            const Options& options) {
    return Call::run("inclusive_scan", on, options,
                     [&](Call& call) { plan_scan(call, ScanKind::inclusive, input, output, {how.op, how.segments}); });
}

Result<void> exclusive_scan(const Executor& on, const Array& input, const Array& output, const Scan& how,
                            const Options& options) {
    return Call::run("exclusive_scan", on, options,
                     [&](Call& call) { plan_scan(call, ScanKind::exclusive, input, output, {how.op, how.segments}); });
}

}  // namespace ingot::algorithms
