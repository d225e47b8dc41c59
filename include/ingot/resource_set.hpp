#pragma once

#include <ingot/owned.hpp>

#include <cstddef>
#include <span>

namespace ingot {

/// Owns a group of buffers and textures that dispatches reach through handles. It does not keep its members alive.
/// Thread-safe.
class INGOT_API ResourceSet : public Owned<ResourceSetHandle> {
public:
    Result<void> add(BufferHandle buffer) const { return add(std::span{&buffer, 1}); }
    Result<void> add(std::span<const BufferHandle> buffers) const { return backend().add_to_set(*this, buffers); }
    Result<void> remove(BufferHandle buffer) const { return remove(std::span{&buffer, 1}); }
    Result<void> remove(std::span<const BufferHandle> buffers) const {
        return backend().remove_from_set(*this, buffers);
    }
    Result<void> add(TextureHandle texture) const { return add(std::span{&texture, 1}); }
    Result<void> add(std::span<const TextureHandle> textures) const { return backend().add_to_set(*this, textures); }
    Result<void> remove(TextureHandle texture) const { return remove(std::span{&texture, 1}); }
    Result<void> remove(std::span<const TextureHandle> textures) const {
        return backend().remove_from_set(*this, textures);
    }
    std::size_t size() const { return backend().resource_set_size(*this).value(); }

private:
    friend class Device;
    using Owned::Owned;
};

}  // namespace ingot
