#include "scheme/expansion.hpp"

#include "backend/buffers.hpp"
#include "runtime/ownership.hpp"
#include "scheme/aliasing.hpp"
#include "scheme/emitter.hpp"
#include "support/basics.hpp"

namespace ingot::detail {
namespace {

using TransientPointer = std::shared_ptr<TransientState>;

/// One pass over a scheme's steps. With no `slots`, transients get stand-ins and are not zeroed.
class Unroller {
public:
    Unroller(SchemeState& scheme, const std::map<const TransientState*, std::size_t>* slots)
        : scheme_(scheme),
          slots_(slots),
          emitter_(scheme, expansion_, [this](const TransientPointer& transient, bool is_overwritten) {
              prepare(transient, is_overwritten);
          }) {
        unroll(scheme.steps);
        scheme.for_each_withdrawal([&](const auto& withdrawal) {
            const Resource resource = explained(withdrawal->source, [] { return "a withdrawal"; });
            if (const auto* transient = std::get_if<TransientPointer>(&source_of(resource))) {
                prepare(*transient, false);
                withdrawn_.push_back(transient->get());
            }
            expansion_.handle_of(resource);
        });
    }

    Expansion& expansion() { return expansion_; }

    /// In the order of their first use.
    std::vector<Lifetime> lifetimes() const {
        std::vector<Lifetime> all;
        all.reserve(transients_.size());
        for (const TransientState* transient : transients_) {
            const auto users = emitter_.users().find(transient);
            all.push_back({transient->desc.size, users != emitter_.users().end() ? users->second : NodeOrder::Nodes{},
                           std::ranges::find(withdrawn_, transient) != withdrawn_.end()});
        }
        return all;
    }
    const std::vector<const TransientState*>& transients() const { return transients_; }

private:
    void prepare(const TransientPointer& transient, bool is_overwritten) {
        if (expansion_.transients.contains(transient)) {
            return;
        }
        const TransientDesc& desc = transient->desc;
        const std::string name = desc.name.empty() ? "transient" : desc.name;
        GpuBackend& backend = scheme_.device.backend();
        const BufferHandle buffer =
            slots_ == nullptr ? create_stand_in(*scheme_.core, {.size = desc.size, .stride = desc.stride, .name = name})
                              : unwrap(backend.create_view(scheme_.transient_memory[slots_->at(transient.get())],
                                                           {0, desc.size, desc.stride, name}));
        expansion_.held.push_back(own(backend, buffer, &GpuBackend::destroy_buffer, nullptr));
        expansion_.transients.emplace(transient, std::pair(buffer, desc.size));
        transients_.push_back(transient.get());
        if (desc.zeroed && !is_overwritten && slots_ != nullptr) {
            emitter_.add_clear("zero " + name, buffer);
        }
    }

    void unroll(const std::vector<Step>& steps) {
        for (const Step& step : steps) {
            std::visit(
                Overloaded{[&](const std::shared_ptr<NodeState>& node) { emitter_.add(*node, position_); },
                           [&](const std::shared_ptr<RepeatState>& group) { unroll(*group); },
                           [&](const std::shared_ptr<SchemeState>& part) { unroll(part->steps); },
                           [&](const std::shared_ptr<PairState>& pair) {
                               expansion_.pairs.try_emplace(pair, Sides{pair->side, pair->side}).first->second.now ^=
                                   1U;
                           }},
                step);
        }
    }

    void unroll(const RepeatState& group) {
        const std::optional<Condition> outer = position_.condition;
        const BufferHandle latch =
            group.source && group.count != 0 ? emitter_.add_latch(group, position_) : BufferHandle{};
        auto before = expansion_.pairs;
        for (std::uint32_t round = 0; round < group.count; ++round) {
            if (++rounds_ > 4 * Scheme::max_nodes) {
                fail(ErrorCode::limit_exceeded, "the scheme's groups have more than {} rounds in all",
                     4 * Scheme::max_nodes);
            }
            if (latch) {
                position_.condition = {latch, 0, round};
                before = expansion_.pairs;
            }
            position_.rounds.emplace_back(&group, round);
            unroll(group.steps);
            position_.rounds.pop_back();
        }
        position_.condition = outer;
        if (latch) {
            settle_pairs(before, latch);
        }
    }

    /// Later nodes are laid out as if every round had run. If a pair changes sides each round, and the GPU's count was
    /// of the other parity, each side has the other's data, and they exchange it.
    void settle_pairs(const std::map<std::shared_ptr<PairState>, Sides>& before_last_round, BufferHandle latch) {
        for (const auto& [pair, sides] : expansion_.pairs) {
            const auto before = before_last_round.find(pair);
            if (sides.now != (before != before_last_round.end() ? before->second.now : sides.start)) {
                if (std::holds_alternative<TextureHandle>(pair->at(0))) {
                    fail(ErrorCode::unsupported,
                         "a group whose count the GPU reads cannot leave a pair of textures swapped; swap it twice a "
                         "round");
                }
                const auto& from = std::get<Buffer>(pair->objects.at(1 - sides.now));
                const auto& to = std::get<Buffer>(pair->objects.at(sides.now));
                if (from.size() != to.size()) {
                    fail(ErrorCode::unsupported,
                         "a group whose count the GPU reads cannot leave buffers of {} and {} bytes swapped; give "
                         "the pair one size, or swap it twice a round",
                         from.size(), to.size());
                }
                emitter_.add_exchange(position_.name_for("settle pair"), from, to, {latch, 1, 0});
            }
        }
    }

    SchemeState& scheme_;
    const std::map<const TransientState*, std::size_t>* slots_;
    Expansion expansion_;
    Emitter emitter_;
    Position position_;
    std::uint32_t rounds_ = 0;
    std::vector<const TransientState*> transients_;
    std::vector<const TransientState*> withdrawn_;
};

/// Keeps each buffer that is not far from some slot's size, and lets go of the others before it takes any more.
void provide_memory(SchemeState& scheme, const std::vector<std::uint64_t>& sizes) {
    std::vector<std::optional<Buffer>> chosen(sizes.size());
    std::multimap<std::uint64_t, Buffer> spare;
    for (const Buffer& buffer : std::exchange(scheme.transient_memory, {})) {
        spare.emplace(buffer.size(), buffer);
    }
    // Under a budget, the room that a buffer has to spare may be needed for another.
    const bool is_tight = scheme.core->desc.memory_budget != 0;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (const auto best = spare.lower_bound(sizes[i]);
            best != spare.end() && best->first / (is_tight ? 1 : 2) <= sizes[i]) {
            chosen[i] = spare.extract(best).mapped();
        }
    }
    for (const auto& plan : spare.empty() ? std::span(scheme.plans).first(0) : scheme.plans) {
        plan->is_stale = true;
        plan->expansion.held.clear();
    }
    spare.clear();
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        std::optional<Buffer>& buffer = chosen[i];
        if (!buffer) {
            buffer = unwrap(scheme.device.create_buffer(
                {.size = sizes[i], .flags = BufferFlags::uninitialized, .name = "a scheme's transients"}));
            ++scheme.counters.allocations;
        }
        scheme.transient_memory.push_back(*buffer);
    }
}

}  // namespace

Expansion expand(SchemeState& scheme) {
    // Which transients can share memory depends on the order that the nodes have while each transient is by itself.
    Unroller apart(scheme, nullptr);
    if (apart.transients().empty()) {
        provide_memory(scheme, {});
        return std::move(apart.expansion());
    }
    const Aliasing aliasing = share_memory(apart.lifetimes(), order_of(*scheme.core, apart.expansion().source));
    provide_memory(scheme, aliasing.slot_sizes);
    std::map<const TransientState*, std::size_t> slots;
    for (std::size_t i = 0; i < aliasing.slots.size(); ++i) {
        slots[apart.transients()[i]] = aliasing.slots[i];
    }
    return std::move(Unroller(scheme, &slots).expansion());
}

}  // namespace ingot::detail
