// The public operations, each as a request.
#include "support/failure.hpp"
#include "tensor/einsum.hpp"
#include "tensor/element.hpp"
#include "tensor/request.hpp"
#include "tensor/storage.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::ops {
namespace {

using tensor::axis_labels;
using tensor::Op;
using tensor::Request;
using tensor::Term;

template <class Body>
Result<Tensor> attempt(std::string_view call, const Options& options, const Body& body) {
    return guarded([&] {
        return explained(body, [&] {
            return options.name.empty() ? std::string(call) : fmt::format("{} \"{}\"", call, options.name);
        });
    });
}

Result<Tensor> elementwise(std::string_view call, Op op, DType type, std::initializer_list<Tensor> inputs,
                           const Options& options) {
    return attempt(call, options, [&] {
        std::size_t rank = options.out ? options.out->rank() : 0;
        for (const Tensor& input : inputs) {
            rank = std::max(rank, input.rank());
        }
        Request request{.name = call, .op = op, .result = axis_labels(rank), .type = type};
        for (const Tensor& input : inputs) {
            const char* role = request.inputs.empty() ? "operand A" : "operand B";
            request.inputs.push_back({input, axis_labels(input.rank(), rank), inputs.size() == 1 ? "the input" : role});
        }
        return perform(request, options);
    });
}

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
                        .type = op == Op::sum && !tensor::is_float(input.dtype()) ? DType::i64 : input.dtype()};
        for (std::size_t axis = 0; axis < input.rank(); ++axis) {
            if (!is_reduced[axis] || over.keep_axes) {
                request.result.push_back(is_reduced[axis] ? static_cast<tensor::Label>(axis) : labels[axis]);
            }
        }
        return perform(request, options);
    });
}

std::uint64_t bits_of(const Value& value, DType type) {
    std::uint64_t bits = 0;
    const auto* number = std::get_if<detail::Number>(&detail::contents_of(value));
    if (number == nullptr) {
        const auto& bytes = std::get<detail::ValueBytes>(detail::contents_of(value)).data;
        if (bytes.size() != size_of(type)) {
            fail(ErrorCode::type_mismatch, "the value has {} bytes, but {} takes {}", bytes.size(), to_string(type),
                 size_of(type));
        }
        std::memcpy(&bits, bytes.data(), bytes.size());
        return bits;
    }
    if (tensor::is_float(type)) {
        tensor::store(type, reinterpret_cast<std::byte*>(&bits),
                      std::visit([](auto each) { return static_cast<double>(each); }, *number));
        return bits;
    }
    const std::optional<std::uint64_t> encoded = detail::encode_number(*number, tensor::scalar_of(type));
    if (!encoded) {
        fail(ErrorCode::type_mismatch, "{} cannot hold {}", to_string(type),
             std::visit([](auto each) { return fmt::format("{}", each); }, *number));
    }
    return *encoded;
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

Result<Tensor> fill(const Tensor& tensor, const Value& value, const Options& options) {
    return attempt("fill", options, [&] {
        if (options.out) {
            fail(ErrorCode::invalid_argument, "it writes its own tensor, and takes no other output");
        }
        Options in_place = options;
        in_place.out = tensor;
        return perform(Request{.name = "fill",
                               .op = Op::fill,
                               .result = axis_labels(tensor.rank()),
                               .type = tensor.dtype(),
                               .fill_bits = bits_of(value, tensor.dtype())},
                       in_place);
    });
}

Result<Tensor> copy(const Tensor& tensor, const Options& options) {
    return elementwise("copy", Op::copy, tensor.dtype(), {tensor}, options);
}

Result<Tensor> cast(const Tensor& tensor, DType type, const Options& options) {
    return elementwise("cast", Op::copy, type, {tensor}, options);
}

Result<Tensor> add(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("add", Op::add, a.dtype(), {a, b}, options);
}

Result<Tensor> subtract(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("subtract", Op::subtract, a.dtype(), {a, b}, options);
}

Result<Tensor> multiply(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("multiply", Op::multiply, a.dtype(), {a, b}, options);
}

Result<Tensor> divide(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("divide", Op::divide, a.dtype(), {a, b}, options);
}

Result<Tensor> minimum(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("minimum", Op::minimum, a.dtype(), {a, b}, options);
}

Result<Tensor> maximum(const Tensor& a, const Tensor& b, const Options& options) {
    return elementwise("maximum", Op::maximum, a.dtype(), {a, b}, options);
}

Result<Tensor> sum(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("sum", Op::sum, tensor, over, options);
}

Result<Tensor> min(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("min", Op::min, tensor, over, options);
}

Result<Tensor> max(const Tensor& tensor, const Reduction& over, const Options& options) {
    return reduce("max", Op::max, tensor, over, options);
}

Result<Tensor> matmul(const Tensor& a, const Tensor& b, const Options& options) {
    return attempt("matmul", options, [&] {
        const std::size_t batch_rank = std::max({a.rank(), b.rank(), std::size_t{2}}) - 2;
        Request request{.name = "matmul", .op = Op::contract, .result = axis_labels(batch_rank + 2), .type = a.dtype()};
        request.result.resize(batch_rank);  // Keeps the room for the modes below; a small product is host-bound.
        request.inputs.reserve(2);
        request.inputs.push_back(matmul_term(a, "operand A", batch_rank, {'m', 'k'}));
        request.inputs.push_back(matmul_term(b, "operand B", batch_rank, {'k', 'n'}));
        // Only the batch broadcasts.
        if (const std::uint64_t rows = b.shape()[b.rank() > 1 ? b.rank() - 2 : 0]; rows != a.shape().back()) {
            fail(ErrorCode::invalid_argument, "mode 'k' has extent {} in {}, but {} in {}", rows,
                 request.inputs[1].describe(), a.shape().back(), request.inputs[0].describe());
        }
        if (a.rank() > 1) {
            request.result.push_back('m');
        }
        if (b.rank() > 1) {
            request.result.push_back('n');
        }
        return perform(request, options);
    });
}

Result<Tensor> contract(const Tensor& a, const Labels& a_modes, const Tensor& b, const Labels& b_modes,
                        const Labels& result_modes, const Options& options) {
    return attempt("contract", options, [&] {
        return perform(Request{.name = "contract",
                               .op = Op::contract,
                               .inputs = {{a, widened(a_modes), "operand A"}, {b, widened(b_modes), "operand B"}},
                               .result = widened(result_modes),
                               .type = a.dtype(),
                               .broadcasts = false},
                       options);
    });
}

Result<Tensor> einsum(std::string_view subscripts, const std::vector<Tensor>& operands, const Options& options) {
    return attempt("einsum", options, [&] { return tensor::einsum(subscripts, operands, options); });
}

}  // namespace ingot::ops
