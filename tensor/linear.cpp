// Softmax, the norms, and a product with the steps of a network's layer around it.
#include "tensor/element.hpp"
#include "tensor/plan.hpp"
#include "tensor/request.hpp"

#include <algorithm>
#include <cmath>

namespace ingot::tensor {
namespace {

void add_norm(Request& request, const ops::Norm& norm, Label along) {
    if (!std::isfinite(norm.epsilon) || norm.epsilon < 0) {
        fail(ErrorCode::invalid_argument, "epsilon is {}, but must be finite and not negative", norm.epsilon);
    }
    request.epsilon = norm.epsilon;
    if (norm.weight) {
        request.inputs.push_back({*norm.weight, {along}, "the norm's weight", norm_weight});
    }
    if (norm.bias) {
        request.inputs.push_back({*norm.bias, {along}, "the norm's bias", norm_bias});
    }
}

Request normalization(std::string_view call, Op op, const Tensor& input, int axis, const ops::Norm& norm) {
    const Labels labels = axis_labels(input.rank());
    const Label along = labels[axis_index(axis, input.rank())];
    Request request{.name = call,
                    .op = op,
                    .inputs = {{input, labels, "the input"}},
                    .result = labels,
                    .broadcasts = false,
                    .along = along};
    add_norm(request, norm, along);
    return request;
}

Result<Tensor> normalized(std::string_view call, Op op, const Tensor& input, int axis, const ops::Norm& norm,
                          const ops::Options& options) {
    return attempt(call, options, [&] {
        Request request = normalization(call, op, input, axis, norm);
        request.type = result_type(common_type(request), options);
        return perform(request, options);
    });
}

Op op_of(ops::Activation activation) {
    switch (activation) {
        case ops::Activation::none: return Op::copy;
        case ops::Activation::relu: return Op::relu;
        case ops::Activation::gelu: return Op::gelu;
        case ops::Activation::silu: return Op::silu;
        case ops::Activation::sigmoid: return Op::sigmoid;
        case ops::Activation::tanh: return Op::tanh;
    }
    fail(ErrorCode::invalid_argument, "{} is not an activation", static_cast<int>(activation));
}

/// The weights are A, and the input is B.
Request linear_request(const Tensor& input, const Tensor& weights, const ops::Linear& steps) {
    if (input.rank() == 0) {
        fail(ErrorCode::invalid_argument, "the input has rank 0");
    }
    if (steps.rms_norm && steps.layer_norm) {
        fail(ErrorCode::invalid_argument, "it takes one norm, but was given both an RMS norm and a layer norm");
    }
    Labels labels = axis_labels(input.rank());
    labels.back() = 'k';
    Request request{.name = "linear",
                    .op = Op::linear,
                    .inputs = {{weights, {'n', 'k'}, "the weights"}, {input, labels, "the input"}},
                    .result = labels,
                    .broadcasts = false,
                    .activation = op_of(steps.activation)};
    request.result.back() = 'n';
    if (const std::optional<ops::Norm>& norm = steps.rms_norm ? steps.rms_norm : steps.layer_norm) {
        request.norm = steps.rms_norm ? Op::rms_norm : Op::layer_norm;
        add_norm(request, *norm, 'k');
    }
    if (steps.bias) {
        request.inputs.push_back({*steps.bias, {'n'}, "the bias", bias});
    }
    if (steps.gated) {
        request.inputs.push_back({*steps.gated, {'n', 'k'}, "the gated weights", c});
    }
    if (steps.residual) {
        request.inputs.push_back({*steps.residual, request.result, "the residual", residual});
    }
    return request;
}

bool is_one_kernel(const Request& request, const Extents& extents, const ops::Options& options) {
    const Tensor& weights = request.inputs[0].tensor;
    const Device* device = weights.place().device();
    const auto is_one_row = [](const Extent& extent) {
        return !extent.length && (extent.count == 1 || extent.label == 'n' || extent.label == 'k');
    };
    const auto has_lines = [](const Tensor& tensor) {
        return tensor.shape().back() == 1 || tensor.strides().back() == 1;
    };
    const auto suits = [&](const Term& term) {
        return has_lines(term.tensor) && (term.role != c || (term.tensor.dtype() == weights.dtype() &&
                                                             term.tensor.strides() == weights.strides()));
    };
    return device != nullptr && options.method != ops::Method::library && std::ranges::all_of(extents, is_one_row) &&
           has_matvec(device->adapter().limits, device->adapter().capabilities, weights.shape()[1]) &&
           std::ranges::all_of(request.inputs, suits) && (!options.out || has_lines(*options.out));
}

/// Runs the steps one by one. Only the last writes the output.
Tensor linear_in_steps(const Request& whole, const ops::Linear& steps, const ops::Options& options) {
    const DType inner_type = accumulator_of(whole.type);
    int steps_left = (whole.norm != Op::copy ? 2 : 1) + (steps.bias ? 1 : 0) + (whole.activation != Op::copy ? 1 : 0) +
                     (steps.gated ? 2 : 0) + (steps.residual ? 1 : 0);
    const auto guard = options.scheme && options.out ? guard_overlap(whole, *options.out) : nullptr;
    const auto run = [&](Request request) {
        ops::Options own = inner_options(options, request.op == Op::contract);
        request.outer_guard = guard;
        request.is_temporary = --steps_left != 0;
        request.type = request.is_temporary ? inner_type : whole.type;
        own.out = request.is_temporary ? std::nullopt : options.out;
        return perform(request, own);
    };
    Term input = whole.inputs[1];
    if (const std::optional<ops::Norm>& norm = steps.rms_norm ? steps.rms_norm : steps.layer_norm) {
        input.tensor = run(normalization(whole.name, whole.norm, input.tensor, -1, *norm));
    }
    const auto product_with = [&](const Tensor& matrix) {
        return run({whole.name, Op::contract, {input, {matrix, {'n', 'k'}, "the weights"}}, whole.result});
    };
    Tensor value = product_with(whole.inputs[0].tensor);
    const auto apply = [&](Op op, const std::optional<Tensor>& other) {
        const std::size_t rank = value.rank();
        Request request{whole.name, op, {{value, axis_labels(rank), "the product"}}, axis_labels(rank)};
        if (other) {
            request.inputs.push_back({*other, axis_labels(other->rank(), rank), "a step's operand"});
        }
        value = run(request);
    };
    if (steps.bias) {
        apply(Op::add, steps.bias);
    }
    if (whole.activation != Op::copy) {
        apply(whole.activation, std::nullopt);
    }
    if (steps.gated) {
        apply(Op::multiply, product_with(*steps.gated));
    }
    if (steps.residual) {
        apply(Op::add, steps.residual);
    }
    return value;
}

}  // namespace
}  // namespace ingot::tensor

namespace ingot::ops {

Result<Tensor> softmax(const Tensor& tensor, int axis, const Options& options) {
    return tensor::normalized("softmax", tensor::Op::softmax, tensor, axis, {}, options);
}

Result<Tensor> rms_norm(const Tensor& tensor, const Norm& norm, const Options& options) {
    return tensor::normalized("rms_norm", tensor::Op::rms_norm, tensor, -1, norm, options);
}

Result<Tensor> layer_norm(const Tensor& tensor, const Norm& norm, const Options& options) {
    return tensor::normalized("layer_norm", tensor::Op::layer_norm, tensor, -1, norm, options);
}

Result<Tensor> linear(const Tensor& input, const Tensor& weights, const Linear& steps, const Options& options) {
    return tensor::attempt("linear", options, [&] {
        tensor::Request request = tensor::linear_request(input, weights, steps);
        request.type = tensor::result_type(common_type(request), options);
        return tensor::is_one_kernel(request, check(request, options), options)
                   ? perform(request, options)
                   : tensor::all_or_nothing(options, [&] { return tensor::linear_in_steps(request, steps, options); });
    });
}

}  // namespace ingot::ops
