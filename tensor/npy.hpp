#pragma once

#include <ingot/npy.hpp>

namespace ingot {

/// Gives all of a file that comes before its data, and puts the array's data in the file's byte order. The elements
/// must be in the file's order already.
std::vector<std::byte> start_npy(NpyArray& array, const NpyOptions& options);

}  // namespace ingot
