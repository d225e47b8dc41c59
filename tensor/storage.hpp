#pragma once

/// What a `Tensor` is made of: storage, and a view of it whose elements are known to lie inside.

#include <ingot/tensor.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <variant>
#include <vector>

namespace ingot {

namespace detail {

/// Bytes on the host, from some offset of a storage on.
using HostBytes = std::shared_ptr<std::byte>;

class TensorStorage {
public:
    using Memory = std::variant<HostBytes, Buffer, Transient, std::shared_ptr<OpaqueMemory>>;

    TensorStorage(Place own_place, DType own_type, Memory own_memory, std::uint64_t bytes, std::string operation,
                  std::string own_name);
    static std::shared_ptr<TensorStorage> allocate(const Place& place, DType type, std::uint64_t bytes, bool zeroed,
                                                   std::string operation, const std::string& name);

    bool is_on_device() const { return place.device() != nullptr; }
    /// For storage on a device. Throws if the storage is a transient.
    const Buffer& buffer() const;
    /// Null unless the storage is a transient.
    const Transient* transient() const { return std::get_if<Transient>(&memory); }
    /// On a device or on the host; an opaque backend's memory has none. A transient's counts from its whole's start.
    std::uint64_t address() const;
    /// Whether the addresses of both storages can be compared.
    bool shares_addresses_with(const TensorStorage& other) const;
    /// `tensor "weights"`, for errors.
    std::string describe() const;
    void check_writable() const;

    /// These take offsets in bytes. `read` always copies, and `bytes` only if it has no copy that is still good.
    void read(std::uint64_t offset, std::span<std::byte> data);
    void write(std::uint64_t offset, std::span<const std::byte> data);
    HostBytes bytes(std::uint64_t offset, std::uint64_t size);
    /// False if others can write the memory unseen, so that `bytes` keeps no copy.
    bool keeps_copies() const { return place.is_host() || version().has_value(); }

    const Place place;
    const DType type;
    const Memory memory;
    const AllocationRecord record;
    const std::string name;
    bool is_read_only = false;
    std::atomic<std::uint64_t> readbacks{0};

private:
    struct Piece {
        std::uint64_t offset;
        std::uint64_t size;
        HostBytes bytes;
    };

    std::optional<std::uint64_t> version() const;

    std::atomic<std::uint64_t> own_writes_{0};
    /// Held while copying, so that threads which want the same bytes wait for one copy.
    std::mutex copy_mutex_;
    std::vector<Piece> copies_;
    std::uint64_t copied_version_ = 0;
};

/// Something that depends on where a slice starts. When that changes, every `check` runs, and then every `apply`.
struct Follower {
    std::function<void()> check{};
    std::function<void()> apply{};
};

struct OffsetState {
    std::uint64_t value = 0;
    std::vector<std::weak_ptr<const Follower>> followers{};

    void add(const std::shared_ptr<const Follower>& follower);
};

/// One axis along which a view moves.
struct Motion {
    std::shared_ptr<OffsetState> start;
    std::int64_t stride = 0;
    /// Keeps the slice on its axis.
    std::shared_ptr<const Follower> limit;
};

struct TensorLayout {
    Shape shape;
    Strides strides;
    /// With every motion at zero.
    std::int64_t origin = 0;
    std::vector<Motion> motions{};

    std::int64_t offset() const;
    std::uint64_t count() const;
    bool is_contiguous() const;
    /// The offsets of the lowest element and of one past the highest; both are zero if there is none.
    std::pair<std::int64_t, std::int64_t> span() const;
    void add_follower(const std::shared_ptr<const Follower>& follower) const;
};

struct TensorView : TensorLayout {
    TensorView(std::shared_ptr<TensorStorage> own_storage, TensorLayout layout)
        : TensorLayout(std::move(layout)), storage(std::move(own_storage)) {}

    static const TensorView& of(const Tensor& tensor) { return *tensor.view_; }
    /// Throws unless the layout lies inside the storage.
    static Tensor make(std::shared_ptr<TensorStorage> storage, TensorLayout layout);
    /// In new storage of just the size that it needs.
    static Tensor allocate(const Place& place, DType type, const Shape& shape, const TensorOptions& options,
                           bool zeroed, std::string operation);

    const std::shared_ptr<TensorStorage> storage;
    /// What `Tensor::buffer` and `Tensor::transient_view` last gave out, and its offset.
    mutable std::mutex buffer_mutex;
    mutable std::optional<std::pair<Buffer, std::int64_t>> buffer;
    mutable std::optional<std::pair<Transient, std::int64_t>> transient;
};

}  // namespace detail

namespace tensor {

/// Past this, sums and products of offsets in bytes could overflow.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 56;

void check_shape(const Shape& shape);
Strides packed_strides(const Shape& shape, Order order = Order::row_major);
/// The layout that the options give. Throws if no storage could hold it.
detail::TensorLayout layout_of(const Shape& shape, const TensorOptions& options);
/// Takes a negative axis from the end, and throws if it is not one of `rank`.
std::size_t axis_index(int axis, std::size_t rank);

}  // namespace tensor
}  // namespace ingot
