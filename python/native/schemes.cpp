// Recording and replaying. The body of a group is a scheme of its own, so that it can be filled in after the group is
// added.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"

#include <ingot/tensor.hpp>

namespace ingot::python {
namespace {

Executor start_scheme(const Executor& self, const std::string& name, bool timing, bool fusion) {
    const Streams streams = self.runtime->streams.current();
    return {self.runtime, Scheme(self.device(), {name, streams->front().context, timing, fusion}), streams};
}

/// Adds a group that a number, a count on the GPU or a flag controls, and returns its empty body.
std::pair<Executor, Iteration> add_group(Executor& self, const std::optional<Tensor>& control, std::uint32_t most,
                                         bool is_flag) {
    const Executor body{self.runtime, Scheme(self.device()), self.scheme_streams};
    const auto include = [&](const Repeat&) { self.scheme->include(*body.scheme); };
    if (!control) {
        return {body, self.scheme->repeat(most, include).index()};
    }
    const Result<Transient> transient = control->as_transient();
    const Resource word = transient ? Resource(transient.value()) : Resource(unwrap(control->buffer()));
    const Repeat group = is_flag ? self.scheme->repeat_while(GpuFlag(word), most, include, {})
                                 : self.scheme->repeat(GpuCount(word, 0, most), include, {});
    return {body, group.index()};
}

Submission replay(Executor& self) {
    return unwrap(in_order(self.runtime->streams.current(), self.scheme_streams->front().context,
                           [&] { return self.scheme->submit(); }));
}

bool refuse_test() {
    fail(ErrorCode::invalid_argument,
         "Python runs a group's block once, for all rounds, so it cannot test their number; test it in a kernel, or "
         "repeat the calls with a plain `for` loop");
}

void wait_for(const Submission& submission, std::optional<double> seconds) {
    wait_interruptibly([&](Timeout slice) { return submission.wait(slice); }, timeout_of(seconds));
}

}  // namespace

void bind_schemes(nb::module_& module, nb::class_<Executor>& executor) {
    nb::class_<Iteration>(module, "Iteration", "The number of the round that a repeated group is in.")
        .def("__bool__", [](const Iteration&) { return refuse_test(); })
        .def("__eq__", [](const Iteration&, nb::handle) { return refuse_test(); });
    nb::class_<SchemeParameter>(module, "SchemeParameter")
        .def("__init__",
             [](SchemeParameter* self, const nb::bytes& value) { new (self) SchemeParameter(Value(bytes_of(value))); })
        .def("set", [](const SchemeParameter& self, const nb::bytes& value) { self.set(bytes_of(value)); });
    nb::class_<SchemeCounters>(module, "Counters", "What a recording has done so far.")
        .def_ro("recordings", &SchemeCounters::recordings)
        .def_ro("patches", &SchemeCounters::patches)
        .def_ro("replays", &SchemeCounters::replays)
        .def_ro("transient_bytes", &SchemeCounters::transient_bytes)
        .def_ro("fused_nodes", &SchemeCounters::fused_nodes);
    nb::class_<Submission>(module, "Submission")
        .def("wait", wait_for, maybe)
        .def("timings", [](const Submission& self) {
            std::vector<std::tuple<std::string, std::uint64_t, std::uint64_t>> times;
            for (const NodeTime& time : unwrap(self.timings())) {
                times.emplace_back(time.name, time.start, time.duration);
            }
            return times;
        });
    module.def("trace", [](const std::vector<Submission>& submissions) { return unwrap(perfetto_trace(submissions)); });
    executor.def("start_scheme", start_scheme)
        .def("add_group", add_group, maybe, nb::arg(), nb::arg())
        .def("transient", [](const Executor& self, DType type,
                             const Shape& shape) { return unwrap(Tensor::transient(*self.scheme, type, shape)); })
        .def("replay", replay)
        .def("counters", [](const Executor& self) { return self.scheme->counters(); })
        .def("graphviz", [](Executor& self) { return without_gil([&] { return unwrap(self.scheme->graphviz()); }); })
        .def("wait_for_fusion", [](Executor& self) { without_gil([&] { unwrap(self.scheme->wait_for_fusion()); }); });
}

}  // namespace ingot::python
