#pragma once

/// Makes the source of a kernel from the files in shaders/algorithms and the user's own source.

#include "algorithms/element.hpp"

#include <ingot/shader_desc.hpp>

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::algorithms {

class KernelSource {
public:
    /// `files` are names in shaders/algorithms, without their extension.
    KernelSource(std::string_view entry, std::initializer_list<std::string_view> files)
        : entry_(entry), files_(files) {}

    /// Another kernel with the same declarations.
    KernelSource with_files(std::string_view entry, std::initializer_list<std::string_view> files) const;

    /// Defines the macro INGOT_`name`.
    KernelSource& define(std::string_view name, std::uint64_t value) { return define(name, std::to_string(value)); }
    KernelSource& define(std::string_view name, std::string_view text);
    /// Declares the type ingot_`name`.
    KernelSource& alias(std::string_view name, const Element& type);
    /// Declares the function ingot_`name`, which passes an ingot_Element to the user's function. If `users_function` is
    /// empty, the function returns the element.
    KernelSource& function(std::string_view name, const Element& result, std::string_view users_function);
    KernelSource& needs_users_source();

    const std::string& entry() const { return entry_; }
    bool has_users_source() const { return has_users_source_; }
    /// Differs between any two kernels whose code can differ.
    std::string identity(const ShaderDesc* users) const;
    ShaderDesc shader(const ShaderDesc* users) const;

private:
    std::string entry_;
    std::vector<std::string_view> files_;
    std::string declarations_;
    bool has_users_source_ = false;
};

/// Refuses text that is not the name of a type or a function, so that no code can enter a kernel as a name.
void check_name(std::string_view what, std::string_view name);

}  // namespace ingot::algorithms
