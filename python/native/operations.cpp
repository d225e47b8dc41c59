// The tensor operations.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/tensor_ops.hpp>

namespace ingot::python {
namespace {

using Out = std::optional<Tensor>;
using TensorOrNumber = std::variant<Tensor, std::int64_t, double>;
using Unary = Result<Tensor> (*)(const Tensor&, const ops::Options&);
using Binary = Result<Tensor> (*)(const ops::Input&, const ops::Input&, const ops::Options&);
using Reducing = Result<Tensor> (*)(const Tensor&, const ops::Reduction&, const ops::Options&);
using AlongAxis = Result<Tensor> (*)(const Tensor&, int, const ops::Options&);

/// One operation, with the options that every operation takes.
struct Operation {
    template <class Body>
    Tensor operator()(const Body& body) const {
        return executor.run([&](const std::optional<Context>& context) {
            return body(ops::Options{
                .out = out, .scheme = executor.scheme, .context = context, .tf32 = tf32, .where = {}, .type = type});
        });
    }

    Executor executor;
    Out out;
    std::optional<DType> type;
    bool tf32 = false;
};

ops::Input input_of(const TensorOrNumber& given) {
    return std::visit([](const auto& each) { return ops::Input(each); }, given);
}

template <class Function>
using Named = std::initializer_list<std::pair<const char*, Function>>;

void bind_elementwise(nb::class_<Operation>& operation) {
    for (const auto& each : Named<Unary>{{"copy", ops::copy},
                                         {"negative", ops::negate},
                                         {"abs", ops::abs},
                                         {"relu", ops::relu},
                                         {"floor", ops::floor},
                                         {"ceil", ops::ceil},
                                         {"sqrt", ops::sqrt},
                                         {"rsqrt", ops::rsqrt},
                                         {"exp", ops::exp},
                                         {"log", ops::log},
                                         {"sin", ops::sin},
                                         {"cos", ops::cos},
                                         {"tanh", ops::tanh},
                                         {"sigmoid", ops::sigmoid},
                                         {"silu", ops::silu},
                                         {"gelu", ops::gelu}}) {
        operation.def(each.first, [function = each.second](const Operation& run, const Tensor& x) {
            return run([&](const ops::Options& options) { return function(x, options); });
        });
    }
    for (const auto& each : Named<Binary>{{"add", ops::add},
                                          {"subtract", ops::subtract},
                                          {"multiply", ops::multiply},
                                          {"divide", ops::divide},
                                          {"minimum", ops::minimum},
                                          {"maximum", ops::maximum},
                                          {"equal", ops::equal},
                                          {"not_equal", ops::not_equal},
                                          {"less", ops::less},
                                          {"less_equal", ops::less_equal},
                                          {"greater", ops::greater},
                                          {"greater_equal", ops::greater_equal}}) {
        operation.def(each.first, [function = each.second](const Operation& run, const TensorOrNumber& a,
                                                           const TensorOrNumber& b) {
            return run([&](const ops::Options& options) { return function(input_of(a), input_of(b), options); });
        });
    }
    operation
        .def("where",
             [](const Operation& run, const Tensor& condition, const TensorOrNumber& a, const TensorOrNumber& b) {
                 return run([&](const ops::Options& options) {
                     return ops::where(condition, input_of(a), input_of(b), options);
                 });
             })
        .def("fill",
             [](const Operation& run, const Tensor& x, const std::variant<std::int64_t, double>& number) {
                 const Value value = std::visit([](auto each) { return Value(each); }, number);
                 return run([&](const ops::Options& options) { return ops::fill(x, value, options); });
             })
        .def("cast", [](const Operation& run, const Tensor& x, DType type) {
            return run([&](const ops::Options& options) { return ops::cast(x, type, options); });
        });
}

void bind_along_axes(nb::class_<Operation>& operation) {
    for (const auto& each : Named<Reducing>{{"sum", ops::sum}, {"min", ops::min}, {"max", ops::max}}) {
        operation.def(each.first,
                      [function = each.second](const Operation& run, const Tensor& x, const Axes& axes, bool keep) {
                          return run([&](const ops::Options& options) { return function(x, {axes, keep}, options); });
                      });
    }
    for (const auto& each :
         Named<AlongAxis>{{"argmin", ops::argmin}, {"argmax", ops::argmax}, {"softmax", ops::softmax}}) {
        operation.def(each.first, [function = each.second](const Operation& run, const Tensor& x, int axis) {
            return run([&](const ops::Options& options) { return function(x, axis, options); });
        });
    }
    operation
        .def("concatenate",
             [](const Operation& run, const std::vector<Tensor>& parts, int axis) {
                 return run([&](const ops::Options& options) { return ops::concatenate(parts, axis, options); });
             })
        .def("gather",
             [](const Operation& run, const Tensor& x, int axis, const Tensor& indices) {
                 return run([&](const ops::Options& options) { return ops::gather(x, axis, indices, options); });
             })
        .def("scatter", [](const Operation& run, const Tensor& x, int axis, const Tensor& indices,
                           const Tensor& values) {
            return run([&](const ops::Options& options) { return ops::scatter(x, axis, indices, values, options); });
        });
}

void bind_layers(nb::module_& module, nb::class_<Operation>& operation) {
    bind_enum<ops::Activation>(module, "Activation", {"none", "relu", "gelu", "silu", "sigmoid", "tanh"});
    nb::class_<ops::Norm>(module, "Norm").def(nb::init<Out, Out, double>(), maybe, maybe, nb::arg());
    using MaybeNorm = std::optional<ops::Norm>;
    nb::class_<ops::Linear>(module, "Linear")
        .def(nb::init<MaybeNorm, MaybeNorm, Out, ops::Activation, Out, Out>(), maybe, maybe, maybe, nb::arg(), maybe,
             maybe);
    operation
        .def("normalize",
             [](const Operation& run, const Tensor& x, const ops::Norm& norm, bool centres) {
                 return run([&](const ops::Options& options) {
                     return (centres ? ops::layer_norm : ops::rms_norm)(x, norm, options);
                 });
             })
        .def("linear",
             [](const Operation& run, const Tensor& x, const Tensor& weights, const ops::Linear& steps) {
                 return run([&](const ops::Options& options) { return ops::linear(x, weights, steps, options); });
             })
        .def("matmul",
             [](const Operation& run, const Tensor& a, const Tensor& b) {
                 return run([&](const ops::Options& options) { return ops::matmul(a, b, options); });
             })
        .def("einsum", [](const Operation& run, const std::string& subscripts, const std::vector<Tensor>& operands) {
            return run([&](const ops::Options& options) { return ops::einsum(subscripts, operands, options); });
        });
}

}  // namespace

void bind_operations(nb::module_& module, nb::class_<Executor>& executor) {
    nb::class_<Operation> operation(module, "Operation");
    bind_elementwise(operation);
    bind_along_axes(operation);
    bind_layers(module, operation);
    executor.def(
        "operation",
        [](const Executor& self, const Out& out, std::optional<DType> type, bool tf32) {
            return Operation{self, out, type, tf32};
        },
        nb::arg("out") = nb::none(), nb::arg("type") = nb::none(), nb::arg("tf32") = false);
}

}  // namespace ingot::python
