// Textures, samplers and pictures.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/picture.hpp>
#include <ingot/tensor.hpp>

namespace ingot::python {
namespace {

using Size = std::array<std::uint32_t, 3>;

Texture create_texture(const Executor& self, Size size, const std::string& format, std::uint32_t dimensions,
                       std::uint32_t mip_levels, bool layered, bool cube) {
    const TextureDesc desc{.size = {size[0], size[1], size[2]},
                           .format = unwrap(texture_format_named(format)),
                           .dimensions = dimensions,
                           .mip_levels = mip_levels,
                           .layered = layered,
                           .cube = cube};
    return without_gil([&] { return unwrap(self.device().create_texture(desc)); });
}

/// Copies between a texture's first level and a contiguous tensor.
void copy_texels(Executor& self, const Texture& texture, const Tensor& tensor, bool to_texture) {
    self.run([&](const std::optional<Context>& context) -> Result<TimelineValue> {
        if (context) {
            const Buffer buffer = unwrap(tensor.buffer());
            CommandList list;
            return context->submit(to_texture ? list.copy_to_texture(buffer, texture)
                                              : list.copy_from_texture(texture, buffer));
        }
        Node node = to_texture ? self.scheme->copy_to_texture("write", BufferHandle(), texture, {}, {}, {})
                               : self.scheme->copy_from_texture("read", texture, BufferHandle(), {}, {}, {});
        node.bind(to_texture ? "source" : "destination", tensor.byte_source()).keep(std::make_shared<Texture>(texture));
        return TimelineValue{0};
    });
}

void clear_texture(Executor& self, const Texture& texture, const Color& color) {
    self.run([&](const std::optional<Context>& context) -> Result<TimelineValue> {
        if (context) {
            return context->submit(CommandList().clear_texture(texture, color));
        }
        self.scheme->clear_texture("clear", texture, color, {}, {}).keep(std::make_shared<Texture>(texture));
        return TimelineValue{0};
    });
}

/// Gives the bytes, the height, the width and the size of a sample. There are four channels.
std::tuple<nb::bytes, std::uint32_t, std::uint32_t, std::uint32_t> read_picture(const std::filesystem::path& path) {
    const Picture picture = without_gil([&] { return unwrap(load_picture(path)); });
    return {nb::bytes(picture.bytes.data(), picture.bytes.size()), picture.height, picture.width,
            size_of(picture.type)};
}

/// The pixels are floats, in a shape of rows, columns and channels. With no path, it returns a PNG file.
nb::bytes write_picture(nb::handle pixels, Size shape, bool to_srgb, const std::optional<std::filesystem::path>& path) {
    const HostBytes bytes(pixels);
    const PictureView view(bytes.span(), shape[1], shape[0], shape[2], SampleType::f32);
    const PictureSaveOptions options{.transfer = to_srgb ? ColorTransfer::linear_to_srgb : ColorTransfer::none};
    const std::vector<std::byte> file = without_gil([&] {
        if (path) {
            unwrap(save_picture(view, *path, options));
            return std::vector<std::byte>();
        }
        return unwrap(encode_picture(view, options));
    });
    return nb::bytes(file.data(), file.size());
}

}  // namespace

void bind_textures(nb::module_& module, nb::class_<Executor>& executor) {
    bind_enum<Filter>(module, "Filter", {"nearest", "linear"});
    bind_enum<Wrap>(module, "Wrap", {"repeat", "mirror", "clamp", "border"});
    bind_enum<BorderColor>(module, "BorderColor", {"transparent_black", "opaque_black", "opaque_white"});
    bind_enum<Compare>(module, "Compare",
                       {"never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"});
    nb::class_<Sampler>(module, "Sampler").def(nb::init<Filter, Filter, std::array<Wrap, 3>, BorderColor, Compare>());
    nb::class_<Texture>(module, "Texture")
        .def("describe",
             [](const Texture& self) {
                 const TextureDesc desc = unwrap(self.backend().texture_desc(self));
                 return std::tuple(Size{desc.size.width, desc.size.height, desc.size.depth}, to_string(desc.format),
                                   desc.dimensions, desc.mip_levels, desc.layered, desc.cube);
             })
        .def("mip", [](const Texture& self, std::uint32_t level) { return unwrap(self.mip(level)); })
        .def("handle", [](const Texture& self) { return unwrap(self.bindless_index()).bits; });
    module.def("describe_format", [](const std::string& name) {
        const TextureFormat format = unwrap(texture_format_named(name));
        return std::tuple(texel_bytes(format), channel_count(format), block_length(format));
    });
    module.def("read_picture", read_picture);
    module.def("write_picture", write_picture, nb::arg(), nb::arg(), nb::arg(), maybe);
    executor.def("texture", create_texture).def("copy_texels", copy_texels).def("clear_texture", clear_texture);
}

}  // namespace ingot::python
