#include <ingot/texture.hpp>

#include "runtime/ownership.hpp"
#include "support/failure.hpp"

namespace ingot {

Result<Texture> Texture::view(const TextureViewDesc& desc) const {
    return guarded([&] {
        return Texture(backend(), own(backend(), unwrap(backend().create_texture_view(*this, desc)),
                                      &GpuBackend::destroy_texture, shared_handle()));
    });
}

Result<std::vector<std::byte>> Texture::read_packed(std::size_t stride, const TextureRegion& region) const {
    return guarded([&] {
        const TextureDesc own_desc = unwrap(backend().texture_desc(*this));
        if (texel_bytes(own_desc.format) % stride != 0) {
            fail(ErrorCode::stride_mismatch,
                 "texture \"{}\" has {}-byte texels ({}), which are no whole number of {}-byte elements", own_desc.name,
                 texel_bytes(own_desc.format), to_string(own_desc.format), stride);
        }
        TextureData data = unwrap(read(region));
        return std::move(data.bytes);
    });
}

}  // namespace ingot
