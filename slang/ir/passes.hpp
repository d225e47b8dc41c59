#pragma once

/// The passes that both backends share. slang/helper/steps.cpp has their order.

#include "slang/ir/arguments.hpp"
#include "slang/ir/faults.hpp"
#include "slang/ir/resources.hpp"

#include <ingot/shader_desc.hpp>

namespace ingot::ir {

/// Gives the specialization constants their bits, by ID, or else their defaults, and completes the size of a group.
void specialize(Module& module, const std::map<std::uint32_t, std::uint64_t>& values,
                std::array<std::uint32_t, 3>& group_size);

/// Mends what Slang writes that is not valid SPIR-V, and lets the optimiser inline every function.
void repair(Module& module);

/// Holds each bf16 in a 16-bit integer, and converts it with integer operations.
void lower_bfloat(Module& module);

/// Mends the accesses to texels that Slang writes with the wrong instruction or type.
void repair_texels(Module& module);

/// Mends the structured control flow that Slang gets wrong, and refuses what it cannot mend. The optimiser would change
/// the meaning of such code.
void repair_control_flow(Module& module);

/// Replaces each reference to a buffer with a number, which is its position in the result.
std::vector<Resource> number_resources(Module& module, const Identify& identify);

/// Spells out matrix products and the geometric functions, so that both backends round in the same places.
void expand_composites(Module& module, FloatMode mode);

/// Gives one result to the integer and float operations that SPIR-V leaves open.
void fix_meanings(Module& module);

/// Selects from vectors, and compares, divides and combines the bits of integer vectors, one element at a time.
void split_vectors(Module& module);

/// Turns each product of an integer with -1, and each difference from zero, into a negation.
void expose_negations(Module& module);

/// Spells out the wave operations that need an extension, with those that do not.
void expand_waves(Module& module);

/// Lets all lanes run each short branch that holds integer reductions or scans, which are faster that way.
void flatten_wave_branches(Module& module);

/// Forbids the optimiser and the drivers to reassociate or fuse float operations, or to skip a conversion's rounding.
void forbid_contraction(Module& module);

/// Fuses each multiplication whose result is only added or subtracted.
void fuse_multiply_adds(Module& module);

/// Gives each counter of a `RWStructuredBuffer` that the code uses a parameter and a resource.
void bind_counters(Module& module, std::vector<Resource>& resources, const AddCounter& add_counter);

/// Splits combined samplers, and arrays that are no tables, into a variable for each parameter.
ImageParameters split_images(Module& module, const IdentifyImage& identify);

/// The positions of the textures and tables whose texels are used atomically.
std::set<std::uint32_t> images_with_atomics(const Module& module, const ImageParameters& parameters);

/// Turns each use of a texture or sampler that is chosen at run time into a branch over what it can be.
void branch_on_textures(Module& module);

/// Gives the access of the handle at an offset in a group of values, if one is there.
using HandleAt = std::function<std::optional<Access>(std::uint32_t group, std::uint64_t offset)>;

/// Whether the code goes through a pointer, or through a handle in a way that no parameter stands for. It changes
/// nothing, and must come before memory and textures are lowered.
bool reaches_further(const Module& module, const std::vector<Resource>& resources, const HandleAt& handle_at);

struct MatrixPlace {
    Value row = nullptr;
    Value column = nullptr;
};

/// What the passes after the optimiser add to a module.
struct Lowering {
    Arguments& arguments;
    Faults& faults;
    /// Whether accesses are kept in bounds.
    bool bounds = true;
    /// Whether the driver's word for a texture has 64 bits, as on CUDA. On Vulkan it is a position in the heap.
    bool has_wide_images = false;
    /// Which elements of a cooperative matrix the lane holds. Where that is unknown, a matrix is bounded as a whole.
    std::vector<MatrixPlace> (*matrix_places)(Builder& builder, Type matrix) = nullptr;
};

/// Keeps each index into an array, a matrix or a vector inside it.
void bound_indices(Module& module, const Lowering& lowering);

/// Turns each access to a typed buffer into a bounded access by address.
void lower_typed_buffers(Module& module, const ImageParameters& parameters, const Lowering& lowering);

/// Turns each index into a table into a handle or a packed sampler, and removes the tables from `parameters`.
void lower_tables(Module& module, ImageParameters& parameters, const Lowering& lowering);

/// Spells out gradients, offsets and comparisons.
void expand_sampling(Module& module, const ImageParameters& parameters, Arguments& arguments);

/// Binds textures and samplers, resolves texture handles, and bounds each access to a texel.
void lower_textures(Module& module, const ImageParameters& parameters, const Lowering& lowering);

/// Turns each access to a buffer, a value or a pointer into bounded, wide accesses by address.
void lower_memory(Module& module, const std::vector<Resource>& resources, const Lowering& lowering);

/// Makes a shader that has loops report it if the driver has ended them early.
void report_ended_loops(Module& module, Faults& faults);

/// Removes the operations that have no effect and whose results nothing uses.
void remove_dead_code(Module& module);

/// Declares the capabilities that follow from the module's types and images, and no others of those kinds.
void declare_capabilities(Module& module);

/// Declares the format of the storage image at each binding of set 0 that has one here.
void declare_formats(Module& module, std::span<const std::uint32_t> formats);

}  // namespace ingot::ir
