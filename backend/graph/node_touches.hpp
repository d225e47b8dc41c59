#pragma once

/// Which bytes each thread of a dispatch touches, and the proofs that fusion rests on.

#include "backend/graph/logical_graph.hpp"
#include "backend/graph/thread_formulas.hpp"

namespace ingot {

/// One access of the code, or all that it does through one parameter.
struct Touch {
    /// Where a thread's bytes start in the region's space, and which threads make the access.
    struct Pattern {
        Linear start;
        std::int64_t size = 0;
        ThreadBounds threads;
        /// Whether a thread may ask for bytes outside the region, which it then does not get.
        bool may_overrun = false;
    };

    /// All of the buffer, texture or view.
    MemoryRegion region;
    std::vector<TrackedMemory::Alias> aliases;
    bool writes = false;
    /// Null for a resource that is only declared, and for the counts of an indirect dispatch.
    const Parameter* parameter = nullptr;
    /// Null unless the compiler has listed the access.
    const BufferAccess* access = nullptr;
    std::optional<Pattern> pattern{};

    /// The number of the transient, if it is one.
    std::optional<std::uint32_t> transient() const;
};

struct NodeTouches {
    /// An error says why they are not known.
    static Result<NodeTouches> of(const LogicalGraph& graph, std::uint32_t index, Resolution& resolution);

    std::uint32_t node = 0;
    const DispatchData* dispatch = nullptr;
    std::shared_ptr<const PipelineRecord> pipeline{};
    ThreadSpace space{};
    std::vector<Touch> touches{};
};

/// A touch, with the threads that it is about.
struct NodeTouch {
    const NodeTouches* node = nullptr;
    const Touch* touch = nullptr;
};

/// Whether the resource itself is bound to one of the dispatch's parameters.
bool binds(const DispatchData& dispatch, const AnyHandle& resource);

bool may_overlap(const Touch& a, const Touch& b);
/// Whether it is proved that no byte is touched by threads at two positions.
bool stay_with_their_threads(std::span<const NodeTouch> touches);
/// Whether each thread that makes the load has stored all of its bytes by one of the stores. The stores and the load
/// must stay with their threads.
bool is_stored_first(const NodeTouch& load, std::span<const NodeTouch> stores);
/// Whether the node is sure to store every byte of a transient of this size, and loads none.
bool overwrites_transient(const NodeTouches& node, std::uint32_t transient, std::uint64_t size);

}  // namespace ingot
