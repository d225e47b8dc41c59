#include "backend/retained_graph.hpp"

#include "backend/dispatch_resolver.hpp"
#include "backend/resolver.hpp"
#include "backend/submission.hpp"

#include <algorithm>

namespace ingot {

struct RetainedGraph::Resolved {
    /// A node's own part of the work. If the graph is timed, a timestamp stands on either side.
    struct Node {
        Work::Cursor begin;
        Work::Cursor end;
    };

    GraphSource source;
    Work work;
    std::vector<Node> nodes;
    NodeOrder order;
    Footprint footprint;
    Witnesses witnesses;
    std::shared_ptr<Reports> reports;
    std::string labels;
    std::uint64_t reloads = 0;
    /// Pipelines and callbacks.
    std::vector<Held> held;
    /// The buffers' native memory, which the graph does not keep from being freed.
    std::vector<std::weak_ptr<const void>> memory;
};

struct RetainedGraph::Recorded {
    std::vector<Held> held;
    NodeOrder order;
    std::vector<std::vector<std::uint32_t>> dependencies;
    /// Null if the driver has no graphs.
    std::unique_ptr<driver::Graph> graph;
};

namespace {

using Resolved = RetainedGraph::Resolved;

/// Thrown through a submission whose graph has gone stale.
struct Stale : std::exception {};

template <class Handle>
void remove_repeats(std::vector<std::pair<Handle, std::uint64_t>>& witnesses) {
    const auto index = [](const auto& each) { return each.first.index; };
    std::ranges::sort(witnesses, {}, index);
    witnesses.erase(std::ranges::unique(witnesses, {}, index).begin(), witnesses.end());
}

/// Needs the device's lock.
void resolve_nodes(const DeviceCore& device, const GraphSource& source, bool timed, Resolved& into) {
    const Recording& recording = Recording::of(source.commands);
    const std::size_t count = recording.commands.size();
    Work& work = into.work;
    Job job{.work = &work, .retained = &into.witnesses};
    DispatchResolver dispatches(device, recording, job);
    const driver::Location stamps = work.add_device_scratch(timed ? 16 * count : 0);
    const auto stamp = [&](std::size_t index) {
        if (timed) {
            work.add(driver::Timestamp{stamps + (8 * index), static_cast<std::uint32_t>(index)});
        }
    };
    std::vector<Footprint> footprints;
    footprints.reserve(count);
    for (std::size_t i = 0; i < count; ++i) {
        stamp(2 * i);
        const Work::Cursor begin = work.mark();
        explained([&] { resolve(device, recording, recording.commands[i], dispatches, job); },
                  [&] { return fmt::format("node \"{}\"", (*source.names)[i]); });
        if (work.operations().size() == begin.operations) {
            work.add(driver::Barrier{});
        }
        into.nodes.push_back({begin, work.mark()});
        stamp((2 * i) + 1);
        footprints.push_back(std::exchange(job.footprint, {}));
    }
    for (const BufferHandle buffer : source.watched) {
        job.see(device.buffers.get(buffer).get());
    }
    for (const Footprint& footprint : footprints) {
        into.footprint.add(footprint);
    }
    into.order = NodeOrder(footprints);
    into.reports = std::move(job.reports);
    into.labels = std::move(job.labels);
    into.reloads = device.reloads;
    into.held = std::move(job.held);
    remove_repeats(into.witnesses.buffers);
    remove_repeats(into.witnesses.textures);
    remove_repeats(into.witnesses.sets);
}

std::span<const std::byte> arguments_of(const Resolved& resolved, const Resolved::Node& node) {
    return resolved.work.arguments().subspan(node.begin.arguments, node.end.arguments - node.begin.arguments);
}

}  // namespace

NodeOrder order_of(DeviceCore& device, const GraphSource& source) {
    Resolved resolved;
    locked(device, [&] { resolve_nodes(device, source, false, resolved); });
    return std::move(resolved.order);
}

RetainedGraph::RetainedGraph(std::shared_ptr<DeviceCore> device, bool timed)
    : device_(std::move(device)), timed_(timed) {}

RetainedGraph::~RetainedGraph() {
    if (device_->is_inherited()) {
        // As for a backend, the driver's objects are the parent's to destroy.
        static auto* const inherited = new std::vector<Held>;
        inherited->insert(inherited->end(), {std::move(resolved_), recorded_});
    }
}

bool RetainedGraph::check_witnesses() {
    const DeviceCore& device = *device_;
    if (is_valid_ && std::exchange(checked_epoch_, device.epoch) != device.epoch) {
        const auto stands = [&](const auto& each) {
            const auto& records = device_->map_of(each.first);
            return records.contains(each.first) && records.get(each.first)->storage->version == each.second;
        };
        const auto set_stands = [&](const auto& each) {
            return device.sets.contains(each.first) && device.sets.get(each.first)->version == each.second;
        };
        is_valid_ = resolved_->reloads == device.reloads && std::ranges::all_of(resolved_->witnesses.buffers, stands) &&
                    std::ranges::all_of(resolved_->witnesses.textures, stands) &&
                    std::ranges::all_of(resolved_->witnesses.sets, set_stands);
    }
    return is_valid_;
}

bool RetainedGraph::is_current() {
    return locked(*device_, [&] { return check_witnesses(); });
}

/// The operations in which `next` differs from the current work, if the recorded graph can take them.
std::optional<std::vector<std::uint32_t>> RetainedGraph::differences(const Resolved& next) const {
    if (!recorded_ || next.nodes.size() != resolved_->nodes.size()) {
        return std::nullopt;
    }
    // New memory may sit where freed memory did, so that equal pointers say nothing.
    const bool memory_went = std::ranges::any_of(resolved_->memory, [](const auto& each) { return each.expired(); });
    std::vector<std::uint32_t> changed;
    for (std::uint32_t i = 0; i < next.nodes.size(); ++i) {
        const Resolved::Node& was = resolved_->nodes[i];
        const Resolved::Node& is = next.nodes[i];
        const auto is_ordered = [&](std::uint32_t other) { return recorded_->order.precedes(other, i); };
        if (was.end.operations != is.end.operations || !std::ranges::all_of(next.order.conflicts(i), is_ordered)) {
            return std::nullopt;
        }
        const bool same_arguments = std::ranges::equal(arguments_of(*resolved_, was), arguments_of(next, is));
        const std::size_t margin = timed_ ? 1 : 0;
        for (std::size_t at = is.begin.operations - margin; at < is.end.operations + margin; ++at) {
            const driver::Operation& before = resolved_->work.operations()[at];
            const driver::Operation& after = next.work.operations()[at];
            const bool doubtful =
                memory_went && (!std::holds_alternative<driver::Launch>(after) || !next.witnesses.textures.empty());
            if (before == after && same_arguments && !doubtful) {
                continue;
            }
            if (before.index() != after.index() || std::holds_alternative<driver::Native>(after)) {
                return std::nullopt;
            }
            changed.push_back(static_cast<std::uint32_t>(at));
        }
    }
    return changed;
}

void RetainedGraph::build(GraphSource source) {
    DeviceCore& device = *device_;
    is_valid_ = false;
    prepare_list(device, Recording::of(source.commands));
    auto next = std::make_unique<Resolved>();
    next->source = std::move(source);
    std::vector<Held> memory;  // Held while the driver looks at it.
    locked(device, [&] {
        resolve_nodes(device, next->source, timed_, *next);
        next->footprint.hold_memory(memory);
        checked_epoch_ = device.epoch;
    });
    std::shared_ptr<Allocation> own = memory_;
    if (!own || own->size() < next->work.retained_size()) {
        own = allocate(device, device.scratch_memory, next->work.retained_size(), "a scheme's arguments");
        ++allocations_;
    }
    next->work.place_retained(*own);
    next->memory.assign(memory.begin(), memory.end());

    const auto changed = differences(*next);
    const bool same_bytes = changed && own == memory_ &&
                            std::ranges::equal(resolved_->work.blocks(), next->work.blocks()) &&
                            std::ranges::equal(resolved_->work.payload(), next->work.payload());
    // The old pipelines stay until the driver's graph has let go of them.
    const std::unique_ptr<Resolved> old = std::exchange(resolved_, std::move(next));
    memory_ = std::move(own);
    if (!same_bytes) {
        needs_upload_ = true;
        change_ = std::max(change_, Change::patched);
    }
    if (changed) {
        changed_.insert(changed_.end(), changed->begin(), changed->end());
        apply_changes();
    } else {
        record();
    }
    is_valid_ = true;
}

driver::GraphDesc RetainedGraph::desc() const {
    return {resolved_->work.operations(), recorded_->dependencies, resolved_->work.arguments()};
}

void RetainedGraph::record() {
    recorded_.reset();
    changed_.clear();
    const Resolved& resolved = *resolved_;
    const std::span operations = resolved.work.operations();
    auto recorded = std::make_shared<Recorded>(Recorded{resolved.held, resolved.order, {}, nullptr});
    recorded->dependencies.resize(operations.size());
    const std::size_t margin = timed_ ? 1 : 0;
    for (std::uint32_t i = 0; i < resolved.nodes.size(); ++i) {
        const std::size_t first = resolved.nodes[i].begin.operations - margin;
        for (const std::uint32_t other : resolved.order.predecessors(i)) {
            recorded->dependencies[first].push_back(
                static_cast<std::uint32_t>(resolved.nodes[other].end.operations + margin - 1));
        }
        for (std::size_t at = first + 1; at < resolved.nodes[i].end.operations + margin; ++at) {
            recorded->dependencies[at].push_back(static_cast<std::uint32_t>(at - 1));
        }
    }
    with_memory(*device_, resolved.work.arguments().size(), "a scheme's graph", [&] {
        recorded->graph =
            unwrap(device_->native->create_graph({operations, recorded->dependencies, resolved.work.arguments()}));
    });
    const auto is_native = [](const driver::Operation& each) { return std::holds_alternative<driver::Native>(each); };
    if (!recorded->graph && (timed_ || std::ranges::any_of(operations, is_native))) {
        fail(ErrorCode::unsupported, "the {} backend has no graphs, and so no native nodes or timing",
             device_->adapter.backend);
    }
    recorded_ = std::move(recorded);
    change_ = Change::recorded;
}

void RetainedGraph::apply_changes() {
    if (changed_.empty()) {
        return;
    }
    change_ = std::max(change_, Change::patched);
    const Result<bool> updated = recorded_->graph ? recorded_->graph->update(desc(), changed_) : true;
    changed_.clear();
    if (!updated || !updated.value()) {
        is_valid_ = false;
        record();
        is_valid_ = true;
    }
}

bool RetainedGraph::patch(std::uint32_t node, const CommandList& dispatch) {
    const Recording& recording = Recording::of(dispatch);
    Work work;
    Witnesses witnesses;
    Job job{.work = &work, .retained = &witnesses};
    const auto resolve_one = [&] {
        return check_witnesses() && guarded([&] { resolve_list(*device_, recording, {}, job); }).ok();
    };
    if (recording.error || !locked(*device_, resolve_one)) {
        return false;
    }
    const auto& [begin, end] = resolved_->nodes[node];
    if (!resolved_->work.overwrite(begin, end, work, *memory_)) {
        return false;
    }
    changed_.push_back(static_cast<std::uint32_t>(end.operations - 1));
    needs_upload_ = needs_upload_ || begin.blocks != end.blocks;
    return true;
}

void RetainedGraph::add_to(Job& job, const ReplayOptions& options) const {
    const Resolved& resolved = *resolved_;
    Work& work = *job.work;
    resolve_list(*device_, {}, options.sync.host_writes, job);

    const std::span payload = resolved.work.payload();
    const driver::Location payload_at = memory_->location() + resolved.work.blocks().size();
    if (needs_upload_) {
        work.write(memory_->location(), resolved.work.blocks());
    }
    // Writing the payload again clears the last reports.
    if (needs_upload_ || resolved.reports) {
        work.write(payload_at, payload);
    }
    work.barrier();
    if (recorded_->graph) {
        work.add(driver::Replay{recorded_->graph.get(), options.label});
        job.held.push_back(recorded_->graph->in_use());
    } else {
        const std::span arguments = resolved.work.arguments();
        std::ranges::copy(arguments, work.data(work.add_arguments(arguments.size())));
        for (const driver::Operation& operation : resolved.work.operations()) {
            const auto* launch = std::get_if<driver::Launch>(&operation);
            if (!std::holds_alternative<driver::Barrier>(operation) &&
                (launch == nullptr || !is_empty(launch->groups))) {
                work.add(operation);
                work.barrier();
            }
        }
    }
    job.add_label(options.label);
    job.add_label(resolved.labels);
    job.footprint.add(resolved.footprint);
    job.held.insert(job.held.end(), {recorded_, memory_});

    if (resolved.reports) {
        const driver::Location reports = work.add_host_scratch(payload.size());
        work.copy(payload_at, reports, payload.size());
        job.reports = resolved.reports;
        job.reports_at = reports.offset;
    }
    if (timed_ && !resolved.nodes.empty()) {
        const BufferSpan stamps = span_of(*device_->buffers.get(options.timestamps), 0, 16 * resolved.nodes.size());
        job.footprint.touch(stamps, true);
        work.copy(std::get<driver::Timestamp>(resolved.work.operations().front()).destination, stamps.location(),
                  stamps.size);
    }
    resolve_list(*device_, Recording::of(options.after), {}, job);
}

std::optional<TimelineValue> RetainedGraph::replay(const ReplayOptions& options) {
    if (!changed_.empty()) {
        std::vector<Held> memory;  // Held while the driver looks at it.
        const bool stands = locked(*device_, [&] {
            if (check_witnesses()) {
                resolved_->footprint.hold_memory(memory);
            }
            return is_valid_;
        });
        if (!stands) {
            return std::nullopt;
        }
        apply_changes();
    }
    const auto build = [&](Job& job) {
        if (!check_witnesses()) {
            throw Stale();
        }
        add_to(job, options);
    };
    try {
        const TimelineValue value = submit_job(*device_, options.context, options.sync, {std::ref(build)});
        needs_upload_ = false;
        return value;
    } catch (const Stale&) {
        return std::nullopt;
    }
}

}  // namespace ingot
