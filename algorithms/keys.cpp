#include "algorithms/keys.hpp"

#include "support/failure.hpp"

#include <bit>
#include <limits>

namespace ingot::algorithms {

Element key_type(const Call& call, const Operand& input, const std::string& function) {
    Element key = call.users_code().key(input.element, function);
    if (!key.scalar) {
        fail(ErrorCode::type_mismatch, "{} holds {}, which is not a number; name a key function", input.description,
             key.name);
    }
    return key;
}

KernelSource& define_keys(KernelSource& kernel, const Element& key) {
    return kernel.define("KEY_BITS", key.size == 8 ? 64 : 32).define("KEY_IS_FLOAT", key.is_float() ? 1 : 0);
}

KernelSource& define_keys(KernelSource& kernel, const Element& key, const Operand& input, const std::string& function) {
    return define_keys(kernel, key).alias("Element", input.element).function("key", key, function);
}

KeyOrder::KeyOrder(const Call& call, const Operand& input, const Ordering& ordering)
    : key(key_type(call, input, ordering.key)),
      first_bit(ordering.first_bit),
      end_bit(ordering.end_bit.value_or(8 * key.size)) {
    const std::uint32_t bits = 8 * key.size;
    if (!key.is_wide_number()) {
        fail(ErrorCode::type_mismatch, "the keys of {} are of type {}, but a key must have 32 or 64 bits",
             input.description, key.name);
    }
    if (first_bit > end_bit || end_bit > bits) {
        fail(ErrorCode::out_of_range, "the bits from {} up to {} are not a range within the {} bits of a key of {}",
             first_bit, end_bit, bits, input.description);
    }
    const std::uint64_t all = bits_below(bits);
    inverted_bits = (key.is_signed_integer() ? std::uint64_t{1} << (bits - 1) : 0) ^ (ordering.descending ? all : 0);
    last_key = all ^ inverted_bits;
    if (key.is_float() && ordering.descending) {
        last_key = bits == 32 ? std::bit_cast<std::uint32_t>(-std::numeric_limits<float>::infinity())
                              : std::bit_cast<std::uint64_t>(-std::numeric_limits<double>::infinity());
    }
}

}  // namespace ingot::algorithms
