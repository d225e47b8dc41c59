// Textures' lives, and the commands and nodes that move their texels.
#include "support/basics.hpp"
#include "support/texture_format.hpp"
#include "tests/support/texels.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::test::texture_command_test {
namespace {

using Format = TextureFormat;

Words words_of(const TextureData& data) {
    Words words(data.bytes.size() / 4);
    std::memcpy(words.data(), data.bytes.data(), data.bytes.size());
    return words;
}

Extent in_blocks(Extent size, std::uint32_t block) {
    return {divide_up(size.width, block), divide_up(size.height, block), size.depth};
}

/// Calls `visit` with each row of a region of the model, and its place among the region's rows and slices.
template <class Visit>
void for_each_row(ModelTexture& model, const TextureRegion& region, const Visit& visit) {
    const auto [mip, x, y, z] = region.origin;
    const std::uint32_t block = block_length(model.desc.format);
    const Extent size = in_blocks(model.desc.mip_extent(mip), block);
    const Extent part = in_blocks(region.size, block);
    const std::size_t texel = texel_bytes(model.desc.format);
    for (std::size_t slice = 0; slice < part.depth; ++slice) {
        for (std::size_t row = 0; row < part.height; ++row) {
            visit(std::span(model.levels[mip])
                      .subspan((((((z + slice) * size.height) + (y / block) + row) * size.width) + (x / block)) * texel,
                               part.width * texel),
                  row, slice);
        }
    }
}

GPU_TEST("random writes and copies of regions equal a model, in every format") {
    std::mt19937 random(4);
    const auto below = [&](std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    for (std::uint32_t round = 0; round < 2 * all_texture_formats.size(); ++round) {
        const Format format = all_texture_formats.at(round / 2);
        INFO(std::string(to_string(format)), " ", round);
        const std::uint32_t block = block_length(format);
        const bool is_layered = round % 4 == 3;
        const TextureDesc desc{.size = {21, 19, round % 2 == 0 ? 1U : 6U},
                               .format = format,
                               .dimensions = is_layered ? 2 : 2 + (round % 2),
                               .mip_levels = 3,
                               .layered = is_layered};
        std::array models{ModelTexture(desc, random), ModelTexture(desc, random)};
        const std::array textures{models[0].upload(gpu.device), models[1].upload(gpu.device)};
        const Buffer buffer = ok(gpu.device.create_buffer({.size = 1 << 16}));
        CommandList list;
        for (std::uint32_t step = 0; step < 12; ++step) {
            const std::uint32_t mip = below(3);
            const Extent texels = desc.mip_extent(mip);
            const Extent whole{texels.width / block, texels.height / block, texels.depth};
            const Extent size{1 + below(whole.width), 1 + below(whole.height), 1 + below(whole.depth)};
            const auto region = [&] {
                return TextureRegion{
                    {mip, block * below(whole.width - size.width + 1), block * below(whole.height - size.height + 1),
                     below(whole.depth - size.depth + 1)},
                    {block * size.width, block * size.height, size.depth}};
            };
            const TextureRegion from = region();
            const TextureRegion to = region();
            TexelLayout layout{std::uint64_t{texel_bytes(format)} * below(9),
                               std::uint64_t{texel_bytes(format)} * (size.width + below(4))};
            layout.slice_pitch = layout.row_pitch * (size.height + below(3));
            const std::size_t source = below(2);
            Bytes bytes(1 << 16);
            const auto at = [&](std::size_t row, std::size_t slice) {
                return &bytes[layout.offset + (slice * layout.slice_pitch) + (row * layout.row_pitch)];
            };
            for_each_row(models.at(source), from,
                         [&](auto own, auto row, auto slice) { std::ranges::copy(own, at(row, slice)); });
            for_each_row(models.at(1 - source), to,
                         [&](auto own, auto row, auto slice) { std::copy_n(at(row, slice), own.size(), own.begin()); });
            if (step % 3 == 0) {
                list.copy_texture(textures.at(source), textures.at(1 - source), from, to.origin);
            } else if (step % 3 == 1) {
                list.copy_from_texture(textures.at(source), buffer, from, layout)
                    .copy_to_texture(buffer, textures.at(1 - source), to, layout);
            } else {
                list.write_texture(textures.at(1 - source), bytes, to, layout);
            }
        }
        ok(gpu.device.submit(list));
        for (std::uint32_t i = 0; i < 6; ++i) {
            const TextureData data = ok(textures.at(i % 2).read({{i / 2}}));
            CHECK((data.bytes == models.at(i % 2).levels[i / 2]));
            CHECK(data.row_pitch ==
                  std::uint64_t{texel_bytes(format)} * in_blocks(desc.mip_extent(i / 2), block).width);
        }
    }
}

GPU_TEST("a texture starts as zeros, and a clear gives its colour in every format") {
    for (const Format format : all_texture_formats) {
        INFO(std::string(to_string(format)));
        const Texture texture = ok(gpu.device.create_texture({.size = {70, 33}, .format = format, .mip_levels = 2}));
        const FormatInfo& info = info_of(format);
        const Extent stored = in_blocks({35, 16}, block_length(format));
        CHECK((ok(texture.read({{1}})).bytes == Bytes(std::size_t{stored.width} * stored.height * info.bytes)));
        if (info.packing == Packing::blocks) {
            continue;
        }
        if (format == Format::r32_uint) {
            ok(texture.clear({4294967295.0}));
            CHECK(words_of(ok(texture.read({{1}}))) == Words(std::size_t{35} * 16, 0xffffffff));
            refused(texture.clear({0.5}), ErrorCode::invalid_argument, {"r32_uint", "0.5"});
            continue;
        }
        const float sign = info.type == ChannelType::snorm || info.type == ChannelType::sint ? -1 : 1;
        const Texel colour =
            info.is_integer() ? Texel{100 * sign, 7, 0, 3} : Texel{0.2F * sign, 0.4F, 0.625F, 2.0F / 3};
        gpu.run(CommandList()
                    .clear_texture(texture, {colour[0], colour[1], colour[2], colour[3]})
                    .clear_texture(texture, {1, 1, 1, 1}, TextureRegion{{1, 30, 15}}));
        const Bytes bytes = ok(texture.read({{1}})).bytes;
        Texel expected{0, 0, 0, 1};
        std::copy_n(colour.begin(), channel_count(format), expected.begin());
        const std::size_t edge = (15 * 35) + 30;
        CHECK(distance(decode(format, &bytes[(edge - 1) * texel_bytes(format)]), expected) < 0.005F);
        CHECK(decode(format, &bytes[edge * texel_bytes(format)])[0] == 1);
    }
}

GPU_TEST("a large compressed texture whose sides are not whole blocks is written in pieces, and copied") {
    std::mt19937 random(6);
    const TextureDesc desc{.size = {3001, 1502}, .format = Format::bc7_unorm};
    Bytes blocks(std::size_t{751} * 376 * 16);
    std::ranges::generate(blocks, [&] { return static_cast<std::byte>(random()); });
    const Texture texture = ok(gpu.device.create_texture(desc));
    const Texture twin = ok(gpu.device.create_texture({desc.size, Format::bc7_srgb}));
    ok(texture.write(blocks));
    gpu.run(CommandList().copy_texture(texture, twin));
    const TextureData data = ok(twin.read());
    CHECK(data.size == desc.size);
    CHECK((data.bytes == blocks));
    refused(gpu.device.submit(
                CommandList().copy_texture(texture, ok(gpu.device.create_texture({desc.size, Format::bc3_unorm})))),
            ErrorCode::type_mismatch, {"bc7_unorm", "bc3_unorm"});
}

GPU_TEST("large textures are cleared, written and read in pieces") {
    for (const Extent size : {Extent{3001, 1500}, Extent{1100, 1000, 5}}) {
        const Texture texture = ok(gpu.device.create_texture(
            {.size = size, .format = Format::r32_uint, .dimensions = size.depth == 1 ? 2U : 3U}));
        const Words values = sequence(std::size_t{size.width} * size.height * size.depth, 1, 7);
        ok(texture.write(std::span(values)));
        CHECK(words_of(ok(texture.read())) == values);
        ok(texture.clear({9}));
        CHECK(words_of(ok(texture.read())) == Words(values.size(), 9));
    }
}

GPU_TEST("textures count against memory and slots, and their texels outlive them for views and submitted work") {
    const Device device = gpu.another_device({.memory_budget = 8 << 20});
    const std::uint32_t free = ok(device.bindless_slots(SlotCategory::texture)).free;
    {
        std::optional<Texture> texture =
            ok(device.create_texture({.size = {1024, 1024}, .format = Format::r32_uint, .mip_levels = 2}));
        CHECK(ok(device.memory_stats()).device.live == 5 << 20);
        refused(device.create_texture({.size = {1024, 1024}, .name = "second"}), ErrorCode::out_of_memory,
                {"\"second\""});
        const TextureHandle view = ok(gpu.backend->create_texture_view(*texture, {1}));
        const TextureHandle dead = *texture;
        const Buffer result = ok(device.create_buffer<std::uint32_t>(1));
        ok(texture->clear({5}));
        texture.reset();
        refused(device.submit(CommandList().clear_texture(dead)), ErrorCode::stale_handle, {"texture was destroyed"});
        ok(device.submit(CommandList().copy_from_texture(view, result, {{0, 511, 511}})));
        gpu.backend->destroy_texture(view);
        CHECK(read(result) == Words{5});
    }
    ok(device.wait_idle());
    CHECK(ok(device.memory_stats()).device.live == 0);
    CHECK(ok(device.bindless_slots(SlotCategory::texture)).free == free);
}

GPU_TEST("a wrong description, region, layout or binding of a texture is refused") {
    const auto create = [&](const TextureDesc& desc) { return gpu.device.create_texture(desc); };
    refused(create({.size = {0, 4}, .name = "flat"}), ErrorCode::invalid_argument, {"\"flat\"", "0 x 4"});
    refused(create({.size = {4, 4, 4}}), ErrorCode::invalid_argument, {"2D"});
    refused(create({.size = {4, 4}, .mip_levels = 4}), ErrorCode::invalid_argument, {"1 to 3"});
    refused(create({.size = {1 << 20, 1}}), ErrorCode::limit_exceeded, {"max_texture_size_2d"});
    refused(create({.format = static_cast<Format>(77)}), ErrorCode::unsupported, {"unknown format"});

    const Texture texture = ok(create({.size = {8, 8}, .mip_levels = 2, .name = "photo"}));
    const Texture counts = ok(create({.size = {8, 8}, .format = Format::r32_uint, .name = "counts"}));
    const Buffer buffer = gpu.zeros(64, {.name = "rows"});
    const auto submit = [&](const CommandList& list) { return gpu.device.submit(list); };
    const Words data(64, 1);
    refused(texture.view({1, 2}), ErrorCode::out_of_range, {"\"photo\"", "2 mip levels"});
    refused(texture.read({{2}}), ErrorCode::out_of_range, {"no level 2"});
    refused(texture.read({{1, 3}, {2, 1, 1}}), ErrorCode::out_of_range, {"x = 5", "4 x 4"});
    refused(texture.write(std::span(data).first(63)), ErrorCode::out_of_range, {"256 bytes", "252"});
    refused(texture.write(std::span(data), {}, {.row_pitch = 28}), ErrorCode::invalid_argument, {"28"});
    refused(texture.write(std::span(data), {}, {.row_pitch = to_end}), ErrorCode::limit_exceeded);
    refused(submit(CommandList().copy_to_texture(buffer, texture, {{1}}, {.offset = 2})), ErrorCode::misaligned);
    refused(submit(CommandList().clear_texture(texture, {1}).copy_from_texture(texture, buffer, {}, {.offset = 4})),
            ErrorCode::out_of_range, {"command 1", "\"rows\""});
    refused(submit(CommandList().copy_texture(texture, counts)), ErrorCode::type_mismatch, {"r32_uint"});
    refused(submit(CommandList().copy_texture(texture, texture, TextureRegion{{}, {4, 4, 1}}, {0, 3, 3})),
            ErrorCode::invalid_argument, {"overlap"});
    CHECK(words_of(ok(texture.read())) == Words(64));
    CHECK(ok(texture.read({{0, 8}})).bytes.empty());

    Dispatch shift(gpu.load("textures.slang", "shift"));
    shift.bind("to", counts).set("salt", 0).groups(1);
    refused(submit(CommandList().add(shift.bind("from", texture))), ErrorCode::type_mismatch,
            {"\"from\"", "uint", "rgba8_unorm"});
    refused(submit(CommandList().add(shift.bind("from", buffer))), ErrorCode::type_mismatch, {"takes a texture"});
    refused(shift.bind("from", Sampler{}).check(), ErrorCode::type_mismatch, {"no sampler"});
    refused(submit(CommandList().set_pipeline(gpu.load("steps.slang", "census")).bind({texture}).dispatch({})),
            ErrorCode::type_mismatch, {"got a texture"});
}

GPU_TEST("a scheme swaps, clears, copies, rebinds and withdraws textures") {
    constexpr std::uint32_t side = 64;
    const TextureDesc desc{.size = {side, side}, .format = Format::r32_uint};
    const PingPong pair(ok(gpu.device.create_texture(desc)), ok(gpu.device.create_texture(desc)));
    const Buffer upload = gpu.zeros(std::uint64_t{side} * side);
    std::optional<Texture> kept = ok(gpu.device.create_texture(desc));
    Scheme frame(gpu.device);
    const Deposit input = frame.deposit(upload);
    frame.copy_to_texture("upload", upload, pair.current());
    frame.clear_texture("corner", pair.current(), {7}, TextureRegion{{}, {1, 1, 1}});
    const ComputePipeline shift = gpu.load("textures.slang", "shift");
    frame.repeat(41, [&](const Repeat& round) {
        frame.node("shift", shift)
            .bind(pair.current())
            .bind(pair.next())
            .set("salt", round.index())
            .threads(side, side);
        frame.swap(pair);
    });
    Node keep = frame.copy_texture("keep", pair.current(), *kept);
    frame.copy_from_texture("download", pair.current(), upload);
    const Withdrawal output = frame.withdraw_texture(pair.current());

    for (std::uint32_t turn = 0; turn < 6; ++turn) {
        Words expected = sequence(std::size_t{side} * side, turn, 5);
        ok(input.write(std::span(expected)));
        expected[0] = 7;
        for (std::uint32_t round = 0; round < 41; ++round) {
            for (auto row = expected.begin(); row != expected.end(); row += side) {
                std::rotate(row, row + 1, row + side);
                std::for_each(row, row + side, [&](std::uint32_t& value) { value = (value * 3) + round; });
            }
        }
        if (turn == 4) {
            CHECK(frame.counters().replays == 2);
            kept = ok(gpu.device.create_texture(desc));
            refused(frame.submit(), ErrorCode::stale_handle, {"\"keep\"", "texture"});
            keep.bind("destination", *kept);
        }
        CHECK(ok(output.claim(ok(frame.submit())).read<std::uint32_t>()) == expected);
        CHECK(words_of(ok(kept->read())) == expected);
        CHECK(words_of(ok(pair.texture().read())) == expected);
        CHECK(read(upload) == expected);
    }
    keep.bind("destination", upload);
    refused(frame.submit(), ErrorCode::type_mismatch, {"\"keep\"", "needs a texture"});
}

GPU_TEST("nodes on different levels of a texture are not ordered") {
    const Texture texture =
        ok(gpu.device.create_texture({.size = {32, 32}, .format = Format::r32_uint, .mip_levels = 3}));
    const std::array levels{ok(texture.mip(0)), ok(texture.mip(1)), ok(texture.mip(2))};
    const ComputePipeline shift = gpu.load("textures.slang", "shift");
    Scheme frame(gpu.device);
    frame.clear_texture("first", levels[0], {1});
    frame.clear_texture("third", levels[2], {2});
    frame.node("second", shift).bind(levels[0]).bind(levels[1]).set("salt", 1).threads(16, 16);
    const std::string drawing = ok(frame.graphviz());
    CHECK(contains(drawing, "n0 -> n2"));
    CHECK(!contains(drawing, "n1 ->"));
    ok(frame.submit());
    CHECK(words_of(ok(levels[1].read())) == Words(256, 4));
}

}  // namespace
}  // namespace ingot::test::texture_command_test
