#pragma once

/// What the passes need to know of a shader's parameters. The front end says which parameter each variable is.

#include "slang/ir/module.hpp"

namespace ingot::ir {

struct Resource {
    enum class Kind {
        elements,        ///< A structured buffer.
        bytes,           ///< A byte-addressed buffer.
        unbounded,       ///< A broadcast, whose size the host has checked, or the dispatch's context.
        values,          ///< A struct of values, which travel among the arguments.
        slot_addresses,  ///< The library's stand-in for the address behind each handle.
        slot_sizes,      ///< The same for the size in bytes.
    };

    Kind kind = Kind::elements;
    /// A position in `Reflection::parameters`, or `ArgumentLayout::context`. For values, the number of their group.
    std::uint32_t source = 0;
    /// The stride of elements, or the size of a struct of values.
    std::uint32_t size = 1;
    /// What its address is a multiple of.
    std::uint32_t alignment = 4;

    // `number_resources` sets these.
    bool is_coherent = false;
    /// Whether the code may pick it at run time. All such resources have lower numbers than the others.
    bool is_selectable = false;
};

/// Gives the resource of a variable, or one for each buffer of an array. `block` is the struct that each holds.
using Identify = std::function<std::vector<Resource>(const Instruction& variable, Type block)>;
/// Gives the position in `Reflection::parameters` of a texture's or sampler's variable.
using IdentifyImage = std::function<std::uint32_t(const Instruction& variable)>;

/// After `number_resources`, each pointer into a buffer starts at an array of blocks in this descriptor set, whose
/// index is the resource's number.
inline constexpr std::uint32_t numbered_set = 100;

}  // namespace ingot::ir
