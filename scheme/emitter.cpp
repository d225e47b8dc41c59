#include "scheme/emitter.hpp"

#include "backend/device_parts.hpp"
#include "shaders/embedded.hpp"
#include "support/basics.hpp"

#include <algorithm>

namespace ingot::detail {
namespace {

const Resource& resource_of(const NodeState& node, const char* parameter) {
    const auto* bound = std::get_if<Bound>(node.find(parameter));
    if (bound == nullptr) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a buffer{}; bind one", parameter,
             node.kind == NodeKind::texels ? " or a texture" : "");
    }
    return bound->checked();
}

/// For a dispatch that states no access by parameter: one of a batch, or one of Ingot's own.
void add_operands(const DispatchData& dispatch, std::vector<NodeOperand>& operands) {
    for (const Parameter& parameter : dispatch.reflection->parameters) {
        if (parameter.kind == ParameterKind::value || !parameter.used) {
            continue;
        }
        const bool writes = parameter.access != Access::read;
        std::visit(Overloaded{[&](BufferHandle buffer) { operands.push_back({buffer, writes}); },
                              [&](TextureHandle texture) { operands.push_back({texture, writes}); },
                              [&](const command::BufferWords& words) {
                                  operands.push_back({words.buffer, writes, words.offset, words.size});
                              },
                              [](const auto&) {}},
                   dispatch.bindings[parameter.index]);
    }
    for (const DispatchData::HandleBinding& handle : dispatch.handles) {
        operands.push_back({handle.resource, handle.writes});
    }
}

std::vector<NodeOperand> operands_of(const DispatchData& dispatch) {
    std::vector<NodeOperand> operands;
    add_operands(dispatch, operands);
    return operands;
}

}  // namespace

void for_each_resource(const NodeState& node, const std::function<void(const Resource&)>& visit) {
    if (const IndirectCounts* counts = node.indirect_counts()) {
        visit(counts->buffer);
    }
    for (const auto& [parameter, setting] : node.settings) {
        if (const auto* bound = std::get_if<Bound>(&setting)) {
            visit(bound->resource);
        }
    }
    for (const auto& [resource, access] : node.extras().uses) {
        visit(resource);
    }
    for (const auto& [resource, least] : node.extras().least_sizes) {
        visit(resource);
    }
}

void Emitter::move_to(const Position& position) {
    position_ = position;
    condition_ = layout_.condition_at(position);
    emitted_.clear();
}

Value Emitter::value_of(std::string_view name, const Setting& setting) const {
    const auto iteration = [&](const std::weak_ptr<RepeatState>& group) -> Value {
        for (std::uint32_t round = position_.round; round != Position::no_round; round = layout_.rounds[round].outer) {
            if (layout_.rounds[round].group == group.lock().get()) {
                return layout_.rounds[round].number;
            }
        }
        fail(ErrorCode::invalid_argument, "parameter \"{}\" is set to the iteration of a group that the node is not in",
             name);
    };
    return std::visit(Overloaded{[](const Value& value) { return value; },
                                 [](const std::shared_ptr<ParameterUse>& use) { return use->get().value; }, iteration,
                                 [&](const auto& /*bound*/) -> Value {
                                     fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a number, not a resource",
                                          name);
                                 }},
                      setting);
}

std::uint64_t Emitter::number_of(const NodeState& node, const char* parameter, ScalarType type) const {
    const Value value = value_of(parameter, *node.find(parameter));
    const auto* given = std::get_if<Number>(&contents_of(value));
    const auto bits = given != nullptr ? encode_number(*given, type) : std::nullopt;
    if (!bits) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a number that fits a {}", parameter, to_string(type));
    }
    return *bits;
}

std::uint64_t Emitter::size_of(const Resource& buffer, const NodeState* asker) {
    if (const auto transient = layout_.transient_at(buffer, position_.number)) {
        return transient->size();
    }
    const BufferHandle handle = as_buffer(handle_of(buffer));
    const std::uint64_t size = unwrap(scheme_.device.backend().buffer_desc(handle)).size;
    layout_.sizes.try_emplace(fields_of(handle), UnrolledLayout::Size{handle, size}).first->second.askers.insert(asker);
    return size;
}

std::uint64_t Emitter::transfer_size(const NodeState& node) {
    if (const std::uint64_t size = number_of(node, "size"); size != to_end) {
        return size;
    }
    const bool copies = node.kind == NodeKind::copy;
    const std::uint64_t all = size_of(resource_of(node, copies ? "source" : "destination"), &node);
    return all - std::min(all, number_of(node, copies ? "source_offset" : "destination_offset"));
}

bool Emitter::overwrites(const NodeState& node, const TransientState& transient) {
    if (has_condition() || node.kind == NodeKind::texels) {
        return false;
    }
    const auto touches = [&](const Resource& resource) {
        const auto view = layout_.transient_at(resource, position_.number);
        return view && whole_of(view).get() == &transient;
    };
    const auto covers = [&](const Resource& resource) {
        return touches(resource) && size_of(resource) >= transient.desc.size;
    };
    if (node.kind == NodeKind::copy || node.kind == NodeKind::fill) {
        return (node.kind == NodeKind::fill || !touches(resource_of(node, "source"))) &&
               covers(resource_of(node, "destination")) && number_of(node, "destination_offset") == 0 &&
               transfer_size(node) >= transient.desc.size;
    }
    const IndirectCounts* counts = node.indirect_counts();
    bool reads = counts != nullptr && touches(counts->buffer);
    bool writes_all = false;
    const auto note = [&](const Resource& resource, std::optional<Access> access) {
        reads = reads || (touches(resource) && access != Access::overwrite);
        writes_all = writes_all || covers(resource);
    };
    const NodeExtras& extras = node.extras();
    for (const auto& [resource, access] : extras.uses) {
        note(resource, access);
    }
    for (const auto& [parameter, setting] : node.settings) {
        // A declaration states the access of a binding that has none of its own.
        if (const auto* bound = std::get_if<Bound>(&setting);
            bound != nullptr && (bound->access || !extras.use_positions.contains(key_of(bound->resource)))) {
            note(bound->resource, bound->access);
        }
    }
    return writes_all && !reads;
}

void Emitter::emit(const NodeState& node) {
    for (const auto& [resource, least] : node.extras().least_sizes) {
        if (const std::uint64_t size = size_of(resource, &node); size < least) {
            fail(ErrorCode::out_of_range, "it needs {} bytes in a buffer or view that now has only {}", least, size);
        }
    }
    switch (node.kind) {
        case NodeKind::dispatch: emit_dispatch(node); break;
        case NodeKind::batch: emit_batch(node); break;
        case NodeKind::native: emit_native(node); break;
        case NodeKind::texels: emit_texels(node); break;
        default: emit_transfer(node);
    }
}

void Emitter::emit_dispatch(const NodeState& node) {
    const ComputePipeline& pipeline = node.pipeline.value();  // NOLINT(bugprone-unchecked-optional-access): it has one.
    DispatchBuilder dispatch(pipeline, pipeline.reflection());
    std::vector<NodeOperand> operands;
    const auto build = [&] {
        std::visit(Overloaded{[&](const Threads& threads) { dispatch.set_threads(threads.x, threads.y, threads.z); },
                              [&](const std::shared_ptr<const IndirectCounts>& source) {
                                  dispatch.data.size.emplace<CountsBuffer>(source->counts).buffer =
                                      as_buffer(handle_of(source->buffer));
                              },
                              [&](const auto& other) { dispatch.data.size = other; }},
                   node.size);
        set_parameters(node, dispatch, operands);
        dispatch.check(*dispatch.data.reflection);
    };
    explained(build, [&] { return describe_dispatch("", pipeline.name()); });
    emit_under(condition_, std::move(dispatch.data), std::move(operands));
}

void Emitter::set_parameters(const NodeState& node, DispatchBuilder& dispatch, std::vector<NodeOperand>& operands) {
    const Reflection& reflection = *dispatch.data.reflection;
    const DispatchBuilder::IndexOf index_of = [&](const AnyHandle& resource) {
        const auto* buffer = std::get_if<BufferHandle>(&resource);
        return buffer != nullptr && is_late(*buffer)
                   ? BindlessIndex{}
                   : std::visit([&](auto handle) { return unwrap(scheme_.device.backend().bindless_index(handle)); },
                                resource);
    };
    std::vector<std::pair<AnyHandle, Access>> stated;
    std::vector<AnyHandle> written;
    const auto bind = [&](const std::string& parameter, const Bound& bound) {
        const AnyHandle resource = handle_of(bound.checked());
        if (bound.source) {
            unwrap(bound.source->get().check(reflection, parameter));
        }
        dispatch.bind(parameter, resource, index_of);
        const ParameterPart part = find_parameter(reflection, parameter);
        const bool writes = bound.access ? bound.access != Access::read : may_write(reflection, part);
        if (bound.access) {
            stated.emplace_back(resource, *bound.access);
        } else if (writes) {
            written.push_back(resource);
        }
        // A reload may start to use the parameter, and the transient must then have memory of its own.
        if (part.parameter->used || bound.access || may_be_transient(bound.resource)) {
            operands.push_back({resource, writes});
        }
    };
    for (const auto& [parameter, setting] : node.settings) {
        if (const auto* bound = std::get_if<Bound>(&setting)) {
            bind(parameter, *bound);
        } else if (const auto* sampler = std::get_if<Sampler>(&setting)) {
            dispatch.bind(parameter, *sampler);
        } else {
            dispatch.set(parameter, value_of(parameter, setting));
        }
    }
    for (const auto& [resource, access] : node.extras().uses) {
        operands.push_back({stated.emplace_back(handle_of(resource), access).first, access != Access::read});
    }
    // A dispatch states access by buffer, and a node by parameter. So that what is stated for one parameter does not
    // hide another's write to the same buffer, that write is stated too.
    for (const auto& [resource, access] : stated) {
        dispatch.data.declared.add(resource, std::ranges::count(written, resource) != 0 ? Access::read_write : access);
    }
    dispatch.data.declared.sets = node.extras().sets;
}

void Emitter::emit_batch(const NodeState& node) {
    const std::vector<Dispatch>& items = node.extras().items;
    if (has_condition()) {
        for (const Dispatch& item : items) {
            unwrap(item.check());
            if (!std::holds_alternative<Groups>(data_of(item).size)) {
                fail(ErrorCode::invalid_argument, "a batch takes only direct dispatches");
            }
            emit_under(condition_, data_of(item), operands_of(data_of(item)));
        }
        return;
    }
    const auto list = std::make_shared<CommandList>();
    if (const auto& error = Recording::of(list->add_batch(items)).error) {
        fail(error->code, "{}", error->message.substr(error->message.find(", ") + 2));  // Without the command's number.
    }
    std::vector<NodeOperand> operands;
    for (const Dispatch& item : items) {
        add_operands(data_of(item), operands);
    }
    emitted_.push_back({{logical::Batch{list}, std::move(operands)}});
}

void Emitter::emit_transfer(const NodeState& node) {
    const bool copies = node.kind == NodeKind::copy;
    const Transfer transfer{
        .source = copies ? as_buffer(handle_of(resource_of(node, "source"))) : BufferHandle{},
        .source_offset = copies ? number_of(node, "source_offset") : 0,
        .destination = as_buffer(handle_of(resource_of(node, "destination"))),
        .destination_offset = number_of(node, "destination_offset"),
        .size = has_condition() ? transfer_size(node) : number_of(node, "size"),
        .pattern = copies ? 0 : static_cast<std::uint32_t>(number_of(node, "pattern", ScalarType::u32)),
        .kernel = copies ? "copy" : "fill"};
    const auto& [source, source_offset, destination, destination_offset, size, pattern, kernel] = transfer;
    const NodeOperand written{destination, true, destination_offset, size};
    if (has_condition()) {
        emit_conditional_transfer(transfer, condition_);
    } else if (copies) {
        emitted_.push_back({{command::Copy{source, source_offset, destination, destination_offset, size},
                             {{source, false, source_offset, size}, written}}});
    } else {
        emitted_.push_back({{command::Fill{destination, destination_offset, size, pattern}, {written}}});
    }
}

void Emitter::emit_texels(const NodeState& node) {
    if (has_condition()) {
        fail(ErrorCode::unsupported, "a clear or copy of texels cannot be in a group whose count the GPU reads");
    }
    const AnyHandle source = node.find("source") != nullptr ? handle_of(resource_of(node, "source")) : AnyHandle{};
    const AnyHandle destination = handle_of(resource_of(node, "destination"));
    LogicalNode logical{.operands = {{source, false}, {destination, true}}};
    std::visit(Overloaded{[&](command::TextureClear clear) {
                              clear.texture = as_texture(destination);
                              logical.work = clear;
                          },
                          [&](command::TextureCopy copy) {
                              copy.source = as_texture(source);
                              copy.destination = as_texture(destination);
                              logical.work = copy;
                          },
                          [&](command::TexelCopy copy) {
                              copy.buffer = as_buffer(copy.to_texture ? source : destination);
                              copy.texture = as_texture(copy.to_texture ? destination : source);
                              logical.work = copy;
                          }},
               node.extras().texels);
    emitted_.push_back({std::move(logical)});
}

void Emitter::emit_native(const NodeState& node) {
    const NodeExtras& extras = node.extras();
    if (has_condition()) {
        fail(ErrorCode::unsupported, "{} cannot be in a group whose count the GPU reads",
             extras.step ? "a host step, such as a collective," : "a native node");
    }
    if (extras.step ? !*extras.step : !*extras.callback) {
        fail(ErrorCode::invalid_argument, "its callback is empty");
    }
    logical::Native native{extras.callback, {.sets = extras.sets}, extras.step};
    std::vector<NodeOperand> operands;
    for (const auto& [resource, access] : extras.uses) {
        native.declared.add(operands.emplace_back(NodeOperand{handle_of(resource), access != Access::read}).resource,
                            access);
    }
    emitted_.push_back({{std::move(native), std::move(operands)}});
}

// Groups whose count the GPU reads

DispatchBuilder Emitter::control_kernel(const std::string& entry) {
    auto& pipelines = scheme_.control_pipelines;
    if (!pipelines.contains(entry)) {
        constexpr const char* file = "scheme_control.slang";
        pipelines.emplace(entry, unwrap(scheme_.device.create_pipeline(
                                     {std::string(embedded_shader(file).value_or("")), file}, {.entry = entry})));
    }
    DispatchBuilder dispatch(pipelines.at(entry), pipelines.at(entry).reflection());
    dispatch.data.size = Groups{};
    return dispatch;
}

command::BufferWords Emitter::word_of(const RepeatState& group) {
    const GpuCount& source = group.source.value();  // NOLINT(bugprone-unchecked-optional-access): it has one.
    return {as_buffer(handle_of(source.buffer)), source.offset, 4};
}

void Emitter::emit_latch(const RepeatState& group, std::uint32_t latch, std::uint32_t end) {
    const std::uint32_t words = end - latch - 1;
    DispatchBuilder dispatch = control_kernel("latch");
    dispatch.bind("source", word_of(group));
    dispatch.bind("outer", has_condition() ? count_words(condition_) : word_of(group));
    dispatch.bind("result", count_words(latch, end - latch));
    dispatch.set("most", group.count);
    dispatch.set("words", words);
    dispatch.set("nested", has_condition());
    dispatch.set("is_flag", group.reads_each_round);
    dispatch.set_threads(words, 1, 1);
    emit_under(no_condition, dispatch.data, operands_of(dispatch.data));
}

void Emitter::emit_flag_test(const RepeatState& group, std::uint32_t latch, std::uint32_t round) {
    DispatchBuilder dispatch = control_kernel("test_flag");
    dispatch.bind("source", word_of(group));
    dispatch.bind("before", count_words(latch + round));
    dispatch.bind("result", count_words(latch + round + 1));
    dispatch.bind("parity", count_words(latch));
    dispatch.set("new_parity", ((round + 1) ^ group.count) & 1U);
    emit_under(no_condition, dispatch.data, operands_of(dispatch.data));
}

void Emitter::emit_exchange(const Resource& one, const Resource& other, std::uint32_t condition) {
    emit_conditional_transfer({.source = as_buffer(handle_of(one)),
                               .destination = as_buffer(handle_of(other)),
                               .size = size_of(one),
                               .kernel = "exchange"},
                              condition);
}

void Emitter::emit_conditional_transfer(const Transfer& transfer, std::uint32_t condition) {
    constexpr std::uint64_t most_groups = 4096;
    DispatchBuilder dispatch = control_kernel(transfer.kernel);
    if (dispatch.data.reflection->find("source")) {
        dispatch.bind("source", command::BufferWords{transfer.source, transfer.source_offset, transfer.size});
    } else {
        dispatch.set("pattern", transfer.pattern);
    }
    dispatch.bind("destination",
                  command::BufferWords{transfer.destination, transfer.destination_offset, transfer.size});
    const auto groups = static_cast<std::uint32_t>(std::min(divide_up(transfer.size / 4, 256), most_groups));
    dispatch.set("words", transfer.size / 4);
    dispatch.set("threads", groups * 256);
    dispatch.data.size = Groups{groups};
    emit_under(condition, dispatch.data, operands_of(dispatch.data));
}

void Emitter::emit_gate(std::uint32_t condition, DispatchData& dispatch) {
    const auto* counts = std::get_if<CountsBuffer>(&dispatch.size);
    const command::BufferWords result = count_words(std::exchange(position_.count_word, position_.count_word + 3), 3);
    DispatchBuilder gate = control_kernel("gate");
    gate.bind("condition", count_words(condition));
    gate.bind("counts", counts != nullptr ? command::BufferWords{counts->buffer, counts->offset, counts->bytes()}
                                          : count_words(condition));
    gate.bind("result", result);
    gate.set("axes", counts != nullptr ? counts->axes : 0);
    gate.set("fixed", counts != nullptr ? Groups{} : std::get<Groups>(dispatch.size));
    emitted_.push_back({{gate.data, operands_of(gate.data)}, true});
    dispatch.size = CountsBuffer{result.buffer, result.offset, 3, counts != nullptr && counts->are_threads};
}

void Emitter::emit_under(std::uint32_t condition, DispatchData dispatch, std::vector<NodeOperand> operands) {
    if (condition != no_condition && !scheme_.parts->native->has_conditions()) {
        emit_gate(std::exchange(condition, no_condition), dispatch);
    }
    if (const auto* counts = std::get_if<CountsBuffer>(&dispatch.size)) {
        operands.push_back({counts->buffer, false, counts->offset, counts->bytes()});
    }
    emitted_.push_back({{std::move(dispatch), std::move(operands), condition}});
}

}  // namespace ingot::detail
