#include "scheme/state.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot::detail {
namespace {

template <class Visit>
void for_each_includer(SchemeState& scheme, const Visit& visit) {
    for (const auto& weak : scheme.includers) {
        if (const auto includer = weak.lock()) {
            visit(*includer);
        }
    }
}

}  // namespace

const Setting* NodeState::find(std::string_view parameter) const {
    const auto setting =
        std::ranges::find(settings, parameter, [](const auto& each) -> std::string_view { return each.first; });
    return setting != settings.end() ? &setting->second : nullptr;
}

bool same_resource(const Resource& a, const Resource& b) {
    const auto same = [&]<class T>(const T& first) {
        const T* second = std::get_if<T>(&source_of(b));
        if constexpr (std::is_same_v<T, PairSide>) {
            return second != nullptr && first.pair == second->pair && first.next == second->next;
        } else {
            return second != nullptr && first == *second;
        }
    };
    return std::visit(same, source_of(a));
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
    return as_buffer(std::visit(
        Overloaded{
            [](const std::shared_ptr<TransientState>&) -> AnyHandle {
                fail(ErrorCode::type_mismatch,
                     "a transient has no memory before its first node; deposit into a buffer");
            },
            [](const PairSide& side) { return side.pair->at(side.next ? 1 - side.pair->side : side.pair->side); },
            [](auto handle) -> AnyHandle { return handle; }},
        source_of(target())));
}

void WithdrawalState::bind(Locator locator) {
    source = std::move(locator);
    if (const auto owner = scheme.lock()) {
        owner->invalidate();
    }
}

AnyHandle Expansion::handle_of(const Resource& resource) {
    return std::visit(
        Overloaded{[&](const std::shared_ptr<TransientState>& transient) -> AnyHandle {
                       return transients.at(transient).first;
                   },
                   [&](const PairSide& side) {
                       const Sides sides =
                           pairs.try_emplace(side.pair, Sides{side.pair->side, side.pair->side}).first->second;
                       return side.pair->at(side.next ? 1 - sides.now : sides.now);
                   },
                   [](auto handle) -> AnyHandle { return handle; }},
        source_of(resource));
}

SchemeState::SchemeState(const Device& owner, const SchemeOptions& own_options)
    : device(owner), options(own_options), context(options.context.value_or(owner.context())) {}

void SchemeState::invalidate() {
    for (const auto& plan : plans) {
        plan->is_stale = true;
    }
    for_each_includer(*this, [](SchemeState& includer) { includer.invalidate(); });
}

void SchemeState::patch(const NodeState& node, const std::function<bool(Instance&)>& change) {
    for (const auto& plan : plans) {
        const auto instances = plan->expansion.instances.find(&node);
        if (plan->is_stale || instances == plan->expansion.instances.end()) {
            continue;
        }
        for (Instance& instance : instances->second) {
            plan->is_stale = plan->is_stale || !change(instance);
            if (!std::exchange(instance.is_changed, true)) {
                plan->changed.push_back(&instance);
            }
        }
    }
    for_each_includer(*this, [&](SchemeState& includer) { includer.patch(node, change); });
}

void SchemeState::refuse(const Error& error) {
    if (!mistake) {
        mistake = error;
    }
}

void SchemeState::for_each_part(const std::function<void(SchemeState&)>& visit) {
    if (included.empty()) {
        visit(*this);
        return;
    }
    std::vector<SchemeState*> parts{this};
    for (std::size_t i = 0; i < parts.size(); ++i) {
        visit(*parts[i]);
        for (const auto& part : parts[i]->included) {
            if (std::ranges::find(parts, part.get()) == parts.end()) {
                parts.push_back(part.get());
            }
        }
    }
}

void SchemeState::for_each_withdrawal(const std::function<void(const std::shared_ptr<WithdrawalState>&)>& visit) {
    for_each_part([&](SchemeState& part) {
        std::erase_if(part.withdrawals, [](const auto& each) { return each.expired(); });
        for (const auto& each : part.withdrawals) {
            visit(each.lock());
        }
    });
}

void SchemeState::begin_run(bool submitting) {
    std::optional<Error> first;
    for_each_part([&](SchemeState& part) {
        const std::optional<Error> own = submitting ? std::exchange(part.mistake, {}) : part.mistake;
        first = first ? first : own;
    });
    if (first) {
        throw Failure(*first);
    }
    if (!core) {
        core = DeviceCore::of(device.backend(), device);
    }
    core->check_process();
}

void SchemeState::add(Step step) {
    open_steps().push_back(std::move(step));
    invalidate();
}

}  // namespace ingot::detail
