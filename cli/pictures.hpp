#pragma once

#include <ingot/picture.hpp>

namespace ingot::cli {

/// Four channels for a texture. Channels of 8 bits stay as they are stored, and deeper ones become floats, which are
/// made linear if `is_srgb`. A picture with a side past `longest` is refused. Failures name the file.
Picture read_picture(const std::filesystem::path& path, std::uint32_t longest, bool is_srgb);

}  // namespace ingot::cli
