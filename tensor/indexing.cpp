// The public operations that put elements in other places: gather, scatter and concatenate.
#include "tensor/element.hpp"
#include "tensor/request.hpp"

#include <algorithm>

namespace ingot::tensor {
namespace {

/// The labels of a tensor, of indices into one of its axes, and of what they pick.
struct Picking {
    Picking(const Tensor& tensor, int axis, const Tensor& own_indices)
        : at(static_cast<std::ptrdiff_t>(axis_index(axis, tensor.rank()))),
          picked(axis_labels(tensor.rank() - 1 + own_indices.rank())),
          indices{own_indices,
                  {picked.begin() + at, picked.begin() + at + static_cast<std::ptrdiff_t>(own_indices.rank())},
                  "the indices"},
          whole(picked) {
        if (!is_index_type(own_indices.dtype())) {
            fail(ErrorCode::type_mismatch, "{} hold {}, but must hold i32, u32 or i64", indices.describe(),
                 to_string(own_indices.dtype()));
        }
        whole.insert(whole.erase(whole.begin() + at, whole.begin() + at + std::ssize(indices.labels)), along);
    }

    static constexpr Label along = 'i';
    std::ptrdiff_t at;
    Labels picked;
    Term indices;
    Labels whole;
};

/// Outside a scheme, a length that can move is just its present value.
Tensor as_operation_sees(const Tensor& tensor, const ops::Options& options) {
    const detail::TensorView& view = detail::TensorView::of(tensor);
    if (options.scheme || view.lengths.empty()) {
        return tensor;
    }
    detail::TensorLayout present = static_cast<const detail::TensorLayout&>(view);
    present.lengths.clear();
    return detail::TensorView::make(view.storage, present);
}

Tensor scatter_into(const Tensor& target, int axis, const Tensor& indices, const Tensor& values, ops::Options options) {
    if (std::exchange(options.out, target)) {
        fail(ErrorCode::invalid_argument, "it writes its own target, and takes no other output");
    }
    if (options.type.value_or(target.dtype()) != target.dtype()) {
        fail(ErrorCode::type_mismatch, "the target holds {}, but the options name another type",
             to_string(target.dtype()));
    }
    const Picking picking(target, axis, indices);
    Shape shape = target.shape();
    shape.insert(shape.erase(shape.begin() + picking.at), indices.shape().begin(), indices.shape().end());
    explained([&] { unwrap(as_operation_sees(values, options).broadcast(shape)); },
              [&] { return fmt::format("the values must fit shape {}", format_shape(shape)); });
    const bool converts = is_mixable(values.dtype()) && is_mixable(target.dtype());
    return perform({.name = "scatter",
                    .op = Op::scatter,
                    .inputs = {{values, axis_labels(values.rank(), shape.size()), "the values"}, picking.indices},
                    .result = picking.whole,
                    .type = converts ? target.dtype() : values.dtype(),
                    .along = Picking::along},
                   options);
}

Tensor concatenation(const std::vector<Tensor>& tensors, int axis, const ops::Options& options) {
    if (tensors.empty()) {
        fail(ErrorCode::invalid_argument, "it needs at least one tensor");
    }
    const std::size_t at = axis_index(axis, tensors[0].rank());
    // It is checked as a reduction, because no part may be the output itself.
    Request whole{.name = "concatenate", .op = Op::sum, .result = axis_labels(tensors[0].rank()), .broadcasts = false};
    Shape shape = tensors[0].shape();
    shape[at] = 0;
    for (const Tensor& part : tensors) {
        const std::size_t number = whole.inputs.size();
        Term& term = whole.inputs.emplace_back(Term{part, whole.result, fmt::format("tensor {}", number), a});
        Shape expected = shape;
        expected[at] = part.rank() == shape.size() ? part.shape()[at] : 0;
        if (part.shape() != expected || (options.scheme && !detail::TensorView::of(part).lengths.empty())) {
            fail(ErrorCode::invalid_argument, "{} has shape {}, but needs the fixed extents of {} off axis {}",
                 term.describe(), format_shape(part.shape()), format_shape(tensors[0].shape()), at);
        }
        shape[at] += std::min<std::uint64_t>(part.shape()[at], most_elements);
        check_shape(shape);
    }
    whole.type = result_type(common_type(whole), options);
    Tensor result = options.out
                        ? *options.out
                        : detail::TensorView::allocate(tensors[0].place(), whole.type, shape, {.name = options.name},
                                                       options.scheme.has_value(), "concatenate");
    if (result.shape() != shape) {
        fail(ErrorCode::invalid_argument, "the output has shape {}, but the result has {}",
             format_shape(result.shape()), format_shape(shape));
    }
    // Every copy is checked before the first runs.
    check_overlap(whole, {result, whole.result, "the output"});
    const auto guard = options.scheme ? guard_overlap(whole, result) : nullptr;
    const Tensor target = as_operation_sees(result, options);
    std::vector<std::pair<Request, ops::Options>> copies;
    for (std::uint64_t start = 0; const Term& term : whole.inputs) {
        auto& [request, own] =
            copies.emplace_back(Request{whole.name, Op::copy, {term}, whole.result, whole.type}, options);
        request.outer_guard = guard;
        own.out = unwrap(target.slice(axis, start, term.tensor.shape()[at]));
        start += term.tensor.shape()[at];
        check(request, own);
    }
    return all_or_nothing(options, [&] {
        for (const auto& [request, own] : copies) {
            perform(request, own);
        }
        return result;
    });
}

}  // namespace
}  // namespace ingot::tensor

namespace ingot::ops {

Result<Tensor> gather(const Tensor& tensor, int axis, const Tensor& indices, const Options& options) {
    return tensor::attempt("gather", options, [&] {
        const tensor::Picking picking(tensor, axis, indices);
        return tensor::perform({.name = "gather",
                                .op = tensor::Op::gather,
                                .inputs = {{tensor, picking.whole, "the input"}, picking.indices},
                                .result = picking.picked,
                                .type = tensor::result_type(tensor.dtype(), options),
                                .along = tensor::Picking::along},
                               options);
    });
}

Result<Tensor> scatter(const Tensor& target, int axis, const Tensor& indices, const Tensor& values,
                       const Options& options) {
    return tensor::attempt("scatter", options,
                           [&] { return tensor::scatter_into(target, axis, indices, values, options); });
}

Result<Tensor> concatenate(const std::vector<Tensor>& tensors, int axis, const Options& options) {
    return tensor::attempt("concatenate", options, [&] { return tensor::concatenation(tensors, axis, options); });
}

}  // namespace ingot::ops
