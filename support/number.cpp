#include <ingot/number.hpp>

#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace ingot::detail {
namespace {

template <class T>
std::optional<std::uint64_t> encode_integer(Number number) {
    if (const double* real = std::get_if<double>(&number)) {
        if (std::trunc(*real) != *real || *real < -0x1p63 || *real >= 0x1p64) {
            return std::nullopt;
        }
        number = *real < 0 ? Number(static_cast<std::int64_t>(*real)) : Number(static_cast<std::uint64_t>(*real));
    }
    const auto fit = [](auto value) {
        return std::in_range<T>(value) ? std::optional(static_cast<std::uint64_t>(value)) : std::nullopt;
    };
    return std::holds_alternative<std::int64_t>(number) ? fit(std::get<std::int64_t>(number))
                                                        : fit(std::get<std::uint64_t>(number));
}

/// A float of 16 bits, of which `fraction` follow the exponent.
std::optional<std::uint64_t> encode_narrow(double value, int fraction) {
    const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    const std::uint64_t infinity = std::uint64_t{0x7fff} >> fraction << fraction;
    if (!std::isfinite(value)) {
        return sign | infinity | (std::isnan(value) ? std::uint64_t{1} << (fraction - 1) : 0);
    }
    // Counting in units of the last place lets a carry run into the exponent, and covers denormals.
    const int lowest = 2 - (1 << (14 - fraction));
    const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
    const auto units = static_cast<std::uint64_t>(std::nearbyint(std::scalbn(std::abs(value), fraction - exponent)));
    const std::uint64_t bits = (static_cast<std::uint64_t>(exponent - lowest) << fraction) + units;
    return bits < infinity ? std::optional(sign | bits) : std::nullopt;
}

}  // namespace

std::optional<std::uint64_t> encode_number(Number number, ScalarType type) {
    const double real = std::visit([](auto value) { return static_cast<double>(value); }, number);
    switch (type) {
        case ScalarType::boolean: return real == 0 || real == 1 ? encode_integer<std::uint8_t>(number) : std::nullopt;
        case ScalarType::i8: return encode_integer<std::int8_t>(number);
        case ScalarType::u8: return encode_integer<std::uint8_t>(number);
        case ScalarType::i16: return encode_integer<std::int16_t>(number);
        case ScalarType::u16: return encode_integer<std::uint16_t>(number);
        case ScalarType::i32: return encode_integer<std::int32_t>(number);
        case ScalarType::u32: return encode_integer<std::uint32_t>(number);
        case ScalarType::i64: return encode_integer<std::int64_t>(number);
        case ScalarType::u64: return encode_integer<std::uint64_t>(number);
        case ScalarType::f16: return encode_narrow(real, 10);
        case ScalarType::bf16: return encode_narrow(real, 7);
        case ScalarType::f32:
            // Anything below this rounds to a finite float.
            if (std::isfinite(real) && std::abs(real) >= 0x1.ffffffp127) {
                return std::nullopt;
            }
            return std::bit_cast<std::uint32_t>(static_cast<float>(real));
        case ScalarType::f64: return std::bit_cast<std::uint64_t>(real);
    }
    return std::nullopt;
}

}  // namespace ingot::detail
