#include "tensor/element.hpp"

#include <ingot/number.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace ingot {
namespace {

struct TypeFacts {
    std::string_view name;
    std::size_t size;
};

TypeFacts facts_of(DType type) {
    static constexpr std::array<TypeFacts, 9> all{
        {{"f32", 4}, {"f64", 8}, {"f16", 2}, {"bf16", 2}, {"i32", 4}, {"i64", 8}, {"u32", 4}, {"u8", 1}, {"bool", 1}}};
    const auto index = static_cast<std::size_t>(type);
    return index < all.size() ? all[index] : TypeFacts{"an unknown type", 0};
}

template <class T>
T get(const std::byte* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
void put(std::byte* to, T value) {
    std::memcpy(to, &value, sizeof value);
}

template <class Integer, class Number>
Integer to_integer(Number value) {
    using Range = std::numeric_limits<Integer>;
    if constexpr (std::is_floating_point_v<Number>) {
        if (std::isnan(value)) {
            return 0;
        }
        if (value <= static_cast<double>(Range::min()) || value >= static_cast<double>(Range::max())) {
            return value > 0 ? Range::max() : Range::min();
        }
    }
    return static_cast<Integer>(value);
}

template <class Number>
void store_as(DType type, std::byte* to, Number value) {
    switch (type) {
        case DType::f32: return put(to, static_cast<float>(value));
        case DType::f64: return put(to, static_cast<double>(value));
        case DType::f16: return put(to, Half::from(static_cast<float>(value)));
        case DType::bf16: return put(to, BFloat16::from(static_cast<float>(value)));
        case DType::i32: return put(to, to_integer<std::int32_t>(value));
        case DType::i64: return put(to, to_integer<std::int64_t>(value));
        case DType::u32: return put(to, to_integer<std::uint32_t>(value));
        case DType::u8: return put(to, to_integer<std::uint8_t>(value));
        case DType::boolean: return put(to, value != 0);
    }
}

}  // namespace

std::string_view to_string(DType type) { return facts_of(type).name; }
std::size_t size_of(DType type) { return facts_of(type).size; }

Half Half::from(float value) {
    const std::uint64_t infinity = value < 0 ? 0xfc00 : 0x7c00;
    return {static_cast<std::uint16_t>(
        detail::encode_number(static_cast<double>(value), ScalarType::f16).value_or(infinity))};
}

Half::operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    const std::uint32_t rebased = (magnitude << 13) + (magnitude >= 0x7c00 ? 0x70000000 : 0x38000000);
    const float value = magnitude < 0x400 ? static_cast<float>(magnitude) * 0x1p-24F : std::bit_cast<float>(rebased);
    return bits == magnitude ? value : -value;
}

BFloat16 BFloat16::from(float value) {
    const auto word = std::bit_cast<std::uint32_t>(value);
    return {static_cast<std::uint16_t>(std::isnan(value) ? 0x7fc0 : (word + 0x7fff + ((word >> 16) & 1)) >> 16)};
}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

namespace tensor {

ScalarType scalar_of(DType type) {
    switch (type) {
        case DType::f32: return ScalarType::f32;
        case DType::f64: return ScalarType::f64;
        case DType::f16: return ScalarType::f16;
        case DType::bf16: return ScalarType::bf16;
        case DType::i32: return ScalarType::i32;
        case DType::i64: return ScalarType::i64;
        case DType::u32: return ScalarType::u32;
        case DType::u8: return ScalarType::u8;
        default: return ScalarType::boolean;
    }
}

double load_real(DType type, const std::byte* from) {
    switch (type) {
        case DType::f64: return get<double>(from);
        case DType::f16: return static_cast<float>(get<Half>(from));
        case DType::bf16: return static_cast<float>(get<BFloat16>(from));
        default: return get<float>(from);
    }
}

std::int64_t load_integer(DType type, const std::byte* from) {
    switch (type) {
        case DType::i32: return get<std::int32_t>(from);
        case DType::i64: return get<std::int64_t>(from);
        case DType::u32: return get<std::uint32_t>(from);
        case DType::u8: return get<std::uint8_t>(from);
        default: return get<std::uint8_t>(from) != 0 ? 1 : 0;
    }
}

void store(DType type, std::byte* to, double value) { store_as(type, to, value); }
void store(DType type, std::byte* to, std::int64_t value) { store_as(type, to, value); }

}  // namespace tensor
}  // namespace ingot
