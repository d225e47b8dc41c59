// Selections, partitions and runs.
#include "algorithms/keys.hpp"
#include "algorithms/tile_tree.hpp"

#include "support/failure.hpp"

#include <bit>

namespace ingot::algorithms {
namespace {

/// What the four operations share.
class Selection {
public:
    Selection(Call& call, const Operand& input, const Array& output, const Counter& output_count)
        : call_(call),
          input_(input),
          count_(call.count("count", call.options().count, input)),
          output_(call.output("output", output, input.element)),
          output_count_(call.output_count(output_count, count_.max)) {
        check_length(output_);
    }

    const CheckedCount& count() const { return count_; }
    const CheckedCount& output_count() const { return output_count_; }

    void check_length(const Operand& operand, std::uint32_t spare = 0) const {
        Call::check_length(operand, count_, "elements of the input", spare);
    }

    /// An output with an index for each element of the input, and `spare` more.
    Array::Memory index_output(std::string_view role, const Array& array, std::uint32_t spare = 0) const {
        const Operand& operand = call_.output(role, array, index_type());
        check_length(operand, spare);
        return operand.memory;
    }

    /// Adds the dispatches, and gives each of them to `finish`.
    void add(KernelSource kernel, bool partitions, bool has_offsets, const std::function<void(Step&)>& finish) const {
        const bool stages_indices = has_offsets || input_.element.shared_size() > 8;
        kernel.define("OFFSETS", has_offsets ? 1 : 0).define("STAGES_INDICES", stages_indices ? 1 : 0);
        const DeviceShape& shape = call_.shape();
        const Shares shares{{8}, {16}, {shape.is_cuda ? 21U : 16U, 2}};
        const Tiling tiling = shape.fit(shape.threads, shares.for_count(count_.max), input_.element.size,
                                        shape.tile_bytes / (stages_indices ? 4 : input_.element.shared_size()));
        TileTree tree(call_, tiling, 1, count_);
        kernel.define("PARTITIONS", partitions ? 1 : 0);
        for (const bool only_counts : {true, false}) {
            if (partitions || !only_counts) {
                finish(tree.add(kernel)
                           .bind("input", input_.memory)
                           .bind("output", output_.memory)
                           .bind("output_count", output_count_.counter)
                           .set("output_count_offset", output_count_.offset)
                           .set("only_counts", only_counts));
            }
        }
    }

private:
    Call& call_;
    const Operand& input_;
    CheckedCount count_;
    const Operand& output_;
    CheckedCount output_count_;
};

void plan_choice(Call& call, const Array& input_array, const Array& output, const Counter& output_count,
                 const Condition& condition, bool partitions) {
    if (condition.flags.has_value() != condition.predicate.empty()) {
        fail(ErrorCode::invalid_argument, "the condition must have either flags or a predicate");
    }
    const Operand& input = condition.flags ? call.opaque_input("input", input_array) : call.input("input", input_array);
    const Selection selection(call, input, output, output_count);
    KernelSource kernel("select", {"group", "group_scan", "tile_tree", "select"});
    if (!condition.flags) {
        call.users_code().check_function("the predicate", condition.predicate);
        kernel.define("CHOICE", "INGOT_BY_PREDICATE").alias("Element", input.element);
        selection.add(kernel.function("predicate", Element::of(ScalarType::boolean), condition.predicate), partitions,
                      false, [](Step&) {});
        return;
    }
    const Operand& flags = call.opaque_input("flags", *condition.flags);
    selection.check_length(flags);
    if (flags.element.is_float() || flags.element.is_users || !std::has_single_bit(flags.element.size) ||
        flags.element.size > 8) {
        fail(ErrorCode::type_mismatch, "{} must hold integers or bools", flags.description);
    }
    kernel.define("CHOICE", "INGOT_BY_FLAGS").alias("Element", input.element.as_bytes());
    kernel.alias("Flag", flags.element.as_bytes());
    selection.add(kernel, partitions, false, [&](Step& step) { step.bind("flags", flags.memory); });
}

void plan_runs(Call& call, const Array& input_array, const Array& output, const Array* lengths,
               const Counter& output_count, const Runs& runs) {
    const Operand& input = call.input("input", input_array);
    const Selection selection(call, input, output, output_count);
    KernelSource kernel("select", {"group", "keys", "group_scan", "tile_tree", "select"});
    define_keys(kernel, key_type(call, input, runs.key), input, runs.key).define("CHOICE", "INGOT_BY_RUNS");

    std::optional<Array::Memory> offsets;
    if (runs.offsets) {
        offsets = selection.index_output("offsets", *runs.offsets, 1);
    } else if (lengths != nullptr) {
        offsets = call.scratch(4 * (std::uint64_t{selection.count().max} + 1));
    }
    selection.add(kernel, false, offsets.has_value(), [&](Step& step) {
        if (offsets) {
            step.bind("offsets", *offsets);
        }
    });
    if (lengths != nullptr) {
        call.add_elementwise(KernelSource("measure_runs", {"group", "words"}), selection.output_count())
            .bind("offsets", *offsets)
            .bind("output", selection.index_output("lengths", *lengths));
    }
}

}  // namespace

Result<void> select(const Executor& on, const Array& input, const Array& output, const Counter& output_count,
                    const Condition& condition, const Options& options) {
    return Call::run("select", on, options,
                     [&](Call& call) { plan_choice(call, input, output, output_count, condition, false); });
}

Result<void> partition(const Executor& on, const Array& input, const Array& output, const Counter& output_count,
                       const Condition& condition, const Options& options) {
    return Call::run("partition", on, options,
                     [&](Call& call) { plan_choice(call, input, output, output_count, condition, true); });
}

Result<void> unique(const Executor& on, const Array& input, const Array& output, const Counter& output_count,
                    const Runs& runs, const Options& options) {
    return Call::run("unique", on, options,
                     [&](Call& call) { plan_runs(call, input, output, nullptr, output_count, runs); });
}

Result<void> run_length_encode(const Executor& on, const Array& input, const Array& output, const Array& lengths,
                               const Counter& output_count, const Runs& runs, const Options& options) {
    return Call::run("run_length_encode", on, options,
                     [&](Call& call) { plan_runs(call, input, output, &lengths, output_count, runs); });
}

}  // namespace ingot::algorithms
