#pragma once

/// The images and samplers of a SPIR-V module, which are all that is left in descriptors. Set 0 has the parameters, and
/// set 1 the device's heap, with sampled images at binding 0 and storage images at binding 1.

#include "slang/spirv_module.hpp"

namespace ingot::spirv {

struct ImageVariable {
    Id id = 0;
    std::string name;
    /// Whether the code reads it as a storage image.
    bool loads = false;
};

/// Gives each variable its set and binding, and returns those of set 0 in order. Images lose the formats that they
/// declare, so that they take any texture, as on CUDA.
std::vector<ImageVariable> bind_images(Module& module);

/// Declares the format of the storage image at each binding of set 0 that has one here, for a device that needs to
/// know.
void declare_formats(Module& module, std::span<const spv::ImageFormat> formats);

}  // namespace ingot::spirv
