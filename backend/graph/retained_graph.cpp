#include "backend/graph/retained_graph.hpp"

#include "backend/graph/conditionals.hpp"
#include "backend/resolve/list_resolver.hpp"
#include "backend/resolve/transfers.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// Thrown through a submission whose graph turns out not to be current.
struct GraphIsStale : std::exception {};

void resolve_dispatch(const DispatchData& dispatch, const LogicalGraph& graph, std::uint32_t index, Resolution& into) {
    DispatchResolver dispatches(into);
    if (const std::uint32_t condition = graph.nodes[index].condition; condition != no_condition) {
        dispatches.set_condition(span_of(into.buffer(graph.counts), std::uint64_t{4} * condition, 4));
    }
    const DispatchOptions options = dispatch.declared.options((*graph.names)[index]);
    if (const auto* counts = std::get_if<CountsBuffer>(&dispatch.size)) {
        dispatches.add_indirect(dispatch.pipeline, options, dispatch.arguments(), *counts);
    } else {
        dispatches.add_direct(dispatch.pipeline, options, dispatch.arguments(), std::get<Groups>(dispatch.size),
                              DispatchResolver::IfEmpty::keep);
    }
    into.work.held.push_back(into.share(dispatch.pipeline));
}

/// The work holds what its operations refer to, and has at least one operation.
void resolve_logical_node(const LogicalGraph& graph, std::uint32_t index, Resolution& into) {
    const std::string& name = (*graph.names)[index];
    Work& work = into.work;
    const Overloaded add{[&](const DispatchData& dispatch) { resolve_dispatch(dispatch, graph, index, into); },
                         [&](const logical::Batch& batch) {
                             const Recording& recording = Recording::of(*batch.list);
                             for (const Command& command : recording.commands) {
                                 const auto& own = std::get<command::Batch>(command);
                                 DispatchResolver(into).add_batch(recording, own);
                                 work.held.insert(work.held.end(), {into.share(own.header.pipeline), batch.list});
                             }
                         },
                         [&](const logical::Native& native) {
                             const DispatchOptions options = native.declared.options(name);
                             native.step ? DispatchResolver(into).declare(options)
                                         : DispatchResolver(into).add_native(native.callback, options);
                         },
                         [&](const auto& transfer) { resolve(transfer, into); }};
    std::visit(add, graph.nodes[index].work);
    if (work.operations().empty()) {
        work.barrier();
    }
}

bool is_recorded_by_user(const LogicalNode& node) {
    const auto* native = std::get_if<logical::Native>(&node.work);
    return native != nullptr && !native->step;
}

std::uint64_t hash_memory(std::span<const MemoryAccess> accesses) {
    std::uint64_t hash = 0;
    for (const MemoryAccess& access : accesses) {
        // A storage has its other accesses only by being in a set or shared, which moves nothing.
        if (const Storage* storage = storage_of(access);
            storage != nullptr && access.region.begin.space == space::addresses) {
            hash = (hash + storage->allocation_number) * 0x9e3779b97f4a7c15U;
        }
    }
    return hash;
}

}  // namespace

RetainedGraph::~RetainedGraph() {
    if (services_.scheduler.is_inherited()) {
        // As for a backend, the driver's objects are the parent's to destroy.
        static auto* const inherited = new std::vector<Held>;
        inherited->insert(inherited->end(), {std::move(resolved_), recorded_, outdated_});
    }
}

void RetainedGraph::assign(LogicalGraph graph) {
    logical_ = std::move(graph);
    steps_.clear();
    for (std::uint32_t index = 0; index < logical_.nodes.size(); ++index) {
        if (const auto* native = std::get_if<logical::Native>(&logical_.nodes[index].work);
            native != nullptr && native->step) {
            steps_.push_back(index);
        }
    }
    is_planned_ = false;
    is_edited_ = true;
    fusion_.forget_failures();
    alias_again(true);
}

bool RetainedGraph::replace(std::uint32_t index, LogicalNode node) {
    if (logical_.transients_of(node) != logical_.transients_of(logical_.nodes[index])) {
        return false;
    }
    logical_.nodes[index] = std::move(node);
    stale_.insert(is_planned_ ? fusion_.launcher_of(index) : index);
    is_edited_ = true;
    return true;
}

bool RetainedGraph::set_value(std::uint32_t index, std::string_view name, const Value& value) {
    auto* dispatch = std::get_if<DispatchData>(&logical_.nodes[index].work);
    if (dispatch == nullptr || !is_planned_ || !resolved_ || !fusion_.ignores_values(index)) {
        return false;
    }
    const ReadLock lock = services_.resources.read();
    note_changes(lock);
    if (is_all_stale_ || stale_.contains(index) || !resolved_->is_one_launch(index)) {
        return false;
    }
    const PipelineRecord& pipeline = services_.resources.get(lock, dispatch->pipeline);
    const auto is_in_launch = [](const ArgumentLayout::Value& each) { return each.place.block == 0; };
    // It is the record that knows what a reloaded shader does with its values.
    const bool follows_values =
        pipeline.reflection->uses_handles || pipeline.reflection->reaches_further || !pipeline.handles.empty();
    if (follows_values || !pipeline.bools.empty() || !std::ranges::all_of(pipeline.arguments.values, is_in_launch) ||
        !dispatch->set_plain_value(name, value)) {
        return false;
    }
    resolved_->replace_values(index, pipeline.arguments.values, std::as_bytes(std::span(dispatch->words)));
    is_edited_ = true;
    return true;
}

// Fusing

void RetainedGraph::change_fusion(const std::function<void()>& change) {
    note_changes();
    is_planned_ = false;
    is_all_stale_ = true;
    change();
    if (aliasing_ && !fusion_.suits(logical_, *aliasing_)) {
        aliasing_.reset();
    }
    late_.reset();
    is_planned_ = true;
}

void RetainedGraph::poll_fusion() {
    if (is_planned_ && fusion_.is_ready()) {
        change_fusion([&] { fusion_.start(logical_); });
    }
}

void RetainedGraph::wait_for_fusion() {
    change_fusion([&] {
        fusion_.forget_failures();
        fusion_.plan(logical_);
        for (fusion_.wait(); fusion_.is_ready(); fusion_.wait()) {
            fusion_.start(logical_);
        }
    });
}

// Resolving

void RetainedGraph::resolve() {
    while (!note_changes()) {
        if (!is_planned_) {
            change_fusion([&] { fusion_.plan(logical_); });
        }
        try {
            is_all_stale_ ? resolve_all() : resolve_stale();
        } catch (const FusionUndone&) {
            is_planned_ = false;
            is_all_stale_ = true;
        } catch (const Failure&) {
            // The mistake may have kept nodes from being fused, so the fusion is planned again once it is mended.
            fusion_.forget_failures();
            is_planned_ = is_planned_ && !is_all_stale_;
            throw;
        }
        if (!is_all_stale_ && !may_share_memory_ && !accesses_.reaches_anything()) {
            alias_again(true);
        }
        if (!is_all_stale_) {
            plan_steps();
        }
    }
}

void RetainedGraph::plan_steps() {
    StepPlan plan;
    if (!steps_.empty()) {
        std::vector<NodeRange> unbroken;
        for (const driver::Conditional& each : resolved_->conditional_nodes()) {
            unbroken.push_back({each.decided_by, each.end});
        }
        plan = {static_cast<std::uint32_t>(logical_.nodes.size()), steps_,
                [&](std::uint32_t node) { return accesses_.of(node); }, unbroken, is_timed_};
    }
    part_footprints_ = footprints_of(plan.parts(), steps_, accesses_);
    if (plan != plan_) {
        plan_ = std::move(plan);
        recorded_.reset();
    }
}

bool RetainedGraph::note_changes() {
    if (late_ && late_->buffers.size() != logical_.views.size()) {
        late_.reset();
        is_all_stale_ = true;
    }
    return services_.resources.changes().count() == known_changes_ ? !is_all_stale_ && stale_.empty()
                                                                   : note_changes(services_.resources.read());
}

bool RetainedGraph::note_changes(const ResourceLock& /*lock*/) {
    const ChangeLog& changes = services_.resources.changes();
    std::set<const Watchable*> changed;
    is_all_stale_ = is_all_stale_ || !changes.for_each_since(known_changes_, [&](auto* each) { changed.insert(each); });
    known_changes_ = changes.count();
    for (const Watchable* input : changed) {
        inputs_.take_nodes(input, stale_);
    }
    is_edited_ = is_edited_ || (!is_all_stale_ && !stale_.empty());
    return !is_all_stale_ && stale_.empty();
}

void RetainedGraph::alias() {
    if (!aliasing_) {
        aliasing_ = may_share_memory_ && logical_.transients.size() > 1
                        ? share_memory(logical_, order_logical_nodes(logical_, services_.resources),
                                       fusion_.transient_uses(logical_))
                        : keep_apart(logical_);
    }
    shares_memory_ = aliasing_->piece_sizes.size() != aliasing_->pieces.size();
    late_ = transients_.place(logical_, *aliasing_, [&](std::uint32_t each) { return !fusion_.is_in_registers(each); });
}

bool RetainedGraph::spoils_aliasing() {
    if (!shares_memory_ || !node_.work.footprint.reaches_anything()) {
        return false;
    }
    alias_again(false);
    return true;
}

void RetainedGraph::alias_again(bool may_share_memory) {
    may_share_memory_ = may_share_memory;
    aliasing_.reset();
    late_.reset();
    is_all_stale_ = true;
}

void RetainedGraph::prepare(LogicalNode& node) {
    if (auto* dispatch = std::get_if<DispatchData>(&node.work)) {
        for (const DispatchData::HandleBinding& handle : dispatch->handles) {
            if (const LogicalView* view = logical_.view_of(handle.resource)) {
                const BufferHandle buffer = late_->buffers[std::get<BufferHandle>(handle.resource).index];
                // After a patch, a node can have a handle to a transient that has no memory.
                if (fusion_.is_in_registers(view->transient)) {
                    throw FusionUndone();
                }
                dispatch->set_index(handle, services_.buffers.expose(buffer));
            }
        }
        if (const auto* counts = std::get_if<CountsBuffer>(&dispatch->size); counts != nullptr && counts->are_threads) {
            services_.count_kernels.prepare(CountKernels::Kernel::groups_for_threads);
        }
    }
}

void RetainedGraph::resolve_node(std::uint32_t index, const Note& note) {
    const std::span parts = fusion_.parts_of(index);
    const bool is_idle = fusion_.nodes()->is_idle[index];
    const auto attempt = [&] {
        const ReadLock lock = services_.resources.read();
        node_.work.reset();
        Resolution resolution(services_.resources, lock, node_.work, late_->buffers);
        resolution.lists_inputs = true;
        resolution.count_kernels = &services_.count_kernels;
        if (!is_idle) {
            const std::optional<DispatchData> fused = fusion_.confirm(logical_, index, resolution);
            fused ? resolve_dispatch(*fused, logical_, index, resolution)
                  : resolve_logical_node(logical_, index, resolution);
        }
        if (resolution.missing.empty()) {
            std::ranges::for_each(resolution.inputs, &Watchable::watch);
            node_.reports = std::move(resolution.reports);
            std::ranges::for_each(node_.reports, [&](Report& report) { report.node = index; });
            slots_ = std::max(slots_, node_.work.footprint.slots());
            node_.memory_hash = hash_memory(node_.work.accesses());
            note(resolution);
        }
        return std::move(resolution.missing);
    };
    const auto prepare_and_resolve = [&] {
        for (const std::uint32_t each :
             parts.empty() ? std::span<const std::uint32_t>(&index, is_idle ? 0 : 1) : parts) {
            prepare(logical_.nodes[each]);
        }
        for (auto missing = attempt(); !missing.empty(); missing = attempt()) {
            std::ranges::for_each(missing, [&](const MissingVariant& each) { services_.pipelines.prepare(each); });
        }
    };
    try {
        explained(prepare_and_resolve, [&] { return logical_.names->describe(index); });
    } catch (const Failure& failure) {
        if (parts.empty()) {
            throw;
        }
        // If the mistake is the user's, one of the parts has it too, and is named for it.
        fusion_.refuse(index, failure.error().message);
        throw FusionUndone();
    }
}

void RetainedGraph::resolve_all() {
    if (!late_) {
        alias();
    }
    const std::uint64_t known_changes = services_.resources.changes().count();
    auto next = std::make_unique<ResolvedGraph>(logical_.names, is_timed_, resolved_.get());
    NodeInputs inputs;
    NodeAccesses accesses;
    std::uint32_t index = 0;
    const Note note = [&](const Resolution& resolution) { inputs.add(index, resolution.inputs); };
    for (; index < logical_.nodes.size(); ++index) {
        resolve_node(index, note);
        if (spoils_aliasing()) {
            return;
        }
        accesses.add(node_.work.accesses());
        next->add(node_);
    }
    next->set_conditionals(find_conditionals(logical_, fusion_.nodes()->is_idle, is_timed_));
    std::uint64_t allocations = transients_.take_allocations();
    if (resolved_ && resolved_->memory()->size() >= next->memory_size()) {
        next->place(resolved_->memory());
    } else {
        next->place(services_.memory.allocate(Pool::scratch, next->memory_size(), "a scheme's arguments"));
        ++allocations;
    }
    if (NodeOrder order = accesses.order(); recorded_ && next->has_shape_of(*resolved_) && order_.implies(order)) {
        next->succeed(*resolved_);
    } else {
        const bool is_switch = (outdated_ || (recorded_ && resolved_fusion_->is_idle != fusion_.nodes()->is_idle)) &&
                               next->has_natives_of(*resolved_);
        outdated_ = !is_switch ? nullptr : recorded_ ? recorded_ : outdated_;
        recorded_.reset();
        GraphEdges edges = order.edges();
        next->arrange(edges.joins);
        dependencies_ = next->dependencies(std::move(edges));
        order_ = std::move(order);
    }
    effort_.allocations += outdated_ ? 0 : allocations;
    resolved_ = std::move(next);
    resolved_fusion_ = fusion_.nodes();
    inputs_ = std::move(inputs);
    accesses_ = std::move(accesses);
    known_changes_ = known_changes;
    stale_.clear();
    is_all_stale_ = false;
}

void RetainedGraph::resolve_stale() {
    std::uint32_t index = 0;
    const Note note = [&](const Resolution& resolution) { inputs_.add_later(index, resolution.inputs); };
    for (; !stale_.empty(); stale_.erase(stale_.begin())) {
        index = *stale_.begin();
        resolve_node(index, note);
        accesses_.replace(index, node_.work.accesses());
        if (spoils_aliasing() || !resolved_->replace(index, node_)) {
            is_all_stale_ = true;
            return;
        }
    }
    is_all_stale_ = !accesses_.settle(order_);
}

// Recording and replaying

driver::GraphDesc RetainedGraph::desc() const {
    return {.operations = resolved_->operations(),
            .dependencies = dependencies_,
            .arguments = resolved_->arguments(),
            .conditionals = resolved_->conditionals(),
            .finds_unchanged = [this](std::uint32_t operation, std::uint64_t address) {
                return accesses_.finds_unchanged(resolved_->node_of(operation), address);
            }};
}

bool RetainedGraph::update_driver() {
    std::vector<Held> memory;  // Held while the driver looks at it.
    {
        const ReadLock lock = services_.resources.read();
        if (!note_changes(lock)) {
            return false;
        }
        hold_memory(accesses_.footprint().accesses(), memory);
    }
    if (recorded_ && recorded_->graph) {
        if (const Result<bool> updated = recorded_->graph->update(desc(), resolved_->changed());
            !updated || !updated.value()) {
            recorded_.reset();
        }
    } else if (recorded_ && recorded_->parts && !recorded_->parts->update(desc(), resolved_->changed())) {
        recorded_.reset();
    }
    effort_.change = std::max(effort_.change, outdated_ && !is_edited_ ? Change::none : Change::patched);
    if (!recorded_) {
        record();
    }
    return true;
}

void RetainedGraph::create_graph(Recorded& recorded) {
    driver::GraphDesc named = desc();
    std::vector<driver::Operation> operations;
    std::size_t node = 0;
    for (std::size_t at = 0; at < named.operations.size(); ++at) {
        const auto* native = std::get_if<driver::Native>(&named.operations[at]);
        if (native == nullptr) {
            continue;
        }
        while (!is_recorded_by_user(logical_.nodes[node])) {
            ++node;
        }
        const auto callback = std::make_shared<const NativeCallback>(
            [inner = native->callback, names = logical_.names, index = node++](const NativeRecording& recording) {
                return guarded(
                    [&] { explained([&] { unwrap((*inner)(recording)); }, [&] { return names->describe(index); }); });
            });
        recorded.referents.push_back(callback);
        if (operations.empty()) {
            operations.assign(named.operations.begin(), named.operations.end());
        }
        std::get<driver::Native>(operations[at]).callback = callback.get();
    }
    named.operations = operations.empty() ? named.operations : operations;
    if (steps_.empty()) {
        named.earlier = outdated_ ? outdated_->graph.get() : nullptr;
        recorded.graph = unwrap(services_.native.create_graph(named));
    } else {
        recorded.referents.push_back(logical_.names);  // The parts keep labels that a later unrolling replaces.
        recorded.parts = std::make_unique<GraphParts>(services_.native, named, *resolved_, plan_.parts(),
                                                      outdated_ ? outdated_->parts.get() : nullptr);
    }
}

void RetainedGraph::record() {
    auto recorded = std::make_shared<Recorded>(Recorded{resolved_->referents()});
    services_.memory.with_memory(resolved_->arguments().size(), "a scheme's graph", [&] { create_graph(*recorded); });
    const auto is_native = [](const driver::Operation& each) { return std::holds_alternative<driver::Native>(each); };
    if (!recorded->graph && !recorded->parts &&
        (is_timed_ || std::ranges::any_of(resolved_->operations(), is_native))) {
        fail(ErrorCode::unsupported, "the {} backend has no graphs, and so no native nodes or timing",
             services_.resources.device().adapter.backend);
    }
    recorded_ = std::move(recorded);
    if (std::exchange(outdated_, nullptr)) {
        effort_.has_switched = true;
    } else {
        effort_.change = Change::recorded;
    }
}

void RetainedGraph::add_graph(std::size_t part, std::string_view label, Work& work) {
    if (const driver::Graph* graph = recorded_->parts ? recorded_->parts->graph(part) : recorded_->graph.get()) {
        work.add(driver::Replay{graph, label});
        work.held.push_back(graph->in_use());
    } else if (!recorded_->parts) {
        const std::span arguments = resolved_->arguments();
        copy_bytes(arguments, work.data(work.add_arguments(arguments.size())));
        for (const driver::Operation& operation : resolved_->operations()) {
            if (!std::holds_alternative<driver::Barrier>(operation) && !does_nothing(operation)) {
                work.add(operation);
                work.barrier();
            }
        }
    }
    // The last part reports the failures of all, and so answers for all that they write.
    work.footprint.add(part + 1 < part_footprints_.size() ? part_footprints_[part] : accesses_.footprint());
    work.footprint.add(slots_);
    work.held.insert(work.held.end(), {recorded_, resolved_->memory()});
}

void RetainedGraph::add_epilogue(const ResourceLock& lock, const ReplayOptions& options, Resolution& resolution) {
    Work& work = resolution.work;
    const std::uint64_t stamp_bytes = resolved_->timestamp_bytes();
    const BufferSpan stamps =
        stamp_bytes != 0 ? span_of(resolution.buffer(options.timestamps), 0, stamp_bytes) : BufferSpan{};
    resolved_->add_epilogue(work, services_.count_kernels, ReportReader(services_.resources, lock),
                            stamp_bytes != 0 ? &stamps : nullptr);
    ListResolver(services_.resources, lock, resolution).add(Recording::of(options.after));
    for (const auto& [range, length, length_offset, element_size] : options.prefixes) {
        services_.count_kernels.add_copy_prefix(
            work, span_of(resolution.buffer(length), length_offset, 4), element_size,
            span_of(resolution.buffer(range.source), range.source_offset, range.size),
            span_of(resolution.buffer(range.destination), range.destination_offset, range.size));
    }
}

TimelineValue RetainedGraph::submit_part(const ReplayOptions& options, std::size_t part, const SubmitSync& sync) {
    const auto build = [&](Work& work, const Submitter::Commit& commit) {
        const Resources& resources = services_.resources;
        const ReadLock lock = resources.read();
        if (!note_changes(lock)) {
            if (part != 0) {
                fail(ErrorCode::invalid_argument,
                     "something that it uses was changed between its host steps: resized, destroyed, reloaded, "
                     "exported, put in a set or given its first handle");
            }
            throw GraphIsStale();
        }
        Resolution resolution(resources, lock, work, late_->buffers);
        work.add_label(options.label);
        if (part == 0) {
            ListResolver(resources, lock, resolution).add(sync.host_writes);
            resolved_->add_prologue(work);
        }
        work.barrier();
        add_graph(part, options.label, work);
        if (part + 1 >= plan_.parts().size()) {
            add_epilogue(lock, options, resolution);
        }
        resources.add_shared_objects(lock, work);
        commit();
    };
    return services_.submitter.submit(options.context, sync, std::ref(build));
}

TimelineValue RetainedGraph::call_step(std::uint32_t node, TimelineValue after) const {
    const LogicalNode& own = logical_.nodes[node];
    std::vector<BufferHandle> buffers;
    for (const NodeOperand& operand : own.operands) {
        if (const auto* buffer = std::get_if<BufferHandle>(&operand.resource)) {
            buffers.push_back(is_late(*buffer) ? late_->buffers[buffer->index] : *buffer);
        }
    }
    const auto call = [&] { return unwrap((*std::get<logical::Native>(own.work).step)({buffers, after})); };
    return explained([&] { return unwrap(guarded(call)); }, [&] { return logical_.names->describe(node); });
}

std::optional<TimelineValue> RetainedGraph::replay(const ReplayOptions& options) {
    if (!options.prefixes.empty()) {
        services_.count_kernels.prepare(CountKernels::Kernel::copy_prefix);
    }
    if (resolved_->takes_reports()) {
        services_.count_kernels.prepare(CountKernels::Kernel::take_words);
    }
    if ((!recorded_ || !resolved_->changed().empty()) && !update_driver()) {
        return std::nullopt;
    }
    resolved_->note_driver_is_current();
    const auto submit = [&](std::size_t part, const SubmitSync& sync) { return submit_part(options, part, sync); };
    const auto call = [&](std::uint32_t node, TimelineValue after) { return call_step(node, after); };
    try {
        const TimelineValue value = steps_.empty() ? submit(0, options.sync) : plan_.run(options.sync, submit, call);
        const bool is_patch = resolved_->has_uploads() && (is_edited_ || !effort_.has_switched);
        effort_.change = std::max(effort_.change, is_patch ? Change::patched : Change::none);
        is_edited_ = false;
        resolved_->note_submitted();
        return value;
    } catch (const GraphIsStale&) {
        return std::nullopt;
    } catch (const Failure&) {
        resolved_->note_failed_submission();
        throw;
    }
}

}  // namespace ingot
