// Schemes, their pairs, and their traffic with the host.
#include "capi/calls.hpp"

namespace ingot::capi {
namespace {

Scheme scheme_of(ingot_scheme scheme) { return get<SchemeObject>(scheme)->scheme; }

/// The body is a scheme that the group includes, so that it can be filled in later. `add` takes the outer scheme and
/// the group's callback.
template <class Add>
ingot_status add_group(ingot_scheme scheme, ingot_scheme* body, const Add& add) {
    return create(body, [&] {
        Scheme outer = scheme_of(scheme);
        const Scheme inner(outer.device());
        return SchemeObject{inner, add(outer, [&](const Repeat&) { outer.include(inner); }).index()};
    });
}

PingPong pair_of(const BufferObject& first, const BufferObject& second) {
    if (first.transient) {
        return second.transient ? PingPong(*first.transient, *second.transient)
                                : PingPong(*first.transient, second.owner());
    }
    return second.transient ? PingPong(first.owner(), *second.transient) : PingPong(first.owner(), second.owner());
}

PingPong pair_of(const TextureObject& first, const TextureObject& second) { return {first.owner(), second.owner()}; }

template <class Object, class Handle>
ingot_status create_pair(Handle first, Handle second, ingot_pair* pair, Handle* current, Handle* next) {
    for (Handle* side : {current, next}) {
        if (side != nullptr) {
            *side = nullptr;
        }
    }
    return create(pair, [&] {
        required(current);
        required(next);
        PingPong made = pair_of(*get<Object>(first), *get<Object>(second));
        *current = static_cast<Handle>(add(Object{made.current()}));
        *next = static_cast<Handle>(add(Object{made.next()}));
        return made;
    });
}

}  // namespace

extern "C" {

INGOT_API ingot_status ingot_scheme_create(ingot_device device, const ingot_scheme_options* options,
                                           ingot_scheme* scheme) {
    return create(scheme, [&] {
        const ingot_scheme_options own = options_of(options);
        const auto context =
            own.context != nullptr ? std::optional(get<ContextObject>(own.context)->context) : std::nullopt;
        return SchemeObject{
            Scheme(device_of(device), {text_of(own.name), context, own.timing != 0, own.no_fusion == 0})};
    });
}

INGOT_API ingot_status ingot_scheme_node(ingot_scheme scheme, const char* name, ingot_pipeline pipeline,
                                         ingot_dispatch* node) {
    return create(node, [&] {
        return DispatchObject{scheme_of(scheme).node(text_of(name), *get<ComputePipeline>(pipeline), {})};
    });
}

INGOT_API ingot_status ingot_scheme_include(ingot_scheme scheme, ingot_scheme other) {
    return call([&] { scheme_of(scheme).include(scheme_of(other)); });
}

INGOT_API ingot_status ingot_scheme_repeat(ingot_scheme scheme, uint32_t count, ingot_scheme* body) {
    return add_group(scheme, body, [&](Scheme& outer, const auto& fill) { return outer.repeat(count, fill); });
}

INGOT_API ingot_status ingot_scheme_repeat_indirect(ingot_scheme scheme, ingot_buffer count, uint64_t offset,
                                                    uint32_t max, ingot_scheme* body) {
    return add_group(scheme, body, [&](Scheme& outer, const auto& fill) {
        return outer.repeat(GpuCount(get<BufferObject>(count)->resource, offset, max), fill, {});
    });
}

INGOT_API ingot_status ingot_scheme_repeat_while(ingot_scheme scheme, ingot_buffer flag, uint64_t offset, uint32_t max,
                                                 ingot_scheme* body) {
    return add_group(scheme, body, [&](Scheme& outer, const auto& fill) {
        return outer.repeat_while(GpuFlag(get<BufferObject>(flag)->resource, offset), max, fill, {});
    });
}

INGOT_API ingot_status ingot_scheme_transient(ingot_scheme scheme, uint64_t size, uint32_t stride,
                                              ingot_buffer* transient) {
    return create(transient, [&] {
        const Transient made = scheme_of(scheme).transient({size, stride});
        return BufferObject{made, {}, made};
    });
}

INGOT_API ingot_status ingot_scheme_wait_for_fusion(ingot_scheme scheme) {
    return call([&] { return scheme_of(scheme).wait_for_fusion(); });
}

INGOT_API ingot_status ingot_scheme_submit(ingot_scheme scheme, const ingot_submit_sync* sync,
                                           ingot_submission* submission) {
    const auto submit = [&] { return scheme_of(scheme).submit(sync_of(sync)); };
    return submission != nullptr ? create(submission, [&] { return SubmissionObject{unwrap(submit())}; })
                                 : call(submit);
}

INGOT_API ingot_status ingot_pair_of_buffers(ingot_buffer first, ingot_buffer second, ingot_pair* pair,
                                             ingot_buffer* current, ingot_buffer* next) {
    return create_pair<BufferObject>(first, second, pair, current, next);
}

INGOT_API ingot_status ingot_pair_of_textures(ingot_texture first, ingot_texture second, ingot_pair* pair,
                                              ingot_texture* current, ingot_texture* next) {
    return create_pair<TextureObject>(first, second, pair, current, next);
}

INGOT_API ingot_status ingot_scheme_swap(ingot_scheme scheme, ingot_pair pair) {
    return call([&] { scheme_of(scheme).swap(*get<PingPong>(pair)); });
}

INGOT_API ingot_status ingot_scheme_deposit(ingot_scheme scheme, ingot_buffer buffer, ingot_deposit* deposit) {
    return create(deposit, [&] { return scheme_of(scheme).deposit(get<BufferObject>(buffer)->resource); });
}

INGOT_API ingot_status ingot_deposit_write_at(ingot_deposit deposit, const void* data, size_t size, uint64_t offset) {
    return call([&] { return get<Deposit>(deposit)->write_at(bytes_at(data, size), offset); });
}

INGOT_API ingot_status ingot_scheme_withdraw(ingot_scheme scheme, const void* resource, ingot_withdrawal* withdrawal) {
    return create(withdrawal, [&] {
        const AnyObject any = find_object(resource, "buffer or texture");
        const TextureObject* texture = any.as<TextureObject>();
        return texture != nullptr ? scheme_of(scheme).withdraw_texture(texture->resource)
                                  : scheme_of(scheme).withdraw(get<BufferObject>(resource)->resource);
    });
}

INGOT_API ingot_status ingot_withdrawal_read(ingot_withdrawal withdrawal, ingot_submission submission, void* data,
                                             size_t size) {
    return call([&] {
        const std::span<std::byte> bytes = bytes_at(data, size);
        const auto source = get<Withdrawal>(withdrawal);
        const auto own = get<SubmissionObject>(submission);
        if (!own->unread.contains(withdrawal)) {
            own->unread.emplace(withdrawal, unwrap<Claim>(source->claim(own->submission)));
        }
        unwrap(own->unread.at(withdrawal).read(bytes));
        own->unread.erase(withdrawal);
    });
}

INGOT_API ingot_status ingot_submission_value(ingot_submission submission, uint64_t* value) {
    return answer(value, [&] { return get<SubmissionObject>(submission)->submission.value(); });
}

INGOT_API ingot_status ingot_submission_wait(ingot_submission submission, uint64_t timeout_nanoseconds) {
    return call([&] { return get<SubmissionObject>(submission)->submission.wait(timeout_of(timeout_nanoseconds)); });
}

INGOT_API ingot_status ingot_submission_trace(ingot_submission submission, const char** json) {
    return answer(json, [&] {
        const auto own = get<SubmissionObject>(submission);
        if (own->trace.empty()) {
            own->trace = unwrap(perfetto_trace({&own->submission, 1}));
        }
        return own->trace.c_str();
    });
}
}

}  // namespace ingot::capi
