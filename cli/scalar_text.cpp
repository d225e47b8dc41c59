#include "cli/scalar_text.hpp"

#include "cli/element.hpp"
#include "cli/failure.hpp"
#include "support/text.hpp"

#include <ingot/number.hpp>

#include <bit>
#include <cmath>

namespace ingot::cli {
namespace {

using detail::is_float;

/// Decimal or hexadecimal, within 64 bits.
std::optional<detail::Number> parse_integer(std::string_view digits, bool negative) {
    const auto magnitude = digits.starts_with("0x") ? parse_exactly<std::uint64_t>(digits.substr(2), 16)
                                                    : parse_exactly<std::uint64_t>(digits);
    if (!magnitude || (negative && *magnitude > std::uint64_t{1} << 63U)) {
        return std::nullopt;
    }
    return negative ? detail::Number(static_cast<std::int64_t>(0 - *magnitude)) : detail::Number(*magnitude);
}

std::optional<double> parse_real(std::string_view digits, ScalarType type) {
    // Going through a double would round twice.
    if (const auto single = type == ScalarType::f32 ? parse_exactly<float>(digits) : std::nullopt) {
        return *single;
    }
    return parse_exactly<double>(digits);
}

/// Whether it has the form of a number, however large.
bool is_numeral(std::string_view digits) {
    const bool hex = digits.starts_with("0x");
    const std::string body(digits.substr(hex ? 2 : 0));
    const char* end = body.data() + body.size();
    std::uint64_t integer = 0;
    double real = 0;
    const auto parsed = hex ? std::from_chars(body.data(), end, integer, 16) : std::from_chars(body.data(), end, real);
    return !body.empty() && !body.starts_with('-') && parsed.ptr == end;
}

std::optional<detail::Number> parse_number(std::string_view digits, bool negative, ScalarType type) {
    if (!is_float(type) || digits.starts_with("0x")) {
        if (const auto integer = parse_integer(digits, negative)) {
            return integer;
        }
    }
    const std::optional<double> real = parse_real(digits, type);
    // From 2^53 up, a double may not be the integer that was written.
    if (!real || (!is_float(type) && *real >= 0x1p53)) {
        return std::nullopt;
    }
    return negative ? -*real : *real;
}

/// Backends disagree about the sign of a NaN.
template <class T>
std::string format_real(T value) {
    return std::isnan(value) ? "nan" : fmt::format("{}", value);
}

}  // namespace

std::uint64_t parse_scalar(std::string_view text, ScalarType type) {
    const std::string lower = lower_case(text);
    if (type == ScalarType::boolean && (lower == "true" || lower == "false")) {
        return lower == "true" ? 1 : 0;
    }
    const bool negative = lower.starts_with('-');
    const std::string_view digits = std::string_view(lower).substr(negative || lower.starts_with('+') ? 1 : 0);
    if (!is_numeral(digits)) {
        fail("\"{}\" is not {}; a value is a list such as 1,2,3, zeros:COUNT, or a .npy, .npz or .bin file", text,
             type == ScalarType::boolean ? "true or false" : "a number");
    }
    const std::optional<detail::Number> number = parse_number(digits, negative, type);
    const std::optional<std::uint64_t> bits = number ? detail::encode_number(*number, type) : std::nullopt;
    if (!bits) {
        fail("{} cannot hold {}", to_string(type), text);
    }
    return *bits;
}

std::string format_scalar(std::uint64_t bits, ScalarType type) {
    switch (type) {
        case ScalarType::boolean: return bits != 0 ? "true" : "false";
        case ScalarType::f16:
        case ScalarType::bf16:
        case ScalarType::f32: return format_real(static_cast<float>(std::get<double>(number_of(bits, type))));
        case ScalarType::f64: return format_real(std::bit_cast<double>(bits));
        default: return std::visit([](auto value) { return fmt::format("{}", value); }, number_of(bits, type));
    }
}

}  // namespace ingot::cli
