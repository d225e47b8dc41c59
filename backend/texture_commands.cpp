#include "backend/texture_commands.hpp"

#include "support/basics.hpp"
#include "support/texture_format.hpp"

#include <algorithm>
#include <cstring>

namespace ingot {
namespace {

std::string to_text(Extent size) { return fmt::format("{} x {} x {}", size.width, size.height, size.depth); }

void touch(const TextureRecord& texture, const TexelBox& box, bool writes, Job& job) {
    job.footprint.touch({texture.storage.get(), box.origin.mip, std::min<std::uint64_t>(box.bytes(), 1)}, writes);
}

/// Notes the access too.
driver::ImagePlace use(const TexelBox& box, bool writes, Work& work) {
    const std::uint64_t level = box.storage->allocation->address() + box.origin.mip;
    work.access({level, level + 1}, writes);
    return {box.storage->texels->image.get(), box.origin};
}

/// From the first texel to the end of the last.
std::uint64_t reach(const TexelBox& box, const TexelLayout& layout) {
    return box.bytes() == 0 ? 0
                            : ((box.size.depth - 1) * layout.slice_pitch) + ((box.size.height - 1) * layout.row_pitch) +
                                  box.row_bytes();
}

void copy_linear(const TexelBox& box, driver::Location start, const TexelLayout& layout, bool to_texture, Work& work) {
    const driver::LinearPlace linear{start, static_cast<std::uint32_t>(layout.row_pitch),
                                     static_cast<std::uint32_t>(layout.slice_pitch / layout.row_pitch)};
    work.access({start.address(), start.address() + reach(box, layout)}, !to_texture);
    const driver::ImagePlace image = use(box, to_texture, work);
    work.add(to_texture ? driver::ImageCopy{linear, image, box.size, box.texel_bytes}
                        : driver::ImageCopy{image, linear, box.size, box.texel_bytes});
}

TexelLayout packed(const TexelBox& box) { return {0, box.row_bytes(), box.row_bytes() * box.size.height}; }

bool overlap(const TexelBox& a, const TexelBox& b) {
    const auto meet = [](std::uint32_t first, std::uint32_t second, std::uint32_t length) {
        return std::max(first, second) - std::min(first, second) < length;
    };
    return a.storage == b.storage && a.origin.mip == b.origin.mip && meet(a.origin.x, b.origin.x, a.size.width) &&
           meet(a.origin.y, b.origin.y, a.size.height) && meet(a.origin.z, b.origin.z, a.size.depth);
}

void copy_region(const TextureRecord& source, const TextureRegion& region, const TextureRecord& destination,
                 TexelPosition to, Job& job) {
    const TexelBox from = box_of(source, region);
    const TexelBox into = box_of(destination, {to, from.size});
    if (overlap(from, into)) {
        fail(ErrorCode::invalid_argument, "the two regions of {} overlap", source.describe());
    }
    touch(source, from, false, job);
    touch(destination, into, true, job);
    if (job.work != nullptr && from.bytes() != 0) {
        job.work->add(
            driver::ImageCopy{use(from, false, *job.work), use(into, true, *job.work), from.size, from.texel_bytes});
    }
}

}  // namespace

void TexelBox::for_each_band(std::uint64_t most_bytes, const std::function<void(TexelPosition, Extent)>& visit) const {
    if (bytes() == 0) {
        return;
    }
    const auto rows = static_cast<std::uint32_t>(std::max<std::uint64_t>(most_bytes / row_bytes(), 1));
    const std::uint32_t slices = std::max(rows / size.height, 1U);
    for (std::uint32_t z = 0; z < size.depth; z += slices) {
        for (std::uint32_t y = 0; y < size.height; y += rows) {
            visit({0, 0, y, z}, {size.width, std::min(rows, size.height - y), std::min(slices, size.depth - z)});
        }
    }
}

TexelBox box_of(const TextureRecord& texture, const TextureRegion& region) {
    const auto [mip, x, y, z] = region.origin;
    if (mip >= texture.size()) {
        fail(ErrorCode::out_of_range, "{} has {} mip levels, and so no level {}", texture.describe(), texture.size(),
             mip);
    }
    const Extent whole = texture.extent(mip);
    const auto along = [&](char axis, std::uint32_t start, std::uint32_t length, std::uint32_t limit) {
        if (start > limit || (length != remaining && length > limit - start)) {
            fail(ErrorCode::out_of_range, "the region ends at {} = {}, but level {} of {} is {}", axis,
                 std::uint64_t{start} + (length == remaining ? 0 : length), mip, texture.describe(), to_text(whole));
        }
        return std::min(length, limit - start);
    };
    return {texture.storage.get(),
            {texture.levels().first + mip, x, y, z},
            {along('x', x, region.size.width, whole.width), along('y', y, region.size.height, whole.height),
             along('z', z, region.size.depth, whole.depth)},
            texel_bytes(texture.texels().desc.format)};
}

TexelLayout complete_layout(const TexelBox& box, TexelLayout layout, std::uint64_t available, std::string_view where) {
    constexpr std::uint64_t most_pitch = gib;
    constexpr std::uint64_t most_rows = std::uint64_t{1} << 17;
    layout.row_pitch =
        layout.row_pitch != 0 ? layout.row_pitch : std::max<std::uint64_t>(box.row_bytes(), box.texel_bytes);
    layout.slice_pitch = layout.slice_pitch != 0 ? layout.slice_pitch : layout.row_pitch * box.size.height;
    if (layout.row_pitch > most_pitch || layout.slice_pitch / layout.row_pitch > most_rows) {
        fail(ErrorCode::limit_exceeded, "a row pitch is at most {} bytes, and a slice pitch {} rows", most_pitch,
             most_rows);
    }
    if (layout.offset % box.texel_bytes != 0 || layout.row_pitch % box.texel_bytes != 0 ||
        layout.slice_pitch % layout.row_pitch != 0) {
        fail(ErrorCode::misaligned,
             "the offset ({}) and the row pitch ({}) must be multiples of the texel's {} bytes, and the slice pitch "
             "({}) of the row pitch",
             layout.offset, layout.row_pitch, box.texel_bytes, layout.slice_pitch);
    }
    if (layout.row_pitch < box.row_bytes() || layout.slice_pitch / layout.row_pitch < box.size.height) {
        fail(ErrorCode::invalid_argument,
             "a row pitch of {} and a slice pitch of {} are too small for {} texels of {} bytes", layout.row_pitch,
             layout.slice_pitch, to_text(box.size), box.texel_bytes);
    }
    if (layout.offset > available || reach(box, layout) > available - layout.offset) {
        fail(ErrorCode::out_of_range, "{} texels need {} bytes at offset {}, but {} has {}", to_text(box.size),
             reach(box, layout), layout.offset, where, available);
    }
    return layout;
}

TexelLayout layout_of_data(const TexelBox& box, const TexelLayout& layout, std::uint64_t size) {
    if (layout.offset == 0 && layout.row_pitch == 0 && layout.slice_pitch == 0 && size > box.bytes()) {
        fail(ErrorCode::out_of_range,
             "{} texels are {} bytes, but the data has {}; it is not converted, and a part of it needs a layout",
             to_text(box.size), box.bytes(), size);
    }
    return complete_layout(box, layout, size, "the data");
}

void fill_texels(const TexelBox& box, const Color& color, Work& work) {
    std::array<std::byte, 16> pattern = encode_texel(box.storage->texels->desc.format, color);
    for (std::size_t i = box.texel_bytes; i < pattern.size(); ++i) {
        pattern.at(i) = pattern.at(i - box.texel_bytes);
    }
    const std::uint64_t size = align_up(std::min(box.bytes(), Work::largest_bounce), pattern.size());
    const driver::Location band = work.bounce(size);
    if (std::equal(pattern.begin() + 4, pattern.end(), pattern.begin())) {
        std::uint32_t word = 0;
        std::memcpy(&word, pattern.data(), sizeof word);
        work.fill(band, size, word);
    } else {
        std::vector<std::byte> start(std::min(size, 4 * kib));
        for (std::size_t i = 0; i < start.size(); ++i) {
            start[i] = pattern.at(i % pattern.size());
        }
        work.write(band, start);
        for (std::uint64_t done = start.size(); done < size; done *= 2) {
            work.copy(band, band + done, std::min(done, size - done));
        }
    }
    box.for_each_band(size, [&](TexelPosition at, Extent extent) {
        const TexelBox part{box.storage,
                            {box.origin.mip, box.origin.x, box.origin.y + at.y, box.origin.z + at.z},
                            extent,
                            box.texel_bytes};
        copy_linear(part, band, packed(part), true, work);
    });
}

void resolve(const DeviceCore& device, const command::TextureClear& clear, Job& job) {
    const TextureRecord& texture = job.see(device.textures.get(clear.texture).get());
    encode_texel(texture.texels().desc.format, clear.color);
    for (std::uint32_t mip = 0; mip < (clear.region ? 1 : texture.size()); ++mip) {
        const TexelBox box = box_of(texture, clear.region.value_or(TextureRegion{{mip}}));
        touch(texture, box, true, job);
        if (job.work != nullptr) {
            fill_texels(box, clear.color, *job.work);
        }
    }
}

void resolve(const DeviceCore& device, const command::TextureWrite& write, std::span<const std::byte> data, Job& job) {
    const TextureRecord& texture = job.see(device.textures.get(write.texture).get());
    const TexelBox box = box_of(texture, write.region);
    const TexelLayout layout = layout_of_data(box, write.layout, data.size());
    touch(texture, box, true, job);
    if (job.work == nullptr || box.bytes() == 0) {
        return;
    }
    const driver::Location staged = job.work->add_host_scratch(box.bytes());
    std::byte* next = job.work->data(staged);
    for (std::uint64_t z = 0; z < box.size.depth; ++z) {
        for (std::uint64_t y = 0; y < box.size.height; ++y) {
            next = std::copy_n(&data[layout.offset + (z * layout.slice_pitch) + (y * layout.row_pitch)],
                               box.row_bytes(), next);
        }
    }
    copy_linear(box, staged, packed(box), true, *job.work);
}

void resolve(const DeviceCore& device, const command::TextureCopy& copy, Job& job) {
    const TextureRecord& source = job.see(device.textures.get(copy.source).get());
    const TextureRecord& destination = job.see(device.textures.get(copy.destination).get());
    const auto stored_as = [](TextureFormat format) {
        return format == TextureFormat::rgba8_srgb ? TextureFormat::rgba8_unorm : format;
    };
    if (const TextureFormat from = source.texels().desc.format, to = destination.texels().desc.format;
        stored_as(from) != stored_as(to)) {
        fail(ErrorCode::type_mismatch, "{} is {} and {} is {}; a copy does not convert", source.describe(),
             to_string(from), destination.describe(), to_string(to));
    }
    if (copy.region) {
        copy_region(source, *copy.region, destination, copy.to, job);
        return;
    }
    if (source.extent(0) != destination.extent(0) || copy.to != TexelPosition{}) {
        fail(ErrorCode::invalid_argument,
             "with no region a copy is between whole textures of one size; {} is {} and {} is {}", source.describe(),
             to_text(source.extent(0)), destination.describe(), to_text(destination.extent(0)));
    }
    for (std::uint32_t mip = 0; mip < source.size(); ++mip) {
        copy_region(source, {{mip}}, destination, {mip}, job);
    }
}

void resolve(const DeviceCore& device, const command::TexelCopy& copy, Job& job) {
    const TextureRecord& texture = job.see(device.textures.get(copy.texture).get());
    const BufferRecord& buffer = job.see(device.buffers.get(copy.buffer).get());
    const TexelBox box = box_of(texture, copy.region);
    const TexelLayout layout = complete_layout(box, copy.layout, buffer.size(), buffer.describe());
    const BufferSpan bytes = span_of(buffer, layout.offset, reach(box, layout));
    if (bytes.location().offset % box.texel_bytes != 0) {
        fail(ErrorCode::misaligned, "{} does not start at a multiple of the texel's {} bytes", buffer.describe(),
             box.texel_bytes);
    }
    touch(texture, box, copy.to_texture, job);
    job.footprint.touch(bytes, !copy.to_texture);
    if (job.work != nullptr && box.bytes() != 0) {
        copy_linear(box, bytes.location(), layout, copy.to_texture, *job.work);
    }
}

}  // namespace ingot
