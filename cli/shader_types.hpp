#pragma once

#include <ingot/reflection.hpp>

#include <span>
#include <string>
#include <vector>

namespace ingot::cli {

/// The types that the parameters of several entry points hold, each once. They keep only what decides their C++ form,
/// so a struct that two layouts place alike is one type. Only a struct has a `stride`, and only a scalar or a handle a
/// `size`. A handle's `element_stride` is that of its buffer.
struct ShaderTypes {
    struct Use {
        std::string parameter;
        TypeId type = 0;
        /// The stride of a buffer, or zero for a single value.
        std::uint32_t stride = 0;
    };

    explicit ShaderTypes(std::span<const Reflection> entries);

    std::vector<DataType> types;
    /// The buffers come first.
    std::vector<Use> uses;
};

}  // namespace ingot::cli
