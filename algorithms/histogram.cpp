#include "algorithms/keys.hpp"

#include "support/failure.hpp"

#include <bit>
#include <cmath>

namespace ingot::algorithms {
namespace {

/// The type that a key is widened to.
ScalarType number_type_of(const Element& key) {
    if (key.is_wide_number()) {
        return *key.scalar;
    }
    return key.is_float() ? ScalarType::f32 : ScalarType::i32;
}

/// The value as the kernel gets it, which is exact enough for a test of its sign.
double converted(const Value& value, std::string_view what, ScalarType type) {
    const auto* number = std::get_if<detail::Number>(&detail::contents_of(value));
    const auto bits = number != nullptr ? detail::encode_number(*number, type) : std::nullopt;
    if (!bits) {
        fail(ErrorCode::type_mismatch, "the {} of the bins must be a number that a {} can hold", what, to_string(type));
    }
    if (type == ScalarType::f32) {
        return std::bit_cast<float>(static_cast<std::uint32_t>(*bits));
    }
    return std::visit([](auto each) { return static_cast<double>(each); }, *number);
}

void check_bins(const Bins& bins, ScalarType type) {
    const double low = converted(bins.low, "low end", type);
    const double width = converted(bins.width, "width", type);
    if (!std::isfinite(low) || !std::isfinite(width) || width <= 0) {
        fail(ErrorCode::invalid_argument, "bins need a finite low end and a finite width above zero, not {} and {}",
             low, width);
    }
}

void plan_histogram(Call& call, const Array& input_array, const Array& output_array, const Bins& bins) {
    const Operand& input = call.input("input", input_array);
    const Element key = key_type(call, input, bins.key);
    const ScalarType number = number_type_of(key);
    check_bins(bins, number);
    const CheckedCount count = call.count("count", call.options().count, input);
    const Operand& output = call.output("output", output_array, index_type());
    const std::uint32_t bin_count = call.count("count", {}, output).max;
    if (bin_count == 0) {
        fail(ErrorCode::invalid_argument, "{} is empty, so there are no bins", output.description);
    }

    const DeviceShape& shape = call.shape();
    KernelSource kernel("histogram", {"group", "keys", "histogram"});
    define_keys(kernel, key, input, bins.key).alias("Number", Element::of(number));
    kernel.define("SHARED_BINS", std::min(shape.tile_bytes / 4, 4096U));
    call.add_clear(output.memory, count, 1, 0, bin_count);
    // Each group adds all its bins to the output, so there are few groups.
    call.add(kernel, shape.fit(shape.threads, {16}, input.element.size, UINT32_MAX), count, shape.most_groups / 4)
        .bind("input", input.memory)
        .bind("output", output.memory)
        .set("bins", bin_count)
        .set("low", bins.low)
        .set("width", bins.width);
}

}  // namespace

Result<void> histogram(const Executor& on, const Array& input, const Array& output, const Bins& bins,
                       const Options& options) {
    return Call::run("histogram", on, options, [&](Call& call) { plan_histogram(call, input, output, bins); });
}

}  // namespace ingot::algorithms
