#pragma once

/// One submission's driver operations, while they are put together. It turns any fill, write or copy into what drivers
/// take, and derives the barriers. Operations may refer to the submission's own staging and scratch memory before that
/// exists; `place` fills it in.

#include "backend/memory_pool.hpp"
#include "backend/wave.hpp"
#include "support/basics.hpp"

#include <ingot/driver.hpp>

#include <cstddef>
#include <span>
#include <vector>

namespace ingot {

class Work {
public:
    /// A position in the launches' arguments, or in the blocks that are uploaded for shaders to read.
    struct Bytes {
        bool is_block = false;
        std::size_t offset = 0;

        Bytes operator+(std::size_t more) const { return {is_block, offset + more}; }
    };

    /// How much has been added.
    struct Cursor {
        std::size_t operations = 0;
        std::size_t arguments = 0;
        std::size_t blocks = 0;
        std::size_t links = 0;
    };

    /// Empties it, and keeps its memory.
    void reset(bool derive_barriers);
    bool empty() const { return operations_.empty(); }

    void fill(driver::Location destination, std::uint64_t size, std::uint32_t pattern);
    void write(driver::Location destination, std::span<const std::byte> data);
    /// The ranges may overlap.
    void copy(driver::Location source, driver::Location destination, std::uint64_t size);
    void barrier();
    /// Puts barriers around the operations from this one on.
    void isolate(std::size_t first);

    /// Says what the next `add` reads or writes. The default range is everything.
    void access(ByteRange addresses, bool writes) {
        if (derive_barriers_ && addresses.begin != addresses.end) {
            accesses_.emplace_back(addresses, writes);
        }
    }
    void add(const driver::Operation& operation);

    /// These reserve zeroed bytes, aligned to 16.
    Bytes add_arguments(std::size_t size) { return {false, grow(arguments_, size)}; }
    Bytes add_block(std::size_t size) { return {true, grow(blocks_, size)}; }
    /// Valid until more is reserved.
    std::byte* data(Bytes at) { return (at.is_block ? blocks_ : arguments_).data() + at.offset; }
    /// Stores the device address of `block` at `at`.
    void link(Bytes at, Bytes block) { links_.emplace_back(at, block); }
    /// The same for `add_host_scratch`.
    void link(Bytes at, driver::Location host_scratch) { payload_links_.emplace_back(at, host_scratch.offset); }
    /// Uploads finished arguments too, and says where they will be.
    driver::Location upload_arguments(Bytes arguments, std::size_t size);
    /// Zeroed host memory that the GPU can write.
    driver::Location add_host_scratch(std::size_t size);
    driver::Location add_device_scratch(std::uint64_t size);
    /// The bytes of `add_host_scratch`. Valid until more is reserved.
    std::byte* data(driver::Location host_scratch) { return payload_.data() + host_scratch.offset; }
    /// Device scratch that each operation may overwrite, of at most `largest_bounce` bytes.
    driver::Location bounce(std::uint64_t size);
    static constexpr std::uint64_t largest_bounce = std::uint64_t{16} << 20;

    std::uint64_t staging_size() const { return blocks_.size() + payload_.size(); }
    std::uint64_t scratch_size() const { return blocks_.size() + device_scratch_; }
    /// Fills the staging memory and makes the operations final. An allocation whose size is zero may be null.
    void place(const Allocation* staging, const Allocation* scratch);

    // For work that is kept and replayed. All its bytes live in one allocation on the device: the blocks, the payload,
    // and then scratch.

    /// Also ends the sharing of scratch memory with earlier operations, which may run at the same time as later ones.
    Cursor mark();
    void add_native(const NativeCallback& callback, std::vector<driver::Range> buffers);
    std::uint64_t retained_size() const { return align_up(staging_size(), 16) + device_scratch_; }
    void place_retained(const Allocation& memory);
    /// Replaces the arguments and counts of the one dispatch between two marks with those in `other`, if it has the
    /// same shape.
    bool overwrite(const Cursor& begin, const Cursor& end, Work& other, const Allocation& memory);
    std::span<const std::byte> blocks() const { return blocks_; }
    std::span<const std::byte> payload() const { return payload_; }

    std::span<const driver::Operation> operations() const { return operations_; }
    std::span<const std::byte> arguments() const { return arguments_; }

private:
    struct Upload {
        std::size_t arguments;
        std::size_t block;
        std::size_t size;
    };

    static std::size_t grow(std::vector<std::byte>& bytes, std::size_t size);
    void settle(driver::Location blocks, driver::Location payload, driver::Location scratch);
    void copy_apart(driver::Location source, driver::Location destination, std::uint64_t size);
    void copy_through_scratch(driver::Location source, driver::Location destination, std::uint64_t size);

    bool derive_barriers_ = false;
    std::vector<driver::Operation> operations_;
    std::vector<std::byte> arguments_;
    /// Staging holds the blocks and then the payload; scratch holds the blocks and then `device_scratch_` bytes.
    std::vector<std::byte> blocks_;
    std::vector<std::byte> payload_;
    std::uint64_t device_scratch_ = 0;
    /// The part of scratch that copies pass through.
    driver::Location bounce_;
    std::uint64_t bounce_size_ = 0;
    std::vector<std::pair<Bytes, Bytes>> links_;
    std::vector<std::pair<Bytes, std::uint64_t>> payload_links_;
    std::vector<Upload> uploads_;
    std::vector<std::vector<driver::Range>> native_buffers_;
    std::vector<std::pair<ByteRange, bool>> accesses_;
    Wave wave_;
};

}  // namespace ingot
