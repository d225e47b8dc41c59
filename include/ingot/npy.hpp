#pragma once

/// NumPy's file format, versions 1 to 3. In memory an array is always in C order and native byte order.

#include <ingot/result.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Extents, the outermost first.
using Shape = std::vector<std::uint64_t>;

/// Formats the shape as a Python tuple.
INGOT_API std::string format_shape(const Shape& shape);

/// A file with a longer header, or with more axes, is refused.
inline constexpr std::size_t max_npy_header_bytes = std::size_t{1} << 20;
inline constexpr std::size_t max_npy_rank = 64;

struct INGOT_API NpyScalar {
    /// NumPy's letter, such as 'f' for floats.
    char kind = 'u';
    std::size_t size = 0;
    /// The offset from the start of the item.
    std::size_t offset = 0;
    /// The outermost field that holds the scalar, in a structured dtype.
    std::string field{};
    /// The nested fields inside `field` that hold the scalar, each after a dot.
    std::string inner_fields{};
    /// The last extent of the innermost field that holds the scalar, if the field has several axes. Otherwise zero.
    std::uint64_t row = 0;

    /// NumPy's name for the type, such as "float32".
    std::string name() const;
};

struct NpyType {
    /// The header's Python literal, such as `'<f4'`.
    std::string descr{};
    std::size_t item_size = 0;
    /// Whether this is a structured or void dtype, whose items are whole elements.
    bool is_record = false;
    /// The item's scalars in order. Void bytes and padding have no scalars.
    std::vector<NpyScalar> scalars{};
};

struct NpyArray {
    NpyType dtype{};
    Shape shape{};
    std::vector<std::byte> data{};
};

/// How a file stores its array.
struct NpyOptions {
    bool fortran_order = false;
    bool big_endian = false;
};

INGOT_API Result<NpyType> parse_npy_type(std::string_view descr);

/// Takes the contents of a file, in either order and either endianness. As in NumPy, what follows the array is ignored.
INGOT_API Result<NpyArray> decode_npy(std::vector<std::byte> file);

/// Fills the start of `bytes` with what comes next in a file, and returns how many bytes that is: zero at the file's
/// end.
using NpyReader = std::function<Result<std::size_t>(std::span<std::byte> bytes)>;

/// These two read no further than the array's end. They take memory for the data that is there, whatever the header
/// says.
INGOT_API Result<NpyArray> read_npy(const NpyReader& reader);
/// Also reads a pipe. Errors name the file.
INGOT_API Result<NpyArray> read_npy(const std::filesystem::path& path);

/// Returns the contents of a file, in the lowest version that holds the header.
INGOT_API Result<std::vector<std::byte>> encode_npy(const NpyArray& array, const NpyOptions& options = {});

}  // namespace ingot
