// GPU-driven culling. Each mesh has a buffer of its own, which shaders reach through a table of handles. One
// submission culls the meshes, lists those in view and measures them, and the host never learns how many in between.

#include "examples/example.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

namespace {

constexpr std::uint32_t mesh_count = 100'000;

// All coordinates are small whole numbers, so that the GPU and the CPU agree exactly.
using Float3 = std::array<float, 3>;

struct Mesh {
    ingot::HandleRO<Float3> vertices;
    Float3 center;
    float extent;
};

struct Plane {
    Float3 normal;
    float offset;
};

struct Box {
    Float3 low;
    Float3 high;
    bool operator==(const Box&) const = default;
};

/// A camera at z = -1000 that looks along z.
constexpr std::array<Plane, 6> frustum{{{{2, 0, 1}, 1000},
                                        {{-2, 0, 1}, 1000},
                                        {{0, 3, 1}, 1000},
                                        {{0, -3, 1}, 1000},
                                        {{0, 0, 1}, 990},
                                        {{0, 0, -1}, 900}}};

Float3 random_point(std::mt19937& random, int extent) {
    const auto coordinate = [&] { return static_cast<float>(std::uniform_int_distribution(-extent, extent)(random)); };
    return {coordinate(), coordinate(), coordinate()};
}

bool in_view(const Mesh& mesh) {
    return std::ranges::all_of(frustum, [&](const Plane& plane) {
        float distance = plane.offset;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            distance += plane.normal[axis] * (mesh.center[axis] + std::copysign(mesh.extent, plane.normal[axis]));
        }
        return distance >= 0;
    });
}

Box box_around(const Mesh& mesh, const std::vector<Float3>& vertices) {
    Box box{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [low, high] = std::ranges::minmax(vertices, {}, [&](const Float3& vertex) { return vertex[axis]; });
        box.low[axis] = mesh.center[axis] + low[axis];
        box.high[axis] = mesh.center[axis] + high[axis];
    }
    return box;
}

}  // namespace

int main() {
    const auto device = open_device();
    const auto shader = device.create_shader(ingot::read_shader(example_shader("culling.slang")).value()).value();
    const auto cull = shader.create_pipeline({.entry = "cull"}).value();
    const auto plan = shader.create_pipeline({.entry = "plan"}).value();
    const auto measure = shader.create_pipeline({.entry = "measure"}).value();

    const auto scene = device.create_resource_set().value();
    std::vector<ingot::Buffer> vertex_buffers;  // Neither a handle nor a set keeps a buffer alive.
    std::vector<Mesh> table;
    std::vector<Box> expected;
    std::mt19937 random(1);
    for (std::uint32_t i = 0; i < mesh_count; ++i) {
        std::vector<Float3> vertices(3 + (random() % 60));
        std::ranges::generate(vertices, [&] { return random_point(random, 20); });
        const auto& buffer = vertex_buffers.emplace_back(device.create_buffer(std::span{vertices}).value());
        scene.add(buffer).value();
        const Mesh mesh{buffer.shader_handle<const Float3>().value(), random_point(random, 1000), 20};
        table.push_back(mesh);
        expected.push_back(in_view(mesh) ? box_around(mesh, vertices) : Box{});
    }

    const auto meshes = device.create_buffer(std::span{table}).value();
    const auto visible = device.create_buffer<std::uint32_t>(mesh_count).value();
    const auto visible_count = device.create_buffer<std::uint32_t>(1).value();
    const auto shape = device.create_buffer<ingot::Groups>(1).value();
    const auto boxes = device.create_buffer<Box>(mesh_count).value();

    ingot::CommandList frame;
    frame.clear(visible_count);
    frame.add(ingot::Dispatch{cull}
                  .bind("meshes", meshes)
                  .set("mesh_count", mesh_count)
                  .set("frustum", frustum)
                  .bind("visible", visible)
                  .bind("visible_count", visible_count)
                  .threads(mesh_count));
    frame.add(ingot::Dispatch{plan}.bind("visible_count", visible_count).bind("shape", shape).groups(1));
    frame.add(ingot::Dispatch{measure}
                  .bind("meshes", meshes)
                  .bind("visible", visible)
                  .bind("visible_count", visible_count)
                  .bind("boxes", boxes)
                  .uses(scene, ingot::Access::read)
                  .indirect(shape));
    device.wait(device.submit(frame).value()).value();

    const std::uint32_t found = visible_count.read<std::uint32_t>().value()[0];
    const bool correct = found == std::ranges::count_if(table, in_view) && boxes.read<Box>().value() == expected;
    fmt::print("{} of {} meshes in view; against the CPU: {}\n", found, mesh_count, correct ? "correct" : "WRONG");
    return correct ? EXIT_SUCCESS : EXIT_FAILURE;
}
