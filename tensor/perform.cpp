// Turning a checked request into a problem, and running it.
#include "tensor/element.hpp"
#include "tensor/engine.hpp"
#include "tensor/request.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

using detail::TensorView;

bool is_in_result(const Request& request, Label label) {
    return std::ranges::find(request.result, label) != request.result.end();
}

void check_work(const Request& request, const Extents& extents) {
    const bool needs_elements = request.op == Op::min || request.op == Op::max || finds_index(request.op);
    double work = 1;
    for (const Extent& extent : extents) {
        work *= static_cast<double>(extent.label == request.along ? 1 : std::max<std::uint64_t>(extent.most, 1));
        if (extent.count == 0 && needs_elements && !is_in_result(request, extent.label)) {
            fail(ErrorCode::invalid_argument, "{} of {} is empty", describe(extent.label),
                 request.inputs[0].describe());
        }
    }
    if (work > static_cast<double>(most_elements)) {
        fail(ErrorCode::limit_exceeded, "the extents multiply to more than 2^56");
    }
}

void add_operands(Call& call, const Request& request, const Tensor& result) {
    const auto add = [&](Role role, const Tensor& tensor, bool are_indices) {
        call.tensors[role] = &TensorView::of(tensor);
        call.problem.operands[role] = {are_indices ? Operand::Kind::indices : Operand::Kind::elements, tensor.dtype(),
                                       role};
    };
    add(out, result, finds_index(request.op));
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
        add(request.role_of(i), request.inputs[i].tensor, is_indexed(request.op) && !request.holds_data(i));
    }
    for (const NumberTerm& number : request.numbers) {
        call.problem.operands[number.role] = {Operand::Kind::scalar, number.type, number.role};
        call.scalars.bits[number.role] = number.bits;
    }
}

Mode mode_of(const Extent& extent, const Request& request, const Extents& extents, const Tensor& result) {
    Mode mode{static_cast<std::int64_t>(extent.most)};
    const auto add = [&](Role role, const Tensor& tensor, const Labels& labels) {
        const TensorView& view = TensorView::of(tensor);
        for (std::size_t axis = 0; axis < labels.size(); ++axis) {
            // An axis of one element broadcasts, unless the operation follows its length.
            if (labels[axis] == extent.label &&
                (view.shape[axis] > 1 || (extent.length && view.length_of(axis) != nullptr))) {
                mode.strides[role] += view.strides[axis];
            }
        }
    };
    add(out, result, request.result);
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
        add(request.role_of(i), request.inputs[i].tensor, request.inputs[i].labels);
    }
    if (request.op == Op::scatter) {
        // C's strides number the indices in row-major order.
        const Labels& labels = request.inputs[1].labels;
        if (auto later = std::ranges::find(labels, extent.label); later != labels.end()) {
            for (mode.strides[c] = 1; ++later != labels.end();) {
                mode.strides[c] *= static_cast<std::int64_t>(extents.of(*later).most);
            }
        }
    }
    return mode;
}

void add_modes(Call& call, const Request& request, const Extents& extents, const Tensor& result) {
    Problem& problem = call.problem;
    problem.kept.reserve(request.result.size());
    for (const Extent& extent : extents) {
        if (extent.most == 1) {
            continue;
        }
        Mode mode = mode_of(extent, request, extents, result);
        if (extent.length) {
            call.lengths.push_back(extent.length);
            mode.length = call.lengths.size();
        }
        if (extent.label == request.along) {
            problem.along = mode;
        } else {
            (request.along || is_in_result(request, extent.label) ? problem.kept : problem.reduced).push_back(mode);
        }
    }
    problem.kept = ordered_by(std::move(problem.kept), out);
    problem.reduced = count_of(problem.reduced) == 0 ? Modes{{.extent = 0}} : ordered_by(std::move(problem.reduced), a);
}

}  // namespace

std::shared_ptr<const detail::Follower> guard_overlap(const Request& request, const Tensor& result) {
    const auto check = [request, output = Term{result, request.result, "the output"}] {
        explained([&] { check_overlap(request, output); }, [&] { return request.name; });
    };
    auto guard = std::make_shared<const detail::Follower>(detail::Follower{.check = check});
    TensorView::of(result).add_follower(guard);
    for (const Term& term : request.inputs) {
        TensorView::of(term.tensor).add_follower(guard);
    }
    return guard;
}

Tensor allocate_result(const Request& request, const Extents& extents, const ops::Options& options) {
    Shape shape;
    for (const Label label : request.result) {
        shape.push_back(extents.of(label).most);
    }
    Tensor result =
        request.is_temporary && options.scheme
            ? TensorView::in_new_transient(*options.scheme, request.type, shape, {.name = options.name}, false)
            : TensorView::allocate(request.inputs[0].tensor.place(), request.type, shape, {.name = options.name},
                                   options.scheme.has_value(), std::string(request.name));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (const auto& length = extents.of(request.result[axis]).length) {
            result = TensorView::of(result).with_length(axis, length);
        }
    }
    return result;
}

Tensor perform(const Request& request, const ops::Options& options) {
    const Extents extents = check(request, options);
    check_work(request, extents);
    Tensor result = options.out ? *options.out : allocate_result(request, extents, options);
    Call call{.name = options.name.empty() ? request.name : options.name,
              .problem = {.op = request.op,
                          .norm = request.norm,
                          .activation = request.activation,
                          .reads_out = options.beta != 0,
                          .tf32 = options.tf32,
                          .method = options.method,
                          .max_workspace = options.max_workspace},
              .scalars = {options.alpha, options.beta, request.epsilon}};
    add_operands(call, request, result);
    add_modes(call, request, extents, result);
    if (result.count() == 0 || count_of(call.problem.kept) == 0) {
        return result;
    }
    if (call.problem.along.extent == 0) {
        // A gather from an empty axis has nothing to read, and gives zeros.
        for (Mode& mode : call.problem.kept) {
            mode.strides = {mode.strides[out]};
        }
        call.problem = {.kept = fused(call.problem.kept),
                        .operands = {call.problem.operands[out], {Operand::Kind::scalar, request.type, a}}};
    }
    if (const Device* device = result.place().device()) {
        call.held = options.scheme ? guard_overlap(request, result) : nullptr;
        device->attachment<Engine>().run(*device, call, options);
        return result;
    }
    ByRole<std::byte*> pointers{};
    for (const Role role : all_roles) {
        if (const TensorView* view = call.tensors[role]) {
            pointers[role] =
                view->storage->bytes(static_cast<std::uint64_t>(view->offset()) * size_of(view->storage->type), 0)
                    .get();
        }
    }
    run_on_host(call.problem, pointers, call.scalars);
    return result;
}

ops::Options inner_options(const ops::Options& options, bool is_product) {
    return {.scheme = options.scheme,
            .context = options.context,
            .name = options.name,
            .max_workspace = options.max_workspace,
            .tf32 = is_product && options.tf32,
            .method = is_product ? options.method : ops::Method::automatic,
            .where = options.where};
}

Tensor all_or_nothing(const ops::Options& options, const std::function<Tensor()>& steps) {
    if (!options.scheme) {
        return steps();
    }
    std::optional<Tensor> result;
    unwrap(Scheme(*options.scheme).try_add([&] { return guarded([&] { result = steps(); }); }));
    return result.value();
}

}  // namespace ingot::tensor
