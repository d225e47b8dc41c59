// The public reductions and products, each as a request.
#include "support/failure.hpp"
#include "tensor/einsum.hpp"
#include "tensor/element.hpp"
#include "tensor/request.hpp"
#include "tensor/storage.hpp"

#include <algorithm>

namespace ingot::ops {
namespace {

using tensor::attempt;
using tensor::axis_labels;
using tensor::Op;
using tensor::Request;
using tensor::Term;

Result<Tensor> reduce(std::string_view call, Op op, const Tensor& input, const Reduction& over,
                      const Options& options) {
    return attempt(call, options, [&] {
        std::vector<bool> is_reduced(input.rank(), !over.axes);
        for (const int each : over.axes.value_or(Axes{})) {
            const std::size_t axis = tensor::axis_index(each, input.rank());
            if (is_reduced[axis]) {
                fail(ErrorCode::invalid_argument, "axis {} is named twice", axis);
            }
            is_reduced[axis] = true;
        }
        const tensor::Labels labels = axis_labels(input.rank());
        Request request{.name = call,
                        .op = op,
                        .inputs = {{input, labels, "the input"}},
                        .type = tensor::result_type(
                            op == Op::sum && !tensor::is_float(input.dtype()) ? DType::i64 : input.dtype(), options)};
        for (std::size_t axis = 0; axis < input.rank(); ++axis) {
            if (!is_reduced[axis] || over.keep_axes) {
                request.result.push_back(is_reduced[axis] ? static_cast<tensor::Label>(axis) : labels[axis]);
            }
        }
        return perform(request, options);
    });
}

Result<Tensor> find_index(std::string_view call, Op op, const Tensor& input, int axis, const Options& options) {
    return attempt(call, options, [&] {
        const std::size_t at = tensor::axis_index(axis, input.rank());
        const tensor::Labels labels = axis_labels(input.rank());
        Request request{call,
                        op,
                        {{input, labels, "the input"}},
                        labels,
                        options.type.value_or(options.out ? options.out->dtype() : DType::i64)};
        request.result.erase(request.result.begin() + static_cast<std::ptrdiff_t>(at));
        if (!tensor::is_index_type(request.type)) {
            fail(ErrorCode::type_mismatch, "an index is i32, u32 or i64, not {}", to_string(request.type));
        }
        if (request.type != DType::i64 && check(request, options).of(labels[at]).most > INT32_MAX) {
            fail(ErrorCode::limit_exceeded, "axis {} is too long for indices of {}", at, to_string(request.type));
        }
        return perform(request, options);
    });
}

Tensor product(Request request, const Options& options) {
    request.type = tensor::result_type(common_type(request), options);
    return perform(request, options);
}

/// An operand's labels: its batch axes, and then its matrix's or vector's.
Term matmul_term(const Tensor& operand, const char* role, std::size_t batch_rank, std::array<tensor::Label, 2> matrix) {
    if (operand.rank() == 0) {
        fail(ErrorCode::invalid_argument, "{} has rank 0; use multiply", role);
    }
    if (operand.rank() == 1) {
        return {operand, {'k'}, role};
    }
    // The batch axes line up from the right, and the last two take the matrix's modes.
    tensor::Labels labels = axis_labels(operand.rank(), batch_rank + 2);
    std::ranges::copy(matrix, labels.end() - 2);
    return {operand, std::move(labels), role};
}

tensor::Labels widened(const Labels& labels) { return {labels.values.begin(), labels.values.end()}; }

}  // namespace

Result<Tensor> sum(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("sum", Op::sum, tensor, over, options);
}

Result<Tensor> min(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("min", Op::min, tensor, over, options);
}

Result<Tensor> max(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("max", Op::max, tensor, over, options);
}

Result<Tensor> argmin(const Tensor& tensor, int axis, const Options& options) {
    return find_index("argmin", Op::argmin, tensor, axis, options);
}

Result<Tensor> argmax(const Tensor& tensor, int axis, const Options& options) {
    return find_index("argmax", Op::argmax, tensor, axis, options);
}

Result<Tensor> matmul(const Tensor& a, const Tensor& b, const Options& options) {
    return attempt("matmul", options, [&] {
        if (tensor::perform_plain_matmul(a, b, options)) {
            return *options.out;
        }
        const std::size_t batch_rank = std::max({a.rank(), b.rank(), std::size_t{2}}) - 2;
        Request request{.name = "matmul", .op = Op::contract, .result = axis_labels(batch_rank + 2)};
        request.result.resize(batch_rank);  // Keeps the room for the modes below; a small product is host-bound.
        request.inputs.reserve(2);
        request.inputs.push_back(matmul_term(a, "operand A", batch_rank, {'m', 'k'}));
        request.inputs.push_back(matmul_term(b, "operand B", batch_rank, {'k', 'n'}));
        // Only the batch broadcasts.
        if (const std::uint64_t rows = b.shape()[b.rank() > 1 ? b.rank() - 2 : 0]; rows != a.shape().back()) {
            fail(ErrorCode::invalid_argument, "mode 'k' has extent {} in {}, but {} in {}", rows,
                 request.inputs[1].describe(), a.shape().back(), request.inputs[0].describe());
        }
        const auto moves = [](const Term& term) {
            const auto axis = static_cast<std::size_t>(std::ranges::find(term.labels, 'k') - term.labels.begin());
            return detail::TensorView::of(term.tensor).length_of(axis) != nullptr;
        };
        if (options.scheme && moves(request.inputs[0]) != moves(request.inputs[1])) {
            fail(ErrorCode::invalid_argument,
                 "the length of mode 'k' moves in only one operand; slice both by one SliceLength");
        }
        if (a.rank() > 1) {
            request.result.push_back('m');
        }
        if (b.rank() > 1) {
            request.result.push_back('n');
        }
        return product(std::move(request), options);
    });
}

Result<Tensor> contract(const Tensor& a, const Labels& a_modes, const Tensor& b, const Labels& b_modes,
                        const Labels& result_modes, const Options& options) {
    return attempt("contract", options, [&] {
        return product(Request{.name = "contract",
                               .op = Op::contract,
                               .inputs = {{a, widened(a_modes), "operand A"}, {b, widened(b_modes), "operand B"}},
                               .result = widened(result_modes),
                               .broadcasts = false},
                       options);
    });
}

Result<Tensor> einsum(std::string_view subscripts, const std::vector<Tensor>& operands, const Options& options) {
    return attempt("einsum", options, [&] { return tensor::einsum(subscripts, operands, options); });
}

}  // namespace ingot::ops
