#include "tensor/emission.hpp"

#include "support/failure.hpp"
#include "tensor/element.hpp"

#include <algorithm>
#include <cstring>
#include <memory_resource>

namespace ingot::tensor {
namespace {

using detail::TensorView;

/// The view that a kernel's buffer or start is from.
const TensorView& view_in(const Call& call, std::size_t slot, bool is_shift = false) {
    const TensorView& view = *call.tensors[slot];
    return is_shift && view.gpu_start ? TensorView::of(view.gpu_start->index) : view;
}

/// Writes an argument's value for the call as it is now.
void encode_argument(const ShaderArgument& argument, const Call& call, std::span<std::byte> to) {
    using enum ShaderArgument::Source;
    const auto encode_real = [&](double value) { store(to.size() == 8 ? DType::f64 : DType::f32, to.data(), value); };
    switch (argument.source) {
        case constant: std::ranges::copy(argument.bytes, to.begin()); break;
        case start:
        case shift_start:
            encode_index(view_in(call, argument.slot, argument.source == shift_start).offset(), to);
            break;
        case scalar: std::memcpy(to.data(), &call.scalars.bits[argument.slot], to.size()); break;
        case alpha: encode_real(call.scalars.alpha); break;
        case beta: encode_real(call.scalars.beta); break;
        case epsilon: encode_real(call.scalars.epsilon); break;
        case lengths: {
            Modes modes = argument.modes;
            for (Mode& mode : modes) {
                mode.extent =
                    mode.length != 0 ? static_cast<std::int64_t>(call.lengths[mode.length - 1]->value) : mode.extent;
            }
            encode_modes(modes, has_c_strides(call.problem.op), to);
        }
    }
}

Value value_of(const ShaderArgument& argument, const Call& call) {
    std::vector<std::byte> bytes(argument.bytes.size());
    encode_argument(argument, call, bytes);
    return bytes;
}

bool can_move(const ShaderArgument& argument, const Call& call) {
    using enum ShaderArgument::Source;
    return argument.source == lengths ||
           ((argument.source == start || argument.source == shift_start) &&
            !view_in(call, argument.slot, argument.source == shift_start).motions.empty());
}

/// Whether the result is a transient that the call writes all of and never reads, so that it needs no zeros.
bool overwrites_result(const Call& call) {
    const TensorView& result = view_in(call, out);
    const auto is_apart = [&](Role role) {
        return role == out || call.tensors[role] == nullptr || view_in(call, role).storage != result.storage;
    };
    return result.storage->transient() != nullptr && !call.problem.reads_out && call.problem.op != Op::scatter &&
           result.lengths.empty() && !result.gpu_start &&
           result.count() * size_of(result.storage->type) == result.storage->record.bytes &&
           std::ranges::all_of(all_roles, is_apart);
}

struct NativeStep {
    NativeCallback callback;
    /// Slots, each of other memory.
    std::vector<std::pair<std::size_t, Access>> uses;
};

NativeStep native_step(const LibraryCall& library, const Call& call) {
    // A node declares each buffer once. These are positions among those, and offsets in bytes.
    NativeStep native;
    std::array<std::pair<std::size_t, std::uint64_t>, 4> places{};
    const auto storage_in = [&](std::size_t slot) {
        return slot == Operand::workspace ? nullptr : view_in(call, slot).storage.get();
    };
    const auto declare = [&](std::size_t slot, std::uint64_t offset, bool writes) {
        const auto known =
            std::ranges::find(native.uses, storage_in(slot), [&](const auto& use) { return storage_in(use.first); });
        const auto at = static_cast<std::size_t>(known - native.uses.begin());
        if (at == native.uses.size()) {
            native.uses.emplace_back(slot, Access::read);
        }
        if (writes) {
            native.uses[at].second = slot == out && overwrites_result(call) ? Access::overwrite : Access::read_write;
        }
        return std::pair(at, offset);
    };
    for (const Role role : {out, a, b}) {
        const Operand& operand = library.operands[role];
        const std::uint64_t offset =
            operand.slot == Operand::workspace
                ? operand.start
                : static_cast<std::uint64_t>(view_in(call, operand.slot).offset()) * size_of(operand.type);
        places[role] = declare(operand.slot, offset, role == out);
    }
    if (library.matmul->workspace_size() != 0) {
        places.back() = declare(Operand::workspace, library.workspace_start, true);
    }
    native.callback = [matmul = library.matmul, places, alpha = call.scalars.alpha,
                       beta = call.scalars.beta](const NativeRecording& recording) {
        const auto address = [&](std::size_t at) {
            return recording.buffers[places[at].first].address + places[at].second;
        };
        const std::uint64_t workspace = matmul->workspace_size() != 0 ? address(places.size() - 1) : 0;
        return matmul->record(recording, {address(a), address(b), address(out), workspace, alpha, beta});
    };
    return native;
}

/// The arguments of a call's nodes that follow its slices. It holds the call's tensors, and the nodes hold it.
struct MovingArguments {
    Call call;
    std::vector<std::pair<ShaderArgument, SchemeParameter>> parameters{};

    void update() const {
        for (const auto& [argument, parameter] : parameters) {
            parameter.set(value_of(argument, call));
        }
    }
};

}  // namespace

CompiledStep::CompiledStep(const ShaderCall& kernel, const ComputePipeline& own_pipeline)
    : pipeline(own_pipeline), words(pipeline.reflection().word_count) {
    const auto find = [&](const std::string& name) {
        return pipeline.reflection().find(name).value();  // NOLINT(bugprone-unchecked-optional-access)
    };
    for (const ShaderBuffer& buffer : kernel.buffers) {
        bindings.push_back(find(buffer.name).parameter->index);
    }
    for (const ShaderArgument& argument : kernel.arguments) {
        const ParameterPart part = find(argument.name);
        offsets.push_back((4 * part.parameter->index) + part.offset);
        std::ranges::copy(argument.bytes, std::as_writable_bytes(std::span(words)).subspan(offsets.back()).begin());
    }
}

void add_commands(const Call& call, const CompiledPlan& compiled, BufferHandle workspace, CommandList& list) {
    const auto memory = [&](std::size_t slot, bool is_shift = false) {
        return slot == Operand::workspace ? workspace : view_in(call, slot, is_shift).storage->buffer().handle();
    };
    for (std::size_t i = 0; i < compiled.steps.size(); ++i) {
        const std::optional<CompiledStep>& step = compiled.steps[i];
        if (!step) {
            auto [callback, uses] = native_step(std::get<LibraryCall>(compiled.plan.steps[i]), call);
            std::vector<BufferUse> buffers;
            buffers.reserve(uses.size());
            for (const auto& [slot, access] : uses) {
                buffers.push_back({memory(slot), access});
            }
            list.native(std::move(callback), {call.name, {}, buffers});
            continue;
        }
        const auto& kernel = std::get<ShaderCall>(compiled.plan.steps[i]);
        std::array<std::byte, 1024> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
        std::pmr::monotonic_buffer_resource stack(room.data(), room.size());
        std::pmr::vector<Binding> bindings(kernel.buffers.size(), &stack);
        for (std::size_t each = 0; each < kernel.buffers.size(); ++each) {
            bindings[step->bindings[each]] = memory(kernel.buffers[each].slot, kernel.buffers[each].is_shift);
        }
        std::pmr::vector<std::uint32_t> words(step->words.begin(), step->words.end(), &stack);
        for (std::size_t each = 0; each < kernel.arguments.size(); ++each) {
            if (const ShaderArgument& argument = kernel.arguments[each];
                argument.source != ShaderArgument::Source::constant) {
                encode_argument(
                    argument, call,
                    std::as_writable_bytes(std::span(words)).subspan(step->offsets[each], argument.bytes.size()));
            }
        }
        list.set_pipeline(step->pipeline).bind(bindings, words);
        list.dispatch(kernel.groups, {call.name});
    }
}

void add_nodes(const Call& call, const CompiledPlan& compiled, Scheme scheme, std::source_location where) {
    // Options that were declared without braces have the place of their own definition.
    where = std::string_view(where.file_name()).ends_with("ingot/tensor_ops.hpp") ? std::source_location() : where;
    const auto moving = std::make_shared<MovingArguments>(MovingArguments{call});
    const auto follower =
        std::make_shared<const detail::Follower>(detail::Follower{.apply = [moving] { moving->update(); }});
    for (const Role role : all_roles) {
        if (call.tensors[role] != nullptr) {
            view_in(call, role).add_follower(follower);
        }
    }
    const Transient workspace =
        scheme.transient({.size = compiled.plan.workspace, .zeroed = false, .name = "a tensor workspace"});
    const auto memory = [&](std::size_t slot, bool is_shift = false) -> Resource {
        if (slot == Operand::workspace) {
            return workspace;
        }
        const detail::TensorStorage& storage = *view_in(call, slot, is_shift).storage;
        return storage.transient() != nullptr ? Resource(*storage.transient()) : Resource(storage.buffer());
    };
    for (std::size_t i = 0; i < compiled.steps.size(); ++i) {
        const std::string name =
            compiled.steps.size() == 1 ? std::string(call.name) : fmt::format("{}.{}", call.name, i);
        const std::optional<CompiledStep>& step = compiled.steps[i];
        if (!step) {
            auto [callback, uses] = native_step(std::get<LibraryCall>(compiled.plan.steps[i]), call);
            Node node = scheme.native(name, std::move(callback), where).keep(follower);
            for (const auto& [slot, access] : uses) {
                node.uses(memory(slot), access);
            }
            continue;
        }
        const auto& kernel = std::get<ShaderCall>(compiled.plan.steps[i]);
        Node node = scheme.node(name, step->pipeline, where).keep(follower).groups(kernel.groups.x, kernel.groups.y);
        for (const ShaderBuffer& buffer : kernel.buffers) {
            const bool overwrites = &buffer == kernel.buffers.data() && buffer.slot == out && overwrites_result(call);
            node.bind(buffer.name, memory(buffer.slot, buffer.is_shift),
                      overwrites ? std::optional(Access::overwrite) : std::nullopt);
        }
        for (const ShaderArgument& argument : kernel.arguments) {
            if (can_move(argument, call)) {
                node.set(argument.name,
                         moving->parameters.emplace_back(argument, SchemeParameter(value_of(argument, call))).second);
            } else {
                node.set(argument.name, value_of(argument, call));
            }
        }
    }
}

}  // namespace ingot::tensor
