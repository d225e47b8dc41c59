#pragma once

#include "backend/graph/aliasing.hpp"
#include "backend/resources/buffers.hpp"

namespace ingot {

/// The memory of a scheme's transients. The scheme's graphs share it, since they run one after another. One thread at a
/// time.
class TransientMemory {
public:
    /// Buffers that are destroyed with this object.
    class Owned {
    public:
        explicit Owned(const TransientMemory& memory) : scheduler_(memory.scheduler_), resources_(memory.resources_) {}
        Owned(const Owned&) = delete;
        Owned(Owned&&) = delete;
        Owned& operator=(const Owned&) = delete;
        Owned& operator=(Owned&&) = delete;
        ~Owned() { clear(); }

        void clear();

        std::vector<BufferHandle> buffers;

    private:
        const Scheduler& scheduler_;
        Resources& resources_;
    };

    TransientMemory(const Scheduler& scheduler, Resources& resources, Buffers& buffers)
        : scheduler_(scheduler), resources_(resources), buffers_(buffers) {}

    /// Gives a buffer for each of the graph's views, but for those of the transients that need no memory. A later call
    /// that lets go of some memory clears the earlier results.
    std::shared_ptr<const Owned> place(const LogicalGraph& graph, const Aliasing& aliasing,
                                       const std::function<bool(std::uint32_t)>& needs_memory);

    /// What the users' transients take.
    std::uint64_t bytes() const { return bytes_; }
    /// How many buffers it has created since the last call.
    std::uint64_t take_allocations() { return std::exchange(allocations_, 0); }

private:
    /// Makes `pieces_` have at least these sizes. A piece with no size gets no buffer.
    void provide(const std::vector<std::optional<std::uint64_t>>& sizes);
    std::uint64_t size_of(BufferHandle piece) const { return resources_.get(resources_.read(), piece).size(); }

    const Scheduler& scheduler_;
    Resources& resources_;
    Buffers& buffers_;
    Owned pieces_{*this};
    std::vector<std::weak_ptr<Owned>> views_;
    std::uint64_t bytes_ = 0;
    std::uint64_t allocations_ = 0;
};

}  // namespace ingot
