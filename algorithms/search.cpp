// Lower and upper bounds.
#include "algorithms/keys.hpp"

namespace ingot::algorithms {
namespace {

void plan_search(Call& call, const Array& sorted_array, const Array& key_array, const Array& output_array,
                 const Search& how, bool skips_equal_keys) {
    const Operand& sorted = call.input("sorted", sorted_array);
    const KeyOrder order(call, sorted, how.ordering);
    const CheckedCount sorted_count = call.count("sorted count", how.sorted_count, sorted);
    const Operand& keys = call.input("keys", key_array, order.key);
    const CheckedCount count = call.count("count", call.options().count, keys);
    const Operand& output = call.output("output", output_array, index_type());
    Call::check_length(output, count, "keys");

    KernelSource kernel("search", {"group", "keys", "search"});
    call.add_elementwise(define_keys(kernel, order.key, sorted, how.ordering.key).alias("Key", order.key), count)
        .bind("sorted", sorted.memory)
        .count("sorted_count", sorted_count)
        .bind("keys", keys.memory)
        .bind("output", output.memory)
        .set("inverted_bits", order.inverted_bits)
        .set("compared_bits", bits_below(order.end_bit) & ~bits_below(order.first_bit))
        .set("skips_equal_keys", skips_equal_keys);
}

}  // namespace

Result<void> lower_bound(const Executor& on, const Array& sorted, const Array& keys, const Array& output,
                         const Search& how, const Options& options) {
    return Call::run("lower_bound", on, options,
                     [&](Call& call) { plan_search(call, sorted, keys, output, how, false); });
}

Result<void> upper_bound(const Executor& on, const Array& sorted, const Array& keys, const Array& output,
                         const Search& how, const Options& options) {
    return Call::run("upper_bound", on, options,
                     [&](Call& call) { plan_search(call, sorted, keys, output, how, true); });
}

}  // namespace ingot::algorithms
