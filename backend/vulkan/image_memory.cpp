#include "backend/vulkan/image_memory.hpp"

#include "backend/vulkan/memory.hpp"
#include "support/basics.hpp"

namespace ingot::vulkan {
namespace {

/// Memory that has no buffer over it, and so no address.
class Block final : public driver::Memory {
public:
    Block(const Device& device, std::uint64_t size, std::uint32_t type)
        : backing_(device, {}, {size, 1, 1U << type}, VK_NULL_HANDLE, VK_NULL_HANDLE), size_(size) {}

    std::uint64_t address() const override { return 0; }
    std::byte* host() const override { return nullptr; }
    std::uint64_t size() const override { return size_; }
    VkDeviceMemory get() const { return backing_.get(); }

private:
    Backing backing_;
    std::uint64_t size_;
};

}  // namespace

MemoryPool& ImageMemory::pool_of(std::uint32_t type) {
    const auto source = [&device = device_, type](std::uint64_t size, std::uint64_t /*reserve*/) {
        return std::make_unique<Block>(device, size, type);
    };
    const std::scoped_lock lock(mutex_);
    return pools_.try_emplace(type, source, MemoryPool::Options{}).first->second;
}

ImageMemory::Place ImageMemory::allocate(const VkMemoryRequirements& needs) {
    MemoryPool& pool = pool_of(choose_memory_type(device_.adapter(), needs.memoryTypeBits, driver::MemoryKind::device));
    const std::uint64_t slack = std::max(needs.alignment, MemoryPool::alignment) - MemoryPool::alignment;
    std::shared_ptr<Allocation> allocation = pool.allocate(needs.size + slack);
    const driver::Location start = allocation->location();
    // Nothing else trims this pool, so a block goes with its last image.
    const auto release = [&pool, allocation](const void* /*pointer*/) mutable {
        allocation.reset();
        pool.trim();
    };
    return {{&pool, release}, static_cast<const Block*>(start.memory)->get(), align_up(start.offset, needs.alignment)};
}

}  // namespace ingot::vulkan
