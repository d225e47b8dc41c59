// The ends of objects' lives, and of the process's.
#include "tests/support/command.hpp"
#include "tests/support/steps.hpp"

#include <ingot/tensor_ops.hpp>

#include <algorithm>
#include <any>
#include <random>
#include <thread>

namespace ingot::test::lifetime_test {
namespace {

/// Everything that can own something, with work in flight that ends with `slow_result` in the claim.
std::vector<std::any> busy_objects(const Gpu& gpu, std::optional<Claim>& claim) {
    const Device device = gpu.another_device();
    const Shader shader = ok(device.create_shader(ok(read_shader(shader_path("steps.slang")))));
    const ComputePipeline slow = ok(shader.create_pipeline({.entry = "slow"}));
    const Context context = ok(device.create_context());
    const Buffer buffer = ok(device.create_buffer<std::uint32_t>(8));
    const Buffer view = ok(buffer.view({.size = 4}));
    const Texture texture = ok(device.create_texture({.size = {4, 4}}));
    const ResourceSet set = ok(device.create_resource_set());
    ok(set.add(buffer));
    const Tensor tensor = ok(Tensor::zeros(device, DType::f32, {16}));
    Scheme scheme{device, {.context = context}};
    const Node node = scheme.node("slow", slow).bind(view).uses(set).set("rounds", slow_rounds(gpu)).groups(1);
    scheme.clear_texture("clear", texture);
    const Withdrawal result = scheme.withdraw(view);
    const Submission submission = ok(scheme.submit());
    claim = ok<Claim>(result.claim(submission));
    const Tensor sum = ok(ops::add(tensor, tensor));
    return {device, shader, slow, context, buffer, view, texture, set, tensor, scheme, node, result, submission, sum};
}

GPU_TEST("objects go in any order with their work in flight") {
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::optional<Claim> claim;
        std::vector<std::any> objects = busy_objects(gpu, claim);
        std::ranges::shuffle(objects, std::mt19937(seed));
        if (seed % 2 == 0) {
            claim.reset();
        }
        for (std::any& object : objects) {
            object.reset();
        }
        CHECK((!claim || ok(claim->read<std::uint32_t>()) == Words{slow_result(0, slow_rounds(gpu))}));
    }
}

GPU_TEST("a context can go as soon as the work that waited for it is done") {
    const Buffer buffer = gpu.zeros(4);
    constexpr std::uint32_t rounds = 1000;
    for (std::uint32_t round = 1; round <= rounds; ++round) {
        const Context context = ok(gpu.device.create_context());
        ok(context.submit(CommandList().fill(buffer, 0)));
        gpu.run(CommandList().fill(buffer, round));
    }
    CHECK(read(buffer) == Words(4, rounds));
}

/// Any error but the one that an exit gives stops the process.
template <class T>
bool goes_on(const Result<T>& result) {
    if (result || !contains(result.error().message, "the process exits")) {
        result.value();
    }
    return result.ok();
}

/// Exits while two threads compile one new shader after another.
void exit_while_compiling(const std::function<bool(const ShaderDesc&)>& compile, int milliseconds) {
    for (int thread = 0; thread < 2; ++thread) {
        std::thread([compile, thread] {
            const std::string start =
                "import ingot; [ingot_compute] [numthreads(1, 1, 1)] void run(Scattered<float> x)";
            for (int i = thread; compile({start + "{ x[0] = sin(x[1]) + " + std::to_string(i) + "; }"});) {
                i += 2;
            }
        }).detach();
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    std::exit(0);
}

/// What is alive when the driver shuts down is left to the end of the process, which is no leak.
constexpr const char* leaves_objects = "detect_leaks=0";

TEST_CASE("the process exits in mid-compile") {
    for (const char* delay : {"10", "150", "400", "700", "1100", "1800"}) {
        const TemporaryFolder cache;
        if (in_own_process({{"DELAY", delay}, {"INGOT_CACHE_DIR", cache.path()}}, true)) {
            exit_while_compiling(
                [](const ShaderDesc& shader) {
                    return goes_on(compile_shader(shader, {Target::cubin, 90})) && goes_on(compile_shader(shader, {}));
                },
                std::stoi(variable("DELAY")));
        }
    }
}

GPU_TEST("the process exits while it makes pipelines") {
    for (const char* delay : {"300", "1300"}) {
        const TemporaryFolder cache;
        if (in_own_process({{"DELAY", delay}, {"INGOT_CACHE_DIR", cache.path()}, {"ASAN_OPTIONS", leaves_objects}},
                           true)) {
            const Device device = ok(Device::open({.backend = {.name = gpu.backend->name()}}));
            exit_while_compiling([device](const ShaderDesc& shader) { return goes_on(device.create_pipeline(shader)); },
                                 std::stoi(variable("DELAY")));
        }
    }
}

/// Older than any driver, as a program's globals are, so it is destroyed after their exit handlers have run.
std::vector<std::any> globals;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

GPU_TEST("objects in global variables outlive the driver") {
    if (in_own_process({{"ASAN_OPTIONS", leaves_objects}})) {
        const auto backend = ok(open_backend({.name = gpu.backend->name()}));
        std::optional<Claim> claim;
        globals = busy_objects({backend, gpu.device}, claim);
        globals.emplace_back(std::move(claim));
        ok(std::any_cast<Device>(globals[0]).wait_idle());
    }
}

GPU_TEST("a tensor operation runs in the destructor of a static object, after the thread's own objects are gone") {
    // Without its cache, lavapipe is still compiling the first operation's kernel when the exit begins.
    if (in_own_process({{"ASAN_OPTIONS", leaves_objects}, {"MESA_SHADER_CACHE_DISABLE", "true"}})) {
        // The suite's own device may be adopted from an engine that is gone by then.
        const Device device = ok(Device::open({.backend = {.name = gpu.backend->name()}}));
        const Tensor sum = ok(Tensor::zeros(device, DType::f32, {4}));
        ok(ops::add(sum, 1, {.out = sum}));
        static const std::shared_ptr<void> at_exit(nullptr, [sum](void*) {
            if (!ops::add(sum, 1, {.out = sum}) || sum.read<float>().value() != std::vector<float>(4, 2)) {
                std::abort();
            }
        });
    }
}

}  // namespace
}  // namespace ingot::test::lifetime_test
