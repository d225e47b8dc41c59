#pragma once

/// A list of commands as a driver graph with one node for each, which is patched wherever that will do. It is replayed
/// on one context. One thread at a time, without the device's lock.

#include "backend/device_core.hpp"
#include "backend/node_order.hpp"

#include <ingot/command_list.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace ingot {

struct GraphSource {
    CommandList commands;
    /// One for each command.
    std::shared_ptr<const std::vector<std::string>> names;
    /// Buffers that no command names, but whose change or destruction puts the graph out of date.
    std::vector<BufferHandle> watched;
};

/// Checks the commands, and gives their order.
NodeOrder order_of(DeviceCore& device, const GraphSource& source);

/// What one replay does besides the graph.
struct ReplayOptions {
    ContextHandle context;
    const SubmitSync& sync;
    /// Runs after the graph. It has no indirect dispatch.
    const CommandList& after;
    /// If the graph is timed, this gets each node's start and end, in 64 bits each.
    BufferHandle timestamps;
    std::string_view label;
};

class RetainedGraph {
public:
    enum class Change { none, patched, recorded };

    RetainedGraph(std::shared_ptr<DeviceCore> device, bool timed);
    RetainedGraph(const RetainedGraph&) = delete;
    RetainedGraph(RetainedGraph&&) = delete;
    RetainedGraph& operator=(const RetainedGraph&) = delete;
    RetainedGraph& operator=(RetainedGraph&&) = delete;
    ~RetainedGraph();

    /// Whether it was built, and none of its buffers or sets has since changed or been destroyed.
    bool is_current();
    /// Makes it run these commands. If this throws, it is not current.
    void build(GraphSource source);
    /// Gives a dispatch the values and counts of the one in `dispatch`, which touches the same bytes. False if that
    /// takes a `build`.
    bool patch(std::uint32_t node, const CommandList& dispatch);
    /// None if it turns out not to be current.
    std::optional<TimelineValue> replay(const ReplayOptions& options);

    /// The most that it took to bring the graph up to date since the last call.
    Change take_change() { return std::exchange(change_, Change::none); }
    std::uint64_t take_allocations() { return std::exchange(allocations_, 0); }

    struct Resolved;

private:
    bool check_witnesses();
    std::optional<std::vector<std::uint32_t>> differences(const Resolved& next) const;
    void record();
    void apply_changes();
    void add_to(Job& job, const ReplayOptions& options) const;
    driver::GraphDesc desc() const;

    std::shared_ptr<DeviceCore> device_;
    bool timed_;
    /// The work as it should be; the driver's graph lacks the `changed_` operations of it.
    std::unique_ptr<Resolved> resolved_;
    std::vector<std::uint32_t> changed_;
    bool is_valid_ = false;
    std::uint64_t checked_epoch_ = 0;
    std::shared_ptr<Allocation> memory_;
    bool needs_upload_ = false;

    /// What was recorded: its order, which later work must make do with, and what its operations referred to.
    struct Recorded;
    std::shared_ptr<Recorded> recorded_;

    Change change_ = Change::none;
    std::uint64_t allocations_ = 0;
};

}  // namespace ingot
