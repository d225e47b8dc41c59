#include "backend/cuda/memory.hpp"

#include "backend/cuda/sharing.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

namespace ingot::cuda {
namespace {

/// Pinned host memory, or device memory where it cannot be mapped piece by piece.
class PlainMemory final : public driver::Memory {
public:
    PlainMemory(CUcontext context, const driver::MemoryDesc& desc)
        : host_(context), device_(context), size_(desc.size) {
        const Current current(context);
        if (desc.kind == driver::MemoryKind::host) {
            check(api().cuMemHostAlloc(host_.out(), size_, CU_MEMHOSTALLOC_DEVICEMAP), "cuMemHostAlloc");
            check(api().cuMemHostGetDevicePointer(&address_, host_.get(), 0), "cuMemHostGetDevicePointer");
        } else {
            check(api().cuMemAlloc(device_.out(), size_), "cuMemAlloc");
            address_ = device_.get();
        }
    }

    std::uint64_t address() const override { return address_; }
    std::byte* host() const override { return static_cast<std::byte*>(host_.get()); }
    std::uint64_t size() const override { return size_; }

private:
    Unique<void*, &Api::cuMemFreeHost> host_;
    Unique<CUdeviceptr, &Api::cuMemFree> device_;
    CUdeviceptr address_ = 0;
    std::uint64_t size_;
};

/// A range of addresses, or physical memory mapped into one. `release` is the member of `Api` that undoes it.
template <auto release>
class Span {
public:
    Span(CUcontext context, CUdeviceptr address, std::uint64_t size)
        : context_(context), address_(address), size_(size) {}
    Span(const Span&) = delete;
    Span(Span&&) = delete;
    Span& operator=(const Span&) = delete;
    Span& operator=(Span&&) = delete;
    ~Span() {
        const Current current(context_);
        (api().*release)(address_, size_);
    }

    CUdeviceptr address() const { return address_; }
    std::uint64_t size() const { return size_; }

private:
    CUcontext context_;
    CUdeviceptr address_;
    std::uint64_t size_;
};

/// Device memory at the start of a larger range of addresses. It is mapped in pieces, because only a whole mapping
/// can be unmapped.
class MappedMemory final : public driver::Memory {
public:
    MappedMemory(const Device& device, const driver::MemoryDesc& desc)
        : device_(device), can_resize_(desc.reserve != 0) {
        const Current current(device.context());
        properties_.type = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties_.location = {CU_MEM_LOCATION_TYPE_DEVICE, device.ordinal()};
        access_.push_back({properties_.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE});
        check(api().cuMemGetAllocationGranularity(&granularity_, &properties_, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED),
              "cuMemGetAllocationGranularity");
        const std::uint64_t total = device.adapter().memory_bytes;
        if (desc.size > total) {
            fail(ErrorCode::out_of_memory, "the GPU has {} bytes in all", total);
        }
        const std::uint64_t reserve = align_up(std::clamp(desc.reserve, desc.size, total), granularity_);
        CUdeviceptr address = 0;
        check(api().cuMemAddressReserve(&address, reserve, 0, 0, 0), "cuMemAddressReserve");
        range_ = std::make_unique<Span<&Api::cuMemAddressFree>>(device.context(), address, reserve);
        grow(desc.size);
    }

    std::uint64_t address() const override { return range_->address(); }
    std::byte* host() const override { return nullptr; }
    std::uint64_t size() const override { return size_; }
    std::uint64_t reserved() const override { return can_resize_ ? range_->size() : 0; }

    Result<void> commit(std::uint64_t size) override {
        const Current current(device_.context());
        const std::scoped_lock lock(mutex_);
        const std::uint64_t before = size_;
        Result<void> grown = guarded([&] { grow(size); });
        shrink(grown ? size : before);
        return grown;
    }

    // Enabling peer access does not cover mapped memory.
    Result<void> open_to_peers() override {
        return guarded([&] {
            const Current current(device_.context());
            const std::scoped_lock lock(mutex_);
            if (is_open_) {
                return;
            }
            for (const CUdevice peer : all_devices()) {
                // A peer that cannot be given access must not fail a caller who has no use for it.
                int can = 0;
                const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, peer}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
                if (peer != device_.ordinal() &&
                    api().cuDeviceCanAccessPeer(&can, peer, device_.ordinal()) == CUDA_SUCCESS && can != 0 &&
                    api().cuMemSetAccess(address(), size_, &access, 1) == CUDA_SUCCESS) {
                    access_.push_back(access);
                }
            }
            is_open_ = true;
        });
    }

private:
    void grow(std::uint64_t size) {
        const std::uint64_t start = size_;
        size = align_up(size, granularity_);
        const std::uint64_t piece =
            can_resize_ ? align_up(std::clamp(size / 16, 8 * mib, 256 * mib), granularity_) : size;
        while (size_ < size) {
            const std::uint64_t length = std::min(piece, size - size_);
            Unique<CUmemGenericAllocationHandle, &Api::cuMemRelease> physical(
                device_.context());  // The mapping keeps it.
            check(api().cuMemCreate(physical.out(), length, &properties_, 0), "cuMemCreate");
            check(api().cuMemMap(address() + size_, length, 0, physical.get(), 0), "cuMemMap");
            pieces_.emplace_back(device_.context(), address() + size_, length);
            size_ += length;
        }
        if (size_ > start) {
            check(api().cuMemSetAccess(address() + start, size_ - start, access_.data(), access_.size()),
                  "cuMemSetAccess");
        }
    }

    void shrink(std::uint64_t size) {
        for (; !pieces_.empty() && size_ - pieces_.back().size() >= size; pieces_.pop_back()) {
            size_ -= pieces_.back().size();
        }
    }

    const Device& device_;
    bool can_resize_;
    CUmemAllocationProp properties_{};
    std::size_t granularity_ = 0;
    /// The device, and once it is open its peers.
    std::vector<CUmemAccessDesc> access_;
    bool is_open_ = false;
    std::mutex mutex_;
    std::unique_ptr<Span<&Api::cuMemAddressFree>> range_;
    std::deque<Span<&Api::cuMemUnmap>> pieces_;
    std::uint64_t size_ = 0;
};

}  // namespace

std::unique_ptr<driver::Memory> allocate_memory(const Device& device, const driver::MemoryDesc& desc) {
    if (desc.shareable) {
        refuse_export();
    }
    if (desc.imported != nullptr) {
        return import_buffer(device.context(), *desc.imported, desc.size);
    }
    if (desc.kind == driver::MemoryKind::device && device.adapter().capabilities.resize == ResizeMethod::in_place) {
        return std::make_unique<MappedMemory>(device, desc);
    }
    return std::make_unique<PlainMemory>(device.context(), desc);
}

}  // namespace ingot::cuda
