#pragma once

#include <ingot/number.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <variant>
#include <vector>

namespace ingot {

/// What a shader parameter is set to. A number converts to the parameter's scalar type if it fits. Anything else, or
/// the contents of a span, is copied and must have the parameter's size.
class Value {
public:
    using Contents = std::variant<Number, std::vector<std::byte>>;

    template <class T>
        requires std::is_trivially_copyable_v<T>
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

    template <class T, std::size_t N>
        requires std::is_trivially_copyable_v<T>
    Value(const std::span<T, N>& values)
        : contents_(std::vector<std::byte>(std::as_bytes(values).begin(), std::as_bytes(values).end())) {}

    const Contents& contents() const { return contents_; }

private:
    Contents contents_;
};

}  // namespace ingot
