// Submitting a scheme: bringing a plan up to date, and the exchange with the host around its replay.
#include <ingot/scheme.hpp>

#include "backend/textures.hpp"
#include "scheme/expansion.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

using detail::Plan;
using detail::SchemeState;
using detail::SubmissionState;

/// The plan for the pairs' current sides, which may be a new one.
Plan& choose_plan(SchemeState& scheme) {
    constexpr std::size_t most_plans = 4;
    auto& plans = scheme.plans;
    auto plan = std::ranges::find_if(plans, [](const auto& each) {
        return std::ranges::all_of(each->expansion.pairs,
                                   [](const auto& pair) { return pair.first->side == pair.second.start; });
    });
    if (plan == plans.end() && plans.size() < most_plans) {
        return *plans.emplace_back(std::make_unique<Plan>(scheme.core, scheme.options.timing));
    }
    if (plan == plans.end()) {
        plan = plans.begin();
        (*plan)->is_stale = true;
    }
    std::rotate(plan, plan + 1, plans.end());
    return *plans.back();
}

/// Whether the plan needs no more than its changed values, which it then has.
bool patch(Plan& plan) {
    const auto is_resized = [](const auto& transient) { return transient.first->desc.size != transient.second.second; };
    if (plan.is_stale || std::ranges::any_of(plan.expansion.transients, is_resized) || !plan.graph.is_current()) {
        return false;
    }
    CommandList one;
    return std::ranges::all_of(plan.changed, [&](detail::Instance* instance) {
        instance->is_changed = false;
        one.reset();
        return plan.graph.patch(instance->position, one.add(instance->dispatch));
    });
}

void bring_up_to_date(SchemeState& scheme, Plan& plan) {
    const bool patched = patch(plan);
    plan.changed.clear();
    if (patched) {
        return;
    }
    plan.is_stale = true;
    plan.expansion.held.clear();  // So that the old transients' memory can go before new is taken.
    plan.expansion = detail::expand(scheme);
    const auto names = plan.expansion.source.names;
    plan.graph.build(std::exchange(plan.expansion.source, {{}, names, {}}));
    plan.is_stale = false;
}

/// Gives each deposit's buffer the size of its data, and takes that back unless the data is submitted.
class Deposits {
public:
    explicit Deposits(SchemeState& scheme) : backend_(scheme.device.backend()) {}
    Deposits(const Deposits&) = delete;
    Deposits(Deposits&&) = delete;
    Deposits& operator=(const Deposits&) = delete;
    Deposits& operator=(Deposits&&) = delete;
    ~Deposits() {
        for (; !resized_.empty(); resized_.pop_back()) {
            static_cast<void>(backend_.set_buffer_size(resized_.back().first, resized_.back().second));
        }
    }

    void add(detail::DepositState& deposit, SubmitSync& sync) {
        const BufferHandle buffer = deposit.buffer();
        const std::uint64_t size = unwrap(backend_.buffer_desc(buffer)).size;
        if (deposit.whole) {
            if (size != deposit.whole->size()) {
                resized_.emplace_back(buffer, size);
                unwrap(backend_.set_buffer_size(buffer, deposit.whole->size()));
            }
            sync.host_writes.push_back({buffer, 0, *deposit.whole});
        }
        for (const auto& [offset, data] : deposit.parts) {
            sync.host_writes.push_back({buffer, offset, data});
        }
        added_.push_back(&deposit);
    }

    void submitted() {
        resized_.clear();
        for (detail::DepositState* deposit : added_) {
            deposit->whole.reset();
            deposit->parts.clear();
        }
    }

private:
    GpuBackend& backend_;
    std::vector<detail::DepositState*> added_;
    /// Each with the size that it had.
    std::vector<std::pair<BufferHandle, std::uint64_t>> resized_;
};

Buffer create_readback(const Device& device, std::uint64_t size, std::string name) {
    return unwrap(device.create_buffer(
        {.size = size, .kind = BufferKind::readback, .flags = BufferFlags::uninitialized, .name = std::move(name)}));
}

void add_withdrawal(const std::shared_ptr<detail::WithdrawalState>& withdrawal, Plan& plan, SubmissionState& submission,
                    CommandList& after) {
    const auto& [scheme, source, offset, wanted, region] = *withdrawal;
    const Resource resource = source();
    if (region) {
        const TextureHandle texture = detail::as_texture(plan.expansion.handle_of(resource));
        const Buffer copy = create_readback(
            submission.device,
            region_bytes(*DeviceCore::of(submission.device.backend(), submission.device), texture, *region), "texels");
        after.copy_from_texture(texture, copy, *region);
        submission.copies.emplace_back(withdrawal, copy);
        return;
    }
    const BufferHandle buffer = detail::as_buffer(plan.expansion.handle_of(resource));
    const BufferDesc desc = unwrap(submission.device.backend().buffer_desc(buffer));
    if (offset > desc.size || (wanted != to_end && wanted > desc.size - offset)) {
        fail(ErrorCode::out_of_range, "{} bytes at offset {} run past the end of buffer \"{}\", which has {} bytes",
             wanted == to_end ? 0 : wanted, offset, desc.name, desc.size);
    }
    const Buffer copy = create_readback(submission.device, std::min(wanted, desc.size - offset), desc.name);
    after.copy(buffer, offset, copy, 0, wanted);
    submission.copies.emplace_back(withdrawal, copy);
}

/// Null if a buffer changed meanwhile.
std::shared_ptr<SubmissionState> replay(SchemeState& scheme, Plan& plan, const SubmitSync& sync) {
    auto submission = std::make_shared<SubmissionState>(SubmissionState{.device = scheme.device});
    CommandList after;
    scheme.for_each_withdrawal([&](const auto& withdrawal) {
        explained([&] { add_withdrawal(withdrawal, plan, *submission, after); }, [] { return "a withdrawal"; });
    });
    BufferHandle timestamps;
    if (scheme.options.timing) {
        submission->scheme = scheme.options.name;
        submission->names = plan.expansion.source.names;
        submission->timestamp_period = scheme.core->native->timestamp_period();
        submission->timestamp_bits = scheme.core->native->timestamp_bits();
        timestamps = submission->timestamps.emplace(
            create_readback(scheme.device, 16 * submission->names->size(), "timestamps"));
    }
    const std::optional<TimelineValue> value =
        plan.graph.replay({scheme.context, sync, after, timestamps, scheme.options.name});
    submission->value = value.value_or(0);
    return value ? submission : nullptr;
}

void count(SchemeCounters& counters, RetainedGraph& graph) {
    switch (graph.take_change()) {
        case RetainedGraph::Change::recorded: ++counters.recordings; break;
        case RetainedGraph::Change::patched: ++counters.patches; break;
        case RetainedGraph::Change::none: ++counters.replays; break;
    }
    counters.allocations += graph.take_allocations();
}

std::shared_ptr<SubmissionState> submit_scheme(SchemeState& scheme, SubmitSync sync) {
    scheme.begin_run(true);
    Deposits deposits(scheme);
    scheme.for_each_part([&](SchemeState& part) {
        // One that the user has dropped stays until its last data is submitted.
        std::erase_if(part.deposits,
                      [](const auto& each) { return each.use_count() == 1 && !each->whole && each->parts.empty(); });
        for (const auto& deposit : part.deposits) {
            explained([&] { deposits.add(*deposit, sync); }, [] { return "a deposit"; });
        }
    });
    Plan& plan = choose_plan(scheme);
    std::shared_ptr<SubmissionState> submission;
    while (!submission) {
        bring_up_to_date(scheme, plan);
        submission = replay(scheme, plan, sync);
    }
    deposits.submitted();
    for (const auto& [pair, sides] : plan.expansion.pairs) {
        pair->side = sides.now;
    }
    count(scheme.counters, plan.graph);
    return submission;
}

}  // namespace

Result<Submission> Scheme::submit(const SubmitSync& sync) {
    Result<Submission> submission = guarded([&] { return Submission(submit_scheme(*state_, sync)); });
    if (!submission && !state_->options.name.empty()) {
        return Error{submission.error().code,
                     fmt::format("scheme \"{}\": {}", state_->options.name, submission.error().message)};
    }
    return submission;
}

}  // namespace ingot
