#pragma once

#include <ingot/reflection.hpp>

#include <filesystem>
#include <span>
#include <string>

namespace ingot::cli {

/// A C++ header with a struct for each type that the entry points' parameters hold, at the shader's offsets.
std::string header_of(std::span<const Reflection> entries, const std::filesystem::path& shader);

}  // namespace ingot::cli
