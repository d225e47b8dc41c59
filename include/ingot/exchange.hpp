#pragma once

/// A scheme's traffic with the host. These objects are shared references: a copy refers to the same object. Except for
/// a `Claim`, each object and its scheme are for one thread at a time.

#include <ingot/buffer_source.hpp>
#include <ingot/scheme_resources.hpp>
#include <ingot/timeline.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace ingot {

class Tensor;

namespace detail {
struct DepositState;
struct WithdrawalState;
struct SubmissionState;

struct WithdrawnCopy {
    /// It has room for the withdrawal's whole range.
    Buffer bytes;
    /// If the GPU gives the length, this holds it.
    std::optional<Buffer> length{};
    std::uint64_t element_size = 0;
};
}  // namespace detail

/// When one node ran on the GPU.
struct NodeTime {
    /// The node's name, with the round of each group around the node, as in "jacobi[3]".
    std::string name{};
    /// In nanoseconds on the GPU's own clock, which all submissions of a device share.
    std::uint64_t start = 0;
    std::uint64_t duration = 0;
};

/// One submission of a scheme. Dropping it drops the withdrawals that were not claimed, and does not wait.
class INGOT_API Submission {
public:
    TimelineValue value() const;
    /// Returns the error that the GPU found, if any.
    Result<void> wait(Timeout timeout = forever) const;
    /// Waits, and gives each node's time in the scheme's order. The scheme must have `SchemeOptions::timing`.
    Result<std::vector<NodeTime>> timings() const;

private:
    friend class Scheme;
    friend class Withdrawal;
    friend class Claim;
    friend INGOT_API Result<std::string> perfetto_trace(std::span<const Submission> submissions);
    explicit Submission(std::shared_ptr<detail::SubmissionState> state) : state_(std::move(state)) {}

    detail::Shared<detail::SubmissionState> state_;
};

/// The submissions' timings as JSON in the Trace Event format, which Perfetto opens.
INGOT_API Result<std::string> perfetto_trace(std::span<const Submission> submissions);

/// Carries data into a buffer at the start of a submission. Both calls copy the data for the next submission, without
/// waiting. With no new data the buffer is left alone.
class INGOT_API Deposit {
public:
    /// Changes the deposit's destination. Data that is not yet submitted goes to the new destination too.
    void bind(const Resource& buffer) const;
    void bind(const Tensor& tensor) const;
    void bind(std::shared_ptr<const BufferSource> source) const;

    /// Replaces the contents, and any data that is not yet submitted. The buffer's logical size becomes the data's
    /// size, so the data must fit the capacity. Data for a tensor must have the tensor's size.
    template <Elements Range>
    Result<void> write(const Range& data) const {
        return write_bytes(std::as_bytes(std::span(data)));
    }
    /// Replaces the bytes at `offset`, and keeps the other bytes and the size. Calls add up, in order.
    template <Elements Range>
    Result<void> write_at(const Range& data, std::uint64_t offset) const {
        return write_bytes_at(std::as_bytes(std::span(data)), offset);
    }

private:
    friend class Scheme;
    explicit Deposit(std::shared_ptr<detail::DepositState> state) : state_(std::move(state)) {}
    Result<void> write_bytes(std::span<const std::byte> data) const;
    Result<void> write_bytes_at(std::span<const std::byte> data, std::uint64_t offset) const;

    detail::Shared<detail::DepositState> state_;
};

/// One submission's copy of a withdrawal. The claim owns the copy. Dropping a claim does not wait. Thread-safe.
class INGOT_API Claim {
public:
    /// Whether `read` would return at once.
    bool ready() const;
    /// Waits as `Submission::wait` does.
    Result<void> wait(Timeout timeout = forever) const;
    /// The size of the data in bytes. If the GPU gives the length, this waits, and is zero if the device is lost.
    std::uint64_t size() const;
    /// Waits, and returns the length as the GPU gave it, for a withdrawal with a `GpuLength`. It is more than the
    /// number of elements that `read` gives if it was past the end of the withdrawal's range.
    Result<std::uint32_t> gpu_length() const;

    /// Waits for the submission, and gives the data, or the error that the GPU found in the submission. It also returns
    /// an error from earlier work that the data came from, unless a call has returned that error before.
    template <class T>
        requires std::is_trivially_copyable_v<T>
    Result<std::vector<T>> read() const {
        const Result<Buffer> bytes = wait_for_data();
        return bytes ? bytes->read<T>() : Result<std::vector<T>>(bytes.error());
    }
    /// Waits in the same way, and fills all of `data` from the bytes at `offset`.
    template <WritableElements Range>
    Result<void> read(Range&& data, std::uint64_t offset = 0) const {
        const Result<Buffer> bytes = wait_for_data();
        return bytes ? bytes->read(data, offset) : Result<void>(bytes.error());
    }

private:
    friend class Withdrawal;
    Claim(detail::WithdrawnCopy copy, TimelineValue value) : copy_(std::move(copy)), value_(value) {}
    Result<Buffer> wait_for_data() const;

    detail::WithdrawnCopy copy_;
    TimelineValue value_;
};

/// What `Withdrawal::claim` returns: a claim or an error, which `read` passes on.
class [[nodiscard]] ClaimResult : public Result<Claim> {
public:
    using Result::Result;

    template <class T>
    Result<std::vector<T>> read() const {
        return ok() ? value().template read<T>() : Result<std::vector<T>>(error());
    }
    template <WritableElements Range>
    Result<void> read(Range&& data, std::uint64_t offset = 0) const {
        return ok() ? value().read(data, offset) : error();
    }
};

/// Copies a buffer or a range to the host at the end of each submission, for as long as a copy of this object lives.
class INGOT_API Withdrawal {
public:
    /// Changes the withdrawal's source, and keeps the range, region or length.
    void bind(const Resource& resource) const;
    void bind(const Tensor& tensor) const;
    void bind(std::shared_ptr<const BufferSource> source) const;

    /// Takes the submission's copy of the data. Each copy can be claimed once.
    ClaimResult claim(const Submission& submission) const;

private:
    friend class Scheme;
    explicit Withdrawal(std::shared_ptr<detail::WithdrawalState> state) : state_(std::move(state)) {}

    detail::Shared<detail::WithdrawalState> state_;
};

}  // namespace ingot
