// Every format, every shape and every way to sample. Both backends are held to the same model on the CPU.
#include "support/texture_format.hpp"
#include "tests/support/texels.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace ingot::test::texture_shapes_test {
namespace {

using Format = TextureFormat;

struct Shape {
    std::string name;
    TextureDesc desc;
    /// The coordinates of a texel among a thread's.
    std::string at;

    TextureDesc with(Format format) const {
        TextureDesc own = desc;
        own.format = format;
        own.mip_levels = 3;
        return own;
    }
};

std::vector<Shape> all_shapes() {
    return {{"2D", {.size = {13, 6, 1}}, "xy"},
            {"3D", {.size = {13, 6, 5}, .dimensions = 3}, "xyz"},
            {"1D", {.size = {13, 1, 1}, .dimensions = 1}, "x"},
            {"1DArray", {.size = {13, 1, 5}, .dimensions = 1, .layered = true}, "xz"},
            {"2DArray", {.size = {13, 6, 5}, .layered = true}, "xyz"},
            {"Cube", {.size = {6, 6, 6}, .cube = true}, "xyz"},
            {"CubeArray", {.size = {6, 6, 12}, .layered = true, .cube = true}, "xyz"}};
}

/// How far a load may be from the model.
float precision_of(Format format) {
    const FormatInfo& info = info_of(format);
    return info.packing == Packing::blocks ? 0.012F : info.type == ChannelType::srgb ? 4e-3F : 2e-5F;
}

/// Calls `body` with 2D textures in every format, and with the other shapes in a few.
void for_each_texture(const Gpu& gpu, const std::function<void(const Shape&, const TextureDesc&)>& body) {
    const auto formats = gpu.device.adapter().formats;
    for (const Shape& shape : all_shapes()) {
        for (const Format format : all_texture_formats) {
            constexpr std::array few{Format::rgba8_unorm, Format::rg16_snorm, Format::rgba32_float,
                                     Format::rg11b10_float, Format::bc3_unorm};
            const bool is_possible = block_length(format) == 1 || shape.desc.dimensions != 1;
            if (is_possible && (shape.name == "2D" || std::ranges::count(few, format) != 0)) {
                INFO(shape.name, " ", std::string(to_string(format)));
                REQUIRE(formats.contains(format));
                body(shape, shape.with(format));
            }
        }
    }
}

/// The kernels of texels.slang, each compiled once.
class TexelKernels {
public:
    explicit TexelKernels(const Gpu& gpu) : gpu_(gpu) {}

    Dispatch over(const std::string& entry, const Shape& shape, const Texture& texture, Extent size,
                  const Buffer& values) {
        const ChannelType type = info_of(texture.desc().format).seen_as();
        const std::string texel = type == ChannelType::real ? "float4" : type == ChannelType::uint ? "uint4" : "int4";
        const std::string name = shape.desc.cube ? "2DArray" : shape.name;
        if (!pipelines_.contains(entry + name + texel)) {
            const ShaderOptions options{
                .defines = {
                    {"SHAPE", name}, {"TEXEL", texel}, {"AT", shape.at}, {"COUNT", std::to_string(shape.at.size())}}};
            pipelines_.emplace(entry + name + texel, gpu_.load("shapes/texels.slang", entry, options));
        }
        return Dispatch(pipelines_.at(entry + name + texel))
            .bind("image", texture)
            .bind("values", values)
            .set("size", std::array{size.width, size.height})
            .groups(size.width, size.height, size.depth);
    }

private:
    const Gpu& gpu_;
    std::map<std::string, ComputePipeline> pipelines_;
};

float worst_of(const std::vector<Texel>& texels, const ModelTexture& model, std::uint32_t mip) {
    const auto [width, height, depth] = model.desc.mip_extent(mip);
    float worst = 0;
    for (std::uint32_t i = 0; i < width * height * depth; ++i) {
        const std::array at{static_cast<int>(i % width), static_cast<int>(i / width % height),
                            static_cast<int>(i / width / height)};
        worst = std::max(worst, distance(texels.at(i), model.load(mip, at)));
    }
    return worst;
}

GPU_TEST("Load gives the texels of every format and shape, at every level and through views") {
    std::mt19937 random(1);
    TexelKernels kernels(gpu);
    const Buffer result = gpu.zeros<Texel>(500);
    for_each_texture(gpu, [&](const Shape& shape, const TextureDesc& desc) {
        const ModelTexture model(desc, random);
        const Texture texture = model.upload(gpu.device);
        for (std::uint32_t mip = 0; mip < 3; ++mip) {
            const Texture view = ok(texture.view({mip / 2}));
            gpu.run(kernels.over("load", shape, view, desc.mip_extent(mip), result).set("level", mip - (mip / 2)));
            CHECK(worst_of(read<Texel>(result), model, mip) <= precision_of(desc.format));
            CHECK(ok(texture.read({{mip}})).bytes == model.levels[mip]);
        }
    });
}

/// What a format keeps of a value, and how far that may be from the stored channel.
std::pair<float, float> kept_of(const FormatInfo& format, std::uint32_t channel, float value) {
    if (channel >= format.channels) {
        return {channel == 3 ? 1.0F : 0.0F, 0.0F};
    }
    const int bits = static_cast<int>(format.bits_of(channel));
    switch (format.type) {
        case ChannelType::unorm: return {std::clamp(value, 0.0F, 1.0F), 0.6F / (std::ldexp(1.0F, bits) - 1)};
        case ChannelType::snorm: return {std::clamp(value, -1.0F, 1.0F), 0.6F / (std::ldexp(1.0F, bits - 1) - 1)};
        case ChannelType::real:
            return {bits < 16 ? std::max(value, 0.0F) : value,
                    bits == 32 ? 0.0F : std::ldexp(1.0F, bits == 16 ? -10 : 5 - bits)};
        default: return {value, 0.0F};
    }
}

Texel random_value(const FormatInfo& format, std::mt19937& random) {
    Texel value{};
    for (std::uint32_t i = 0; i < 4; ++i) {
        const std::uint32_t range = 1U << std::min(format.bits_of(i), 20U);
        value.at(i) = !format.is_integer() ? std::uniform_real_distribution(-1.25F, 1.25F)(random)
                                           : static_cast<float>(random() % range) -
                                                 (format.type == ChannelType::sint ? static_cast<float>(range) / 2 : 0);
    }
    return value;
}

GPU_TEST("stores and loads of a storage image convert to and from every format, in every shape") {
    std::mt19937 random(2);
    TexelKernels kernels(gpu);
    const Buffer buffer = gpu.zeros<Texel>(500);
    const auto formats = gpu.device.adapter().formats;
    for_each_texture(gpu, [&](const Shape& shape, const TextureDesc& desc) {
        const FormatInfo& format = info_of(desc.format);
        ModelTexture model(desc, random);
        const Texture texture = model.upload(gpu.device);
        const Texture level = ok(texture.mip(1));
        const Extent size = desc.mip_extent(1);
        const FormatSupport can = formats.at(desc.format);
        CHECK((can.load == format.can_be_stored() || desc.format == Format::bgra8_unorm));
        if (!can.load) {
            refused(gpu.device.submit(CommandList().add(kernels.over("fetch", shape, level, size, buffer))),
                    ErrorCode::unsupported, {"\"image\"", format.name});
        }
        if (!can.store) {
            return;
        }
        std::vector<Texel> values(std::size_t{size.width} * size.height * size.depth);
        std::ranges::generate(values, [&] { return random_value(format, random); });
        ok(buffer.write(values));
        gpu.run(kernels.over("store", shape, level, size, buffer));
        model.levels[1] = ok(texture.read({{1}})).bytes;
        int wrong = 0;
        for (std::size_t i = 0; i < 4 * values.size(); ++i) {
            const auto [kept, precision] = kept_of(format, i % 4, values[i / 4].at(i % 4));
            wrong += std::abs(decode(desc.format, &model.levels[1][i / 4 * format.bytes]).at(i % 4) - kept) <= precision
                         ? 0
                         : 1;
        }
        CHECK(wrong == 0);
        CHECK(ok(texture.read()).bytes == model.levels[0]);
        if (can.load) {
            gpu.run(CommandList().clear(buffer).add(kernels.over("fetch", shape, level, size, buffer)));
            CHECK(worst_of(read<Texel>(buffer), model, 1) <= 2e-5F);
        }
    });
}

/// As lookups.slang has it.
struct ShaderLookup {
    std::array<float, 3> at{};
    float level = 0;
    float layer = 0;
    float reference = 0;
    std::array<float, 3> gradient{};
};

/// It is never at the edge or the centre of a texel, nor halfway between levels or layers, where the nearest is open to
/// doubt.
ShaderLookup random_lookup(const TextureDesc& desc, std::mt19937& random) {
    const auto is_clear = [&](const std::array<float, 3>& at) {
        const std::array<float, 3> point = desc.cube ? on_cube(at) : at;
        for (std::uint32_t i = 0; i < 3 * desc.dimensions; ++i) {
            const Extent size = desc.mip_extent(i % 3);
            const float texels =
                point.at(i / 3) * static_cast<float>(std::array{size.width, size.height, size.depth}.at(i / 3));
            if (std::abs(std::remainder(texels, 0.5F)) < 0.02F) {
                return false;
            }
        }
        return true;
    };
    ShaderLookup lookup{.level = (static_cast<float>(random() % 12) / 3) - 1,
                        .layer = desc.layered ? (static_cast<float>(random() % 21) / 3) - 1 : 0,
                        .reference = static_cast<float>(random() % 16) / 16};
    std::uniform_real_distribution coordinate(desc.cube ? -2.5F : -1.5F, 2.5F);
    while (!is_clear(lookup.at = {coordinate(random), coordinate(random), coordinate(random)})) {
    }
    const float step = std::exp2(lookup.level) / static_cast<float>(desc.size.width);
    lookup.gradient[0] = step;
    if (desc.cube) {
        // A step along the direction itself does not move the point on the cube.
        const std::size_t major = static_cast<std::size_t>(on_cube(lookup.at)[2]) / 2;
        std::ranges::transform(lookup.at, lookup.gradient.begin(), [](float each) { return each / 4; });
        lookup.gradient.at((major + 1) % 3) += 2 * std::abs(lookup.at.at(major)) * step;
    }
    return lookup;
}

/// What lookups.slang gives. It is empty where a cube's corner leaves a result open.
std::array<std::optional<Texel>, 8> expected_of(const ModelTexture& image, const ModelTexture& depths,
                                                const Sampler& sampler, const ShaderLookup& given) {
    const TextureDesc& desc = image.desc;
    const Lookup plain{given.at, given.level, given.layer};
    const auto moved = [](Lookup lookup, std::array<int, 3> offset = {2, -3, 1}) {
        lookup.offset = offset;
        return lookup;
    };
    const Lookup compared{given.at, 0, given.layer, {}, given.reference};
    const auto [x, y, face] = on_cube(given.at);
    const float from_edges = desc.cube ? 0.5F - std::min(std::abs(x - 0.5F), std::abs(y - 0.5F)) : 1;
    std::array<std::optional<Texel>, 8> all{image.sample(sampler, plain), image.sample(sampler, plain)};
    if (!desc.cube) {
        all[2] = image.sample(sampler, moved(plain));
    }
    const bool avoids_corners = from_edges * static_cast<float>(desc.size.width) > 0.5F;
    if (desc.dimensions == 2 && avoids_corners) {
        all[3] = image.gather(sampler, plain, 1);
        all[4] = depths.gather(sampler, compared, 0);
    }
    if (desc.dimensions == 2 && !desc.cube) {
        const auto first = [&](int across, int down) {
            return image.gather(sampler, moved(plain, {across, down}), 0)[3];
        };
        all[5] = image.gather(sampler, moved(plain), 3);
        all[6] = {first(1, 0), first(0, -2), first(2, -3), first(-4, 4)};
    }
    if (desc.dimensions != 3 && (!desc.cube || (given.level <= 1 && from_edges > 0.17F))) {
        Lookup deeper = compared;
        deeper.level = given.level;
        all[7] = {depths.sample(sampler, compared)[0], depths.sample(sampler, deeper)[0],
                  desc.cube ? 0 : depths.sample(sampler, moved(compared))[0]};
    }
    return all;
}

Sampler sampler_of(unsigned round, std::mt19937& random) {
    const auto any = [&]<class Enum>(Enum last) {
        return static_cast<Enum>(random() % (static_cast<unsigned>(last) + 1));
    };
    Sampler sampler = round < 8 ? Sampler::of(static_cast<Filter>(round / 4), static_cast<Wrap>(round % 4))
                                : Sampler{any(Filter::linear),
                                          any(Filter::linear),
                                          {any(Wrap::border), any(Wrap::border), any(Wrap::border)},
                                          any(BorderColor::opaque_white)};
    sampler.compare = static_cast<Compare>((round + 5) % 8);
    return sampler;
}

GPU_TEST("levels, gradients, offsets, gathers and comparisons give the model's values in every shape") {
    std::mt19937 random(3);
    constexpr std::size_t count = 128;
    const Buffer results = gpu.zeros<std::array<Texel, 8>>(count);
    for (const Shape& shape : all_shapes()) {
        const TextureDesc& own = shape.desc;
        const ComputePipeline look = gpu.load("shapes/lookups.slang", "look",
                                              {.defines = {{"TEXTURE", "Texture" + shape.name},
                                                           {"AXES", std::to_string(own.cube ? 3 : own.dimensions)},
                                                           {"LAYERED", own.layered ? "1" : "0"},
                                                           {"CUBE", own.cube ? "1" : "0"}}});
        std::vector<ShaderLookup> lookups(count);
        std::ranges::generate(lookups, [&] { return random_lookup(own, random); });
        const Buffer where = gpu.buffer(lookups);
        const ModelTexture depths(shape.with(Format::d32_float), random);
        const Texture depth_texture = depths.upload(gpu.device);
        constexpr std::array others{
            Format::r8_unorm,      Format::rgba8_srgb,    Format::bgra8_unorm, Format::rg16_snorm, Format::rg32_float,
            Format::rgb10a2_unorm, Format::rg11b10_float, Format::d16_unorm,   Format::bc1_unorm,  Format::bc6h_ufloat};
        for (unsigned round = 0; round < 12 + (2 * others.size()); ++round) {
            const Format format = round < 12 ? Format::rgba16_float : others.at((round - 12) / 2);
            if (block_length(format) != 1 && own.dimensions == 1) {
                continue;
            }
            const ModelTexture image(shape.with(format), random);
            const Texture texture = image.upload(gpu.device);
            const Sampler sampler = sampler_of(round >= 12 && round % 2 == 0 ? 4 + (round / 2 % 4) : round, random);
            gpu.run(Dispatch(look)
                        .bind("image", texture)
                        .bind("depths", depth_texture)
                        .bind("filter", sampler)
                        .bind("comparer", sampler)
                        .bind("lookups", where)
                        .bind("results", results)
                        .threads(count));
            std::vector<float> worst(8);
            for (std::size_t i = 0; const std::array<Texel, 8>& got : read<std::array<Texel, 8>>(results)) {
                const auto expected = expected_of(image, depths, sampler, lookups[i++]);
                for (std::size_t way = 0; way < worst.size(); ++way) {
                    worst[way] = std::max(worst[way], distance(got.at(way), expected.at(way).value_or(got.at(way))));
                }
            }
            INFO(shape.name, " ", std::string(to_string(format)), ", round ", round, ": ", worst);
            CHECK(std::ranges::max(worst) < 0.03F);
        }
    }
}

GPU_TEST("a texture of the wrong shape or type, or a size that suits no shape, is refused with the cause") {
    const auto create = [&](const TextureDesc& desc) { return gpu.device.create_texture(desc); };
    refused(create({.size = {4, 5, 6}, .cube = true}), ErrorCode::invalid_argument, {"4 x 5 x 6", "square"});
    refused(create({.size = {4, 4, 12}, .cube = true}), ErrorCode::invalid_argument, {"cube"});
    refused(create({.size = {4, 4, 8}, .layered = true, .cube = true}), ErrorCode::invalid_argument, {"sixes"});
    refused(create({.size = {4, 2}, .dimensions = 1}), ErrorCode::invalid_argument, {"1D"});
    refused(create({.size = {4, 4, 4}, .dimensions = 3, .layered = true}), ErrorCode::invalid_argument, {"layered"});
    refused(create({.size = {4, 4, 1 << 20}, .layered = true}), ErrorCode::limit_exceeded, {"max_texture_layers"});
    refused(create({.size = {4, 4, 9}, .mip_levels = 4, .layered = true}), ErrorCode::invalid_argument, {"1 to 3"});
    refused(create({.size = {4}, .format = Format::bc1_unorm, .dimensions = 1}), ErrorCode::unsupported, {"1D", "bc1"});
    refused(create({.format = Format::d32_float, .render_target = true}), ErrorCode::unsupported, {"render targets"});

    const Texture blocks = ok(create({.size = {10, 6}, .format = Format::bc1_unorm, .name = "bricks"}));
    refused(blocks.read({{0, 2, 0}, {4, 4, 1}}), ErrorCode::misaligned, {"\"bricks\"", "4 x 4"});
    refused(blocks.read({{}, {4, 3, 1}}), ErrorCode::misaligned, {"whole blocks"});
    refused(blocks.clear({1, 1, 1, 1}), ErrorCode::unsupported, {"compressed"});
    CHECK(ok(blocks.read({{0, 8, 4}})).bytes == Bytes(8));

    TexelKernels kernels(gpu);
    const Buffer values = gpu.zeros<Texel>(1);
    const Texture layers = ok(create({.size = {1, 1, 1}, .layered = true}));
    const Texture integers = ok(create({.format = Format::r16_sint}));
    Dispatch load = kernels.over("load", all_shapes()[0], layers, {}, values).set("level", 0);
    refused(gpu.device.submit(CommandList().add(load)), ErrorCode::type_mismatch,
            {"takes a 2D texture", "is layered 2D"});
    refused(gpu.device.submit(CommandList().add(load.bind("image", integers))), ErrorCode::type_mismatch,
            {"float4", "r16_sint"});
    refused(integers.clear({40000}), ErrorCode::invalid_argument, {"r16_sint", "40000"});
}

}  // namespace
}  // namespace ingot::test::texture_shapes_test
