// A kernel's call in general, whose arguments the package has checked and converted.
#include "python/native/bindings.hpp"
#include "python/native/executor.hpp"
#include "support/basics.hpp"

#include <ingot/buffer_source.hpp>
#include <ingot/tensor.hpp>

namespace ingot::python {
namespace {

/// The bytes of a value.
struct Encoded {
    Value value;
};
using Argument = std::variant<Tensor, Texture, Sampler, Encoded, SchemeParameter, Iteration>;
using Arguments = std::vector<std::pair<std::string, Argument>>;
/// Numbers, or a contiguous tensor that holds them.
using LaunchSize = std::variant<std::array<std::uint64_t, 3>, Tensor>;

template <class Call, class Memory>
void set_size(Call& call, const LaunchSize& size, bool in_groups, const Memory& memory_of) {
    if (const auto* counts = std::get_if<Tensor>(&size)) {
        in_groups ? call.indirect(memory_of(*counts))
                  : call.indirect_threads(memory_of(*counts), 0, static_cast<std::uint32_t>(counts->count()));
        return;
    }
    const auto [x, y, z] = std::get<0>(size);
    if (in_groups && std::max({x, y, z}) > UINT32_MAX) {
        fail(ErrorCode::limit_exceeded, "{} x {} x {} groups are past any device's limit", x, y, z);
    }
    in_groups ? call.groups(static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z))
              : call.threads(x, y, z);
}

void add_node(Scheme& scheme, const ComputePipeline& pipeline, const Arguments& arguments, const LaunchSize& size,
              bool in_groups) {
    Node node = scheme.node(pipeline.reflection().entry, pipeline, {});
    for (const auto& argument : arguments) {
        const std::string& name = argument.first;
        std::visit(Overloaded{[&](const Tensor& tensor) { node.bind(name, tensor.byte_source()); },
                              [&](const Texture& texture) {
                                  node.bind(name, texture).keep(std::make_shared<Texture>(texture));
                              },
                              [&](const Sampler& sampler) { node.bind(name, sampler); },
                              [&](const Encoded& encoded) { node.set(name, encoded.value); },
                              [&](const auto& changing) { node.set(name, changing); }},
                   argument.second);
    }
    set_size(node, size, in_groups, [&](const Tensor& counts) {
        node.keep(std::make_shared<Tensor>(counts));
        const Result<Transient> transient = counts.as_transient();
        return transient ? Resource(transient.value()) : Resource(unwrap(counts.buffer()));
    });
}

Result<TimelineValue> submit_dispatch(const Context& context, const ComputePipeline& pipeline,
                                      const Arguments& arguments, const LaunchSize& size, bool in_groups) {
    Dispatch dispatch(pipeline);
    for (const auto& argument : arguments) {
        const std::string& name = argument.first;
        const auto refuse = [&] {
            fail(ErrorCode::invalid_argument, "parameter \"{}\" got a value that exists only in a recording", name);
        };
        std::visit(Overloaded{[&](const Tensor& tensor) { dispatch.bind(name, *tensor.byte_source()); },
                              [&](const Texture& texture) { dispatch.bind(name, texture.handle()); },
                              [&](const Sampler& sampler) { dispatch.bind(name, sampler); },
                              [&](const Encoded& encoded) { dispatch.set(name, encoded.value); },
                              [&](const auto&) { refuse(); }},
                   argument.second);
    }
    set_size(dispatch, size, in_groups, [](const Tensor& counts) { return unwrap(counts.buffer()).handle(); });
    return context.submit(CommandList().add(dispatch));
}

}  // namespace

void bind_dispatch(nb::module_& module, nb::class_<Executor>& executor) {
    nb::class_<Encoded>(module, "Encoded").def("__init__", [](Encoded* self, const nb::bytes& bytes) {
        new (self) Encoded{bytes_of(bytes)};
    });
    executor.def("dispatch", [](Executor& self, const ComputePipeline& pipeline, const Arguments& arguments,
                                const LaunchSize& size, bool in_groups) {
        self.run([&](const std::optional<Context>& context) -> Result<TimelineValue> {
            if (context) {
                return submit_dispatch(*context, pipeline, arguments, size, in_groups);
            }
            return guarded([&] {
                unwrap(self.scheme->try_add(
                    [&] { return guarded([&] { add_node(*self.scheme, pipeline, arguments, size, in_groups); }); }));
                return TimelineValue{0};
            });
        });
    });
}

}  // namespace ingot::python
