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

}  // namespace ingot
