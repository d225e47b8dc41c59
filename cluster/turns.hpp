#pragma once

#include "cluster/peers.hpp"

#include <deque>

namespace ingot::cluster {

/// Finds ranks that run their collectives in different orders, which would mix the data of two collectives. Each two
/// partners number the collectives that they add together, and tell each other the number of each that they run.
class Turns {
public:
    /// By partner.
    using Numbers = std::map<std::uint32_t, std::uint64_t>;

    /// Unless `waits`, a mistake is found only by a later `take`.
    Turns(Peers& peers, bool waits) : peers_(peers), waits_(waits) {}
    Turns(const Turns&) = delete;
    Turns(Turns&&) = delete;
    Turns& operator=(const Turns&) = delete;
    Turns& operator=(Turns&&) = delete;
    /// Prints a mistake that is found only now.
    ~Turns();

    /// For a collective that the partners have just agreed on.
    Numbers number(const std::vector<std::uint32_t>& partners);
    /// For each run of that collective. A mistake leaves the communicator of no more use.
    void take(const Numbers& numbers);

private:
    struct Exchange {
        std::vector<std::uint32_t> partners;
        /// For each partner, this rank's number and then the partner's. The requests are in the same order.
        std::vector<std::uint64_t> numbers;
        std::vector<MPI_Request> requests;
    };

    void check(bool waits);

    Peers& peers_;
    bool waits_;
    Numbers added_;
    std::deque<std::shared_ptr<Exchange>> unchecked_;
};

}  // namespace ingot::cluster
