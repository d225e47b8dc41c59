#include "tensor/npy.hpp"

#include "support/failure.hpp"
#include "support/text.hpp"
#include "tensor/python_literal.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <span>

namespace ingot {
namespace {

using Bytes = std::vector<std::byte>;
using Kind = Literal::Kind;
using Room = std::optional<std::uint64_t>;

static_assert(std::endian::native == std::endian::little, "native order is written as '<'");

constexpr std::string_view magic = "\x93NUMPY";
/// The magic string and two bytes of version come before the header's length.
constexpr std::size_t length_offset = 8;
constexpr std::size_t max_scalars = std::size_t{1} << 20U;
/// NumPy's own limit.
constexpr std::size_t max_item_size = INT32_MAX;

/// A dtype as a file has it.
struct StoredType {
    NpyType dtype;
    /// For each scalar, the width of the pieces to reverse; zero if it is in native order.
    std::vector<std::size_t> swaps;
};

std::uint64_t product(const Shape& shape, std::uint64_t factor) {
    if (std::ranges::find(shape, 0U) != shape.end()) {
        return 0;
    }
    for (const std::uint64_t extent : shape) {
        if (factor > UINT64_MAX / extent) {
            fail(ErrorCode::invalid_argument, "its shape {} is too large", format_shape(shape));
        }
        factor *= extent;
    }
    return factor;
}

Shape parse_shape(const Literal& literal) {
    if (literal.items.size() > max_npy_rank) {
        fail(ErrorCode::limit_exceeded, "its shape has {} axes, and the most is {}", literal.items.size(),
             max_npy_rank);
    }
    Shape shape;
    for (const Literal& item : literal.items) {
        // Python 2 wrote long integers with a suffix.
        const std::string_view digits =
            item.source.substr(0, item.source.size() - (item.source.ends_with('L') ? 1 : 0));
        if (const auto extent = parse_exactly<std::uint64_t>(digits)) {
            shape.push_back(*extent);
        }
    }
    if (literal.kind != Kind::tuple || shape.size() != literal.items.size()) {
        fail(ErrorCode::invalid_argument, "its shape {} is not a tuple of sizes", literal.source);
    }
    return shape;
}

/// Such as "<f4", "|S12" or "<M8[ns]". The result's `descr` has the byte order `order`.
StoredType parse_scalar_type(std::string_view text, char order) {
    const bool big_endian = text.starts_with('>');
    const std::string_view code = text.substr(text.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) {
        fail(ErrorCode::invalid_argument, "it holds pickled Python objects; save an array of numbers");
    }
    const auto count = code.find_first_of("biufcmMSUV") == 0
                           ? parse_exactly<std::uint32_t>(code.substr(1, code.find('[') - 1))
                           : std::nullopt;
    if (!count) {
        fail(ErrorCode::invalid_argument, "its dtype '{}' is unknown", text);
    }
    const char kind = code.front();
    const std::size_t size = std::size_t{*count} * (kind == 'U' ? 4 : 1);
    std::size_t piece = size;
    if (kind == 'c') {
        piece = size / 2;
    } else if (kind == 'U') {
        piece = 4;
    } else if (kind == 'S' || kind == 'V') {
        piece = 1;
    }
    if (piece == 0 || size % piece != 0) {
        fail(ErrorCode::invalid_argument, "its dtype '{}' is unknown", text);
    }
    const std::string descr = fmt::format("'{}{}'", piece == 1 ? '|' : order, code);
    if (kind == 'V') {
        return {{descr, size, true}, {}};
    }
    return {{descr, size, false, {{kind, size}}}, {big_endian ? piece : 0}};
}

/// `room` is how many more bytes the description of the scalars may take. With no room, the scalars are left out.
StoredType parse_type(const Literal& descr, char order, Room& room);

/// Adds a `(name, dtype)` or a `(name, dtype, shape)`, and returns its literal in the byte order `order`.
std::string add_field(StoredType& record, const Literal& field, char order, Room& room) {
    if (field.kind != Kind::tuple || field.items.size() < 2 || field.items.size() > 3) {
        fail(ErrorCode::invalid_argument, "its dtype has the malformed field {}", field.source);
    }
    // A field with a title has `(title, name)` for its name.
    const Literal& label = field.items[0];
    const Literal& name = label.items.empty() ? label : label.items.back();
    const StoredType inner = parse_type(field.items[1], order, room);
    const Shape shape = field.items.size() == 3 ? parse_shape(field.items[2]) : Shape{};
    const std::uint64_t scalars = room ? product(shape, inner.swaps.size()) : 0;
    const std::uint64_t size = product(shape, inner.dtype.item_size);
    NpyType& dtype = record.dtype;
    if (name.kind != Kind::string || scalars > max_scalars - dtype.scalars.size() ||
        size > max_item_size - dtype.item_size) {
        fail(ErrorCode::invalid_argument, "its dtype has the malformed or oversized field {}", field.source);
    }
    const std::string text(name.text());
    for (std::size_t i = 0; room && i < scalars; ++i) {
        NpyScalar scalar = inner.dtype.scalars[i % inner.swaps.size()];
        scalar.offset += dtype.item_size + (i / inner.swaps.size() * inner.dtype.item_size);
        scalar.inner_fields = scalar.field.empty() ? "" : "." + scalar.field + scalar.inner_fields;
        scalar.row = scalar.field.empty() && shape.size() > 1 ? shape.back() : scalar.row;
        scalar.field = text;
        const std::uint64_t cost = sizeof scalar + scalar.field.size() + scalar.inner_fields.size();
        if (cost > *room) {
            fail(ErrorCode::limit_exceeded, "its dtype has far more scalars and names than the file has data");
        }
        *room -= cost;
        dtype.scalars.push_back(std::move(scalar));
        record.swaps.push_back(inner.swaps[i % inner.swaps.size()]);
    }
    dtype.item_size += size;
    return fmt::format("({}, {}{})", label.source, inner.dtype.descr, shape.empty() ? "" : ", " + format_shape(shape));
}

StoredType parse_type(const Literal& descr, char order, Room& room) {
    if (descr.kind == Kind::string) {
        return parse_scalar_type(descr.text(), order);
    }
    if (descr.kind != Kind::list) {
        fail(ErrorCode::invalid_argument, "its dtype {} is unknown", descr.source);
    }
    StoredType record{{.is_record = true}, {}};
    std::vector<std::string> fields;
    fields.reserve(descr.items.size());
    for (const Literal& field : descr.items) {
        fields.push_back(add_field(record, field, order, room));
    }
    record.dtype.descr = fmt::format("[{}]", comma_separated(fields));
    return record;
}

StoredType parse_descr(std::string_view text, char order) {
    Room room = 256 * max_scalars;
    return parse_type(parse_literal(text), order, room);
}

const Literal& entry(const Literal& header, std::string_view key) {
    for (std::size_t i = 0; header.kind == Kind::dict && i < header.items.size(); i += 2) {
        if (header.items[i].kind == Kind::string && header.items[i].text() == key) {
            return header.items[i + 1];
        }
    }
    fail(ErrorCode::invalid_argument, "its header lacks '{}'", key);
}

void check_header_size(std::size_t size) {
    if (size > max_npy_header_bytes) {
        fail(ErrorCode::limit_exceeded, "its header has {} bytes, and the most is {}", size, max_npy_header_bytes);
    }
}

/// Where the header's text starts, and its length. The start can lie past the end of a file that is cut short.
std::pair<std::size_t, std::size_t> find_header(std::span<const std::byte> file) {
    const auto start = std::as_bytes(std::span(magic));
    if (file.size() < length_offset || !std::ranges::equal(start, file.first(start.size()))) {
        fail(ErrorCode::invalid_argument, "it is not a .npy file, which starts with \\x93NUMPY and a version");
    }
    const auto version = std::to_integer<int>(file[magic.size()]);
    if (version < 1 || version > 3) {
        fail(ErrorCode::invalid_argument, "it has format version {}, and only 1 to 3 are known", version);
    }
    const std::size_t first = length_offset + (version == 1 ? 2 : 4);
    std::size_t length = 0;
    if (file.size() >= first) {
        std::memcpy(&length, &file[length_offset], first - length_offset);
    }
    check_header_size(length);
    return {first, length};
}

/// As UTF-8.
std::string header_text(std::span<const std::byte> file) {
    const auto [first, length] = find_header(file);
    const auto version = std::to_integer<int>(file[magic.size()]);
    if (file.size() < first + length) {
        fail(ErrorCode::invalid_argument, "it is truncated inside its header");
    }
    std::string header;
    for (const std::byte byte : file.subspan(first, length)) {
        // Before version 3 the header is Latin-1.
        const bool widen = version < 3 && byte >= std::byte{0x80};
        if (widen) {
            header += std::to_integer<char>(std::byte{0xc0} | byte >> 6U);
        }
        header += std::to_integer<char>(widen ? byte & std::byte{0xbf} : byte);
    }
    return header;
}

void swap_bytes(const StoredType& type, std::span<std::byte> data) {
    for (std::size_t i = 0; i < type.swaps.size(); ++i) {
        const NpyScalar& scalar = type.dtype.scalars[i];
        const std::size_t piece = type.swaps[i];
        for (std::size_t item = 0; piece > 1 && item < data.size(); item += type.dtype.item_size) {
            for (std::size_t at = 0; at < scalar.size; at += piece) {
                std::ranges::reverse(data.subspan(item + scalar.offset + at, piece));
            }
        }
    }
}

Bytes from_fortran_order(const Bytes& items, const Shape& shape, std::size_t item_size) {
    Shape strides(shape.size(), item_size);
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
        strides[axis] = strides[axis - 1] * shape[axis - 1];
    }
    Bytes data(items.size());
    Shape index(shape.size());
    std::size_t from = 0;
    for (std::size_t to = 0; to < data.size(); to += item_size) {
        std::memcpy(&data[to], &items[from], item_size);
        for (std::size_t axis = shape.size(); axis-- > 0;) {
            from += strides[axis];
            if (++index[axis] < shape[axis]) {
                break;
            }
            from -= strides[axis] * shape[axis];
            index[axis] = 0;
        }
    }
    return data;
}

/// `file` has what follows the header.
NpyArray decode(const Literal& header, Bytes file) {
    Room room = (std::uint64_t{8} << 20) + (24 * file.size());
    const StoredType type = parse_type(entry(header, "descr"), '<', room);
    const std::string_view fortran = entry(header, "fortran_order").source;
    if (fortran != "True" && fortran != "False") {
        fail(ErrorCode::invalid_argument, "its fortran_order is {}, not True or False", fortran);
    }
    NpyArray array{type.dtype, parse_shape(entry(header, "shape")), std::move(file)};
    const std::uint64_t size = product(array.shape, type.dtype.item_size);
    if (size > array.data.size()) {
        fail(ErrorCode::invalid_argument, "it is truncated: shape {} of {} takes {} bytes, but {} follow the header",
             format_shape(array.shape), type.dtype.descr, size, array.data.size());
    }
    array.data.resize(size);
    swap_bytes(type, array.data);
    if (fortran == "True") {
        array.data = from_fortran_order(array.data, array.shape, type.dtype.item_size);
    }
    return array;
}

NpyArray decode(Bytes file) {
    const std::string text = header_text(file);
    const auto [first, length] = find_header(file);
    file.erase(file.begin(), file.begin() + static_cast<std::ptrdiff_t>(first + length));
    return decode(parse_literal(text), std::move(file));
}

/// Adds to `bytes` until there are `size`, or the file ends. The memory grows with what has been read.
void read_up_to(const NpyReader& reader, std::uint64_t size, Bytes& bytes) {
    constexpr std::size_t piece = std::size_t{1} << 20;
    for (std::size_t got = 1; got != 0 && bytes.size() < size;) {
        const std::size_t before = bytes.size();
        if (before == bytes.capacity()) {
            bytes.reserve(std::min<std::uint64_t>(size, std::max(piece, 2 * before)));
        }
        bytes.resize(std::min<std::uint64_t>({size, before + piece, bytes.capacity()}));
        got = std::min(unwrap(reader(std::span(bytes).subspan(before))), bytes.size() - before);
        bytes.resize(before + got);
    }
}

/// All of a file that comes before its data.
Bytes encode_header(std::string header) {
    constexpr std::size_t alignment = 64;
    std::uint8_t version = header.size() + alignment <= UINT16_MAX ? 1 : 2;
    if (std::ranges::any_of(header, [](char letter) { return static_cast<unsigned char>(letter) >= 0x80; })) {
        version = 3;
    }
    const std::size_t first = length_offset + (version == 1 ? 2 : 4);
    header.append(alignment - 1 - ((first + header.size()) % alignment), ' ').push_back('\n');
    const std::size_t length = header.size();
    check_header_size(length);

    Bytes file(first + length);
    std::memcpy(file.data(), magic.data(), magic.size());
    file[magic.size()] = std::byte{version};
    std::memcpy(&file[length_offset], &length, first - length_offset);
    std::memcpy(&file[first], header.data(), length);
    return file;
}

Bytes encode(NpyArray array, const NpyOptions& options) {
    Bytes file = start_npy(array, options);
    if (options.fortran_order) {
        // C order is the Fortran order of the reversed shape.
        array.data = from_fortran_order(array.data, {array.shape.rbegin(), array.shape.rend()}, array.dtype.item_size);
    }
    file.insert(file.end(), array.data.begin(), array.data.end());
    return file;
}

}  // namespace

NpyArray read_npy_from(const NpyReader& reader, std::uint64_t file_size) {
    Bytes start;
    read_up_to(reader, length_offset, start);
    read_up_to(reader, find_header(start).first, start);
    const auto [first, length] = find_header(start);
    read_up_to(reader, first + length, start);
    const std::string text = header_text(start);
    const Literal header = parse_literal(text);
    Room none;
    const std::uint64_t size =
        product(parse_shape(entry(header, "shape")), parse_type(entry(header, "descr"), '<', none).dtype.item_size);
    Bytes data;
    data.reserve(std::min(size, file_size));
    read_up_to(reader, size, data);
    return decode(header, std::move(data));
}

Bytes start_npy(NpyArray& array, const NpyOptions& options) {
    const std::string descr = parse_descr(array.dtype.descr, options.big_endian ? '>' : '<').dtype.descr;
    const StoredType type = parse_descr(descr, '<');
    if (const std::uint64_t size = product(array.shape, type.dtype.item_size); size != array.data.size()) {
        fail(ErrorCode::invalid_argument, "shape {} of {} takes {} bytes, but the array has {}",
             format_shape(array.shape), descr, size, array.data.size());
    }
    array.dtype.item_size = type.dtype.item_size;
    swap_bytes(type, array.data);
    return encode_header(fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}", descr,
                                     options.fortran_order ? "True" : "False", format_shape(array.shape)));
}

std::string NpyScalar::name() const {
    switch (kind) {
        case 'b': return size == 1 ? "bool" : fmt::format("b{}", size);
        case 'i': return fmt::format("int{}", size * 8);
        case 'u': return fmt::format("uint{}", size * 8);
        case 'f': return fmt::format("float{}", size * 8);
        case 'c': return fmt::format("complex{}", size * 8);
        case 'm': return "timedelta64";
        case 'M': return "datetime64";
        default: return "string";
    }
}

Result<NpyType> parse_npy_type(std::string_view descr) {
    return guarded([&] { return parse_descr(descr, '<').dtype; });
}

Result<NpyArray> decode_npy(Bytes file) {
    return guarded([&] { return decode(std::move(file)); });
}

Result<Bytes> encode_npy(const NpyArray& array, const NpyOptions& options) {
    return guarded([&] { return encode(array, options); });
}

std::string format_shape(const Shape& shape) {
    std::vector<std::string> extents;
    extents.reserve(shape.size());
    for (const std::uint64_t extent : shape) {
        extents.push_back(std::to_string(extent));
    }
    return fmt::format("({}{})", comma_separated(extents), shape.size() == 1 ? "," : "");
}

}  // namespace ingot
