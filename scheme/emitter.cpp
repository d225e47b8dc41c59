#include "scheme/emitter.hpp"

#include "backend/buffers.hpp"
#include "commands/recording.hpp"
#include "runtime/dispatch_parts.hpp"
#include "runtime/ownership.hpp"
#include "shaders/embedded.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot::detail {
namespace {

/// What a setting that is no buffer comes to at this position.
Value value_of(std::string_view name, const Setting& setting, const Position& position) {
    return std::visit(
        Overloaded{[](const Value& value) { return value; },
                   [](const std::shared_ptr<ParameterUse>& parameter) { return parameter->value(); },
                   [&](const std::weak_ptr<RepeatState>& group) -> Value {
                       const auto round = std::ranges::find(position.rounds, group.lock().get(),
                                                            [](const auto& each) { return each.first; });
                       if (round == position.rounds.end()) {
                           fail(ErrorCode::invalid_argument,
                                "parameter \"{}\" is set to the iteration of a group that the node is not in", name);
                       }
                       return round->second;
                   },
                   [&](const auto& /*bound*/) -> Value {
                       fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a number, not a resource", name);
                   }},
        setting);
}

const Resource& resource_of(const NodeState& node, const char* parameter) {
    const auto* bound = std::get_if<Bound>(node.find(parameter));
    if (bound == nullptr) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a buffer{}; bind one", parameter,
             node.move_texels ? " or a texture" : "");
    }
    return bound->resource;
}

const std::shared_ptr<TransientState>* transient_of(const Resource& resource) {
    return std::get_if<std::shared_ptr<TransientState>>(&source_of(resource));
}

bool may_write(const Reflection& reflection, std::string_view name) {
    const ParameterPart part = find_parameter(reflection, name);
    const DataType& type = reflection.types[part.type];
    const bool is_handle = part.parameter->kind == ParameterKind::value || name != part.parameter->name;
    return part.parameter->used && (is_handle ? type.access : part.parameter->access) != Access::read;
}

/// A dispatch states access by buffer, and a node by parameter. So that what is stated for one parameter does not hide
/// another's write to the same buffer, that write is stated too.
void state_uses(Dispatch& dispatch, std::span<const std::pair<AnyHandle, Access>> stated,
                std::span<const AnyHandle> written) {
    for (const auto& [resource, given] : stated) {
        const Access access = std::ranges::find(written, resource) != written.end() ? Access::read_write : given;
        std::visit([&](auto handle) { dispatch.uses(handle, access); }, resource);
    }
}

}  // namespace

std::string Position::name_for(std::string_view name) const {
    std::string text(name);
    for (const auto& [group, round] : rounds) {
        text += fmt::format("[{}]", round);
    }
    return text;
}

Emitter::Emitter(SchemeState& scheme, Expansion& expansion, Prepare prepare)
    : scheme_(scheme),
      expansion_(expansion),
      commands_(expansion.source.commands),
      prepare_(std::move(prepare)),
      names_(std::make_shared<std::vector<std::string>>()) {
    expansion.source.names = names_;
}

void Emitter::prepare_kept(const NodeState& node, const Position& position) {
    const auto prepare = [&](const Resource& resource, std::optional<Access> access) {
        if (const auto* transient = transient_of(resource);
            transient != nullptr && (position.condition || access != Access::overwrite)) {
            prepare_(*transient, false);
        }
    };
    for (const auto& [resource, access] : node.uses) {
        prepare(resource, access);
    }
    for (const auto& [parameter, setting] : node.settings) {
        // A declaration states the access of a binding that has none of its own.
        const auto* bound = std::get_if<Bound>(&setting);
        if (bound != nullptr && (bound->access || std::ranges::none_of(node.uses, [&](const auto& use) {
                                     return same_resource(use.first, bound->resource);
                                 }))) {
            prepare(bound->resource, bound->access);
        }
    }
}

AnyHandle Emitter::use_any(const Resource& resource, bool overwrites) {
    if (const auto* transient = transient_of(resource)) {
        prepare_(*transient, overwrites);
        in_use_.push_back(transient->get());
    }
    return expansion_.handle_of(resource);
}

void Emitter::finish(const std::string& name) {
    if (const auto& error = Recording::of(commands_).error) {
        fail(error->code, "{}", error->message.substr(error->message.find(", ") + 2));  // Without the command's number.
    }
    if (count() == Scheme::max_nodes) {
        fail(ErrorCode::limit_exceeded, "with its groups unrolled the scheme has more than {} nodes",
             Scheme::max_nodes);
    }
    for (const TransientState* transient : std::exchange(in_use_, {})) {
        if (NodeOrder::Nodes& users = users_[transient]; users.empty() || users.back() != count()) {
            users.push_back(count());
        }
    }
    names_->push_back(name);
}

void Emitter::add_checked(const std::string& name, Dispatch& dispatch) {
    unwrap(dispatch.check());
    commands_.add(dispatch.label(name));
    finish(name);
}

void Emitter::add(const NodeState& node, const Position& position) {
    const std::string name = position.name_for(node.name);
    const auto add_by_kind = [&] {
        switch (node.kind) {
            case NodeKind::dispatch: add_dispatch(node, name, position); break;
            case NodeKind::batch: add_batch(node, name, position); break;
            case NodeKind::native: add_native(node, name, position); break;
            case NodeKind::texels: add_texels(node, name, position); break;
            default: add_transfer(node, name, position);
        }
    };
    explained(add_by_kind, [&] { return fmt::format("node \"{}\"", name); });
}

void Emitter::add_dispatch(const NodeState& node, const std::string& name, const Position& position) {
    Dispatch dispatch(node.pipeline.value());  // NOLINT(bugprone-unchecked-optional-access): a dispatch has one.
    prepare_kept(node, position);
    const auto* counts = std::get_if<IndirectCounts>(&node.size);
    if (const auto* groups = std::get_if<Groups>(&node.size)) {
        dispatch.groups(groups->x, groups->y, groups->z);
    } else if (const auto* threads = std::get_if<Threads>(&node.size)) {
        dispatch.threads(threads->x, threads->y, threads->z);
    }
    if (position.condition && (counts != nullptr || DispatchSize::of(dispatch) != nullptr)) {
        gate(name, dispatch, counts, *position.condition);
    } else if (counts != nullptr) {
        dispatch.indirect(use(counts->buffer), counts->offset);
    }
    std::vector<std::pair<AnyHandle, Access>> stated;
    std::vector<AnyHandle> written;
    for (const auto& [parameter, setting] : node.settings) {
        if (const auto* sampler = std::get_if<Sampler>(&setting)) {
            dispatch.bind(parameter, *sampler);
            continue;
        }
        const auto* bound = std::get_if<Bound>(&setting);
        if (bound == nullptr) {
            dispatch.set(parameter, value_of(parameter, setting, position));
            continue;
        }
        if (bound->check) {
            bound->check(node.pipeline->reflection(), parameter);
        }
        const AnyHandle resource = use_any(bound->resource, true);
        std::visit([&, &to = parameter](auto handle) { dispatch.bind(to, handle); }, resource);
        if (bound->access) {
            stated.emplace_back(resource, *bound->access);
        } else if (may_write(node.pipeline->reflection(), parameter)) {
            written.push_back(resource);
        }
    }
    for (const auto& [resource, access] : node.uses) {
        stated.emplace_back(use_any(resource, true), access);
    }
    state_uses(dispatch, stated, written);
    for (const SetUse& each : node.sets) {
        dispatch.uses(each.set, each.access);
    }
    add_checked(name, dispatch);
    expansion_.instances[&node].push_back({count() - 1, std::move(dispatch), position.condition.has_value()});
}

void Emitter::add_batch(const NodeState& node, const std::string& name, const Position& position) {
    if (!position.condition) {
        node.items.empty() ? commands_.barrier() : commands_.add_batch(node.items);
        finish(name);
        return;
    }
    for (Dispatch item : node.items) {
        unwrap(item.check());
        if (DispatchSize::of(item) == nullptr) {
            fail(ErrorCode::invalid_argument, "a batch takes only direct dispatches");
        }
        gate(name, item, nullptr, *position.condition);
        add_checked(name, item);
    }
}

void Emitter::add_transfer(const NodeState& node, const std::string& name, const Position& position) {
    const auto number = [&](const char* parameter, ScalarType type = ScalarType::u64) {
        const Value value = value_of(parameter, *node.find(parameter), position);
        const auto* given = std::get_if<Number>(&contents_of(value));
        const auto bits = given != nullptr ? encode_number(*given, type) : std::nullopt;
        if (!bits) {
            fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a number that fits a {}", parameter,
                 to_string(type));
        }
        return *bits;
    };
    Transfer transfer{.destination_offset = number("destination_offset"), .size = number("size")};
    std::uint64_t size = transfer.size;
    if (node.kind == NodeKind::copy) {
        transfer.source = use(resource_of(node, "source"));
        transfer.source_offset = number("source_offset");
        const std::uint64_t all = unwrap(scheme_.device.backend().buffer_desc(transfer.source)).size;
        size = std::min(size, all - std::min(all, transfer.source_offset));
    } else {
        transfer.pattern = static_cast<std::uint32_t>(number("pattern", ScalarType::u32));
    }
    const Resource& destination = resource_of(node, "destination");
    const auto* transient = transient_of(destination);
    transfer.destination = use(destination, transient != nullptr && !position.condition &&
                                                transfer.destination_offset == 0 && size >= (*transient)->desc.size);
    if (position.condition) {
        add_gated_transfer(name, transfer, *position.condition);
        return;
    }
    if (transfer.source) {
        commands_.copy(transfer.source, transfer.source_offset, transfer.destination, transfer.destination_offset,
                       transfer.size);
    } else {
        commands_.fill(transfer.destination, transfer.pattern, transfer.destination_offset, transfer.size);
    }
    finish(name);
}

void Emitter::add_texels(const NodeState& node, const std::string& name, const Position& position) {
    if (position.condition) {
        fail(ErrorCode::unsupported, "a clear or copy of texels cannot be in a group whose count the GPU reads");
    }
    const AnyHandle source = node.find("source") != nullptr ? use_any(resource_of(node, "source")) : AnyHandle{};
    node.move_texels(commands_, source, use_any(resource_of(node, "destination")));
    finish(name);
}

void Emitter::add_native(const NodeState& node, const std::string& name, const Position& position) {
    if (position.condition) {
        fail(ErrorCode::unsupported, "a native node cannot be in a group whose count the GPU reads");
    }
    if (!*node.callback) {
        fail(ErrorCode::invalid_argument, "its callback is empty");
    }
    prepare_kept(node, position);
    std::vector<BufferUse> buffers;
    std::vector<TextureUse> textures;
    for (const auto& [resource, access] : node.uses) {
        if (const AnyHandle handle = use_any(resource, true); std::holds_alternative<BufferHandle>(handle)) {
            buffers.push_back({as_buffer(handle), access});
        } else {
            textures.push_back({as_texture(handle), access});
        }
    }
    Recording::add_native(commands_, node.callback, {name, node.sets, buffers, textures});
    finish(name);
}

void Emitter::add_clear(const std::string& name, BufferHandle buffer) {
    auto outer = std::exchange(in_use_, {});
    commands_.clear(buffer);
    finish(name);
    in_use_ = std::move(outer);
}

void Emitter::add_exchange(const std::string& name, BufferHandle one, BufferHandle other, const Condition& condition) {
    explained([&] { add_gated_transfer(name, {.source = one, .destination = other, .exchanges = true}, condition); },
              [&] { return fmt::format("node \"{}\"", name); });
}

BufferHandle Emitter::words_of(BufferHandle buffer, std::uint64_t offset, std::uint64_t size) {
    GpuBackend& backend = scheme_.device.backend();
    const BufferHandle view = unwrap(backend.create_view(buffer, {offset, size, 4}));
    expansion_.held.push_back(own(backend, view, &GpuBackend::destroy_buffer, nullptr));
    // The view outlives its buffer, so the graph must watch the buffer itself too.
    expansion_.source.watched.push_back(buffer);
    if (offset % 4 != 0 || unwrap(backend.buffer_desc(view)).size % 4 != 0) {
        fail(ErrorCode::misaligned,
             "a count, and a copy or fill that depends on one, must be whole words at a multiple of 4");
    }
    return view;
}

void Emitter::add_gated_transfer(const std::string& name, const Transfer& transfer, const Condition& condition) {
    constexpr std::uint64_t most_groups = 4096;
    const auto size_of = [&](BufferHandle view) { return unwrap(scheme_.device.backend().buffer_desc(view)).size; };
    Dispatch dispatch = control(transfer.exchanges ? "exchange" : transfer.source ? "copy" : "fill");
    std::uint64_t size = transfer.size;
    if (transfer.source) {
        const BufferHandle source = words_of(transfer.source, transfer.source_offset, size);
        size = size_of(source);
        dispatch.bind("source", source);
    } else {
        dispatch.set("pattern", transfer.pattern);
    }
    const BufferHandle destination = words_of(transfer.destination, transfer.destination_offset, size);
    const std::uint64_t words = size_of(destination) / 4;
    if (transfer.source && overlap(*scheme_.core, {transfer.source, transfer.source_offset}, {destination, 0}, size)) {
        fail(ErrorCode::unsupported, "a copy in a group whose count the GPU reads cannot overlap itself");
    }
    const auto groups = static_cast<std::uint32_t>(std::min(divide_up(words, 256), most_groups));
    dispatch.bind("destination", destination).set("words", words).set("threads", groups * 256).groups(groups);
    auto own_transients = std::exchange(in_use_, {});
    gate(name, dispatch, nullptr, condition);
    in_use_ = std::move(own_transients);
    add_checked(name, dispatch);
}

Dispatch Emitter::control(const std::string& entry) {
    auto& pipelines = scheme_.control_pipelines;
    if (!pipelines.contains(entry)) {
        constexpr const char* file = "scheme_control.slang";
        pipelines.emplace(entry, unwrap(scheme_.device.create_pipeline(
                                     {std::string(embedded_shader(file).value_or("")), file}, {.entry = entry})));
    }
    return Dispatch(pipelines.at(entry));
}

BufferHandle Emitter::control_buffer() {
    std::vector<Buffer>& buffers = scheme_.control_buffers;
    if (control_buffers_ == buffers.size()) {
        buffers.push_back(unwrap(scheme_.device.create_buffer(
            {.size = sizeof(Groups), .flags = BufferFlags::uninitialized, .name = "a scheme's counts"})));
        ++scheme_.counters.allocations;
    }
    return buffers[control_buffers_++];
}

BufferHandle Emitter::add_latch(const RepeatState& group, const Position& position) {
    const std::string name = position.name_for("count");
    const BufferHandle latch = control_buffer();
    const auto add_node = [&] {
        const IndirectCounts& counts =
            group.source.value();  // NOLINT(bugprone-unchecked-optional-access): the caller saw it.
        const BufferHandle source = words_of(use(counts.buffer), counts.offset, 4);
        const Condition outer = position.condition.value_or(Condition{source});
        Dispatch dispatch = control("latch");
        dispatch.bind("source", source).bind("outer", outer.latch).bind("result", latch).set("most", group.count);
        add_checked(name, dispatch.set("nested", position.condition.has_value()).set("round", outer.round).groups(1));
    };
    explained(add_node, [] { return "the count of a repeated group"; });
    return latch;
}

void Emitter::gate(const std::string& name, Dispatch& dispatch, const IndirectCounts* counts,
                   const Condition& condition) {
    const BufferHandle result = control_buffer();
    Dispatch chooser = control("gate");
    chooser.bind("latched", condition.latch)
        .bind("result", result)
        .set("word", condition.word)
        .set("round", condition.round);
    chooser.bind("counts",
                 counts != nullptr ? words_of(use(counts->buffer), counts->offset, sizeof(Groups)) : condition.latch);
    chooser.set("indirect", counts != nullptr)
        .set("groups", counts != nullptr ? Groups{} : *DispatchSize::of(dispatch));
    add_checked("gate of " + name, chooser.groups(1));
    dispatch.indirect(result);
}

}  // namespace ingot::detail
