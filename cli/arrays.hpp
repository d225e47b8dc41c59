#pragma once

/// Between NumPy's arrays and a parameter's elements. No scalar is ever read as a type that its dtype does not say.

#include "cli/values.hpp"

#include <string_view>

namespace ingot::cli {

/// How many elements `scalars` numbers make. Fails, naming `source`, if some are left over.
std::uint64_t whole_elements(const Element& element, std::uint64_t scalars, std::string_view source);

/// Fills a byte-addressed buffer's contents.
void take_bytes(Contents& contents, Bytes bytes);

/// Fills the contents from the array in the file `path`.
void take_array(Contents& contents, NpyArray array, std::string_view path);

/// The same for an array that is known to have the scalars of whole elements.
void convert_array(Contents& contents, const NpyArray& array, std::string_view path);

/// Has the dtype and the shape of the array that the contents came from, if any.
NpyArray to_array(const Contents& contents);

}  // namespace ingot::cli
