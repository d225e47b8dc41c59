#include "scheme/state.hpp"

#include "backend/device_parts.hpp"
#include "scheme/unrolling.hpp"
#include "support/basics.hpp"

#include <algorithm>
#include <atomic>

namespace ingot::detail {
namespace {

SchemeState* scheme_at(const std::shared_ptr<SchemeState>& link) { return link.get(); }
SchemeState* scheme_at(const std::weak_ptr<SchemeState>& link) { return link.lock().get(); }

/// Walks of every kind leave their numbers in the same field, so they must share one count.
std::uint64_t number_walk() {
    static std::atomic<std::uint64_t> walks{0};
    return ++walks;
}

/// Calls `visit` once with the scheme and with each that `links` lead to, passing through those that `follows` takes.
template <class Link, class Follows, class Visit>
void walk_schemes(SchemeState& start, std::vector<Link> SchemeState::* links, const Follows& follows,
                  const Visit& visit) {
    if ((start.*links).empty()) {
        visit(start);
        return;
    }
    const std::uint64_t walk = start.last_walk = number_walk();
    std::vector<SchemeState*> found{&start};
    for (std::size_t i = 0; i < found.size(); ++i) {
        for (const Link& link : found[i]->*links) {
            SchemeState* next = scheme_at(link);
            if (next != nullptr && std::exchange(next->last_walk, walk) != walk && follows(*next)) {
                found.push_back(next);
            }
        }
    }
    std::ranges::for_each(found, [&](SchemeState* each) { visit(*each); });
}

bool is_unrolled(const SchemeState& scheme) { return !scheme.is_invalidated; }

}  // namespace

const Setting* NodeState::find(std::string_view parameter) const {
    const auto setting =
        std::ranges::find(settings, parameter, [](const auto& each) -> std::string_view { return each.first; });
    return setting != settings.end() ? &setting->second : nullptr;
}

const IndirectCounts* NodeState::indirect_counts() const {
    const auto* counts = std::get_if<std::shared_ptr<const IndirectCounts>>(&size);
    return counts != nullptr ? counts->get() : nullptr;
}

const NodeExtras& NodeState::extras() const {
    static const auto* const none = new NodeExtras;  // Never destroyed: a scheme may be submitted during the exit.
    return own_extras ? *own_extras : *none;
}

ResourceKey key_of(const Resource& resource) {
    const std::size_t kind = source_of(resource).index();
    return std::visit(
        Overloaded{
            [&](const std::shared_ptr<TransientState>& transient) { return ResourceKey(kind, transient.get(), {}); },
            [&](const PairSide& side) { return ResourceKey(kind, side.pair.get(), {side.next ? 1U : 0U}); },
            [&](auto handle) { return ResourceKey(kind, nullptr, fields_of(handle)); }},
        source_of(resource));
}

AnyHandle plain_handle_of(const Resource& resource) {
    const auto* texture = std::get_if<TextureHandle>(&source_of(resource));
    return texture != nullptr ? AnyHandle(*texture) : std::get<BufferHandle>(source_of(resource));
}

BufferHandle as_buffer(const AnyHandle& handle) {
    if (!std::holds_alternative<BufferHandle>(handle)) {
        fail(ErrorCode::type_mismatch, "it needs a buffer, but got a texture");
    }
    return std::get<BufferHandle>(handle);
}

TextureHandle as_texture(const AnyHandle& handle) {
    if (!std::holds_alternative<TextureHandle>(handle)) {
        fail(ErrorCode::type_mismatch, "it needs a texture, but got a buffer");
    }
    return std::get<TextureHandle>(handle);
}

BufferHandle DepositState::buffer() const {
    Resource resource = target();
    if (const auto* side = std::get_if<PairSide>(&source_of(resource))) {
        resource = side->pair->at(side->next ? 1 - side->pair->side : side->pair->side);
    }
    if (transient_of(resource) != nullptr) {
        fail(ErrorCode::type_mismatch, "a transient has no memory before its first node; deposit into a buffer");
    }
    return as_buffer(plain_handle_of(resource));
}

void DepositState::check_part(std::uint64_t offset, std::uint64_t size, const BufferDesc& buffer) const {
    if (const std::uint64_t room = whole ? whole->size() : buffer.size; offset > room || size > room - offset) {
        fail(ErrorCode::out_of_range,
             "a deposit of {} bytes at offset {} runs past the end of buffer \"{}\", which will have {} bytes", size,
             offset, buffer.name, room);
    }
}

const Resource& Bound::checked() const {
    if (source) {
        if (const std::optional<Error>& error = source->error) {
            throw Failure(*error);
        }
    }
    return resource;
}

SchemeState::SchemeState(const Device& owner, const SchemeOptions& own_options)
    : device(owner), options(own_options), context(options.context.value_or(owner.context())) {}

// Parts that nothing else holds are destroyed one after the other. One within the other, they could overflow the stack.
SchemeState::~SchemeState() {
    unrollings.clear();
    steps.clear();
    while (!included.empty()) {
        const std::shared_ptr<SchemeState> part = std::move(included.back());
        included.pop_back();
        if (part.use_count() == 1) {
            std::ranges::move(std::exchange(part->included, {}), std::back_inserter(included));
        }
    }
}

void SchemeState::invalidate() {
    if (is_invalidated) {
        return;
    }
    walk_schemes(*this, &SchemeState::includers, is_unrolled, [](SchemeState& scheme) {
        scheme.is_invalidated = true;
        std::ranges::for_each(scheme.unrollings, &Unrolling::invalidate);
    });
}

void SchemeState::note_edit(const NodeState& node, const ValueEdit* only_value) {
    if (is_invalidated) {
        return;
    }
    walk_schemes(*this, &SchemeState::includers, is_unrolled, [&](SchemeState& scheme) {
        for (const auto& unrolling : scheme.unrollings) {
            unrolling->note_edit(node, only_value);
        }
    });
}

void SchemeState::refuse(const Error& error, const NodeState* node) {
    if (!mistake) {
        mistake = node != nullptr ? Mistake{error, node, node->name, node->site} : Mistake{error};
    }
}

void SchemeState::for_each_part(const std::function<void(SchemeState&)>& visit) {
    walk_schemes(*this, &SchemeState::included, [](const SchemeState&) { return true; }, visit);
}

void SchemeState::for_each_withdrawal(const std::function<void(const std::shared_ptr<WithdrawalState>&)>& visit) {
    for_each_part([&](SchemeState& part) {
        std::erase_if(part.withdrawals, [](const auto& each) { return each.expired(); });
        for (const auto& each : part.withdrawals) {
            visit(each.lock());
        }
    });
}

void SchemeState::add(Step step) {
    open_steps().push_back(std::move(step));
    invalidate();
}

void SchemeState::begin_run(bool submitting) {
    std::optional<Mistake> first;
    for_each_part([&](SchemeState& part) {
        const std::optional<Mistake> own = submitting ? std::exchange(part.mistake, {}) : part.mistake;
        first = first ? first : own;
    });
    if (first) {
        report(*this, *first);
    }
    if (!parts) {
        parts = DeviceParts::of(device.backend(), device);
        transient_memory = std::make_unique<TransientMemory>(parts->scheduler, parts->resources, parts->buffers);
    }
    parts->scheduler.check_process();
}

Unrolling& SchemeState::current_unrolling() {
    constexpr std::size_t most_unrollings = 4;
    for_each_withdrawal([](const auto& withdrawal) {
        explained([&] { withdrawal->locate(withdrawal->source()); }, [] { return "a withdrawal"; });
    });
    auto chosen = std::ranges::find_if(unrollings, &Unrolling::starts_from_current_sides);
    if (chosen == unrollings.end() && unrollings.size() < most_unrollings) {
        return *unrollings.emplace_back(std::make_unique<Unrolling>(*this));
    }
    if (chosen == unrollings.end()) {
        chosen = unrollings.begin();
        (*chosen)->invalidate();
    }
    std::rotate(chosen, chosen + 1, unrollings.end());
    return *unrollings.back();
}

}  // namespace ingot::detail
