#include "backend/cuda/image.hpp"

namespace ingot::cuda {
namespace {

CUarray_format block_format(TextureFormat format) {
    constexpr std::array formats{CU_AD_FORMAT_BC1_UNORM,      CU_AD_FORMAT_BC1_UNORM_SRGB, CU_AD_FORMAT_BC2_UNORM,
                                 CU_AD_FORMAT_BC2_UNORM_SRGB, CU_AD_FORMAT_BC3_UNORM,      CU_AD_FORMAT_BC3_UNORM_SRGB,
                                 CU_AD_FORMAT_BC4_UNORM,      CU_AD_FORMAT_BC4_SNORM,      CU_AD_FORMAT_BC5_UNORM,
                                 CU_AD_FORMAT_BC5_SNORM,      CU_AD_FORMAT_BC6H_UF16,      CU_AD_FORMAT_BC6H_SF16,
                                 CU_AD_FORMAT_BC7_UNORM,      CU_AD_FORMAT_BC7_UNORM_SRGB};
    return formats.at(static_cast<std::size_t>(format) - static_cast<std::size_t>(TextureFormat::bc1_unorm));
}

CUarray_format channel_format(const FormatInfo& format) {
    const std::uint32_t bits = format.bits_of(0);
    if (format.type == ChannelType::real) {
        return bits == 16 ? CU_AD_FORMAT_HALF : CU_AD_FORMAT_FLOAT;
    }
    if (format.type == ChannelType::snorm || format.type == ChannelType::sint) {
        return bits == 8    ? CU_AD_FORMAT_SIGNED_INT8
               : bits == 16 ? CU_AD_FORMAT_SIGNED_INT16
                            : CU_AD_FORMAT_SIGNED_INT32;
    }
    return bits == 8    ? CU_AD_FORMAT_UNSIGNED_INT8
           : bits == 16 ? CU_AD_FORMAT_UNSIGNED_INT16
                        : CU_AD_FORMAT_UNSIGNED_INT32;
}

/// Whether the array holds plain words, which the shader unpacks and filters.
bool is_packed(const FormatInfo& format) { return !format.has_even_channels() && format.packing != Packing::blocks; }

/// Whether the hardware gives the shader the stored integers.
bool reads_integers(const FormatInfo& format) { return format.is_integer() || is_packed(format); }

/// A 1D texture is a 2D array of one row, and a cube is a layered array.
CUDA_ARRAY3D_DESCRIPTOR describe(const TextureDesc& desc) {
    const FormatInfo& format = info_of(desc.format);
    const bool has_layers = desc.layered || desc.cube;
    return {
        .Width = desc.size.width,
        .Height = desc.size.height,
        .Depth = desc.dimensions == 3 || has_layers ? desc.size.depth : 0,
        .Format = format.has_even_channels() ? channel_format(format)
                  : is_packed(format)        ? CU_AD_FORMAT_UNSIGNED_INT32
                                             : block_format(desc.format),
        .NumChannels = is_packed(format) ? 1 : format.channels,
        .Flags = (format.can_be_stored() ? CUDA_ARRAY3D_SURFACE_LDST : 0U) | (has_layers ? CUDA_ARRAY3D_LAYERED : 0U)};
}

/// As `IngotFormat` in shaders/cuda/texels.cuh takes it.
std::uint32_t format_word(const FormatInfo& format) {
    return format.channels | format.bytes << 8 | static_cast<std::uint32_t>(format.type) << 16 |
           static_cast<std::uint32_t>(format.packing) << 24;
}

/// The flags of an engine's array, if it is what the engine says.
unsigned check_wrapped(CUarray array, const CUDA_ARRAY3D_DESCRIPTOR& said) {
    CUDA_ARRAY3D_DESCRIPTOR is{};
    check(api().cuArray3DGetDescriptor(&is, array), "cuArray3DGetDescriptor");
    if (is.Width != said.Width || is.Height != said.Height || is.Depth != said.Depth || is.Format != said.Format ||
        is.NumChannels != said.NumChannels) {
        fail(ErrorCode::type_mismatch,
             "its description does not fit the array, which is {} x {} x {} with {} channels of CUarray_format {}",
             is.Width, is.Height, is.Depth, is.NumChannels, static_cast<int>(is.Format));
    }
    if (((is.Flags ^ said.Flags) & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0) {
        fail(ErrorCode::type_mismatch,
             "a layered or cube texture needs an array with CUDA_ARRAY3D_LAYERED, and no texture takes one with "
             "CUDA_ARRAY3D_CUBEMAP");
    }
    return is.Flags;
}

}  // namespace

Image::Image(CUcontext context, const driver::ImageDesc& desc)
    : imported_(context),
      array_(context),
      record_{.size = desc.texture.size, .format = format_word(info_of(desc.texture.format))} {
    static_assert(sizeof(Record) == 184 && sizeof(Record) <= max_record_bytes);
    const Current current(context);
    const std::uint32_t count = desc.texture.mip_levels;
    CUDA_ARRAY3D_DESCRIPTOR shape = describe(desc.texture);
    if (desc.wrapped != nullptr) {
        native_ = {desc.wrapped->cuda_mipmapped_array, desc.wrapped->cuda_array};
        if (native_.cuda_mipmapped_array == nullptr && (native_.cuda_array == nullptr || count != 1)) {
            fail(ErrorCode::invalid_argument, "on CUDA it needs a cuda_mipmapped_array, or for one level a cuda_array");
        }
    } else if (desc.imported != nullptr) {
        if ((shape.Flags & CUDA_ARRAY3D_LAYERED) != 0) {
            fail(ErrorCode::unsupported,
                 "CUDA cannot import a layered or cube texture, whose texels it would look for in other places than "
                 "Vulkan has them; share each layer as a texture of its own, or share a buffer");
        }
        import_memory(*desc.imported, imported_);
        shape.Flags |= desc.texture.render_target ? CUDA_ARRAY3D_COLOR_ATTACHMENT : 0U;
        const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC mapping{.arrayDesc = shape, .numLevels = count};
        check(api().cuExternalMemoryGetMappedMipmappedArray(array_.out(), imported_.get(), &mapping),
              "cuExternalMemoryGetMappedMipmappedArray");
        native_ = {array_.get()};
    } else {
        check(api().cuMipmappedArrayCreate(array_.out(), &shape, count), "cuMipmappedArrayCreate");
        native_ = {array_.get()};
    }

    levels_.assign(count, static_cast<CUarray>(native_.cuda_array));
    for (std::uint32_t mip = 0; mip < count && native_.cuda_mipmapped_array != nullptr; ++mip) {
        check(api().cuMipmappedArrayGetLevel(&levels_[mip], static_cast<CUmipmappedArray>(native_.cuda_mipmapped_array),
                                             mip),
              "cuMipmappedArrayGetLevel");
    }
    if (desc.wrapped != nullptr) {
        shape.Flags &= check_wrapped(levels_[0], shape);
    }
    for (std::uint32_t mip = 0; mip < count && (shape.Flags & CUDA_ARRAY3D_SURFACE_LDST) != 0; ++mip) {
        CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY};
        resource.res.array.hArray = levels_[mip];
        check(api().cuSurfObjectCreate(surfaces_.emplace_back(context).out(), &resource), "cuSurfObjectCreate");
        record_.surfaces.at(mip) = surfaces_.back().get();
    }
    const FormatInfo& format = info_of(desc.texture.format);
    constexpr std::array wraps{CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_CLAMP,
                               CU_TR_ADDRESS_MODE_BORDER};
    for (std::size_t i = 0; i < wraps.size() && !reads_integers(format); ++i) {
        record_.objects.at(i) = add_object(context, format, CU_TR_FILTER_MODE_LINEAR, wraps.at(i));
    }
    record_.objects.back() = add_object(context, format, CU_TR_FILTER_MODE_POINT, CU_TR_ADDRESS_MODE_CLAMP);
}

CUtexObject Image::add_object(CUcontext context, const FormatInfo& format, CUfilter_mode filter, CUaddress_mode wrap) {
    CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY};
    resource.res.array.hArray = levels_[0];
    if (levels_.size() > 1) {
        resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        resource.res.mipmap.hMipmappedArray = static_cast<CUmipmappedArray>(native_.cuda_mipmapped_array);
    }
    const unsigned reading = format.type == ChannelType::srgb ? CU_TRSF_SRGB
                             : reads_integers(format)         ? CU_TRSF_READ_AS_INTEGER
                                                              : 0;
    const CUDA_TEXTURE_DESC sampling{.addressMode = {wrap, wrap, wrap},
                                     .filterMode = filter,
                                     .flags = CU_TRSF_NORMALIZED_COORDINATES | reading,
                                     .mipmapFilterMode = CU_TR_FILTER_MODE_POINT,
                                     .maxMipmapLevelClamp = static_cast<float>(levels_.size() - 1)};
    check(api().cuTexObjectCreate(objects_.emplace_back(context).out(), &resource, &sampling, nullptr),
          "cuTexObjectCreate");
    return objects_.back().get();
}

CUDA_MEMCPY3D parameters_of(const driver::ImageCopy& copy) {
    CUDA_MEMCPY3D all{.WidthInBytes = std::size_t{copy.size.width} * copy.texel_bytes,
                      .Height = copy.size.height,
                      .Depth = copy.size.depth};
    const auto describe_side = [&](const auto& side, auto& type, auto& array, auto& x, auto& y, auto& z, auto& address,
                                   auto& pitch, auto& rows) {
        if (const auto* image = std::get_if<driver::ImagePlace>(&side)) {
            type = CU_MEMORYTYPE_ARRAY;
            array = static_cast<const Image*>(image->image)->level(image->origin.mip);
            x = std::size_t{image->origin.x} * copy.texel_bytes;
            y = image->origin.y;
            z = image->origin.z;
        } else {
            const auto& linear = std::get<driver::LinearPlace>(side);
            type = CU_MEMORYTYPE_UNIFIED;
            address = linear.start.address();
            pitch = linear.row_pitch;
            rows = linear.slice_rows;
        }
    };
    describe_side(copy.source, all.srcMemoryType, all.srcArray, all.srcXInBytes, all.srcY, all.srcZ, all.srcDevice,
                  all.srcPitch, all.srcHeight);
    describe_side(copy.destination, all.dstMemoryType, all.dstArray, all.dstXInBytes, all.dstY, all.dstZ, all.dstDevice,
                  all.dstPitch, all.dstHeight);
    return all;
}

}  // namespace ingot::cuda
