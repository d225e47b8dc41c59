#include "algorithms/step.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot::algorithms {
namespace {

/// `Call` has checked the types of operands. A tensor for a global of the user's source is checked as it is bound.
bool takes_operand(std::string_view parameter) { return parameter.starts_with("ingot_"); }

/// If `bound` is the operand's, it makes the node refuse a view of the user's that has become shorter.
void watch_outer_view(Node& node, const Array::Memory& bound, const Operand& operand) {
    if (!operand.outer_view || bound.index() != operand.memory.index()) {
        return;
    }
    if (const auto* transient = std::get_if<Transient>(&bound)) {
        if (*transient == std::get<Transient>(operand.memory)) {
            node.needs(std::get<Transient>(*operand.outer_view), transient->size());
        }
    } else if (const auto& own = std::get<Buffer>(operand.memory); own.handle() == std::get<Buffer>(bound).handle()) {
        const auto outer = std::make_shared<const Buffer>(std::get<Buffer>(*operand.outer_view));
        node.needs(*outer, own.size()).keep(outer);
    }
}

}  // namespace

Step::Step(const ComputePipeline& pipeline, std::uint32_t groups) : pipeline_(pipeline), groups_(groups) {
    set("groups", groups);
}

Step& Step::bind(std::string_view name, const Array::Memory& memory) {
    pass(fmt::format("ingot_{}", name), memory);
    return *this;
}

Step& Step::set(std::string_view name, const Value& value) {
    pass(fmt::format("ingot_{}", name), value);
    return *this;
}

Step& Step::count(std::string_view name, const CheckedCount& count) {
    return bind(fmt::format("{}_buffer", name), count.counter)
        .set(fmt::format("{}_offset", name), count.offset)
        .set(fmt::format("max_{}", name), count.max);
}

void Step::pass(const std::string& name, const std::variant<Value, SchemeParameter, Array::Memory>& argument) {
    if (const auto part = pipeline_.reflection().find(name); part && part->parameter->used) {
        arguments_.emplace_back(name, argument);
    }
}

void Step::check() const {
    const Reflection& reflection = pipeline_.reflection();
    for (const Parameter& parameter : reflection.parameters) {
        if (parameter.used && std::ranges::none_of(arguments_, [&](const auto& argument) {
                return reflection.find(argument.first)->parameter == &parameter;
            })) {
            fail(ErrorCode::missing_binding, "the shader's global \"{}\" has no argument", parameter.name);
        }
    }
    Dispatch values(pipeline_);
    for (const auto& [name, argument] : arguments_) {
        if (const auto* value = std::get_if<Value>(&argument)) {
            values.set(name, *value);
        }
    }
    if (const auto checked = values.groups(groups_).check();
        !checked && checked.error().code != ErrorCode::missing_binding) {
        throw Failure(checked.error());
    }
}

void Step::add_to(CommandList& list, std::string_view label) const {
    Dispatch dispatch(pipeline_);
    for (const auto& [name, argument] : arguments_) {
        if (const auto* value = std::get_if<Value>(&argument)) {
            dispatch.set(name, *value);
        } else if (const auto* tensor = std::get_if<Tensor>(&std::get<Array::Memory>(argument))) {
            takes_operand(name) ? dispatch.bind(name, unwrap(tensor->buffer())) : dispatch.bind(name, *tensor);
        } else {
            dispatch.bind(name, std::get<Buffer>(std::get<Array::Memory>(argument)));
        }
    }
    list.add(dispatch.label(label).groups(groups_));
}

void Step::add_to(Scheme& scheme, std::string_view label, const std::source_location& where,
                  const std::deque<Operand>& operands) const {
    Node node = scheme.node(label, pipeline_, where).groups(groups_);
    for (const auto& argument : arguments_) {
        const auto bind = [&](const Array::Memory& memory) {
            if (const auto* tensor = std::get_if<Tensor>(&memory); tensor != nullptr && takes_operand(argument.first)) {
                node.bind(argument.first, tensor->byte_source());
                return;
            }
            std::visit([&](const auto& each) { node.bind(argument.first, each); }, memory);
            if (const auto* buffer = std::get_if<Buffer>(&memory)) {
                node.keep(std::make_shared<const Buffer>(*buffer));
            } else if (const auto* side = std::get_if<Resource>(&memory)) {
                node.needs(*side, OperandMemory::of(*side, scheme.device(), true).range.size());
            }
            for (const Operand& operand : operands) {
                watch_outer_view(node, memory, operand);
            }
        };
        std::visit(Overloaded{bind, [&](const auto& value) { node.set(argument.first, value); }}, argument.second);
    }
}

}  // namespace ingot::algorithms
