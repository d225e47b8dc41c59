// Prints the time and host memory of each node and each buffer as their number grows. INGOT_BACKEND picks the backend.
#include <ingot/ingot.hpp>

#include <fmt/core.h>
#include <malloc.h>

#include <chrono>

namespace {

constexpr const char* source = R"(
    import ingot;
    [ingot_compute] [numthreads(1, 1, 1)]
    void add(Scattered<uint> total, uint amount) { total[0] += amount; })";

double heap_bytes() {
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
}

template <class Body>
void measure(const char* step, std::uint32_t count, const Body& body) {
    const double bytes = heap_bytes();
    const auto start = std::chrono::steady_clock::now();
    body();
    const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    fmt::print("{:<16}{:>9}{:>10.2f} us{:>9.0f} bytes\n", step, count, time.count() / count,
               (heap_bytes() - bytes) / count);
}

/// Chains of ten nodes, each on its own view of one buffer.
bool scale_nodes(const ingot::Device& device, std::uint32_t count) {
    const auto add = device.create_pipeline({source}).value();
    const auto totals = device.create_buffer<std::uint32_t>(count / 10).value();
    std::vector<ingot::Buffer> views;
    views.reserve(count / 10);
    for (std::uint64_t i = 0; i < count / 10; ++i) {
        views.push_back(totals.view({4 * i, 4}).value());
    }
    ingot::Scheme scheme{device};
    measure("add a node", count, [&] {
        for (std::uint32_t i = 0; i < count; ++i) {
            scheme.node("add", add).bind(views[i % views.size()]).set("amount", 1).groups(1);
        }
    });
    measure("record and run", count, [&] { scheme.submit().value().wait().value(); });
    measure("replay", count, [&] { scheme.submit().value().wait().value(); });
    return totals.read<std::uint32_t>().value() == std::vector<std::uint32_t>(views.size(), 20);
}

bool scale_buffers(const ingot::Device& device, std::uint32_t count) {
    std::vector<ingot::Buffer> buffers;
    buffers.reserve(count);
    const auto set = device.create_resource_set().value();
    measure("create a buffer", count, [&] {
        for (std::uint32_t i = 0; i < count; ++i) {
            buffers.push_back(device.create_buffer(std::span{&i, 1}).value());
            buffers.back().bindless_index().value();
            set.add(buffers.back()).value();
        }
        device.wait_idle().value();
    });
    const bool right = buffers.back().read<std::uint32_t>().value()[0] == count - 1;
    measure("destroy it", count, [&] {
        buffers.clear();
        device.wait_idle().value();
    });
    return right;
}

}  // namespace

int main() {
    bool right = true;
    for (const std::uint32_t count : {1000U, 10000U, 100000U}) {
        const auto device = ingot::Device::open().value();
        right = scale_nodes(device, count) && scale_buffers(device, 10 * count) && right;
    }
    fmt::print("{}\n", right ? "The results are right" : "A result is wrong");
    return right ? 0 : 1;
}
