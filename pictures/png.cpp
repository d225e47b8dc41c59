#include "pictures/codecs.hpp"
#include "support/failure.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace ingot::pictures {
namespace {

static_assert(std::endian::native == std::endian::little, "samples of 16 bits are always swapped");

#define INGOT_PNG_FUNCTION(name) decltype(&png_##name) name = library.get<decltype(png_##name)>("png_" #name)

struct PngApi {
    os::Library library = load_codec("INGOT_PNG_LIBRARY", INGOT_PNG_FILE_NAME);
    INGOT_PNG_FUNCTION(create_info_struct);
    INGOT_PNG_FUNCTION(create_read_struct);
    INGOT_PNG_FUNCTION(create_write_struct);
    INGOT_PNG_FUNCTION(destroy_read_struct);
    INGOT_PNG_FUNCTION(destroy_write_struct);
    INGOT_PNG_FUNCTION(get_IHDR);
    INGOT_PNG_FUNCTION(get_PLTE);
    INGOT_PNG_FUNCTION(get_io_ptr);
    INGOT_PNG_FUNCTION(get_rowbytes);
    INGOT_PNG_FUNCTION(get_tRNS);
    INGOT_PNG_FUNCTION(get_valid);
    INGOT_PNG_FUNCTION(read_end);
    INGOT_PNG_FUNCTION(read_info);
    INGOT_PNG_FUNCTION(read_row);
    INGOT_PNG_FUNCTION(read_update_info);
    INGOT_PNG_FUNCTION(set_IHDR);
    INGOT_PNG_FUNCTION(set_add_alpha);
    INGOT_PNG_FUNCTION(set_benign_errors);
    INGOT_PNG_FUNCTION(set_crc_action);
    INGOT_PNG_FUNCTION(set_expand);
    INGOT_PNG_FUNCTION(set_gray_to_rgb);
    INGOT_PNG_FUNCTION(set_interlace_handling);
    INGOT_PNG_FUNCTION(set_keep_unknown_chunks);
    INGOT_PNG_FUNCTION(set_packing);
    INGOT_PNG_FUNCTION(set_read_fn);
    INGOT_PNG_FUNCTION(set_swap);
    INGOT_PNG_FUNCTION(set_user_limits);
    INGOT_PNG_FUNCTION(set_write_fn);
    INGOT_PNG_FUNCTION(write_end);
    INGOT_PNG_FUNCTION(write_info);
    INGOT_PNG_FUNCTION(write_row);
};

#undef INGOT_PNG_FUNCTION

/// Never destroyed, so that a picture can be saved during the exit.
const PngApi& png() {
    static const auto* const api = new PngApi;
    return *api;
}

void ignore_warning(png_structp /*file*/, png_const_charp /*warning*/) {}

[[noreturn]] void refuse_png(png_structp /*file*/, png_const_charp reason) {
    fail(ErrorCode::invalid_argument, "it is a damaged PNG file ({})", reason);
}

[[noreturn]] void fail_to_encode(png_structp /*file*/, png_const_charp reason) {
    fail(ErrorCode::invalid_argument, "it cannot be stored as a PNG file ({})", reason);
}

/// libpng's state while it reads or writes one file.
class PngState {
public:
    explicit PngState(bool writes)
        : file(writes ? png().create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_to_encode, ignore_warning)
                      : png().create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, refuse_png, ignore_warning)),
          writes_(writes) {
        if (file == nullptr) {
            fail(ErrorCode::unavailable, "libpng cannot start: it has no memory, or is not of version 1.6");
        }
        info = png().create_info_struct(file);
        png().set_user_limits(file, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    }
    PngState(const PngState&) = delete;
    PngState(PngState&&) = delete;
    PngState& operator=(const PngState&) = delete;
    PngState& operator=(PngState&&) = delete;
    ~PngState() {
        writes_ ? png().destroy_write_struct(&file, &info) : png().destroy_read_struct(&file, &info, nullptr);
    }

    png_structp file;
    png_infop info = nullptr;

private:
    bool writes_;
};

/// The indices are in the first quarter of the bytes. libpng would take one that is past the palette for black.
void look_up_colours(const PngState& state, std::span<std::byte> bytes) {
    png_colorp colours = nullptr;
    png_bytep alphas = nullptr;
    int colour_count = 0;
    int alpha_count = 0;
    png().get_PLTE(state.file, state.info, &colours, &colour_count);
    png().get_tRNS(state.file, state.info, &alphas, &alpha_count, nullptr);
    for (std::size_t pixel = bytes.size() / 4; pixel-- > 0;) {
        const int index = std::to_integer<int>(bytes[pixel]);
        if (index >= colour_count) {
            refuse_png(state.file, "a pixel's colour is past the end of the palette");
        }
        const std::array<png_byte, 4> texel{colours[index].red, colours[index].green, colours[index].blue,
                                            index < alpha_count ? alphas[index] : png_byte{UINT8_MAX}};
        std::memcpy(&bytes[4 * pixel], texel.data(), texel.size());
    }
}

/// Reads the header, and has libpng give four channels, or else a palette's indices. Says whether there is a palette.
bool start_reading(const PngState& state, std::uint32_t max_side, Decoded& picture) {
    png_structp file = state.file;
    png().set_benign_errors(file, 0);
    png().set_crc_action(file, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png().set_keep_unknown_chunks(file, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);  // Text and profiles stay packed.
    png().read_info(file, state.info);
    png_uint_32 width = 0;
    png_uint_32 height = 0;
    int depth = 0;
    int kind = 0;
    png().get_IHDR(file, state.info, &width, &height, &depth, &kind, nullptr, nullptr, nullptr);
    Decoded::check_size(width, height, max_side);
    const bool has_alpha = (kind & PNG_COLOR_MASK_ALPHA) != 0 || png().get_valid(file, state.info, PNG_INFO_tRNS) != 0;
    picture = Decoded::blank(width, height, ((kind & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (has_alpha ? 1 : 0),
                             depth == 16 ? SampleType::u16 : SampleType::u8);
    if (kind == PNG_COLOR_TYPE_PALETTE) {
        png().set_packing(file);
        return true;
    }
    png().set_expand(file);
    png().set_gray_to_rgb(file);
    png().set_add_alpha(file, UINT16_MAX, PNG_FILLER_AFTER);
    png().set_swap(file);
    return false;
}

}  // namespace

bool is_png(Input file) {
    constexpr std::string_view signature = "\x89PNG";
    return std::string_view(reinterpret_cast<const char*>(file.data()), file.size()).starts_with(signature);
}

Decoded read_png(Input file, std::uint32_t max_side) {
    const PngState state(false);
    png().set_read_fn(state.file, &file, [](png_structp own, png_bytep into, std::size_t size) {
        if (take(*static_cast<Input*>(png().get_io_ptr(own)), into, size) != size) {
            refuse_png(own, "it is cut short");
        }
    });
    Decoded picture;
    const bool has_palette = start_reading(state, max_side, picture);
    const auto passes = static_cast<std::size_t>(png().set_interlace_handling(state.file));
    png().read_update_info(state.file, state.info);
    auto* rows = reinterpret_cast<png_bytep>(picture.pixels.get());
    const std::size_t row_bytes = png().get_rowbytes(state.file, state.info);
    for (std::size_t row = 0; row < passes * picture.height; ++row) {
        png().read_row(state.file, rows + (row % picture.height * row_bytes), nullptr);
    }
    png().read_end(state.file, nullptr);
    if (has_palette) {
        look_up_colours(state, picture.bytes());
    }
    return picture;
}

Bytes write_png(const PictureView& picture) {
    constexpr std::array kinds{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    Bytes file;
    const PngState state(true);
    const auto append = [](png_structp own, png_bytep data, std::size_t size) {
        Bytes& all = *static_cast<Bytes*>(png().get_io_ptr(own));
        const std::span bytes = std::as_bytes(std::span(data, size));
        all.insert(all.end(), bytes.begin(), bytes.end());
    };
    png().set_write_fn(state.file, &file, append, [](png_structp /*own*/) {});
    png().set_IHDR(state.file, state.info, picture.width, picture.height, static_cast<int>(8 * size_of(picture.type)),
                   kinds.at(picture.channels - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
    png().write_info(state.file, state.info);
    png().set_swap(state.file);
    const std::size_t row_bytes = picture.bytes.size() / picture.height;
    for (std::size_t row = 0; row < picture.height; ++row) {
        png().write_row(state.file, reinterpret_cast<png_const_bytep>(&picture.bytes[row * row_bytes]));
    }
    png().write_end(state.file, nullptr);
    return file;
}

}  // namespace ingot::pictures
