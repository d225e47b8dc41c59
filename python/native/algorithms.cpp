#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/algorithms.hpp>

namespace ingot::python {
namespace {

namespace algo = algorithms;
using algo::Array;
using MaybeArray = std::optional<Array>;
using Global = std::variant<Array, std::int64_t, double, std::vector<std::int32_t>, std::vector<float>>;

/// One call of an algorithm, with the options that every algorithm takes.
struct Algorithm {
    template <class Body>
    void operator()(const Body& body) const {
        executor.run([&](const std::optional<Context>& context) {
            algo::Options own = options;
            own.context = context;
            return body(executor.scheme ? algo::Executor(*executor.scheme) : executor.device(), own);
        });
    }

    Executor executor;
    algo::Options options;
};

/// A stride of zero leaves the elements to the tensor.
void make_operand(Array* self, const Tensor& tensor, std::uint32_t stride,
                  const std::optional<algo::ElementType>& type) {
    if (stride == 0) {
        new (self) Array(tensor);
    } else if (const Result<Transient> transient = tensor.as_transient()) {
        new (self) Array(transient->view({.stride = stride}), type);
    } else {
        new (self) Array(unwrap(unwrap(tensor.buffer()).view({.stride = stride})), type);
    }
}

algo::Count count_of(const std::optional<std::variant<Array, std::uint64_t>>& count) {
    if (!count) {
        return {};
    }
    const auto* counter = std::get_if<Array>(&*count);
    return counter != nullptr ? algo::Count(algo::Counter(*counter)) : algo::Count(std::get<std::uint64_t>(*count));
}

Algorithm prepare_algorithm(const Executor& self, const std::optional<std::variant<Array, std::uint64_t>>& count,
                            const std::optional<ShaderDesc>& shader, const std::map<std::string, Global>& globals) {
    Algorithm call{self, {.count = count_of(count), .shader = shader, .where = {}}};
    for (const auto& [name, global] : globals) {
        const auto add = [&, &own_name = name]<class T>(const T& value) {
            using Given = std::conditional_t<std::is_same_v<T, Array>, Array, Value>;
            call.options.arguments.push_back({own_name, Given(value)});
        };
        std::visit(add, global);
    }
    return call;
}

std::optional<algo::Segments> segments_of(const MaybeArray& offsets) {
    return offsets ? std::optional(algo::Segments{*offsets}) : std::nullopt;
}

void bind_scans(nb::class_<Algorithm>& call) {
    using Operator = std::optional<algo::Operator>;
    call.def(
            "reduce",
            [](const Algorithm& run, const Array& input, const Array& output, Operator op, const MaybeArray& offsets) {
                run([&](const auto& on, const auto& options) {
                    return algo::reduce(on, input, output, {op, segments_of(offsets)}, options);
                });
            },
            nb::arg(), nb::arg(), maybe, maybe)
        .def(
            "scan",
            [](const Algorithm& run, const Array& input, const Array& output, Operator op, const MaybeArray& offsets,
               bool exclusive) {
                run([&](const auto& on, const auto& options) {
                    return (exclusive ? algo::exclusive_scan : algo::inclusive_scan)(
                        on, input, output, {op, segments_of(offsets)}, options);
                });
            },
            nb::arg(), nb::arg(), maybe, maybe, nb::arg());
}

void bind_selections(nb::class_<Algorithm>& call) {
    call.def("select",
             [](const Algorithm& run, const Array& input, const Array& output, const Array& count,
                const std::variant<Array, std::string>& by, bool partitions) {
                 const auto* flags = std::get_if<Array>(&by);
                 const auto condition = flags != nullptr ? algo::Condition{.flags = *flags}
                                                         : algo::Condition{.predicate = std::get<1>(by)};
                 run([&](const auto& on, const auto& options) {
                     return (partitions ? algo::partition : algo::select)(on, input, output, count, condition, options);
                 });
             })
        .def(
            "unique",
            [](const Algorithm& run, const Array& input, const Array& output, const Array& count,
               const MaybeArray& lengths, const std::string& key) {
                run([&](const auto& on, const auto& options) {
                    return lengths ? algo::run_length_encode(on, input, output, *lengths, count, {key}, options)
                                   : algo::unique(on, input, output, count, {key}, options);
                });
            },
            nb::arg(), nb::arg(), nb::arg(), maybe, nb::arg())
        .def("histogram", [](const Algorithm& run, const Array& input, const Array& output,
                             const std::variant<std::int64_t, double>& low,
                             const std::variant<std::int64_t, double>& width, const std::string& key) {
            const auto value = [](auto number) { return Value(number); };
            run([&](const auto& on, const auto& options) {
                return algo::histogram(on, input, output, {std::visit(value, low), std::visit(value, width), key},
                                       options);
            });
        });
}

void bind_sorts(nb::class_<Algorithm>& call) {
    using algo::Ordering;
    call.def("sort",
             [](const Algorithm& run, const Array& keys, const Array& output, const Ordering& ordering, bool indices) {
                 run([&](const auto& on, const auto& options) {
                     return (indices ? algo::sort_indices : algo::sort)(on, keys, output, ordering, options);
                 });
             })
        .def("sort_pairs",
             [](const Algorithm& run, const Array& keys, const Array& values, const Array& sorted_keys,
                const Array& sorted_values, const Ordering& ordering) {
                 run([&](const auto& on, const auto& options) {
                     return algo::sort_pairs(on, keys, values, sorted_keys, sorted_values, ordering, options);
                 });
             })
        .def("search", [](const Algorithm& run, const Array& sorted, const Array& keys, const Array& output,
                          const Ordering& ordering, bool upper) {
            run([&](const auto& on, const auto& options) {
                return (upper ? algo::upper_bound : algo::lower_bound)(on, sorted, keys, output, {ordering}, options);
            });
        });
}

}  // namespace

void bind_algorithms(nb::module_& module, nb::class_<Executor>& executor) {
    bind_enum<algo::Operator>(module, "Operator", {"sum", "min", "max"});
    nb::class_<Array>(module, "Operand").def("__init__", make_operand, nb::arg(), nb::arg(), maybe);
    nb::class_<algo::Ordering>(module, "Ordering")
        .def(nb::init<bool, std::uint32_t, std::optional<std::uint32_t>, std::string>(), nb::arg(), nb::arg(), maybe,
             nb::arg());
    nb::class_<Algorithm> call(module, "Algorithm");
    bind_scans(call);
    bind_selections(call);
    bind_sorts(call);
    executor.def("algorithm", prepare_algorithm, maybe, maybe, nb::arg());
}

}  // namespace ingot::python
