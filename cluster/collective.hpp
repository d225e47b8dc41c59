#pragma once

/// A collective as a transport runs it.

#include <ingot/cluster.hpp>

#include <vector>

namespace ingot::cluster {

/// Bytes of one of the buffers that the collective's host step declares.
struct Part {
    std::size_t buffer = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
};

struct Message {
    std::uint32_t peer = 0;
    Part part;
};

struct Collective {
    enum class Kind { all_reduce, broadcast, all_gather, reduce_scatter, messages };

    Kind kind = Kind::messages;
    /// A broadcast has an input only on its root, and an output only elsewhere.
    Part input{};
    Part output{};
    DType type = DType::u8;
    Operator reduction = Operator::sum;
    std::uint32_t root = 0;
    /// The messages between two ranks are matched in their order.
    std::vector<Message> sends{};
    std::vector<Message> receives{};
    /// For each buffer.
    std::vector<Access> accesses{};
};

/// Moves a communicator's data. `run` returns the submission that completes the collective.
class Mover {
public:
    Mover() = default;
    Mover(const Mover&) = delete;
    Mover(Mover&&) = delete;
    Mover& operator=(const Mover&) = delete;
    Mover& operator=(Mover&&) = delete;
    virtual ~Mover() = default;

    virtual TimelineValue run(const Collective& collective, const HostStep& step) = 0;
};

class Peers;

/// Each submits to `context`, which nothing else uses. `peers` must outlive the result.
std::unique_ptr<Mover> make_copier(const Context& context);
std::unique_ptr<Mover> make_host_mover(Peers& peers, const Device& device, const Context& context);
/// All ranks call it.
std::unique_ptr<Mover> make_nccl_mover(Peers& peers, const Device& device, const Context& context);

}  // namespace ingot::cluster
