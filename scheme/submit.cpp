// Submitting a scheme: bringing its graph up to date, and the exchange with the host around its replay.
#include <ingot/scheme.hpp>

#include "backend/device_parts.hpp"
#include "scheme/deposits.hpp"
#include "scheme/unrolling.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

using detail::SchemeState;
using detail::SubmissionState;
using detail::Unrolling;

Buffer create_readback(const Device& device, std::uint64_t size, std::string name) {
    return unwrap(device.create_buffer(
        {.size = size, .kind = BufferKind::readback, .flags = BufferFlags::uninitialized, .name = std::move(name)}));
}

/// What runs after the graph.
class Epilogue {
public:
    Epilogue(const SchemeState& scheme, Unrolling& unrolling) : scheme_(scheme), unrolling_(unrolling) {}

    detail::WithdrawnCopy withdraw(const detail::WithdrawalState& withdrawal) {
        if (const auto& region = withdrawal.region) {
            const TextureHandle texture = detail::as_texture(unrolling_.handle_at_end(withdrawal.located));
            const TextureData texels = describe_region(scheme_.parts->resources, texture, *region);
            const Buffer copy = create_readback(scheme_.device, texels.slice_pitch * texels.size.depth, "texels");
            copies.copy_from_texture(texture, copy, *region);
            return {copy};
        }
        const Range range = range_of(withdrawal.located, withdrawal.offset, withdrawal.size);
        detail::WithdrawnCopy copy{create_readback(scheme_.device, range.size, range.desc.name)};
        if (const auto& length = withdrawal.length) {
            const auto& source = withdrawal.buffer_source;
            const std::uint64_t given =
                length->element_size != 0 || !source ? length->element_size : source->element_size();
            copy.element_size = given != 0 ? given : range.desc.stride;
            if (copy.element_size == 0 || (given == 0 && range.desc.stride == any_stride)) {
                fail(ErrorCode::invalid_argument, "buffer \"{}\" has no stride, so its GpuLength needs an element size",
                     range.desc.name);
            }
            const Range count =
                explained([&] { return range_of(length->buffer, length->offset, 4); }, [] { return "its length"; });
            add(count, {count.buffer, length->offset,
                        copy.length.emplace(create_readback(scheme_.device, 4, "a length")), 0, 4});
            // Copying all of a small range takes no longer than launching a kernel.
            if (range.size > 64 * kib && !range.is_overwritten && !count.is_overwritten) {
                prefixes.push_back({{range.buffer, withdrawal.offset, copy.bytes, 0, range.size},
                                    count.buffer,
                                    length->offset,
                                    copy.element_size});
                return copy;
            }
        }
        add(range, {range.buffer, withdrawal.offset, copy.bytes, 0, withdrawal.size});
        return copy;
    }

    /// After the withdrawals.
    void finish() {
        for (const detail::PairState* pair : unrolling_.carried_pairs()) {
            carry_over(*pair);
        }
        for (const command::Copy& copy : after_carrying_) {
            append(copy);
        }
    }

    std::vector<PrefixCopy> prefixes;
    CommandList copies;

private:
    struct Range {
        BufferHandle buffer;
        BufferDesc desc;
        std::uint64_t size = 0;
        /// Whether it is the side of a pair that is about to take over the other side's data.
        bool is_overwritten = false;
    };

    void append(const command::Copy& copy) {
        copies.copy(copy.source, copy.source_offset, copy.destination, copy.destination_offset, copy.size);
    }

    /// A buffer is withdrawn as the submission leaves it, and a side of a pair as the last node does.
    void add(const Range& source, const command::Copy& copy) {
        source.is_overwritten || unrolling_.carried_pairs().empty() ? append(copy) : after_carrying_.push_back(copy);
    }

    /// Moves a pair's current data from its transient to its buffer.
    void carry_over(const detail::PairState& pair) {
        const Range from = range_of(pair.at(1), 0, to_end);
        const Range to = range_of(pair.at(0), 0, to_end);
        if (from.size != to.size) {
            fail(ErrorCode::unsupported,
                 "a pair ends with its transient of {} bytes as the current side, which buffer \"{}\" of {} bytes "
                 "cannot "
                 "take over; give the pair one size, or swap it an even number of times",
                 from.size, to.desc.name, to.size);
        }
        copies.copy(from.buffer, 0, to.buffer, 0);
    }

    Range range_of(const Resource& resource, std::uint64_t offset, std::uint64_t wanted) {
        const BufferHandle buffer = detail::as_buffer(unrolling_.handle_at_end(resource));
        const LogicalView* view = unrolling_.graph().logical().view_of(buffer);
        BufferDesc desc =
            view != nullptr ? BufferDesc{.size = view->desc.size, .stride = view->desc.stride, .name = view->desc.name}
                            : unwrap(scheme_.device.backend().buffer_desc(buffer));
        if (offset > desc.size || (wanted != to_end && wanted > desc.size - offset)) {
            fail(ErrorCode::out_of_range, "{} bytes at offset {} run past the end of buffer \"{}\", which has {} bytes",
                 wanted == to_end ? 0 : wanted, offset, desc.name, desc.size);
        }
        const std::uint64_t size = std::min(wanted, desc.size - offset);
        const auto* side = std::get_if<detail::PairSide>(&detail::source_of(resource));
        return {buffer, std::move(desc), size,
                side != nullptr && side->next && std::ranges::count(unrolling_.carried_pairs(), side->pair.get()) != 0};
    }

    const SchemeState& scheme_;
    Unrolling& unrolling_;
    std::vector<command::Copy> after_carrying_;
};

/// Null if a buffer changed meanwhile.
std::shared_ptr<SubmissionState> replay(SchemeState& scheme, Unrolling& unrolling, const SubmitSync& sync) {
    auto submission = std::make_shared<SubmissionState>(SubmissionState{.device = scheme.device});
    Epilogue after(scheme, unrolling);
    scheme.for_each_withdrawal([&](const auto& withdrawal) {
        explained([&] { submission->copies.emplace(withdrawal, after.withdraw(*withdrawal)); },
                  [] { return "a withdrawal"; });
    });
    after.finish();
    BufferHandle timestamps;
    if (scheme.options.timing) {
        submission->scheme = scheme.options.name;
        submission->names = unrolling.graph().logical().names;
        submission->fusion = unrolling.graph().fusion().nodes();
        submission->timestamp_period = scheme.parts->native->timestamp_period();
        submission->timestamp_bits = scheme.parts->native->timestamp_bits();
        timestamps = submission->timestamps.emplace(
            create_readback(scheme.device, 16 * submission->names->size(), "timestamps"));
    }
    const std::optional<TimelineValue> value =
        unrolling.graph().replay({scheme.context, sync, after.copies, after.prefixes, timestamps, scheme.options.name});
    submission->value = value.value_or(0);
    return value ? submission : nullptr;
}

void count_submission(SchemeCounters& counters, RetainedGraph& graph) {
    const RetainedGraph::Effort effort = graph.take_effort();
    switch (effort.change) {
        case RetainedGraph::Change::recorded: ++counters.recordings; break;
        case RetainedGraph::Change::patched: ++counters.patches; break;
        case RetainedGraph::Change::none: ++counters.replays; break;
    }
    counters.allocations += effort.allocations;
    counters.fusion_switches += effort.has_switched ? 1 : 0;
    counters.fused_nodes = graph.fusion().nodes()->fused_count;
}

std::shared_ptr<SubmissionState> submit_scheme(SchemeState& scheme, SubmitSync sync) {
    scheme.begin_run(true);
    detail::Deposits deposits(scheme, sync);
    Unrolling& unrolling = scheme.current_unrolling();
    unrolling.graph().poll_fusion();
    std::shared_ptr<SubmissionState> submission;
    while (!submission) {
        unrolling.resolve();
        submission = replay(scheme, unrolling, sync);
    }
    deposits.submitted();
    unrolling.advance_pairs();
    count_submission(scheme.counters, unrolling.graph());
    return submission;
}

template <class T>
Result<T> with_name(const SchemeState& scheme, Result<T> result) {
    if (!result && !scheme.options.name.empty()) {
        return Error{result.error().code,
                     fmt::format("scheme \"{}\": {}", scheme.options.name, result.error().message)};
    }
    return result;
}

}  // namespace

Result<Submission> Scheme::submit(const SubmitSync& sync) {
    return with_name(*state_, guarded([&] { return Submission(submit_scheme(*state_, sync)); }));
}

Result<void> Scheme::wait_for_fusion() {
    return with_name(*state_, guarded([&] {
        const detail::Inspection inspection(*state_);
        Unrolling& unrolling = inspection.unrolling;
        unrolling.update();
        unrolling.graph().wait_for_fusion();
        unrolling.resolve();
    }));
}

}  // namespace ingot
