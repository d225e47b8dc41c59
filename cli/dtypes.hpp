#pragma once

/// NumPy's names for a shader's types, and whether a structured dtype stands for a struct.

#include "cli/element.hpp"

#include <ingot/npy.hpp>

namespace ingot::cli {

NpyScalar numpy_scalar(ScalarType type);
std::optional<ScalarType> shader_scalar(const NpyScalar& scalar);
/// Whether an array's scalar can be given for the shader's: it is of that type, or is NumPy's default of that kind.
bool converts(const NpyScalar& scalar, ScalarType type);

/// The Python literal of a scalar's dtype.
std::string descr_of(ScalarType type);
/// That of the structured dtype whose item is one element, with its fields packed.
std::string record_descr(const Reflection& reflection, TypeId type);
/// The extents of the vectors, matrices and arrays around the type's scalar or struct.
Shape extents_of(const Reflection& reflection, TypeId type);

/// The dtype's scalars, with each complex number as its two parts.
std::vector<NpyScalar> real_scalars(const NpyType& dtype);

/// Fails, with the cause, unless a record's scalars stand for the element's, one for one.
void check_fields(std::span<const NpyScalar> scalars, const Element& element);
/// Whether the records are the elements' own bytes, where either side may spell out what is padding to the other.
bool mirrors_layout(const NpyType& dtype, const Element& element);

}  // namespace ingot::cli
