// The private module `ingot._cluster`. It is apart from `_native`, so that only its users need MPI.
#include "python/native/deferred_call.hpp"
#include "support/failure.hpp"

#include <ingot/cluster.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace ingot::python {
namespace {

namespace nb = nanobind;
using cluster::Communicator;

Communicator open_communicator(std::optional<int> handle, const std::optional<Device>& device,
                               const std::string& backend, double seconds, int transport) {
    const std::chrono::duration<double> limit(seconds);
    const cluster::Options options{
        .timeout = limit < forever / 2 ? std::chrono::duration_cast<Timeout>(limit) : forever,
        .transport = static_cast<cluster::Transport>(transport),
        .device = device,
        .device_options = {{.name = backend}}};
    const nb::gil_scoped_release unlocked;
    return unwrap(handle ? Communicator::adopt(*handle, options) : Communicator::open(options));
}

/// Binds a collective as a method that takes these arguments, and returns a call.
template <class... Arguments, class Method>
auto deferred(Method method) {
    return [method](const Communicator& self, const Arguments&... arguments) {
        return DeferredCall{[=](const std::variant<Context, Scheme>& on) {
            return std::visit([&](const auto& each) { return (self.*method)(each, arguments...); }, on);
        }};
    };
}

void bind_cluster(nb::module_& module) {
    using cluster::Array;
    using cluster::Halo;
    using cluster::Operator;
    using Rank = std::uint32_t;
    nb::enum_<Operator>(module, "Operator")
        .value("sum", Operator::sum)
        .value("product", Operator::product)
        .value("min", Operator::min)
        .value("max", Operator::max);
    nb::class_<Array>(module, "Operand")
        .def("__init__", [](Array* self, const Tensor& tensor, const std::string& element) {
            (new (self) Array(tensor))->element = element;
        });
    nb::class_<Halo>(module, "Halo").def(nb::init<std::uint64_t, std::uint64_t, bool>());
    module.def("open", open_communicator, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
    nb::class_<Communicator>(module, "Communicator")
        .def_prop_ro("rank", &Communicator::rank)
        .def_prop_ro("size", &Communicator::size)
        .def_prop_ro("device", [](const Communicator& self) { return self.device(); })
        .def_prop_ro("transport", [](const Communicator& self) { return static_cast<int>(self.transport()); })
        .def(
            "split", [](const Communicator& self, Rank group) { return unwrap(self.split(group)); },
            nb::call_guard<nb::gil_scoped_release>())
        .def(
            "refuse",
            [](const Communicator& self, std::string_view reason, const std::vector<Rank>& ranks) {
                unwrap(self.refuse(reason, ranks));
            },
            nb::call_guard<nb::gil_scoped_release>())
        .def("all_reduce", deferred<Array, Array, Operator>(&Communicator::all_reduce))
        .def("broadcast", deferred<Array, Rank>(&Communicator::broadcast))
        .def("all_gather", deferred<Array, Array>(&Communicator::all_gather))
        .def("reduce_scatter", deferred<Array, Array, Operator>(&Communicator::reduce_scatter))
        .def("all_to_all", deferred<Array, Array>(&Communicator::all_to_all))
        .def("send", deferred<Array, Rank>(&Communicator::send))
        .def("receive", deferred<Array, Rank>(&Communicator::receive))
        .def("send_receive", deferred<Array, Rank, Array, Rank>(&Communicator::send_receive))
        .def("exchange_halo", deferred<Array, Halo>(&Communicator::exchange_halo));
}

}  // namespace
}  // namespace ingot::python

NB_MODULE(_cluster, module) {  // NOLINT(performance-unnecessary-value-param)
    ingot::python::bind_cluster(module);
}
