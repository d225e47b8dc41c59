#pragma once

/// A dispatch of a file in shaders/tensor: its defines, and where each of its arguments comes from.

#include "tensor/problem.hpp"

#include <ingot/compiler.hpp>

#include <span>
#include <string>
#include <vector>

namespace ingot::tensor {

/// From here on, an index or offset takes 64 bits. The margin is for tiles that run past an edge.
inline constexpr std::int64_t most_narrow_index = (std::int64_t{1} << 31) - (1 << 24);

/// How many pieces of `size` cover `count`.
constexpr std::int64_t pieces(std::int64_t count, std::int64_t size) { return (count + size - 1) / size; }

struct ShaderArgument {
    enum class Source { constant, lengths, start, shift_start, scalar, alpha, beta, epsilon };

    std::string name;
    Source source = Source::constant;
    /// These have the argument's size, whatever its source.
    std::vector<std::byte> bytes{};
    /// The call's tensor or number, for a start or a scalar.
    std::size_t slot = 0;
    /// The modes that follow the lengths.
    Modes modes{};
};

struct ShaderBuffer {
    std::string name;
    std::size_t slot = 0;
    /// Whether it is the memory of the slice's start, and not that of its elements.
    bool is_shift = false;
};

struct ShaderCall {
    std::string_view file;
    std::vector<Define> defines{};
    /// The result comes first.
    std::vector<ShaderBuffer> buffers{};
    std::vector<ShaderArgument> arguments{};
    Groups groups{};
    /// As in `PipelineOptions`.
    std::uint32_t resident_groups = 0;

    ShaderDesc shader() const;
};

/// These two write an `Index` and a `Modes<N>`, in the width that fills `to`.
void encode_index(std::int64_t index, std::span<std::byte> to);
void encode_modes(const Modes& modes, bool has_c_strides, std::span<std::byte> to);
bool has_c_strides(Op op);

/// Whether an operand can be accessed `width` elements at a time along `along`, one of `modes`.
bool takes_packs(const Operand& operand, const Modes& modes, std::size_t along, Role role, std::int64_t width = 4);

/// Puts a kernel's defines and arguments together.
class ShaderCallBuilder {
public:
    /// The problem gives the operands and the formula. A width that is left at zero is 1.
    ShaderCallBuilder(std::string_view file, const Problem& problem, const ByRole<int>& widths, bool scales = false);

    ShaderCallBuilder& define(const char* name, std::int64_t value);
    ShaderCallBuilder& define(const char* name, std::string value);
    /// An `Index` or an `Unsigned`.
    ShaderCallBuilder& set(std::string name, std::int64_t value);
    /// A `Modes<rank>`.
    ShaderCallBuilder& set(const char* name, Modes modes, std::size_t rank);
    /// A `Number` from the call's scalars.
    ShaderCallBuilder& take(const char* name, ShaderArgument::Source source);
    ShaderCall finish(std::int64_t groups, const Limits& limits, std::int64_t resident_groups = 0);

    /// One of a few sizes that holds this many modes, so that fewer pipelines are compiled.
    static std::size_t rank_for(std::size_t modes);

private:
    void define_result();
    /// Adds an operand's buffers and arguments, and returns its macros.
    std::string declare(Role role, int width);
    std::string declare_start(const std::string& name, const Operand& operand);

    const Problem& problem_;
    /// Whether the elements are only moved, so that their bits need no meaning.
    bool only_moves_;
    DType number_;
    std::size_t index_size_;
    ShaderCall kernel_;
};

}  // namespace ingot::tensor
