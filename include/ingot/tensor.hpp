#pragma once

#include <ingot/npy.hpp>
#include <ingot/scheme_resources.hpp>
#include <ingot/tensor_types.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ingot {

class BufferSource;
class Scheme;

namespace detail {
struct TensorView;
struct OffsetState;
}  // namespace detail

/// The number of elements from one index to the next, for each axis. A stride can be zero or negative.
using Strides = std::vector<std::int64_t>;
/// A negative axis counts from the end.
using Axes = std::vector<int>;

inline constexpr std::size_t max_tensor_rank = 32;

enum class Order { row_major, column_major };

struct TensorOptions {
    /// How the elements are packed, if there are no `strides`.
    Order order = Order::row_major;
    Strides strides{};
    /// Where the first element is in the storage, in elements.
    std::uint64_t offset = 0;
    /// Appears in errors.
    std::string name{};
};

/// The storage that a tensor shares with its views.
struct AllocationRecord {
    /// The id is unique in the process, and later allocations have higher ids.
    std::uint64_t id = 0;
    std::uint64_t bytes = 0;
    /// The operation that made the storage, such as "zeros" or "matmul".
    std::string operation{};
};

/// The start of a slice that can move. Schemes that use such a slice follow it from their next submission on. A copy
/// refers to the same offset. The offset, its slices and the schemes that use them are for one thread at a time.
class INGOT_API SliceOffset {
public:
    explicit SliceOffset(std::uint64_t start = 0);

    std::uint64_t value() const;
    /// Refused if a slice would leave its axis, or a recorded operation's output would overlap its input.
    Result<void> set(std::uint64_t start) const;

private:
    friend class Tensor;

    detail::Shared<detail::OffsetState> state_;
};

/// The length of a slice that can grow and shrink, which is at least 1. It is followed and shared as an offset is.
class INGOT_API SliceLength {
public:
    explicit SliceLength(std::uint64_t count = 1) : count_(count) {}

    std::uint64_t value() const { return count_.value(); }
    /// Refused if a slice would be empty or leave its axis, or a recorded operation's output would overlap its input.
    Result<void> set(std::uint64_t count) const { return count_.set(count); }

private:
    friend class Tensor;

    SliceOffset count_;
};

/// A strided view of typed storage. Copies and views share the storage, which is freed once the last of them is gone
/// and submitted work is done with it. Thread-safe, except that host and opaque storage must not be written while it is
/// in other use. <ingot/tensor_ops.hpp> has the operations.
class INGOT_API Tensor {
public:
    static Result<Tensor> zeros(const Place& place, DType type, const Shape& shape, const TensorOptions& options = {});
    /// The new tensor's contents are undefined.
    static Result<Tensor> uninitialized(const Place& place, DType type, const Shape& shape,
                                        const TensorOptions& options = {});
    /// The storage is a copy of `data`. A packed tensor must take all of it.
    template <Elements Range>
    static Result<Tensor> from(const Place& place, const Range& data, const Shape& shape,
                               const TensorOptions& options = {}) {
        return from_bytes(place, dtype_of<detail::ElementOf<Range>>(), std::as_bytes(std::span(data)), shape, options);
    }
    static Result<Tensor> from_bytes(const Place& place, DType type, std::span<const std::byte> data,
                                     const Shape& shape, const TensorOptions& options = {});
    /// The storage is the buffer's own memory, at its present size.
    static Result<Tensor> wrap(const Device& device, const Buffer& buffer, DType type, const Shape& shape,
                               const TensorOptions& options = {});
    /// The storage is the transient, at its present size. Such a tensor exists only within a submission, so only nodes,
    /// withdrawals and operations that are added to a scheme can take it.
    static Result<Tensor> wrap(const Device& device, const Transient& transient, DType type, const Shape& shape,
                               const TensorOptions& options = {});
    /// The storage is a new transient, which starts each submission as zeros.
    static Result<Tensor> transient(const Scheme& scheme, DType type, const Shape& shape,
                                    const TensorOptions& options = {});
    static Result<Tensor> wrap(const std::shared_ptr<OpaqueBackend>& backend, std::shared_ptr<OpaqueMemory> memory,
                               DType type, const Shape& shape, const TensorOptions& options = {});

    // These neither wait nor read anything back.

    DType dtype() const;
    const Place& place() const;
    const Shape& shape() const;
    const Strides& strides() const;
    std::uint64_t offset() const;
    std::size_t rank() const { return shape().size(); }
    /// The number of elements.
    std::uint64_t count() const;
    /// Whether the tensor is packed in row-major order.
    bool is_contiguous() const;
    const AllocationRecord& allocation() const;
    /// How often bytes of the storage have been copied to the host.
    std::uint64_t readbacks() const;

    // Views

    /// Refused if no strides give the new shape; `ops::copy` makes a tensor that can take any shape.
    Result<Tensor> reshape(const Shape& shape) const;
    /// Axis `i` of the view is axis `axes[i]` of this tensor.
    Result<Tensor> permute(const Axes& axes) const;
    /// Views `count` indices of one axis, `step` apart. The step can be negative.
    Result<Tensor> slice(int axis, std::uint64_t start, std::uint64_t count, std::int64_t step = 1) const;
    /// A slice that moves with `start`, as do its own views.
    Result<Tensor> slice(int axis, const SliceOffset& start, std::uint64_t count) const;
    /// Slices whose length moves, as does that of their views. Their `shape` has the present length.
    Result<Tensor> slice(int axis, std::uint64_t start, const SliceLength& count) const;
    Result<Tensor> slice(int axis, const SliceOffset& start, const SliceLength& count) const;
    /// A slice whose start the GPU reads each time that an operation runs. `start` has one element, of i32, u32 or i64,
    /// on the same device. If the slice would leave its axis, operations read zeros from it and write nothing to it.
    /// Such a slice is never contiguous, and `offset` gives its place for a start of zero.
    Result<Tensor> slice(int axis, const Tensor& start, std::uint64_t count) const;
    /// Views one index of an axis, and drops that axis.
    Result<Tensor> select(int axis, std::uint64_t index) const;
    /// Broadcasts by NumPy's rules.
    Result<Tensor> broadcast(const Shape& shape) const;
    /// Any view of the same storage. The offset counts from the storage's start.
    Result<Tensor> restride(const Shape& shape, const Strides& strides, std::uint64_t offset = 0) const;

    // The tensor's data

    /// Returns this tensor if it is already in `place`, or else a contiguous copy.
    Result<Tensor> to(const Place& place) const;

    /// The elements in row-major order. Reads wait for the work that writes them, and keep what they copied from a
    /// device until the storage is next written.
    template <class T>
    Result<std::vector<T>> read() const {
        if (auto fits = check_type(dtype_of<T>()); !fits) {
            return fits.error();
        }
        std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> data;
        if (auto made = detail::attempt([&] { data.resize(count()); }); !made) {
            return made.error();
        }
        if (auto done = read_bytes(std::as_writable_bytes(std::span{data})); !done) {
            return done.error();
        }
        if constexpr (std::is_same_v<T, bool>) {
            std::vector<bool> flags;
            if (auto made = detail::attempt([&] { flags.assign(data.begin(), data.end()); }); !made) {
                return made.error();
            }
            return flags;
        } else {
            return data;
        }
    }
    Result<void> read_bytes(std::span<std::byte> data) const;

    template <class T>
    Result<T> at(const std::vector<std::uint64_t>& index) const {
        T element{};
        if (auto done = read_element(dtype_of<T>(), index, &element); !done) {
            return done.error();
        }
        return element;
    }

    /// Replaces all the elements, in row-major order.
    template <Elements Range>
    Result<void> write(const Range& data) const {
        auto fits = check_type(dtype_of<detail::ElementOf<Range>>());
        return fits ? write_bytes(std::as_bytes(std::span(data))) : fits;
    }
    Result<void> write_bytes(std::span<const std::byte> data) const;

    /// The memory of a contiguous tensor on the host.
    template <class T>
    Result<std::span<T>> host_data() const {
        auto address = host_address(dtype_of<T>(), !std::is_const_v<T>);
        if (!address) {
            return address.error();
        }
        return std::span<T>{static_cast<T*>(address.value()), count()};
    }
    /// The memory of a contiguous tensor on a device, as a view that fits any type and whose size cannot change. The
    /// view does not follow a slice that moves, and the caller must keep the view alive. A scheme that is given the
    /// tensor itself follows the slice and keeps the tensor alive.
    Result<Buffer> buffer() const;
    /// The same for a contiguous tensor whose storage is a transient.
    Result<Transient> as_transient() const;
    /// The same memory for a node, which then follows a slice that moves. It fits any type, and is refused while the
    /// slice is shorter than it is now.
    std::shared_ptr<const BufferSource> byte_source() const;
    /// The whole storage of a tensor on an opaque backend.
    Result<std::shared_ptr<OpaqueMemory>> opaque_memory() const;

private:
    friend struct detail::TensorView;
    explicit Tensor(std::shared_ptr<const detail::TensorView> view) : view_(std::move(view)) {}

    Result<void> check_type(DType wanted) const;
    Result<void> read_element(DType wanted, const std::vector<std::uint64_t>& index, void* element) const;
    Result<void*> host_address(DType wanted, bool writes) const;

    detail::Shared<const detail::TensorView> view_;
};

}  // namespace ingot
