#pragma once

#include <ingot/elements.hpp>
#include <ingot/number.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

namespace ingot {

class Value;

namespace detail {
using ValueContents = std::variant<Number, std::vector<std::byte>>;
inline const ValueContents& contents_of(const Value& value);
}  // namespace detail

/// What a shader parameter is set to. A number converts to the parameter's scalar type if it fits. Anything else, or
/// the elements of a range, is copied and must have the parameter's size.
class Value {
public:
    template <class T>
        requires(std::is_trivially_copyable_v<T> && !Elements<T>)
    Value(const T& value) {
        if constexpr (std::is_floating_point_v<T>) {
            contents_ = Number(static_cast<double>(value));
        } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
            contents_ = Number(static_cast<std::int64_t>(value));
        } else if constexpr (std::is_integral_v<T>) {
            contents_ = Number(static_cast<std::uint64_t>(value));
        } else {
            *this = Value(std::span{&value, 1});
        }
    }

    template <Elements Range>
    Value(const Range& values) {
        const auto bytes = std::as_bytes(std::span(values));
        contents_ = std::vector<std::byte>(bytes.begin(), bytes.end());
    }

private:
    friend const detail::ValueContents& detail::contents_of(const Value& value);

    detail::ValueContents contents_;
};

inline const detail::ValueContents& detail::contents_of(const Value& value) { return value.contents_; }

}  // namespace ingot
