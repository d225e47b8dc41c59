#pragma once

#include "slang/ir/fused_shader.hpp"

#include <ingot/compiler.hpp>

#include <span>

namespace ingot {

/// Puts the parameters of a fused kernel together, as slang/ir/fused_shader.hpp describes them.
class FusedInterface {
public:
    explicit FusedInterface(std::span<const FusedPart> parts);

    /// How many words the kernel has of its own, and where among them a part's start.
    std::uint32_t own_words() const { return first_words_.back(); }
    std::uint32_t first_word_of(std::size_t part) const { return first_words_[part]; }

    /// Adds the next part's parameters, and numbers the entries of its layout as the kernel has them.
    void add(const Reflection& part, const PartShape& shape, ArgumentLayout& layout);
    /// Adds the kernel's own words, which go to `place`.
    Reflection finish(ArgumentLayout& layout, ArgumentLayout::Place place) &&;

private:
    std::vector<std::uint32_t> first_words_{1};
    Reflection whole_{.entry = "fused"};
    bool has_parts_ = false;
};

}  // namespace ingot
