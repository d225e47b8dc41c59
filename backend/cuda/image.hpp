#pragma once

#include "backend/cuda/sharing.hpp"
#include "support/texture_format.hpp"

#include <array>
#include <vector>

namespace ingot::cuda {

/// A mipmapped array, with the objects through which shaders/cuda/textures.cuh reaches it.
class Image final : public driver::Image {
public:
    Image(CUcontext context, const driver::ImageDesc& desc);

    std::span<const std::byte> record() const override { return std::as_bytes(std::span(&record_, 1)); }
    Result<std::uint64_t> argument(driver::MipRange levels, std::uint64_t record) override {
        return record | levels.first | ((levels.count - 1) << 4);
    }
    bool is_storage() const override { return !surfaces_.empty(); }
    NativeTexture native() const override { return native_; }

    CUarray level(std::uint32_t mip) const { return levels_[mip]; }

private:
    /// The objects filter linearly, one for each `Wrap`; the last takes the nearest texel, and clamps.
    struct Record {
        std::array<CUtexObject, 5> objects{};
        Extent size;
        std::uint32_t format = 0;
        std::array<CUsurfObject, 16> surfaces{};
    };

    CUtexObject add_object(CUcontext context, const FormatInfo& format, CUfilter_mode filter, CUaddress_mode wrap);

    ExternalMemory imported_;
    Unique<CUmipmappedArray, &Api::cuMipmappedArrayDestroy> array_;
    NativeTexture native_;
    std::vector<CUarray> levels_;
    std::vector<Unique<CUtexObject, &Api::cuTexObjectDestroy>> objects_;
    std::vector<Unique<CUsurfObject, &Api::cuSurfObjectDestroy>> surfaces_;
    Record record_;
};

CUDA_MEMCPY3D parameters_of(const driver::ImageCopy& copy);

}  // namespace ingot::cuda
