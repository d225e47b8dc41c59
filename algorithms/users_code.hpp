#pragma once

#include "algorithms/engine.hpp"

#include <ingot/algorithms.hpp>

namespace ingot::algorithms {

/// Answers questions about the types, functions and globals of a call's shader. Each answer is compiled once.
class UsersCode {
public:
    UsersCode(Engine& engine, const Options& options)
        : engine_(engine), shader_(options.shader ? &*options.shader : nullptr) {}

    /// Null if the call has no shader.
    const ShaderDesc* shader() const { return shader_; }

    Element element(const ElementType& type) const;
    /// The type of the keys of some elements: what the key function returns, or without a function, the elements'.
    Element key(const Element& element, const std::string& function) const;
    void check_function(std::string_view what, const std::string& name) const;
    void check_global(const std::string& name) const;

private:
    Engine& engine_;
    const ShaderDesc* shader_;
};

}  // namespace ingot::algorithms
