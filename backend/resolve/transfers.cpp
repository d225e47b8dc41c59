#include "backend/resolve/transfers.hpp"

#include "backend/resources/texel_box.hpp"
#include "support/texture_format.hpp"

#include <algorithm>

namespace ingot {
namespace {

bool overlap(const TexelBox& a, const TexelBox& b) {
    const auto meet = [](std::uint32_t first, std::uint32_t second, std::uint32_t length) {
        return std::max(first, second) - std::min(first, second) < length;
    };
    return a.storage == b.storage && a.origin.mip == b.origin.mip && meet(a.origin.x, b.origin.x, a.size.width) &&
           meet(a.origin.y, b.origin.y, a.size.height) && meet(a.origin.z, b.origin.z, a.size.depth);
}

bool differ_at_most_in_srgb(TextureFormat a, TextureFormat b) {
    const auto channels = [](TextureFormat format) { return to_string(format).substr(0, to_string(format).find('_')); };
    return a == b || (channels(a) == channels(b) && std::max(info_of(a).type, info_of(b).type) == ChannelType::srgb);
}

void copy_region(const TextureRecord& source, const TextureRegion& region, const TextureRecord& destination,
                 TexelPosition to, Work& work) {
    const TexelBox from = box_of(source, region);
    const TexelBox into = box_of(destination, {to, from.true_size});
    if (overlap(from, into)) {
        fail(ErrorCode::invalid_argument, "the two regions of {} overlap", source.describe());
    }
    copy_texels(from, into, work);
}

}  // namespace

void resolve(const command::Fill& fill, Resolution& into) {
    const BufferSpan span = span_of(into.buffer(fill.buffer), fill.offset, fill.size);
    into.work.fill(span.start(), span.size, fill.pattern);
}

void resolve(const command::Copy& copy, Resolution& into) {
    const BufferSpan source = span_of(into.buffer(copy.source), copy.source_offset, copy.size);
    const BufferSpan destination = span_of(into.buffer(copy.destination), copy.destination_offset, source.size);
    into.work.copy(source.start(), destination.start(), source.size);
}

void resolve(const HostWrite& write, Resolution& into) {
    into.work.write(span_of(into.buffer(write.buffer), write.offset, write.data.size()).start(), write.data);
}

void resolve(const command::TextureClear& clear, Resolution& into) {
    const TextureRecord& texture = into.texture(clear.texture);
    for (std::uint32_t mip = 0; mip < (clear.region ? 1 : texture.size()); ++mip) {
        fill_texels(box_of(texture, clear.region.value_or(TextureRegion{{mip}})), clear.color, into.work);
    }
}

void resolve(const command::TextureWrite& write, std::span<const std::byte> data, Resolution& into) {
    const TexelBox box = box_of(into.texture(write.texture), write.region);
    const TexelLayout layout = layout_of_data(box, write.layout, data.size());
    if (box.bytes() == 0) {
        return;
    }
    const driver::Location staged = into.work.reserve(Section::payload, box.bytes(), box.bytes());
    std::byte* next = into.work.data(Section::payload, staged);
    for (std::uint64_t z = 0; z < box.size.depth; ++z) {
        for (std::uint64_t y = 0; y < box.size.height; ++y) {
            next = std::copy_n(&data[layout.offset + (z * layout.slice_pitch) + (y * layout.row_pitch)],
                               box.row_bytes(), next);
        }
    }
    copy_texels(box, {staged}, box.packed(), true, into.work);
}

void resolve(const command::TextureCopy& copy, Resolution& into) {
    const TextureRecord& source = into.texture(copy.source);
    const TextureRecord& destination = into.texture(copy.destination);
    if (const TextureFormat from = source.texels().desc.format, to = destination.texels().desc.format;
        !differ_at_most_in_srgb(from, to)) {
        fail(ErrorCode::type_mismatch, "{} is {} and {} is {}; a copy does not convert", source.describe(),
             to_string(from), destination.describe(), to_string(to));
    }
    if ((source.texels().desc.dimensions == 1) != (destination.texels().desc.dimensions == 1)) {
        fail(ErrorCode::type_mismatch, "only one of {} and {} is 1D; copy through a buffer", source.describe(),
             destination.describe());
    }
    if (copy.region) {
        copy_region(source, *copy.region, destination, copy.to, into.work);
        return;
    }
    if (source.extent(0) != destination.extent(0) || copy.to != TexelPosition{}) {
        fail(ErrorCode::invalid_argument,
             "with no region a copy is between whole textures of one size; {} is {} and {} is {}", source.describe(),
             describe_extent(source.extent(0)), destination.describe(), describe_extent(destination.extent(0)));
    }
    for (std::uint32_t mip = 0; mip < source.size(); ++mip) {
        copy_region(source, {{mip}}, destination, {mip}, into.work);
    }
}

void resolve(const command::TexelCopy& copy, Resolution& into) {
    const TextureRecord& texture = into.texture(copy.texture);
    const BufferRecord& buffer = into.buffer(copy.buffer);
    const TexelBox box = box_of(texture, copy.region);
    const TexelLayout layout = complete_layout(box, copy.layout, buffer.size(), buffer.describe());
    const BufferSpan bytes = span_of(buffer, layout.offset, box.reach(layout));
    if (bytes.location().offset % box.texel_bytes != 0) {
        fail(ErrorCode::misaligned, "{} does not start at a multiple of the texel's {} bytes", buffer.describe(),
             box.texel_bytes);
    }
    if (box.bytes() != 0) {
        copy_texels(box, bytes.start(), layout, copy.to_texture, into.work);
    }
}

}  // namespace ingot
