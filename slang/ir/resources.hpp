#pragma once

/// What the passes need to know of a shader's parameters. The front end says which parameter each variable is.

#include "slang/ir/module.hpp"
#include "support/failure.hpp"
#include "support/texture_format.hpp"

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
/// Adds a parameter for the counter of the buffer at this position in `Reflection::parameters`, and gives its position.
using AddCounter = std::function<std::uint32_t(std::uint32_t buffer)>;

/// A texture, a sampler, a table of either, or a typed buffer, all of which SPIR-V has as opaque values.
struct ImageParameter {
    /// A position in `Reflection::parameters`.
    std::uint32_t position = 0;
    bool is_table = false;
    /// How a typed buffer's elements are stored. Any other parameter has no channels.
    std::uint32_t channels = 0;
    std::uint32_t bits = 0;
    ChannelType type{};
};

/// Gives the parameter of a variable, or one for each element of an array that is no table. The sampler of a combined
/// sampler is asked for with ".sampler" after the variable's name.
using IdentifyImage = std::function<std::vector<ImageParameter>(const Instruction& variable)>;
/// By variable. A variable that is not among them is the heap, whose index is a handle or a packed sampler.
using ImageParameters = std::map<Value, ImageParameter>;

/// After `number_resources`, each pointer into a buffer starts at an array of blocks in this descriptor set, whose
/// index is the resource's number.
inline constexpr std::uint32_t numbered_set = 100;
/// A new variable of such an array.
Value numbered_buffers(Module& module, Type block, spv::StorageClass storage);

/// Runs `body`, and puts the user's file and line before any error from it.
template <class Body>
auto located(const Location& location, const Body& body) {
    auto result = guarded(body);
    if (!result) {
        refuse(location, result.error().message, result.error().code);
    }
    return std::move(result).value();
}

}  // namespace ingot::ir
