#include <ingot/dispatch.hpp>

#include "commands/dispatch_data.hpp"
#include "runtime/buffer_sources.hpp"

#include <algorithm>
#include <map>

namespace ingot {

struct Dispatch::State {
    void bind(GpuBackend& backend, std::string_view name, const AnyHandle& resource) {
        if (const auto earlier = held.find(name); earlier != held.end()) {
            held.erase(earlier);
        }
        builder.bind(name, resource, [&](const AnyHandle& any) {
            return std::visit([&](auto handle) { return unwrap(backend.bindless_index(handle)); }, any);
        });
    }
    void hold_in(Recording& recording) const {
        for (const auto& [name, buffer] : held) {
            recording.held.push_back(buffer);
        }
    }

    DispatchBuilder builder;
    /// The buffers that sources have given, by parameter.
    std::map<std::string, std::shared_ptr<const void>, std::less<>> held{};
    std::string label{};
    std::optional<Error> error{};
};

Dispatch::Dispatch(const ComputePipeline& pipeline)
    : pipeline_(pipeline), state_(std::make_unique<State>(State{DispatchBuilder(pipeline, pipeline.reflection())})) {}
Dispatch::Dispatch(const Dispatch& other)
    : pipeline_(other.pipeline_), state_(other.state_ ? std::make_unique<State>(*other.state_) : nullptr) {}
Dispatch::Dispatch(Dispatch&& other) noexcept = default;
Dispatch& Dispatch::operator=(const Dispatch& other) { return *this = Dispatch(other); }
Dispatch& Dispatch::operator=(Dispatch&& other) noexcept = default;
Dispatch::~Dispatch() = default;

const DispatchData& data_of(const Dispatch& dispatch) { return dispatch.state_->builder.data; }

template <class Step>
Dispatch& Dispatch::attempt(const Step& step) {
    if (state_) {
        if (const Result<void> done = guarded([&] { step(state_->builder); }); !done && !state_->error) {
            state_->error = done.error();
        }
    }
    return *this;
}

Dispatch& Dispatch::bind(std::string_view name, BufferHandle buffer) {
    return attempt([&](DispatchBuilder&) { state_->bind(pipeline_.backend(), name, buffer); });
}

Dispatch& Dispatch::bind(std::string_view name, TextureHandle texture) {
    return attempt([&](DispatchBuilder&) { state_->bind(pipeline_.backend(), name, texture); });
}

Dispatch& Dispatch::bind(std::string_view name, const BufferSource& source) {
    return attempt([&](DispatchBuilder&) {
        const auto buffer = std::make_shared<const Buffer>(buffer_for(source, name));
        state_->bind(pipeline_.backend(), name, buffer->handle());
        unwrap(source.check(pipeline_.reflection(), name));
        state_->held.emplace(name, buffer);
    });
}

Dispatch& Dispatch::bind(std::string_view name, const Sampler& sampler) {
    return attempt([&](DispatchBuilder& builder) { builder.bind(name, sampler); });
}

Dispatch& Dispatch::set(std::string_view name, const Value& value) {
    return attempt([&](DispatchBuilder& builder) { builder.set(name, value); });
}

Dispatch& Dispatch::uses(ResourceSetHandle set, Access access) {
    return attempt([&](DispatchBuilder& builder) { builder.data.declared.sets.push_back({set, access}); });
}

Dispatch& Dispatch::uses(BufferHandle buffer, Access access) {
    return attempt([&](DispatchBuilder& builder) { builder.data.declared.add(buffer, access); });
}

Dispatch& Dispatch::uses(TextureHandle texture, Access access) {
    return attempt([&](DispatchBuilder& builder) { builder.data.declared.add(texture, access); });
}

Dispatch& Dispatch::label(std::string_view label) {
    return attempt([&](DispatchBuilder&) { state_->label = label; });
}

Dispatch& Dispatch::groups(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    return attempt([&](DispatchBuilder& builder) { builder.data.size = Groups{x, y, z}; });
}

Dispatch& Dispatch::threads(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    return attempt([&](DispatchBuilder& builder) { builder.set_threads(x, y, z); });
}

Dispatch& Dispatch::indirect(BufferHandle counts, std::uint64_t offset) {
    return attempt([&](DispatchBuilder& builder) { builder.data.size = CountsBuffer{counts, offset}; });
}

Dispatch& Dispatch::indirect_threads(BufferHandle counts, std::uint64_t offset, std::uint32_t axes) {
    return attempt(
        [&](DispatchBuilder& builder) { builder.data.size = CountsBuffer::of_threads(counts, offset, axes); });
}

Result<void> Dispatch::check() const {
    const auto body = [&] {
        if (!state_) {
            fail(ErrorCode::invalid_argument, "it was moved from");
        }
        if (state_->error) {
            throw Failure(*state_->error);
        }
        state_->builder.check(pipeline_.reflection());
    };
    return guarded(
        [&] { explained(body, [&] { return describe_dispatch(state_ ? state_->label : "", pipeline_.name()); }); });
}

CommandList& CommandList::add(const Dispatch& dispatch) {
    return record([&](Recording& into) {
        unwrap(dispatch.check());
        const DispatchData& data = data_of(dispatch);
        dispatch.state_->hold_in(into);
        into.pipeline = data.pipeline;
        into.arguments = into.store(data.arguments());
        const DispatchOptions options = data.declared.options(dispatch.state_->label);
        if (const auto* counts = std::get_if<CountsBuffer>(&data.size)) {
            into.add_indirect(*counts, options);
        } else {
            this->dispatch(std::get<Groups>(data.size), options);
        }
    });
}

CommandList& CommandList::add_batch(std::span<const Dispatch> dispatches) {
    if (dispatches.empty()) {
        return *this;
    }
    return record([&](Recording& into) {
        const Slice items{into.items.size(), dispatches.size()};
        Declarations declared;
        const auto add_item = [&](const Dispatch& dispatch) {
            unwrap(dispatch.check());
            const DispatchData& first = data_of(dispatches.front());
            const DispatchData& data = data_of(dispatch);
            if (data.pipeline != first.pipeline || !std::holds_alternative<Groups>(data.size)) {
                fail(ErrorCode::invalid_argument, "a batch takes only direct dispatches of one pipeline");
            }
            if (data.declared.empty() != first.declared.empty()) {
                fail(ErrorCode::invalid_argument,
                     "either every dispatch of a batch declares what it uses, or none does");
            }
            dispatch.state_->hold_in(into);
            into.items.push_back({into.store(data.arguments()), std::get<Groups>(data.size)});
            std::ranges::copy(data.declared.sets, std::back_inserter(declared.sets));
            std::ranges::copy(data.declared.buffers, std::back_inserter(declared.buffers));
            std::ranges::copy(data.declared.textures, std::back_inserter(declared.textures));
        };
        for (std::size_t i = 0; i < dispatches.size(); ++i) {
            explained([&] { add_item(dispatches[i]); }, [&] { return fmt::format("item {}", i); });
        }
        into.pipeline = dispatches.front().pipeline_;
        into.commands.emplace_back(
            command::Batch{into.store(declared.options(dispatches.front().state_->label)), items});
    });
}

}  // namespace ingot
