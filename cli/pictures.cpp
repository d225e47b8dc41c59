#include "cli/pictures.hpp"

#include "cli/failure.hpp"

namespace ingot::cli {

Picture read_picture(const std::filesystem::path& path, std::uint32_t longest, bool is_srgb) {
    Picture picture = unwrap(load_picture(path, {.max_side = longest}));
    if (is_srgb && picture.type == SampleType::f32) {
        fail("{}: a Radiance picture is linear, so it cannot be taken as sRGB", path.string());
    }
    if (picture.type != SampleType::u16) {
        return picture;
    }
    return unwrap(convert_picture(
        picture, {.type = SampleType::f32, .transfer = is_srgb ? ColorTransfer::srgb_to_linear : ColorTransfer::none}));
}

}  // namespace ingot::cli
