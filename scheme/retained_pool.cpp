#include <ingot/retained_pool.hpp>

namespace ingot {

Result<Buffer> RetainedPool::retain(Result<Buffer> buffer) {
    if (buffer) {
        buffers_.insert_or_assign(buffer->handle().index, buffer.value());
    }
    return buffer;
}

Result<void> RetainedPool::release(BufferHandle buffer) {
    const auto entry = buffers_.find(buffer.index);
    if (entry == buffers_.end() || entry->second.handle() != buffer) {
        return Error{ErrorCode::invalid_argument, "the pool does not hold this buffer"};
    }
    buffers_.erase(entry);
    return {};
}

std::uint64_t RetainedPool::bytes() const {
    std::uint64_t total = 0;
    for (const auto& [index, buffer] : buffers_) {
        total += buffer.capacity();
    }
    return total;
}

}  // namespace ingot
