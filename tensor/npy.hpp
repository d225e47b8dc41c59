#pragma once

#include <ingot/npy.hpp>

namespace ingot {

/// `file_size` is zero if it is not known.
NpyArray read_npy_from(const NpyReader& reader, std::uint64_t file_size);

/// Gives all of a file that comes before its data, and puts the array's data in the file's byte order. The elements
/// must be in the file's order already.
std::vector<std::byte> start_npy(NpyArray& array, const NpyOptions& options);

}  // namespace ingot
