// The public elementwise operations, each as a request.
#include "tensor/element.hpp"
#include "tensor/request.hpp"

#include <algorithm>
#include <cstring>

namespace ingot::ops {
namespace {

using tensor::axis_labels;
using tensor::Op;
using tensor::Request;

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

/// A request over the tensors among `inputs`, without its type and its numbers.
Request broadcast_request(std::string_view call, Op op, std::span<const Input> inputs, const Options& options) {
    std::size_t rank = options.out ? options.out->rank() : 0;
    for (const Input& input : inputs) {
        const auto* given = std::get_if<Tensor>(&input.value);
        rank = std::max(rank, given != nullptr ? given->rank() : 0);
    }
    Request request{.name = call, .op = op, .result = axis_labels(rank)};
    request.inputs.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        constexpr std::array titles{"operand A", "operand B", "the condition"};
        if (const auto* given = std::get_if<Tensor>(&inputs[i].value)) {
            request.inputs.push_back({*given, axis_labels(given->rank(), rank),
                                      inputs.size() == 1 ? "the input" : titles.at(i),
                                      static_cast<tensor::Role>(tensor::a + i)});
        }
    }
    if (request.inputs.empty()) {
        fail(ErrorCode::invalid_argument, "both operands are numbers, but one must be a tensor");
    }
    return request;
}

Result<Tensor> elementwise(std::string_view call, Op op, std::initializer_list<Input> inputs, const Options& options) {
    return tensor::attempt(call, options, [&] {
        if (options.out && tensor::perform_plain(call, op, inputs, options)) {
            return *options.out;
        }
        Request request = broadcast_request(call, op, inputs, options);
        if (const tensor::Term& last = request.inputs.back();
            op == Op::where && last.tensor.dtype() != DType::boolean) {
            fail(ErrorCode::type_mismatch, "{} holds {}, not bools; compare it with zero", last.describe(),
                 to_string(last.tensor.dtype()));
        }
        const DType type = request.holds_data(0)
                               ? common_type(request)
                               : options.type.value_or(options.out ? options.out->dtype() : DType::f32);
        request.type = tensor::result_type(is_comparison(op) ? DType::boolean : type, options);
        for (const Input& input : inputs) {
            if (const auto* number = std::get_if<Value>(&input.value)) {
                const DType own = tensor::is_mixable(type) ? DType::f32 : type;
                request.numbers.push_back(
                    {static_cast<tensor::Role>(tensor::a + static_cast<std::size_t>(&input - inputs.begin())), own,
                     bits_of(*number, own)});
            }
        }
        return perform(request, options);
    });
}

}  // namespace

Result<Tensor> fill(const Tensor& tensor, const Value& value, const Options& options) {
    return tensor::attempt("fill", options, [&] {
        if (options.out) {
            fail(ErrorCode::invalid_argument, "it writes its own tensor, and takes no other output");
        }
        Options in_place = options;
        in_place.out = tensor;
        return perform(Request{.name = "fill",
                               .result = axis_labels(tensor.rank()),
                               .type = tensor::result_type(tensor.dtype(), options),
                               .numbers = {{tensor::a, tensor.dtype(), bits_of(value, tensor.dtype())}}},
                       in_place);
    });
}

Result<Tensor> cast(const Tensor& tensor, DType type, const Options& options) {
    return tensor::attempt("cast", options, [&] {
        if (options.type.value_or(type) != type) {
            fail(ErrorCode::invalid_argument, "it casts to {}, but the options name another type", to_string(type));
        }
        Request request = broadcast_request("cast", Op::copy, std::array{Input(tensor)}, options);
        request.type = type;
        return perform(request, options);
    });
}

Result<Tensor> where(const Tensor& condition, const Input& a, const Input& b, const Options& options) {
    return elementwise("where", Op::where, {a, b, condition}, options);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define INGOT_UNARY(name)                                               \
    Result<Tensor> name(const Tensor& tensor, const Options& options) { \
        return elementwise(#name, Op::name, {tensor}, options);         \
    }
#define INGOT_BINARY(name)                                                        \
    Result<Tensor> name(const Input& a, const Input& b, const Options& options) { \
        return elementwise(#name, Op::name, {a, b}, options);                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

INGOT_UNARY(copy)
INGOT_UNARY(negate)
INGOT_UNARY(abs)
INGOT_UNARY(relu)
INGOT_UNARY(floor)
INGOT_UNARY(ceil)
INGOT_UNARY(sqrt)
INGOT_UNARY(rsqrt)
INGOT_UNARY(exp)
INGOT_UNARY(log)
INGOT_UNARY(sin)
INGOT_UNARY(cos)
INGOT_UNARY(tanh)
INGOT_UNARY(sigmoid)
INGOT_UNARY(silu)
INGOT_UNARY(gelu)
INGOT_BINARY(add)
INGOT_BINARY(subtract)
INGOT_BINARY(multiply)
INGOT_BINARY(divide)
INGOT_BINARY(minimum)
INGOT_BINARY(maximum)
INGOT_BINARY(equal)
INGOT_BINARY(not_equal)
INGOT_BINARY(less)
INGOT_BINARY(less_equal)
INGOT_BINARY(greater)
INGOT_BINARY(greater_equal)

#undef INGOT_UNARY
#undef INGOT_BINARY

}  // namespace ingot::ops
