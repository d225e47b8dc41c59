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
    /// False if the two storages are known to be apart, whatever their addresses.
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
    /// Memory that the storage allocated itself never moves, and no other such storage has any of it.
    std::optional<std::uint64_t> own_address{};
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

/// Something that depends on a slice's start or length. When that changes, every `refresh` runs, then every `check`,
/// and then every `apply`. If a check fails, the old value comes back, and every `refresh` runs again.
struct Follower {
    std::function<void()> refresh{};
    std::function<void()> check{};
    std::function<void()> apply{};
};

/// A start or a length that can move.
struct OffsetState {
    std::uint64_t value = 0;
    std::vector<std::weak_ptr<const Follower>> followers{};

    void add(const std::shared_ptr<const Follower>& follower);
};

/// One axis along which a view moves.
struct Motion {
    std::shared_ptr<OffsetState> start;
    std::int64_t stride = 0;
};

/// An axis whose extent moves.
struct Length {
    std::size_t axis = 0;
    std::shared_ptr<OffsetState> count;
    /// At least 2.
    std::uint64_t most = 0;
};

/// A slice's start that the GPU reads.
struct GpuStart {
    Tensor index;
    std::int64_t stride = 0;
    /// The highest start that keeps the slice on its axis.
    std::int64_t last = 0;
};

struct TensorLayout {
    Shape shape;
    Strides strides;
    /// With every motion, and a start that the GPU reads, at zero.
    std::int64_t origin = 0;
    std::vector<Motion> motions{};
    std::vector<Length> lengths{};
    std::optional<GpuStart> gpu_start{};
    /// These keep the slices on their axes.
    std::vector<std::shared_ptr<const Follower>> limits{};

    /// Null unless the axis's extent moves.
    const Length* length_of(std::size_t axis) const;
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

    static Tensor in_new_transient(const Scheme& scheme, DType type, const Shape& shape, const TensorOptions& options,
                                   bool zeroed);
    /// Throws if the GPU reads the view's start.
    void check_start_is_known() const;
    /// The slice from the start of an axis that follows `length`.
    Tensor with_length(std::size_t axis, const std::shared_ptr<OffsetState>& length) const;

    const std::shared_ptr<TensorStorage> storage;
    /// Keeps the shape up with the lengths.
    std::shared_ptr<const Follower> reshaper{};
    /// What `Tensor::buffer` and `Tensor::as_transient` last gave out, and its span.
    mutable std::mutex buffer_mutex;
    mutable std::optional<std::pair<Buffer, std::pair<std::int64_t, std::int64_t>>> buffer;
    mutable std::optional<std::pair<Transient, std::pair<std::int64_t, std::int64_t>>> transient;
};

}  // namespace detail

namespace tensor {

/// Past this, sums and products of offsets in bytes could overflow.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 56;

void check_shape(const Shape& shape);
Strides packed_strides(const Shape& shape, Order order = Order::row_major);
/// The layout that the options give. Throws if no storage could hold it.
detail::TensorLayout layout_of(const Shape& shape, const TensorOptions& options);
/// Strides for `shape` that visit the same elements in the same order, if there are any.
std::optional<Strides> reshaped_strides(const detail::TensorLayout& from, const Shape& shape);
/// Takes a negative axis from the end, and throws if it is not one of `rank`.
std::size_t axis_index(int axis, std::size_t rank);

}  // namespace tensor
}  // namespace ingot
