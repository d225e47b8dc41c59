#pragma once

/// The host's side of shaders/algorithms/keys.slang.

#include "algorithms/call.hpp"

namespace ingot::algorithms {

/// The type of an input's keys, with or without a key function. Refuses keys that are not numbers.
Element key_type(const Call& call, const Operand& input, const std::string& function);

/// Declares what keys.slang needs to know of the keys.
KernelSource& define_keys(KernelSource& kernel, const Element& key);
/// Also declares the input's type, and the function that gives an element's key.
KernelSource& define_keys(KernelSource& kernel, const Element& key, const Operand& input, const std::string& function);

/// An `Ordering` that has been checked against the type of the keys.
struct KeyOrder {
    KeyOrder(const Call& call, const Operand& input, const Ordering& ordering);

    Element key;
    std::uint32_t first_bit;
    std::uint32_t end_bit;
    /// As the kernels take it.
    std::uint64_t inverted_bits = 0;
    /// The bits of a key that has the highest rank.
    std::uint64_t last_key = 0;
};

/// A mask of the bits below `end`, which is at most 64.
constexpr std::uint64_t bits_below(std::uint32_t end) { return end == 0 ? 0 : UINT64_MAX >> (64 - end); }

}  // namespace ingot::algorithms
