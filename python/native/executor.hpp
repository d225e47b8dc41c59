#pragma once

#include "python/native/streams.hpp"

#include <ingot/scheme.hpp>

#include <optional>

namespace ingot::python {

/// What the executors of one device share. It needs the GIL.
struct Runtime {
    explicit Runtime(const Device& opened) : device(opened), streams(opened) {}

    Device device;
    CallerStreams streams;
    /// Other libraries' memory, by address and size. These own nothing, and are used only for an array that is alive.
    std::map<std::pair<std::uint64_t, std::uint64_t>, Buffer> wrapped;
};

/// Runs `body`, which submits to `context`, in order with the work on all the streams.
template <class Body>
auto in_order(const Streams& streams, const Context& context, const Body& body) {
    return without_gil([&] {
        for (const Stream& stream : *streams) {
            stream.context.handle() != context.handle() ? follow(context, stream.context) : void();
        }
        auto result = body();
        for (const Stream& stream : *streams) {
            stream.context.handle() != context.handle() ? follow(stream.context, context) : void();
        }
        return result;
    });
}

/// Where work goes: to the device at once, or into a scheme.
struct Executor {
    const Device& device() const { return runtime->device; }

    /// Calls `body` without the GIL, with the context to submit to unless there is a scheme, and unwraps its result.
    template <class Body>
    auto run(const Body& body) const {
        if (scheme) {
            return unwrap(without_gil([&] { return body(std::nullopt); }));
        }
        const Streams streams = runtime->streams.current();
        const Context& context = streams->front().context;
        return unwrap(in_order(streams, context, [&] { return body(std::optional(context)); }));
    }

    /// Waits for what the caller's streams have now.
    void wait_for_streams(Timeout timeout = forever) const;

    std::shared_ptr<Runtime> runtime;
    std::optional<Scheme> scheme{};
    /// The scheme runs on the first of these.
    Streams scheme_streams{};
};

}  // namespace ingot::python
