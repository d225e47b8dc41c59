#include "algorithms/engine.hpp"

#include "support/failure.hpp"

#include <ingot/algorithms.hpp>
#include <ingot/compiler.hpp>

#include <algorithm>

namespace ingot::algorithms {

Engine::Engine(const Device& device)
    : adapter_(unwrap(device.backend().device_adapter(device))),
      no_counter_(unwrap(device.create_buffer(std::array{UINT32_MAX}, {.name = "the algorithms' highest count"}))) {}

template <class Cached, class Make>
Cached Engine::cached(std::map<std::string, Cached>& cache, const std::string& identity, const Make& make) {
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = cache.find(identity); known != cache.end()) {
            return known->second;
        }
    }
    const Cached made = make();
    const std::scoped_lock lock(mutex_);
    return cache.emplace(identity, made).first->second;
}

// The host has checked every index of a kernel that has only Ingot's code. A fused multiply-add could give a monoid
// other bits in a group that recomputes another group's tile.
ComputePipeline Engine::pipeline(const Device& device, const KernelSource& kernel, const ShaderDesc* users) {
    return cached(pipelines_, kernel.identity(users), [&] {
        return unwrap(device.create_pipeline(kernel.shader(users), {.entry = "ingot_" + kernel.entry(),
                                                                    .name = kernel.entry(),
                                                                    .float_mode = FloatMode::unfused,
                                                                    .bounds_checks = kernel.has_users_source()}));
    });
}

std::shared_ptr<const Reflection> Engine::reflect(const KernelSource& kernel, const ShaderDesc* users) {
    return cached(reflections_, kernel.identity(users), [&] {
        const PipelineOptions options{.entry = "ingot_" + kernel.entry()};
        return std::make_shared<const Reflection>(
            unwrap(compile_shader(kernel.shader(users), {.format = Target::cuda}, options)).reflection);
    });
}

Buffer Engine::scratch(const Device& device, ContextHandle context, std::size_t number, std::uint64_t size) {
    constexpr std::size_t most_buffers = 24;
    const auto is_own = [&](const Scratch& each) { return each.context == context && each.number == number; };
    {
        const std::scoped_lock lock(mutex_);
        if (const auto known = std::ranges::find_if(scratch_, is_own);
            known != scratch_.end() && known->buffer.size() >= size) {
            scratch_.splice(scratch_.begin(), scratch_, known);
            return known->buffer;
        }
        scratch_.remove_if(is_own);
    }
    Buffer buffer = unwrap(
        device.create_buffer({.size = size, .flags = BufferFlags::uninitialized, .name = "an algorithm's scratch"}));
    const std::scoped_lock lock(mutex_);
    scratch_.remove_if(is_own);
    scratch_.push_front({context, number, buffer});
    if (scratch_.size() > most_buffers) {
        scratch_.pop_back();
    }
    return buffer;
}

void Engine::trim() {
    const std::scoped_lock lock(mutex_);
    pipelines_.clear();
    reflections_.clear();
    scratch_.clear();
}

Result<void> trim(const Device& device) {
    return guarded([&] { device.attachment<Engine>().trim(); });
}

}  // namespace ingot::algorithms
