#include <ingot/node.hpp>

#include "backend/pipeline_record.hpp"
#include "runtime/dispatch_parts.hpp"
#include "scheme/state.hpp"

#include <algorithm>

namespace ingot {
namespace {

using detail::Instance;
using detail::NodeKind;
using detail::NodeState;
using detail::Setting;

/// Runs an edit. One that throws has changed nothing, and its error goes to the next submission.
template <class Edit>
void edit(NodeState& node, const Edit& change) {
    const auto scheme = node.scheme.lock();
    if (!scheme) {
        return;
    }
    const auto done =
        guarded([&] { explained([&] { change(*scheme); }, [&] { return fmt::format("node \"{}\"", node.name); }); });
    if (!done) {
        scheme->refuse(done.error());
    }
}

const ComputePipeline& pipeline_of(const NodeState& node, const char* what) {
    if (!node.pipeline) {
        fail(ErrorCode::invalid_argument, "only a dispatch has {}", what);
    }
    return *node.pipeline;
}

void check_name(const NodeState& node, std::string_view name) {
    if (node.pipeline) {
        find_parameter(node.pipeline->reflection(), name);
    } else if (node.find(name) == nullptr) {
        fail(ErrorCode::extra_binding, "there is no parameter \"{}\"", name);
    }
}

/// Whether the node's graph can take a new value for `name` without working out its order again.
bool is_plain_value(const NodeState& node, std::string_view name) {
    if (!node.pipeline) {
        return false;
    }
    const Reflection& reflection = node.pipeline->reflection();
    const ParameterPart part = find_parameter(reflection, name);
    const Setting* whole = node.find(part.parameter->name);
    return !has_handle(reflection, reflection.types[part.type]) &&
           (whole == nullptr || !std::holds_alternative<detail::Bound>(*whole));
}

/// `value` is what the setting comes to, if that is the same in every round.
void assign(NodeState& node, std::string_view name, Setting setting, const Value* value) {
    edit(node, [&](detail::SchemeState& scheme) {
        check_name(node, name);
        const bool patches = value != nullptr && is_plain_value(node, name);
        std::erase_if(node.settings, [&](const auto& each) { return each.first == name; });
        node.settings.emplace_back(name, std::move(setting));
        if (!patches) {
            scheme.invalidate();
            return;
        }
        scheme.patch(node, [&](Instance& instance) {
            instance.dispatch.set(name, *value);
            return true;
        });
    });
}

/// What two declarations for one resource come to.
Access combined(Access a, Access b) {
    const bool reads = a == Access::read || a == Access::read_write || b == Access::read || b == Access::read_write;
    return a == b ? a : reads ? Access::read_write : Access::write;
}

/// `resize` gives an instance the new size.
template <class Size, class Resize>
void set_direct_size(NodeState& node, Size size, const Resize& resize) {
    edit(node, [&](detail::SchemeState& scheme) {
        pipeline_of(node, "a size");
        if (std::holds_alternative<detail::IndirectCounts>(std::exchange(node.size, size))) {
            scheme.invalidate();
        }
        scheme.patch(node, [&](Instance& instance) {
            resize(instance.dispatch);
            return !instance.is_gated;
        });
    });
}

/// The first parameter that takes a sampler, or else a buffer or texture, and that has been given nothing.
const std::string& first_open(const NodeState& node, bool sampler) {
    const Reflection& reflection = pipeline_of(node, "parameters in order").reflection();
    const auto is_open = [&](const Parameter& parameter) {
        const bool binds =
            parameter.kind != ParameterKind::value || reflection.types[parameter.type].kind == TypeKind::handle;
        const auto is_given = [&](const auto& setting) {
            return find_parameter(reflection, setting.first).parameter == &parameter;
        };
        return binds && (parameter.kind == ParameterKind::sampler) == sampler && parameter.used &&
               std::ranges::none_of(node.settings, is_given);
    };
    const auto parameter = std::ranges::find_if(reflection.parameters, is_open);
    if (parameter == reflection.parameters.end()) {
        fail(ErrorCode::extra_binding, "every parameter that takes a {} has one already",
             sampler ? "sampler" : "buffer or texture");
    }
    return parameter->name;
}

void check_declares(const NodeState& node) {
    if (node.kind != NodeKind::dispatch && node.kind != NodeKind::native) {
        fail(ErrorCode::invalid_argument,
             "only a dispatch or a native node declares what it uses; a batch's dispatches each do");
    }
}

}  // namespace

void NodeState::bind(std::string_view parameter, detail::Bound bound) {
    assign(*this, parameter, std::move(bound), nullptr);
}

Node& Node::bind(std::string_view name, const Resource& resource, std::optional<Access> access) {
    state_->bind(name, {resource, access});
    return *this;
}

Node& Node::bind(const Resource& resource, std::optional<Access> access) {
    edit(*state_, [&](detail::SchemeState& /*scheme*/) { bind(first_open(*state_, false), resource, access); });
    return *this;
}

Node& Node::bind(std::string_view name, const Sampler& sampler) {
    assign(*state_, name, Setting(std::in_place_type<Sampler>, sampler), nullptr);
    return *this;
}

Node& Node::bind(const Sampler& sampler) {
    edit(*state_, [&](detail::SchemeState& /*scheme*/) { bind(first_open(*state_, true), sampler); });
    return *this;
}

Node& Node::set(std::string_view name, const Value& value) {
    assign(*state_, name, value, &value);
    return *this;
}

Node& Node::set(std::string_view name, const SchemeParameter& parameter) {
    assign(*state_, name, std::make_shared<detail::ParameterUse>(parameter.state_, *state_, name),
           &parameter.state_->value);
    return *this;
}

Node& Node::set(std::string_view name, const Iteration& iteration) {
    assign(*state_, name, std::weak_ptr(iteration.state_), nullptr);
    return *this;
}

Node& Node::uses(const Resource& resource, Access access) {
    edit(*state_, [&](detail::SchemeState& scheme) {
        check_declares(*state_);
        auto& uses = state_->uses;
        const auto known =
            std::ranges::find_if(uses, [&](const auto& each) { return detail::same_resource(each.first, resource); });
        Access& declared = (known != uses.end() ? *known : uses.emplace_back(resource, access)).second;
        declared = combined(declared, access);
        scheme.invalidate();
    });
    return *this;
}

Node& Node::uses(ResourceSetHandle set, Access access) {
    edit(*state_, [&](detail::SchemeState& scheme) {
        check_declares(*state_);
        std::vector<SetUse>& sets = state_->sets;
        const auto known = std::ranges::find(sets, set, &SetUse::set);
        Access& declared = (known != sets.end() ? *known : sets.emplace_back(SetUse{set, access})).access;
        declared = combined(declared, access);
        scheme.invalidate();
    });
    return *this;
}

Node& Node::clear_uses() {
    edit(*state_, [&](detail::SchemeState& scheme) {
        check_declares(*state_);
        state_->uses.clear();
        state_->sets.clear();
        scheme.invalidate();
    });
    return *this;
}

Node& Node::groups(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    set_direct_size(*state_, Groups{x, y, z}, [&](Dispatch& dispatch) { dispatch.groups(x, y, z); });
    return *this;
}

Node& Node::threads(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    set_direct_size(*state_, detail::Threads{x, y, z}, [&](Dispatch& dispatch) { dispatch.threads(x, y, z); });
    return *this;
}

Node& Node::indirect(const Resource& counts, std::uint64_t offset) {
    edit(*state_, [&](detail::SchemeState& scheme) {
        pipeline_of(*state_, "a size");
        state_->size = detail::IndirectCounts{counts, offset};
        scheme.invalidate();
    });
    return *this;
}

Node& Node::pipeline(const ComputePipeline& pipeline) {
    edit(*state_, [&](detail::SchemeState& scheme) {
        pipeline_of(*state_, "a pipeline");
        state_->pipeline = pipeline;
        std::erase_if(state_->settings, [&](const auto& each) { return !pipeline.reflection().find(each.first); });
        scheme.invalidate();
    });
    return *this;
}

Node& Node::items(std::span<const Dispatch> dispatches) {
    edit(*state_, [&](detail::SchemeState& scheme) {
        if (state_->kind != NodeKind::batch) {
            fail(ErrorCode::invalid_argument, "only a batch has items");
        }
        state_->items.assign(dispatches.begin(), dispatches.end());
        scheme.invalidate();
    });
    return *this;
}

SchemeParameter::SchemeParameter(const Value& value)
    : state_(std::make_shared<detail::ParameterState>(detail::ParameterState{value, {}})) {}

void SchemeParameter::set(const Value& value) const {
    state_->value = value;
    for (const auto& [node, name] : state_->users) {
        assign(*node, name, *node->find(name), &state_->value);
    }
}

}  // namespace ingot
