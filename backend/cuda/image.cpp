#include "backend/cuda/image.hpp"

namespace ingot::cuda {
namespace {

CUDA_ARRAY3D_DESCRIPTOR describe(const TextureDesc& desc) {
    const std::uint32_t bytes = texel_bytes(desc.format) / channel_count(desc.format);
    const CUarray_format wide =
        desc.format == TextureFormat::r32_uint ? CU_AD_FORMAT_UNSIGNED_INT32 : CU_AD_FORMAT_FLOAT;
    const unsigned storage = desc.format != TextureFormat::rgba8_srgb ? CUDA_ARRAY3D_SURFACE_LDST : 0;
    return {.Width = desc.size.width,
            .Height = desc.size.height,
            .Depth = desc.dimensions == 3 ? desc.size.depth : 0,
            .Format = bytes == 1   ? CU_AD_FORMAT_UNSIGNED_INT8
                      : bytes == 2 ? CU_AD_FORMAT_HALF
                                   : wide,
            .NumChannels = channel_count(desc.format),
            .Flags = storage};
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
    return is.Flags;
}

}  // namespace

Image::Image(CUcontext context, const driver::ImageDesc& desc)
    : imported_(context), array_(context), record_{.size = desc.texture.size, .format = desc.texture.format} {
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
    constexpr std::array wraps{CU_TR_ADDRESS_MODE_WRAP, CU_TR_ADDRESS_MODE_MIRROR, CU_TR_ADDRESS_MODE_CLAMP,
                               CU_TR_ADDRESS_MODE_BORDER};
    for (std::size_t i = 0; i < wraps.size() && record_.format != TextureFormat::r32_uint; ++i) {
        record_.objects.at(i) = add_object(context, CU_TR_FILTER_MODE_LINEAR, wraps.at(i));
    }
    record_.objects.back() = add_object(context, CU_TR_FILTER_MODE_POINT, CU_TR_ADDRESS_MODE_CLAMP);
}

CUtexObject Image::add_object(CUcontext context, CUfilter_mode filter, CUaddress_mode wrap) {
    CUDA_RESOURCE_DESC resource{.resType = CU_RESOURCE_TYPE_ARRAY};
    resource.res.array.hArray = levels_[0];
    if (levels_.size() > 1) {
        resource.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
        resource.res.mipmap.hMipmappedArray = static_cast<CUmipmappedArray>(native_.cuda_mipmapped_array);
    }
    const unsigned reading = record_.format == TextureFormat::rgba8_srgb ? CU_TRSF_SRGB
                             : record_.format == TextureFormat::r32_uint ? CU_TRSF_READ_AS_INTEGER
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
