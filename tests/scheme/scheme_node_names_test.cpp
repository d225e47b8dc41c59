// An error says which node it is about, and where that node was added.
#include "tests/support/kernels.hpp"
#include "tests/support/scheme_steps.hpp"
#include "tests/support/tensors.hpp"

namespace ingot::test::scheme_node_names_test {
namespace {

std::string added_at(int line) { return fmt::format("added at {}:{})", __FILE__, line); }

SHADER_TEST("each kind of error says which of thirty nodes of one name it is about") {
    const Gpu checked{gpu.backend, gpu.another_device({.checked = true})};
    const ComputePipeline poke = Kernel{"Scattered<uint> data, uint at", "data[at] = 1;"}.on(checked);
    const Buffer data = checked.zeros(4);
    // Each node is alone in a scheme of its own, as the layers of a network might be.
    Scheme frame{checked.device};
    std::vector<Node> nodes;
    const std::string site = added_at(__LINE__ + 3);
    for (int i = 0; i < 30; ++i) {
        Scheme layer{checked.device};
        nodes.push_back(layer.node("poke", poke).bind(data).set("at", 0).groups(1));
        frame.include(layer);
    }
    const auto place = [&](int number) { return fmt::format("(number {} of 30 with this name, {}: ", number, site); };
    run(frame);

    nodes[0].set("at", -1);
    refused(frame.submit(), ErrorCode::type_mismatch, {"node \"poke\" " + place(1)});
    nodes[0].set("at", 0);
    nodes[6].set("ta", 0);
    refused(frame.submit(), ErrorCode::extra_binding, {"node \"poke\" " + place(7)});
    nodes[29].bind("data", checked.zeros(1));
    refused(frame.submit(), ErrorCode::stale_handle, {"node \"poke\" " + place(30)});
    nodes[29].bind("data", data);
    run(frame);
    nodes[11].set("at", 4);
    refused(ok(frame.submit()).wait(), ErrorCode::shader_fault, {"\"poke\"", place(12) + "thread (0, 0, 0)"});

    nodes[11].set("at", 0);
    const std::array items{Dispatch(poke).bind("data", data).set("at", 9).groups(1)};
    frame.batch("many", items);
    refused(ok(frame.submit()).wait(), ErrorCode::shader_fault, {"in node \"many\" (" + added_at(__LINE__ - 1)});
}

GPU_TEST("errors of native nodes, of nodes in groups and of tensor operations give their places") {
    const Buffer data = gpu.zeros(4);
    Scheme natives{gpu.device};
    for (int i = 0; i < 3; ++i) {
        const NativeCallback callback = [i](const NativeRecording& recording) {
            return i == 1 ? Error{ErrorCode::driver_failed, "no luck"}
                          : native_fill(recording, recording.buffers[0], 1);
        };
        natives.native("library", callback).uses(data);
    }
    refused(natives.submit(), ErrorCode::driver_failed, {"\"library\" (number 2 of 3", "): no luck"});

    Scheme grouped{gpu.device};
    grouped.repeat(GpuCount{data, 0, 2}, [&](const Repeat&) {
        grouped.fill("fill", data, 0, 0, 4);
        grouped.fill("fill", data, 0, 0, 400);
    });
    refused(grouped.submit(), ErrorCode::out_of_range, {"\"fill[0]\" (number 2 of 2", added_at(__LINE__ - 2)});

    Scheme scheme{gpu.device};
    const Transient memory = scheme.transient<float>(4);
    const Tensor result = ok(Tensor::wrap(gpu.device, memory, DType::f32, {4}));
    const Tensor input = counting(gpu.device, DType::f32, {4});
    ok(ops::add(input, input, {.scheme = scheme}));
    const std::string site = added_at(__LINE__ + 1);
    ok(ops::add(input, input, {.out = result, .scheme = scheme}));
    memory.resize(0);
    refused(scheme.submit(), ErrorCode::out_of_range, {"node \"add\" (number 2 of 2 with this name, " + site});
}

}  // namespace
}  // namespace ingot::test::scheme_node_names_test
