/// Allocation, growth and transfers.

#include "bench/cuda.hpp"
#include "bench/data.hpp"
#include "bench/row.hpp"
#include "support/basics.hpp"

#include <limits>

namespace ingot::bench {
namespace memory_cases {
namespace {

constexpr std::uint64_t allocation_bytes = 4 * mib;
constexpr int allocations = 300;
constexpr std::uint64_t grow_from_bytes = 4 * gib;
constexpr std::uint64_t grow_by_bytes = 64 * mib;
constexpr std::uint64_t transfer_bytes = gib;

/// Checks that `memory` holds a whole allocation, and that `clear` zeroes its first word and no other.
template <class Memory, class Clear>
void verify_clear(const Memory& memory, const Clear& clear) {
    Words words = random_words(allocation_bytes / word_bytes);
    write_words(memory, words);
    clear();
    words[0] = 0;
    expect_words(memory, words);
}

class IngotAllocate final : public Side {
public:
    explicit IngotAllocate(const Device& device) : device_(device) {}

    void verify() override {
        const Buffer buffer = unwrap(device_.create_buffer(desc_));
        verify_clear(buffer, [&] { unwrap(device_.backend().clear_buffer(buffer, 0, word_bytes)); });
    }

    Microseconds sample() override {
        GpuBackend& backend = device_.backend();
        const Microseconds total = timed([&] {
            for (int i = 0; i < allocations; ++i) {
                const BufferHandle buffer = unwrap(backend.create_buffer(device_, desc_));
                unwrap(backend.clear_buffer(buffer, 0, word_bytes));
                backend.destroy_buffer(buffer);
            }
            unwrap(device_.wait_idle());
        });
        return total / allocations;
    }

private:
    Device device_;
    BufferDesc desc_{.size = allocation_bytes, .flags = BufferFlags::uninitialized};
};

/// Owns memory from `cuMemAllocAsync`.
class StreamMemory {
public:
    StreamMemory(const Cuda& cuda, std::uint64_t bytes) : pointer_{.cuda = &cuda} {
        BENCH_CUDA(cuMemAllocAsync, &pointer_.address, bytes, cuda.stream());
    }
    StreamMemory(const StreamMemory&) = delete;
    StreamMemory(StreamMemory&&) = delete;
    StreamMemory& operator=(const StreamMemory&) = delete;
    StreamMemory& operator=(StreamMemory&&) = delete;
    ~StreamMemory() { cuda_api().cuMemFreeAsync(pointer_.address, pointer_.cuda->stream()); }

    DevicePointer pointer() const { return pointer_; }
    void clear_word() const { BENCH_CUDA(cuMemsetD32Async, pointer_.address, 0, 1, pointer_.cuda->stream()); }

private:
    DevicePointer pointer_;
};

class CudaAllocate final : public Side {
public:
    explicit CudaAllocate(const Cuda& cuda) : cuda_(cuda) {
        // By default the pool gives its memory back at each synchronization.
        CUmemoryPool pool = nullptr;
        cuuint64_t threshold = std::numeric_limits<cuuint64_t>::max();
        BENCH_CUDA(cuDeviceGetDefaultMemPool, &pool, cuda.device());
        BENCH_CUDA(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold);
    }

    void verify() override {
        const StreamMemory memory(cuda_, allocation_bytes);
        verify_clear(memory.pointer(), [&] { memory.clear_word(); });
    }

    Microseconds sample() override {
        const Microseconds total = timed([&] {
            for (int i = 0; i < allocations; ++i) {
                const StreamMemory memory(cuda_, allocation_bytes);
                memory.clear_word();
            }
            cuda_.synchronize();
        });
        return total / allocations;
    }

private:
    const Cuda& cuda_;
};

/// Checks that a sample keeps the contents of `memory`, and that the bytes it adds can be used.
template <class Memory>
void verify_growth(Side& side, const Memory& memory) {
    const Words tile = random_words(tile_words);
    write_tiled(memory, tile, grow_from_bytes);
    side.sample();

    const Words added = random_words(grow_by_bytes / word_bytes);
    Words actual(added.size());
    write_words(memory, added, grow_from_bytes / word_bytes);
    read_words(memory, actual, grow_from_bytes / word_bytes);
    expect_equal(actual, added, grow_from_bytes / word_bytes);
    expect_tiled(memory, tile, grow_from_bytes);
}

/// It never shrinks, so each sample needs memory that the buffer has not had before.
template <bool zeroed>
class IngotGrow final : public Side {
public:
    explicit IngotGrow(const Device& device) : device_(device), buffer_(create_bytes(device, grow_from_bytes)) {}

    void verify() override { verify_growth(*this, buffer_); }

    Microseconds sample() override {
        size_ += grow_by_bytes;
        return timed([&] {
            unwrap(buffer_.resize(size_, {.zeroed = zeroed}));
            unwrap(device_.wait_idle());
        });
    }

private:
    Device device_;
    Buffer buffer_;
    std::uint64_t size_ = grow_from_bytes;
};

class CudaGrow final : public Side {
public:
    explicit CudaGrow(const Cuda& cuda) : cuda_(cuda), memory_(cuda, grow_from_bytes) {}

    void verify() override { verify_growth(*this, memory_); }

    Microseconds sample() override {
        return timed([&] {
            DeviceMemory other(cuda_, size_ + grow_by_bytes);
            BENCH_CUDA(cuMemcpyDtoDAsync, other.address(), memory_.address(), size_, cuda_.stream());
            cuda_.synchronize();
            std::swap(memory_, other);
            size_ += grow_by_bytes;
        });
    }

private:
    const Cuda& cuda_;
    DeviceMemory memory_;
    std::uint64_t size_ = grow_from_bytes;
};

/// Addresses that are reserved once, and backed as they are needed.
class TunedGrow final : public Side {
public:
    explicit TunedGrow(const Cuda& cuda) : cuda_(cuda) {
        BENCH_CUDA(cuMemAddressReserve, &address_, reserved_bytes, 0, 0, 0);
        extend(grow_from_bytes);
    }
    TunedGrow(const TunedGrow&) = delete;
    TunedGrow(TunedGrow&&) = delete;
    TunedGrow& operator=(const TunedGrow&) = delete;
    TunedGrow& operator=(TunedGrow&&) = delete;
    ~TunedGrow() override {
        for (CUdeviceptr start = address_; const std::uint64_t bytes : mappings_) {
            cuda_api().cuMemUnmap(std::exchange(start, start + bytes), bytes);
        }
        cuda_api().cuMemAddressFree(address_, reserved_bytes);
    }

    void verify() override { verify_growth(*this, DevicePointer{&cuda_, address_}); }

    Microseconds sample() override {
        return timed([&] { extend(grow_by_bytes); });
    }

private:
    static constexpr std::uint64_t reserved_bytes = 2 * grow_from_bytes;

    void extend(std::uint64_t bytes) {
        CUmemLocation place{CU_MEM_LOCATION_TYPE_DEVICE};
        place.id = cuda_.device();
        const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = place};
        Unique<CUmemGenericAllocationHandle, &CudaApi::cuMemRelease> piece;
        BENCH_CUDA(cuMemCreate, piece.out(), bytes, &properties, 0);
        BENCH_CUDA(cuMemMap, address_ + size_, bytes, 0, piece.get(), 0);
        mappings_.push_back(bytes);
        const CUmemAccessDesc access{place, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        BENCH_CUDA(cuMemSetAccess, address_ + std::exchange(size_, size_ + bytes), bytes, &access, 1);
    }

    const Cuda& cuda_;
    CUdeviceptr address_ = 0;
    std::uint64_t size_ = 0;
    std::vector<std::uint64_t> mappings_;
};

enum class Direction { upload, download };

/// Checks that a sample copies all of `host` to `memory`, or the reverse.
template <class Memory>
void verify_transfer(Side& side, Direction direction, std::span<std::uint32_t> host, const Memory& memory) {
    const Words tile = random_words(tile_words);
    if (direction == Direction::upload) {
        for_each_tile(tile, transfer_bytes,
                      [&](auto part, std::uint64_t first) { std::ranges::copy(part, host.subspan(first).begin()); });
        side.sample();
        expect_tiled(memory, tile, transfer_bytes);
    } else {
        write_tiled(memory, tile, transfer_bytes);
        side.sample();
        for_each_tile(tile, transfer_bytes, [&](auto part, std::uint64_t first) {
            expect_equal(host.subspan(first, part.size()), part, first);
        });
    }
}

template <Direction direction>
class IngotTransfer final : public Side {
public:
    explicit IngotTransfer(const Device& device) : device_(device), buffer_(create_bytes(device, transfer_bytes)) {}

    void verify() override { verify_transfer(*this, direction, host_, buffer_); }

    Microseconds sample() override {
        return timed([&] {
            unwrap(direction == Direction::upload ? buffer_.write(std::span{host_}) : buffer_.read(std::span{host_}));
            unwrap(device_.wait_idle());
        });
    }

private:
    Device device_;
    Buffer buffer_;
    Words host_ = Words(transfer_bytes / word_bytes);
};

template <Direction direction>
class CudaTransfer final : public Side {
public:
    explicit CudaTransfer(const Cuda& cuda) : memory_(cuda, transfer_bytes) {}

    void verify() override { verify_transfer(*this, direction, host_, memory_); }

    Microseconds sample() override {
        return timed([&] {
            if constexpr (direction == Direction::upload) {
                BENCH_CUDA(cuMemcpyHtoD, memory_.address(), host_.data(), transfer_bytes);
                // It returns once the last bytes are staged, and finishes on the default stream.
                BENCH_CUDA(cuStreamSynchronize, nullptr);
            } else {
                BENCH_CUDA(cuMemcpyDtoH, host_.data(), memory_.address(), transfer_bytes);
            }
        });
    }

private:
    DeviceMemory memory_;
    Words host_ = Words(transfer_bytes / word_bytes);
};

template <Direction direction>
Row transfer_row(std::string_view name, double target) {
    return make_row<IngotTransfer<direction>, CudaTransfer<direction>>(name, target, {.warm_ups = 1, .samples = 7});
}

}  // namespace
}  // namespace memory_cases

std::vector<Row> memory_rows() {
    using namespace memory_cases;
    return {
        make_row<IngotAllocate, CudaAllocate>("memory.allocate", 1.0),
        make_row<IngotGrow<true>, CudaGrow>("memory.grow", 20, {.warm_ups = 1, .samples = 9}),
        make_row<IngotGrow<false>, TunedGrow>("tuned.grow", 0.9, {.warm_ups = 1, .samples = 9}),
        transfer_row<Direction::upload>("memory.upload", 3.5),
        transfer_row<Direction::download>("memory.download", 2.0),
    };
}

}  // namespace ingot::bench
