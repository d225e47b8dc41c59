// Building a scheme. `submit.cpp` runs it, and `inspection.cpp` shows it.
#include <ingot/scheme.hpp>

#include "backend/graph/transient_memory.hpp"
#include "scheme/state.hpp"

#include <algorithm>
#include <bit>

namespace ingot {
namespace {

using detail::NodeKind;
using detail::NodeState;
using detail::SchemeState;

std::shared_ptr<NodeState> add_node(const std::shared_ptr<SchemeState>& scheme, NodeKind kind, std::string_view name,
                                    const std::source_location& where) {
    auto node = std::make_shared<NodeState>();
    node->scheme = scheme;
    node->kind = kind;
    node->site = CallSite(where);
    node->name = name;
    scheme->add(node);
    return node;
}

std::shared_ptr<NodeState> add_transfer(const std::shared_ptr<SchemeState>& scheme, NodeKind kind,
                                        std::string_view name, const Resource& destination, std::uint64_t offset,
                                        std::uint64_t size, const std::source_location& where) {
    auto node = add_node(scheme, kind, name, where);
    node->settings = {
        {"destination", detail::Bound{destination, {}}}, {"destination_offset", Value(offset)}, {"size", Value(size)}};
    return node;
}

std::shared_ptr<NodeState> add_texels(const std::shared_ptr<SchemeState>& scheme, std::string_view name,
                                      const Resource* source, const Resource& destination,
                                      const decltype(detail::NodeExtras::texels)& command,
                                      const std::source_location& where) {
    auto node = add_node(scheme, NodeKind::texels, name, where);
    node->settings.emplace_back("destination", detail::Bound{destination, {}});
    if (source != nullptr) {
        node->settings.emplace_back("source", detail::Bound{*source, {}});
    }
    node->edit_extras().texels = command;
    return node;
}

template <class Object>
Object current_of(const detail::PairState& pair) {
    const bool is_transient = std::holds_alternative<Transient>(pair.objects.at(pair.side));
    const auto* object = std::get_if<Object>(&pair.objects.at(is_transient ? 1 - pair.side : pair.side));
    if (object == nullptr) {
        detail::stop(
            {ErrorCode::type_mismatch, "a ping-pong pair was asked for the kind of resource that it does not hold"});
    }
    return *object;
}

/// Whether the node is among the steps, or in their groups.
bool has_node(std::span<const detail::Step> steps, const NodeState* node) {
    return std::ranges::any_of(steps, [&](const detail::Step& step) {
        const auto* own = std::get_if<std::shared_ptr<NodeState>>(&step);
        const auto* group = std::get_if<std::shared_ptr<detail::RepeatState>>(&step);
        return own != nullptr ? own->get() == node : group != nullptr && has_node((*group)->steps, node);
    });
}

}  // namespace

Scheme::Scheme(const Device& device, const SchemeOptions& options)
    : state_(std::make_shared<SchemeState>(device, options)) {}

const Device& Scheme::device() const { return state_->device; }

Node Scheme::node(std::string_view name, const ComputePipeline& pipeline, std::source_location where) {
    const auto node = add_node(state_, NodeKind::dispatch, name, where);
    node->pipeline = pipeline;
    node->settings.reserve(pipeline.reflection().parameters.size());
    return Node(node);
}

Node Scheme::batch(std::string_view name, std::span<const Dispatch> dispatches, std::source_location where) {
    return Node(add_node(state_, NodeKind::batch, name, where)).items(dispatches);
}

Node Scheme::copy(std::string_view name, const Resource& source, std::uint64_t source_offset,
                  const Resource& destination, std::uint64_t destination_offset, std::uint64_t size,
                  std::source_location where) {
    const auto node = add_transfer(state_, NodeKind::copy, name, destination, destination_offset, size, where);
    node->settings.emplace_back("source", detail::Bound{source, {}});
    node->settings.emplace_back("source_offset", Value(source_offset));
    return Node(node);
}

Node Scheme::fill(std::string_view name, const Resource& destination, std::uint32_t pattern, std::uint64_t offset,
                  std::uint64_t size, std::source_location where) {
    const auto node = add_transfer(state_, NodeKind::fill, name, destination, offset, size, where);
    node->settings.emplace_back("pattern", Value(pattern));
    return Node(node);
}

Node Scheme::clear(std::string_view name, const Resource& destination, std::uint64_t offset, std::uint64_t size,
                   std::source_location where) {
    return fill(name, destination, 0, offset, size, where);
}

Node Scheme::clear_texture(std::string_view name, const Resource& destination, const Color& color,
                           const std::optional<TextureRegion>& region, std::source_location where) {
    return Node(add_texels(state_, name, nullptr, destination, command::TextureClear{{}, color, region}, where));
}

Node Scheme::copy_texture(std::string_view name, const Resource& source, const Resource& destination,
                          const std::optional<TextureRegion>& region, const TexelPosition& to,
                          std::source_location where) {
    return Node(add_texels(state_, name, &source, destination, command::TextureCopy{{}, {}, region, to}, where));
}

Node Scheme::copy_to_texture(std::string_view name, const Resource& source, const Resource& destination,
                             const TextureRegion& region, const TexelLayout& layout, std::source_location where) {
    return Node(
        add_texels(state_, name, &source, destination, command::TexelCopy{{}, {}, region, layout, true}, where));
}

Node Scheme::copy_from_texture(std::string_view name, const Resource& source, const Resource& destination,
                               const TextureRegion& region, const TexelLayout& layout, std::source_location where) {
    return Node(
        add_texels(state_, name, &source, destination, command::TexelCopy{{}, {}, region, layout, false}, where));
}

Node Scheme::native(std::string_view name, NativeCallback callback, std::source_location where) {
    const auto node = add_node(state_, NodeKind::native, name, where);
    node->edit_extras().callback = std::make_shared<const NativeCallback>(std::move(callback));
    return Node(node);
}

Node Scheme::host_step(std::string_view name, HostStepCallback callback, std::source_location where) {
    const auto node = add_node(state_, NodeKind::native, name, where);
    node->edit_extras().step = std::make_shared<const HostStepCallback>(std::move(callback));
    return Node(node);
}

void Scheme::include(const Scheme& other) {
    bool includes_this = other.state_ == state_;
    if (!state_->includers.empty()) {
        other.state_->for_each_part(
            [&](const SchemeState& part) { includes_this = includes_this || &part == state_.get(); });
    }
    if (includes_this) {
        state_->refuse({ErrorCode::invalid_argument, "a scheme cannot include itself, or one that includes it"});
    } else if (other.state_->device.handle() != state_->device.handle()) {
        state_->refuse({ErrorCode::wrong_device, "an included scheme belongs to another device"});
    } else {
        auto& includers = other.state_->includers;
        if (std::has_single_bit(includers.size())) {
            std::erase_if(includers, [](const auto& each) { return each.expired(); });
        }
        includers.push_back(state_);
        state_->included.push_back(other.state_);
        state_->add(other.state_);
    }
}

Result<void> Scheme::try_add(const std::function<Result<void>()>& body) {
    std::vector<detail::Step>& steps = state_->open_steps();
    const std::size_t step_count = steps.size();
    const std::size_t included_count = state_->included.size();
    const bool had_mistake = state_->mistake.has_value();
    Result<void> done = guarded([&] { unwrap(body()); });
    if (!done) {
        // A mistake without a node is an include that was refused.
        if (auto& mistake = state_->mistake;
            mistake && !had_mistake &&
            (mistake->node == nullptr || has_node(std::span(steps).subspan(step_count), mistake->node))) {
            mistake.reset();
        }
        steps.resize(step_count);
        state_->included.resize(included_count);
        state_->invalidate();
    }
    return done;
}

// The group is complete before its body runs, which may throw.
Repeat Scheme::add_group(const detail::RepeatState& desc, const std::function<void(const Repeat&)>& body) {
    const auto state = std::make_shared<detail::RepeatState>(desc);
    const Repeat group(state);
    state_->add(state);
    state_->open_groups.push_back(state.get());
    const auto close = [](SchemeState* each) { each->open_groups.pop_back(); };
    const std::unique_ptr<SchemeState, decltype(close)> closer(&*state_, close);
    if (body) {
        body(group);
    }
    return group;
}

Repeat Scheme::repeat(std::uint32_t count, const std::function<void(const Repeat&)>& body) {
    return add_group({state_, count}, body);
}

Repeat Scheme::repeat(const GpuCount& count, const std::function<void(const Repeat&)>& body,
                      std::source_location where) {
    return add_group({state_, count.max, count, false, CallSite(where)}, body);
}

Repeat Scheme::repeat_while(const GpuFlag& flag, std::uint32_t max, const std::function<void(const Repeat&)>& body,
                            std::source_location where) {
    return add_group({state_, max, GpuCount(flag.buffer, flag.offset, max), true, CallSite(where)}, body);
}

void Scheme::when(const GpuFlag& flag, const std::function<void()>& body, std::source_location where) {
    repeat(GpuCount(flag.buffer, flag.offset, 1), [&](const Repeat& /*round*/) { body ? body() : void(); }, where);
}

void Repeat::set_count(std::uint32_t count) const {
    if (const auto scheme = state_->scheme.lock(); std::exchange(state_->count, count) != count && scheme) {
        scheme->invalidate();
    }
}

PingPong::PingPong(const Buffer& first, const Buffer& second)
    : state_(std::make_shared<detail::PairState>(detail::PairState{{first, second}})) {}

PingPong::PingPong(const Texture& first, const Texture& second)
    : state_(std::make_shared<detail::PairState>(detail::PairState{{first, second}})) {}

PingPong::PingPong(const Transient& first, const Transient& second)
    : state_(std::make_shared<detail::PairState>(detail::PairState{{first, second}})) {}

PingPong::PingPong(const Transient& first, const Buffer& second)
    : state_(std::make_shared<detail::PairState>(detail::PairState{{first, second}})) {}

PingPong::PingPong(const Buffer& first, const Transient& second)
    : state_(std::make_shared<detail::PairState>(detail::PairState{{first, second}})) {}

Result<PingPong> PingPong::create_buffers(const Device& device, const BufferDesc& desc) {
    return twice([&] { return device.create_buffer(desc); });
}

Result<PingPong> PingPong::create_textures(const Device& device, const TextureDesc& desc) {
    return twice([&] { return device.create_texture(desc); });
}

const detail::PairObjects& detail::objects_of(const PairSide& side) { return side.pair->objects; }

Buffer PingPong::buffer() const { return current_of<Buffer>(*state_); }

Texture PingPong::texture() const { return current_of<Texture>(*state_); }

void Scheme::swap(const PingPong& pair) { state_->add(pair.state_); }

Deposit Scheme::deposit(const Resource& buffer) {
    const Deposit deposit(
        state_->deposits.emplace_back(std::make_shared<detail::DepositState>(detail::DepositState{state_->device})));
    deposit.bind(buffer);
    return deposit;
}

Withdrawal Scheme::withdraw(const Resource& resource, std::uint64_t offset, std::uint64_t size) {
    const Withdrawal withdrawal(
        std::make_shared<detail::WithdrawalState>(detail::WithdrawalState{state_, {}, offset, size}));
    state_->withdrawals.push_back(withdrawal.state_);
    withdrawal.bind(resource);
    return withdrawal;
}

Withdrawal Scheme::withdraw(const Resource& resource, const GpuLength& length, std::uint64_t offset,
                            std::uint64_t size) {
    Withdrawal withdrawal = withdraw(resource, offset, size);
    withdrawal.state_->length = length;
    if (detail::may_be_transient(length.buffer)) {
        state_->invalidate();
    }
    return withdrawal;
}

Withdrawal Scheme::withdraw_texture(const Resource& texture, const TextureRegion& region) {
    Withdrawal withdrawal = withdraw(texture);
    withdrawal.state_->region = region;
    return withdrawal;
}

SchemeCounters Scheme::counters() const {
    SchemeCounters counters = state_->counters;
    if (const auto& memory = state_->transient_memory) {
        counters.transient_bytes = memory->bytes();
    }
    return counters;
}

}  // namespace ingot
