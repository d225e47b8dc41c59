// Radix sorts. The passes move numbers, with values of one or two words. Anything else is sorted to indices, and then
// gathered.
#include "algorithms/keys.hpp"

#include "support/basics.hpp"

#include <algorithm>
#include <bit>

namespace ingot::algorithms {
namespace {

Element word_of(std::uint32_t bytes) { return Element::of(bytes == 8 ? ScalarType::u64 : ScalarType::u32); }

bool is_one_or_two_words(const Element& element) { return element.alignment >= 4 && element.size <= 8; }

/// What the passes move with each key.
struct SortedValues {
    Element element;
    /// Without an input, each value is the index of its key.
    std::optional<Array::Memory> input;
    Array::Memory output;
};

class RadixPasses {
public:
    RadixPasses(Call& call, const KeyOrder& order, const CheckedCount& count, std::uint32_t value_bytes)
        : call_(call),
          order_(order),
          count_(count),
          digit_bits_(std::min(static_cast<std::uint32_t>(std::bit_width(call.shape().threads)) - 1, 8U)),
          staged_bytes_(std::max(order.key.size, value_bytes)),
          tiling_(choose_tiling()),
          tiles_(std::max(divide_up(count.max, tiling_.tile()), 1U)),
          digit_counts_(call.scratch((std::uint64_t{4} << digit_bits_) * (tiles_ + 1))) {}

    /// Without `sorted_keys`, the keys end in scratch memory.
    void add(Array::Memory keys, const std::optional<Array::Memory>& sorted_keys,
             const std::optional<SortedValues>& values) {
        const std::uint32_t bits = order_.end_bit - order_.first_bit;
        const std::uint32_t passes = std::max(divide_up(bits, digit_bits_), 1U);
        // The passes write to the two sides in turn, and the last pass writes to the first side.
        const auto sides_of = [&](const std::optional<Array::Memory>& output, std::uint64_t size) {
            const Array::Memory last = output ? *output : call_.scratch(size * count_.max);
            return std::array{last, passes > 1 ? call_.scratch(size * count_.max) : last};
        };
        const auto key_sides = sides_of(sorted_keys, order_.key.size);
        const auto value_sides = values ? sides_of(values->output, values->element.size) : key_sides;
        std::optional<Array::Memory> from = values ? values->input : std::nullopt;
        for (std::uint32_t pass = 0; pass < passes; ++pass) {
            // Digits of even widths give longer runs of equal digits.
            const std::uint32_t start = order_.first_bit + (bits * pass / passes);
            const std::uint32_t end = order_.first_bit + (bits * (pass + 1) / passes);
            const std::size_t side = (passes - 1 - pass) % 2;
            KernelSource scatter("scatter",
                                 {"group", "keys", "group_scan", "sort_digits", "sort_output", "sort_scatter"});
            scatter.define("VALUES", !values ? "INGOT_NO_VALUES" : from ? "INGOT_GIVEN_VALUES" : "INGOT_INDEX_VALUES");
            scatter.define("WRITES_BY_RUNS", values && has_long_runs() ? 1 : 0);
            scatter.alias("Staged", word_of(staged_bytes_));
            if (values) {
                scatter.alias("Element", values->element.as_bytes()).alias("Word", word_of(values->element.size));
            }
            Step& step = add_pass(scatter, keys, start, end).bind("sorted_keys", key_sides[side]);
            if (from) {
                step.bind("values", *from);
            }
            if (values) {
                from = value_sides[side];
                step.bind("sorted_values", *from);
            }
            keys = key_sides[side];
        }
    }

private:
    /// Either way of writing is as fast on a CPU, which takes both so that both are tested without a GPU.
    bool has_long_runs() const { return call_.shape().is_cpu ? count_.max > 3000 : tiling_.items >= 24; }

    Tiling choose_tiling() const {
        const DeviceShape& shape = call_.shape();
        // For each digit, each wave has a counter, and two words say where the digit's run is.
        const std::uint32_t for_digits = ((shape.threads / shape.wave) + 2) * (4U << digit_bits_);
        constexpr Shares shares{{8}, {16}, {32}};
        return shape.fit(shape.threads, shares.for_count(count_.max), staged_bytes_,
                         (shape.tile_bytes - for_digits) / staged_bytes_);
    }

    /// Returns the step that scatters.
    Step& add_pass(const KernelSource& scatter, const Array::Memory& keys, std::uint32_t start, std::uint32_t end) {
        const std::uint32_t shift = start == end ? 0 : start;
        const auto add_step = [&](KernelSource kernel, std::uint32_t number, const Tiling& tiling,
                                  std::uint32_t groups) -> Step& {
            define_keys(kernel, order_.key).define("DIGIT_BITS", digit_bits_);
            kernel.define("STEP", number).define("SUM_WORDS", number == 2 ? 4 : 1);
            return call_.add_groups(std::move(kernel), tiling, count_, groups)
                .bind("keys", keys)
                .bind("digit_counts", digit_counts_)
                .bind("count_quads", digit_counts_)
                .set("most_tiles", tiles_)
                .set("inverted_digit_bits", (order_.inverted_bits >> shift) & UINT32_MAX)
                .set("digit_shift", shift)
                .set("same_digit_shift", shift)
                .set("digit_mask", bits_below(end - start));
        };
        const DeviceShape& shape = call_.shape();
        // A CPU needs only enough groups to keep the loops of each group short.
        const std::uint32_t wanted = shape.is_cpu ? std::max(tiles_ / 256, 256U) : tiles_;
        const std::uint32_t groups = std::min({tiles_, wanted, shape.most_groups});
        add_step(KernelSource("count_digits", {"group", "keys", "sort_digits"}), 1, tiling_, groups);
        add_step(KernelSource("scan_digit_counts", {"group", "keys", "group_scan", "sort_digits"}), 2,
                 {shape.threads, 4}, 1U << (digit_bits_ - 2))
            .set("tile_keys", tiling_.tile());
        return add_step(scatter, 3, tiling_, groups).set("last_key", order_.last_key);
    }

    Call& call_;
    const KeyOrder& order_;
    CheckedCount count_;
    std::uint32_t digit_bits_;
    std::uint32_t staged_bytes_;
    Tiling tiling_;
    std::uint32_t tiles_;
    Array::Memory digit_counts_;
};

/// Each pointer is null if the operation has no such operand.
struct SortOperands {
    const Array* sorted_keys = nullptr;
    const Array* values = nullptr;
    const Array* sorted_values = nullptr;
    const Array* indices = nullptr;
};

void add_gather(Call& call, const CheckedCount& count, const Operand& input, const Array::Memory& indices,
                const Array::Memory& output) {
    call.add_elementwise(KernelSource("gather", {"group", "gather"}).alias("Element", input.element.as_bytes()), count)
        .bind("input", input.memory)
        .bind("indices", indices)
        .bind("output", output);
}

Array::Memory add_key_extraction(Call& call, const CheckedCount& count, const Operand& input, const Element& key,
                                 const std::string& function) {
    Array::Memory keys = call.scratch(std::uint64_t{count.max} * key.size);
    KernelSource kernel("extract_keys", {"group", "keys", "extract_keys"});
    call.add_elementwise(define_keys(kernel, key, input, function), count)
        .bind("input", input.memory)
        .bind("output", keys);
    return keys;
}

void plan_sort(Call& call, const Array& key_array, const SortOperands& given, const Ordering& ordering) {
    const Operand& keys = call.input("keys", key_array);
    const KeyOrder order(call, keys, ordering);
    const CheckedCount count = call.count("count", call.options().count, keys);
    const auto output = [&](std::string_view role, const Array* array,
                            const Element& type) -> std::optional<Array::Memory> {
        if (array == nullptr) {
            return std::nullopt;
        }
        const Operand& operand = call.output(role, *array, type);
        Call::check_length(operand, count, "keys");
        return operand.memory;
    };
    const auto sorted_keys = output("sorted_keys", given.sorted_keys, keys.element);
    const Operand* values = given.values != nullptr ? &call.opaque_input("values", *given.values) : nullptr;
    std::optional<Array::Memory> sorted_values;
    if (values != nullptr) {
        Call::check_length(*values, count, "keys");
        sorted_values = output("sorted_values", given.sorted_values, values->element);
    }
    std::optional<Array::Memory> indices = output("indices", given.indices, index_type());

    const bool gathers_keys = !ordering.key.empty() && sorted_keys;
    const bool gathers_values = values != nullptr && (gathers_keys || !is_one_or_two_words(values->element));
    if (gathers_keys || gathers_values) {
        indices = call.scratch(std::uint64_t{4} * count.max);
    }
    std::optional<SortedValues> moved;
    if (indices) {
        moved = {index_type(), std::nullopt, *indices};
    } else if (values != nullptr) {
        moved = {values->element, values->memory, *sorted_values};
    }
    const Array::Memory numbers =
        ordering.key.empty() ? keys.memory : add_key_extraction(call, count, keys, order.key, ordering.key);
    RadixPasses(call, order, count, moved ? moved->element.size : 0)
        .add(numbers, gathers_keys ? std::nullopt : sorted_keys, moved);
    if (gathers_keys) {
        add_gather(call, count, keys, *indices, *sorted_keys);
    }
    if (gathers_values) {
        add_gather(call, count, *values, *indices, *sorted_values);
    }
}

}  // namespace

Result<void> sort(const Executor& on, const Array& keys, const Array& sorted_keys, const Ordering& ordering,
                  const Options& options) {
    return Call::run("sort", on, options,
                     [&](Call& call) { plan_sort(call, keys, {.sorted_keys = &sorted_keys}, ordering); });
}

Result<void> sort_pairs(const Executor& on, const Array& keys, const Array& values, const Array& sorted_keys,
                        const Array& sorted_values, const Ordering& ordering, const Options& options) {
    return Call::run("sort_pairs", on, options,
                     [&](Call& call) { plan_sort(call, keys, {&sorted_keys, &values, &sorted_values}, ordering); });
}

Result<void> sort_indices(const Executor& on, const Array& keys, const Array& indices, const Ordering& ordering,
                          const Options& options) {
    return Call::run("sort_indices", on, options,
                     [&](Call& call) { plan_sort(call, keys, {.indices = &indices}, ordering); });
}

}  // namespace ingot::algorithms
