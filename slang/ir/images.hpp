#pragma once

/// What the passes over textures, samplers and typed buffers share. After `split_images`, each is loaded from a
/// variable or from one index into a variable, and a texel pointer takes the loaded image.

#include "slang/ir/builder.hpp"
#include "slang/ir/resources.hpp"

#include <array>

namespace ingot::ir {

/// Whether it is an image, a sampler, or a pointer to either or to a texel.
bool is_opaque(Type type);

/// Whether the operation reads, writes or measures the image that is its first operand.
bool uses_image(const Instruction& operation);

/// Whether the variable is Slang's array of all descriptors, whose index Ingot takes for a handle.
inline bool is_heap(const Instruction& variable) { return variable.name == "__slang_resource_heap"; }

/// Where an image or sampler comes from.
struct Origin {
    Value variable = nullptr;
    /// Null unless the variable is a table or the heap.
    Value index = nullptr;
};

/// Of the image itself, for a sampled image or a texel pointer. It throws if the value is chosen at run time.
Origin origin_of(Value value);

/// Loads an image or sampler of this type.
Value load_image(Builder& builder, Type type, const Origin& origin);

/// A new variable with the decorations of `like`, which holds `type`.
Value image_variable(Module& module, Type type, const Instruction& like);

/// The coordinates that an OpTypeImage has besides its layer. A cube's are the three of a direction.
std::uint32_t axes_of(Type image);
inline bool is_cube(Type image) { return image->literal(1) == spv::DimCube; }
inline bool is_layered(Type image) { return image->literal(3) != 0; }

/// The optional operands of an operation on an image. Those that it lacks are null.
struct ImageOperands {
    Value level = nullptr;
    std::array<Value, 2> gradients{};
    Value offset = nullptr;
    /// An array of four, for a gather.
    Value offsets = nullptr;
    Value least_level = nullptr;
};

/// `mask` is the position of the mask among the operands, if the operation has one.
ImageOperands image_operands(const Instruction& operation, std::size_t mask);

}  // namespace ingot::ir
