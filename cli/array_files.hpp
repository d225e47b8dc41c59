#pragma once

#include <ingot/npy.hpp>

#include <filesystem>

namespace ingot::cli {

/// A .npy file, or a .npz file that holds one array. Failures name the file.
NpyArray read_array(const std::filesystem::path& path);

}  // namespace ingot::cli
