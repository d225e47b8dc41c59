#include <ingot/buffer.hpp>

#include "runtime/ownership.hpp"
#include "support/failure.hpp"

namespace ingot {

BufferDesc Buffer::desc() const { return backend().buffer_desc(*this).value(); }

Result<Buffer> Buffer::view(const ViewDesc& desc) const {
    return guarded([&] {
        return Buffer(backend(), own(backend(), unwrap(backend().create_view(*this, desc)), &GpuBackend::destroy_buffer,
                                     shared_handle()));
    });
}

Result<BindlessIndex> Buffer::typed_index(std::size_t stride, bool writes) const {
    return guarded([&] {
        const BufferDesc own_desc = unwrap(backend().buffer_desc(*this));
        if (own_desc.stride != 0 && own_desc.stride != stride) {
            fail(ErrorCode::stride_mismatch,
                 "the handle is to {}-byte elements, but buffer \"{}\" was created with stride {}", stride,
                 own_desc.name, own_desc.stride);
        }
        if (writes && own_desc.kind == BufferKind::broadcast) {
            fail(ErrorCode::type_mismatch,
                 "buffer \"{}\" was created as read-only (BufferKind::broadcast); take a handle to const",
                 own_desc.name);
        }
        return unwrap(bindless_index());
    });
}

Result<std::size_t> Buffer::element_count(std::size_t stride) const {
    return guarded([&] {
        const BufferDesc own_desc = unwrap(backend().buffer_desc(*this));
        if (own_desc.size % stride != 0) {
            fail(ErrorCode::stride_mismatch, "buffer \"{}\" has {} bytes, which is no whole number of {}-byte elements",
                 own_desc.name, own_desc.size, stride);
        }
        return own_desc.size / stride;
    });
}

Result<std::span<std::byte>> Buffer::map_aligned(std::size_t stride, std::size_t alignment) const {
    return guarded([&] {
        unwrap(element_count(stride));
        const std::span<std::byte> bytes = unwrap(backend().map_buffer(*this));
        if (reinterpret_cast<std::uintptr_t>(bytes.data()) % alignment != 0) {
            fail(ErrorCode::misaligned, "view \"{}\" does not start at a multiple of {} bytes, as its elements need",
                 desc().name, alignment);
        }
        return bytes;
    });
}

}  // namespace ingot
