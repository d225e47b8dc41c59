#pragma once

#include <ingot/reflection.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace ingot::algorithms {

/// The type of an operand's elements.
struct Element {
    static Element of(ScalarType type);
    /// The type of elements that are only moved.
    static Element bytes(std::uint32_t size, std::uint32_t alignment);

    /// As errors and generated code spell it.
    std::string name;
    std::uint32_t size = 0;
    /// What the address of an array of the elements must be a multiple of.
    std::uint32_t alignment = 0;
    std::optional<ScalarType> scalar{};
    /// No fewer than the words that Slang's `reinterpret` packs an element into.
    std::uint32_t packed_words = 0;
    /// Whether a kernel needs the user's source to know the type.
    bool is_users = false;
    /// Whether these bytes are the elements of a bf16 tensor.
    bool is_bf16 = false;

    bool is_float() const;
    bool is_signed_integer() const;
    /// Whether it is an integer or a float of 32 or 64 bits.
    bool is_wide_number() const { return scalar && size >= 4; }
    /// No fewer than the bytes that an element takes in groupshared memory, where a `bool` can take a word.
    std::uint32_t shared_size() const { return is_users ? std::max(size, 4 * packed_words) : size; }
    Element as_bytes() const { return bytes(size, alignment); }
};

}  // namespace ingot::algorithms
