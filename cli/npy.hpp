#pragma once

/// NumPy's file format, versions 1 to 3. In memory an array is always in C order and native byte order.

#include "cli/files.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::cli {

using Shape = std::vector<std::uint64_t>;

struct NpyScalar {
    /// NumPy's letter, such as 'f' for floats.
    char kind = 'u';
    std::size_t size = 0;
    /// From the start of the item.
    std::size_t offset = 0;
    /// The outermost field that holds it, in a structured dtype.
    std::string field{};

    /// As in "float32".
    std::string name() const;
};

struct DType {
    /// The header's Python literal, such as `'<f4'`.
    std::string descr{};
    std::size_t item_size = 0;
    /// A structured or void dtype, whose items are whole elements.
    bool is_record = false;
    /// In order. Void bytes and padding have none.
    std::vector<NpyScalar> scalars{};
};

struct NpyArray {
    DType dtype{};
    Shape shape{};
    Bytes data{};
};

/// Failures name the file.
NpyArray read_npy(const std::filesystem::path& path);

/// The contents of a file, in the lowest version that holds the header.
Bytes encode_npy(const NpyArray& array);

DType parse_dtype(std::string_view descr);

/// As a Python tuple.
std::string format_shape(const Shape& shape);

}  // namespace ingot::cli
