#pragma once

#include "scheme/state.hpp"

namespace ingot::detail {

/// The data that waits in the deposits of a scheme and of those that it includes. While this lives, each buffer has the
/// size of its data; it gets its old size back unless the data is submitted.
class Deposits {
public:
    /// For a submission, to whose host writes it adds the data. It throws for a deposit that cannot go in.
    Deposits(SchemeState& scheme, SubmitSync& sync);
    /// For a call that submits nothing. It passes over such a deposit.
    explicit Deposits(SchemeState& scheme);
    Deposits(const Deposits&) = delete;
    Deposits(Deposits&&) = delete;
    Deposits& operator=(const Deposits&) = delete;
    Deposits& operator=(Deposits&&) = delete;
    ~Deposits();

    void submitted();

private:
    explicit Deposits(GpuBackend& backend) : backend_(backend) {}
    /// Gives the buffer its size, and checks that the data fits.
    void prepare(const DepositState& deposit, BufferHandle buffer, const BufferDesc& desc);

    GpuBackend& backend_;
    std::vector<DepositState*> added_;
    /// Each with the size that it had.
    std::vector<std::pair<BufferHandle, std::uint64_t>> resized_;
};

/// A scheme as its next submission would find it, for a call that submits nothing.
struct Inspection {
    explicit Inspection(SchemeState& scheme);

    Deposits deposits;
    Unrolling& unrolling;
};

}  // namespace ingot::detail
