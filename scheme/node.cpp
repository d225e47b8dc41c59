#include <ingot/node.hpp>

#include "runtime/buffer_sources.hpp"
#include "scheme/state.hpp"

#include <algorithm>

namespace ingot {
namespace {

using detail::NodeKind;
using detail::NodeState;
using detail::Setting;

/// Runs an edit. One that throws has changed nothing, and its error goes to the next submission.
template <class Edit>
void edit(NodeState& node, const Edit& change, const detail::ValueEdit* only_value = nullptr) {
    const auto scheme = node.scheme.lock();
    if (!scheme) {
        return;
    }
    const auto done = guarded([&] {
        change();
        scheme->note_edit(node, only_value);
    });
    if (!done) {
        scheme->refuse(done.error(), &node);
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

void assign(NodeState& node, std::string_view name, Setting setting) {
    check_name(node, name);
    std::erase_if(node.settings, [&](const auto& each) { return each.first == name; });
    node.settings.emplace_back(name, std::move(setting));
}

/// For a setting whose parameter or source has changed. It becomes the latest, as if it had been given again.
Setting& renew(NodeState& node, std::string_view name) {
    const auto setting =
        std::ranges::find(node.settings, name, [](const auto& each) -> std::string_view { return each.first; });
    std::rotate(setting, setting + 1, node.settings.end());
    return node.settings.back().second;
}

/// What two declarations for one resource come to.
Access combined(Access a, Access b) {
    const bool reads = a == Access::read || a == Access::read_write || b == Access::read || b == Access::read_write;
    return a == b ? a : reads ? Access::read_write : Access::write;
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

template <class Size>
void set_size(NodeState& node, const Size& size) {
    edit(node, [&] {
        pipeline_of(node, "a size");
        node.size = size();
    });
}

std::shared_ptr<const detail::IndirectCounts> counts_in(const Resource& buffer, const CountsBuffer& counts) {
    return std::make_shared<const detail::IndirectCounts>(detail::IndirectCounts{buffer, counts});
}

/// What the source stands for now. The use keeps a buffer alive, or else the error for each submission to report.
Resource follow_source(detail::SourceUse& use, std::string_view parameter) {
    const Result<Resource> now = guarded([&]() -> Resource {
        if (const std::optional<Transient> transient = use.get().as_transient()) {
            use.buffer.reset();
            return *transient;
        }
        return use.buffer.emplace(buffer_for(use.get(), parameter));
    });
    use.error = now ? std::nullopt : std::optional(now.error());
    return now ? now.value() : Resource(BufferHandle{});
}

detail::NodeExtras& declarations_of(NodeState& node) {
    if (node.kind != NodeKind::dispatch && node.kind != NodeKind::native) {
        fail(ErrorCode::invalid_argument,
             "only a dispatch or a native node declares what it uses; a batch's dispatches each do");
    }
    return node.edit_extras();
}

}  // namespace

Node& Node::bind(std::string_view name, const Resource& resource, std::optional<Access> access) {
    edit(*state_, [&] { assign(*state_, name, detail::Bound{resource, access}); });
    return *this;
}

Node& Node::bind(const Resource& resource, std::optional<Access> access) {
    edit(*state_, [&] { assign(*state_, first_open(*state_, false), detail::Bound{resource, access}); });
    return *this;
}

Node& Node::bind_source(std::string_view name, const std::shared_ptr<const BufferSource>& source,
                        std::optional<Access> access) {
    edit(*state_, [&] {
        if (!source) {
            fail(ErrorCode::invalid_argument, "parameter \"{}\": its buffer source is null", name);
        }
        const auto use = std::make_shared<detail::SourceUse>(source, source->users_, *state_, name);
        assign(*state_, name, detail::Bound{follow_source(*use, name), access, use});
    });
    return *this;
}

void BufferSource::moved() const {
    for (const auto& user : users_) {
        edit(*user.first, [&] {
            const Resource now =
                follow_source(*std::get<detail::Bound>(*user.first->find(user.second)).source, user.second);
            std::get<detail::Bound>(renew(*user.first, user.second)).resource = now;
        });
    }
}

Node& Node::bind(std::string_view name, const Sampler& sampler) {
    edit(*state_, [&] { assign(*state_, name, Setting(std::in_place_type<Sampler>, sampler)); });
    return *this;
}

Node& Node::bind(const Sampler& sampler) {
    edit(*state_, [&] { assign(*state_, first_open(*state_, true), Setting(std::in_place_type<Sampler>, sampler)); });
    return *this;
}

Node& Node::set(std::string_view name, const Value& value) {
    edit(*state_, [&] { assign(*state_, name, value); });
    return *this;
}

Node& Node::set(std::string_view name, const SchemeParameter& parameter) {
    edit(*state_, [&] {
        assign(*state_, name,
               std::make_shared<detail::ParameterUse>(parameter.state_, parameter.state_->users, *state_, name));
    });
    return *this;
}

Node& Node::set(std::string_view name, const Iteration& iteration) {
    edit(*state_, [&] { assign(*state_, name, std::weak_ptr(iteration.state_)); });
    return *this;
}

Node& Node::uses(const Resource& resource, Access access) {
    edit(*state_, [&] {
        detail::NodeExtras& extras = declarations_of(*state_);
        const auto [known, is_new] = extras.use_positions.try_emplace(detail::key_of(resource), extras.uses.size());
        Access& declared = (is_new ? extras.uses.emplace_back(resource, access) : extras.uses[known->second]).second;
        declared = combined(declared, access);
    });
    return *this;
}

Node& Node::uses(ResourceSetHandle set, Access access) {
    edit(*state_, [&] {
        detail::NodeExtras& extras = declarations_of(*state_);
        const auto [known, is_new] = extras.set_positions.try_emplace(detail::fields_of(set), extras.sets.size());
        Access& declared = (is_new ? extras.sets.emplace_back(SetUse{set, access}) : extras.sets[known->second]).access;
        declared = combined(declared, access);
    });
    return *this;
}

Node& Node::clear_uses() {
    edit(*state_, [&] {
        detail::NodeExtras& extras = declarations_of(*state_);
        extras.uses.clear();
        extras.use_positions.clear();
        extras.sets.clear();
        extras.set_positions.clear();
    });
    return *this;
}

Node& Node::groups(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    set_size(*state_, [&] { return Groups{x, y, z}; });
    return *this;
}

Node& Node::threads(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    set_size(*state_, [&] { return detail::Threads{x, y, z}; });
    return *this;
}

Node& Node::indirect(const Resource& counts, std::uint64_t offset) {
    set_size(*state_, [&] { return counts_in(counts, {.offset = offset}); });
    return *this;
}

Node& Node::indirect_threads(const Resource& counts, std::uint64_t offset, std::uint32_t axes) {
    set_size(*state_, [&] { return counts_in(counts, CountsBuffer::of_threads({}, offset, axes)); });
    return *this;
}

Node& Node::pipeline(const ComputePipeline& pipeline) {
    edit(*state_, [&] {
        pipeline_of(*state_, "a pipeline");
        state_->pipeline = pipeline;
        std::erase_if(state_->settings, [&](const auto& each) { return !pipeline.reflection().find(each.first); });
    });
    return *this;
}

Node& Node::items(std::span<const Dispatch> dispatches) {
    edit(*state_, [&] {
        if (state_->kind != NodeKind::batch) {
            fail(ErrorCode::invalid_argument, "only a batch has items");
        }
        state_->edit_extras().items.assign(dispatches.begin(), dispatches.end());
    });
    return *this;
}

Node& Node::needs(const Resource& buffer, std::uint64_t bytes) {
    edit(*state_, [&] { state_->edit_extras().least_sizes.emplace_back(buffer, bytes); });
    return *this;
}

Node& Node::keep(std::shared_ptr<const void> object) {
    edit(*state_, [&] { state_->kept.push_back(std::move(object)); });
    return *this;
}

SchemeParameter::SchemeParameter(const Value& value)
    : state_(std::make_shared<detail::ParameterState>(detail::ParameterState{value, {}})) {}

void SchemeParameter::set(const Value& value) const {
    state_->value = value;
    for (const auto& user : state_->users) {
        const detail::ValueEdit only_value{user.second, value};
        edit(*user.first, [&] { renew(*user.first, user.second); }, &only_value);
    }
}

}  // namespace ingot
