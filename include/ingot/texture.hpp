#pragma once

#include <ingot/owned.hpp>

#include <optional>
#include <span>
#include <type_traits>

namespace ingot {

/// Owns a texture or a view of one. `GpuBackend` describes each operation.
class INGOT_API Texture : public Owned<TextureHandle> {
public:
    TextureDesc desc() const { return backend().texture_desc(*this).value(); }
    /// What a shader's `BindlessTexture` holds. It does not keep the texture alive.
    Result<BindlessIndex> bindless_index() const { return backend().bindless_index(handle()); }

    Result<Texture> view(const TextureViewDesc& desc) const;
    /// A view of one level.
    Result<Texture> mip(std::uint32_t level) const { return view({level, 1}); }

    template <class T, std::size_t N>
        requires std::is_trivially_copyable_v<T>
    Result<void> write(std::span<T, N> data, const TextureRegion& region = {}, const TexelLayout& layout = {}) const {
        return backend().write_texture(*this, std::as_bytes(data), region, layout);
    }
    Result<TextureData> read(const TextureRegion& region = {}) const { return backend().read_texture(*this, region); }
    Result<void> clear(const Color& color = {}, const std::optional<TextureRegion>& region = {}) const {
        return backend().clear_texture(*this, color, region);
    }

    Result<NativeTexture> native() const { return backend().native_texture(*this); }
    Result<SharedMemory> export_memory() const { return backend().export_texture(*this); }

private:
    friend class Device;
    using Owned::Owned;
};

}  // namespace ingot
