// Buffers, textures and sets.
#include "capi/calls.hpp"

namespace ingot::capi {

extern "C" {

INGOT_API ingot_status ingot_buffer_create(ingot_device device, const ingot_buffer_desc* desc, const void* data,
                                           ingot_buffer* buffer) {
    return create(buffer, [&] {
        const BufferDesc own = buffer_desc_of(desc);
        Buffer made = unwrap(device_of(device).create_buffer(own));
        if (data != nullptr) {
            unwrap(made.write(bytes_at(data, own.size)));
        }
        return made;
    });
}

INGOT_API ingot_status ingot_buffer_view(ingot_buffer parent, uint64_t offset, uint64_t size, uint32_t stride,
                                         ingot_buffer* view) {
    return create(view, [&] {
        const auto own = get<BufferObject>(parent);
        if (own->transient) {
            const Transient part = own->transient->view({offset, size, stride});
            return BufferObject{part, {}, part};
        }
        const Buffer part = unwrap(own->owner().view({offset, size, stride}));
        return BufferObject{part, part};
    });
}

INGOT_API ingot_status ingot_buffer_size(ingot_buffer buffer, uint64_t* size) {
    return answer(size, [&] {
        const auto own = get<BufferObject>(buffer);
        return own->transient ? own->transient->size() : own->owner().size();
    });
}

INGOT_API ingot_status ingot_buffer_set_size(ingot_buffer buffer, uint64_t size) {
    return call([&] { return buffer_of(buffer).set_size(size); });
}

INGOT_API ingot_status ingot_buffer_resize(ingot_buffer buffer, uint64_t size) {
    return call([&] {
        const auto own = get<BufferObject>(buffer);
        own->transient ? own->transient->resize(size) : unwrap(own->owner().resize(size));
    });
}

INGOT_API ingot_status ingot_buffer_write(ingot_buffer buffer, uint64_t offset, const void* data, size_t size) {
    return call([&] { return buffer_of(buffer).write(bytes_at(data, size), offset); });
}

INGOT_API ingot_status ingot_buffer_read(ingot_buffer buffer, uint64_t offset, void* data, size_t size) {
    return call([&] { return buffer_of(buffer).read(bytes_at(data, size), offset); });
}

INGOT_API ingot_status ingot_buffer_map(ingot_buffer buffer, void** data, size_t* size) {
    return call([&] {
        const std::span<std::byte> bytes = unwrap(buffer_of(buffer).map());
        required(data) = bytes.data();
        required(size) = bytes.size();
    });
}

INGOT_API ingot_status ingot_buffer_bindless_index(ingot_buffer buffer, uint32_t* index) {
    return answer(index, [&] { return unwrap(buffer_of(buffer).bindless_index()).bits; });
}

INGOT_API ingot_status ingot_texture_create(ingot_device device, const ingot_texture_desc* desc,
                                            ingot_texture* texture) {
    return create(texture, [&] { return unwrap(device_of(device).create_texture(texture_desc_of(desc))); });
}

INGOT_API ingot_status ingot_texture_view(ingot_texture parent, uint32_t first_mip, uint32_t mip_levels,
                                          ingot_texture* view) {
    return create(view, [&] { return unwrap(texture_of(parent).view({first_mip, mip_levels})); });
}

INGOT_API ingot_status ingot_texture_write(ingot_texture texture, const ingot_texture_region* region, const void* data,
                                           size_t size) {
    return call([&] { return texture_of(texture).write(bytes_at(data, size), region_of(region)); });
}

INGOT_API ingot_status ingot_texture_read(ingot_texture texture, const ingot_texture_region* region, void* data,
                                          size_t size) {
    return call([&] {
        const std::vector<std::byte> texels = unwrap(texture_of(texture).read<std::byte>(region_of(region)));
        if (texels.size() != size) {
            fail(ErrorCode::out_of_range, "the region has {} bytes, but the call has room for {}", texels.size(), size);
        }
        std::ranges::copy(texels, bytes_at(data, size).begin());
    });
}

INGOT_API ingot_status ingot_texture_bindless_index(ingot_texture texture, uint32_t* index) {
    return answer(index, [&] { return unwrap(texture_of(texture).bindless_index()).bits; });
}

INGOT_API ingot_status ingot_set_create(ingot_device device, ingot_set* set) {
    return create(set, [&] { return unwrap(device_of(device).create_resource_set()); });
}

INGOT_API ingot_status ingot_set_add(ingot_set set, const void* member) {
    return call([&] {
        visit_resource(member, [&](const auto& own) { unwrap(get<ResourceSet>(set)->add(own.owner().handle())); });
    });
}

INGOT_API ingot_status ingot_set_remove(ingot_set set, const void* member) {
    return call([&] {
        visit_resource(member, [&](const auto& own) { unwrap(get<ResourceSet>(set)->remove(own.owner().handle())); });
    });
}
}

}  // namespace ingot::capi
