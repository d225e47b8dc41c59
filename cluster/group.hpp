#pragma once

#include "cluster/collective.hpp"
#include "cluster/turns.hpp"

namespace ingot::cluster::detail {

/// What a communicator and its collectives share.
class Group {
public:
    /// All ranks call it. It chooses the device and the transport, and if it fails on one rank, it fails on all.
    Group(std::unique_ptr<Peers> peers, const Options& options);

    Peers& peers() const { return *peers_; }
    const Device& device() const { return device_; }
    Transport transport() const { return transport_; }
    Turns& turns() { return turns_; }
    Mover& mover() const { return *mover_; }
    /// With the device.
    const Options& options() const { return options_; }

private:
    std::unique_ptr<Peers> peers_;
    Device device_;
    Options options_;
    Transport transport_;
    Turns turns_{*peers_, transport_ == Transport::mpi};
    std::unique_ptr<Mover> mover_;
};

}  // namespace ingot::cluster::detail
