#pragma once

#include "algorithms/kernel_source.hpp"

#include <ingot/device.hpp>

#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace ingot::algorithms {

/// Keeps one device's pipelines and scratch memory, as an attachment of the device. Thread-safe; it holds no lock while
/// it compiles or allocates.
class Engine {
public:
    explicit Engine(const Device& device);

    const AdapterInfo& adapter() const { return adapter_; }
    /// Holds the highest `uint`. Kernels read it in place of a count that the host knows.
    const Buffer& no_counter() const { return no_counter_; }

    /// `users` can be null.
    ComputePipeline pipeline(const Device& device, const KernelSource& kernel, const ShaderDesc* users);
    std::shared_ptr<const Reflection> reflect(const KernelSource& kernel, const ShaderDesc* users);
    /// A buffer of at least `size` bytes. The calls on one context run in order anyway, so they share a buffer for each
    /// `number`.
    Buffer scratch(const Device& device, ContextHandle context, std::size_t number, std::uint64_t size);
    void trim();

private:
    struct Scratch {
        ContextHandle context;
        std::size_t number;
        Buffer buffer;
    };

    template <class Cached, class Make>
    Cached cached(std::map<std::string, Cached>& cache, const std::string& identity, const Make& make);

    const AdapterInfo adapter_;
    const Buffer no_counter_;
    std::mutex mutex_;
    std::map<std::string, ComputePipeline> pipelines_;
    std::map<std::string, std::shared_ptr<const Reflection>> reflections_;
    /// The most recently used comes first.
    std::list<Scratch> scratch_;
};

}  // namespace ingot::algorithms
