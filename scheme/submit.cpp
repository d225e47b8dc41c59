// Submitting a scheme: bringing its graph up to date, and the exchange with the host around its replay.
#include <ingot/scheme.hpp>

#include "backend/device_parts.hpp"
#include "scheme/unrolling.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

using detail::SchemeState;
using detail::SubmissionState;
using detail::Unrolling;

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
            copy.element_size = length->element_size != 0 ? length->element_size : range.desc.stride;
            if (copy.element_size == 0 || (length->element_size == 0 && range.desc.stride == any_stride)) {
                fail(ErrorCode::invalid_argument, "buffer \"{}\" has no stride, so its GpuLength needs an element size",
                     range.desc.name);
            }
            const Range count =
                explained([&] { return range_of(length->buffer, length->offset, 4); }, [] { return "its length"; });
            copies.copy(count.buffer, length->offset,
                        copy.length.emplace(create_readback(scheme_.device, 4, "a length")), 0, 4);
            // Copying all of a small range takes no longer than launching a kernel.
            if (range.size > 64 * kib) {
                prefixes.push_back({{range.buffer, withdrawal.offset, copy.bytes, 0, range.size},
                                    count.buffer,
                                    length->offset,
                                    copy.element_size});
                return copy;
            }
        }
        copies.copy(range.buffer, withdrawal.offset, copy.bytes, 0, withdrawal.size);
        return copy;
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

    std::vector<PrefixCopy> prefixes;
    CommandList copies;

private:
    struct Range {
        BufferHandle buffer;
        BufferDesc desc;
        std::uint64_t size = 0;
    };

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
        return {buffer, std::move(desc), size};
    }

    const SchemeState& scheme_;
    Unrolling& unrolling_;
};

/// Null if a buffer changed meanwhile.
std::shared_ptr<SubmissionState> replay(SchemeState& scheme, Unrolling& unrolling, const SubmitSync& sync) {
    auto submission = std::make_shared<SubmissionState>(SubmissionState{.device = scheme.device});
    Epilogue after(scheme, unrolling);
    scheme.for_each_withdrawal([&](const auto& withdrawal) {
        explained([&] { submission->copies.emplace(withdrawal, after.withdraw(*withdrawal)); },
                  [] { return "a withdrawal"; });
    });
    for (const detail::PairState* pair : unrolling.carried_pairs()) {
        after.carry_over(*pair);
    }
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
        unrolling.graph().replay({scheme.context, sync, after.prefixes, after.copies, timestamps, scheme.options.name});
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
    Deposits deposits(scheme);
    scheme.for_each_part([&](SchemeState& part) {
        // One that the user has dropped stays until its last data is submitted.
        std::erase_if(part.deposits,
                      [](const auto& each) { return each.use_count() == 1 && !each->whole && each->parts.empty(); });
        for (const auto& deposit : part.deposits) {
            explained([&] { deposits.add(*deposit, sync); }, [] { return "a deposit"; });
        }
    });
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
        Unrolling& unrolling = state_->inspect();
        unrolling.update();
        unrolling.graph().wait_for_fusion();
        unrolling.resolve();
    }));
}

}  // namespace ingot
