// The parameters and the size of a dispatch or a node.
#include "capi/calls.hpp"

namespace ingot::capi {
namespace {

/// Calls `edit` with the `Dispatch` or the `Node`.
template <class Edit>
ingot_status edit_dispatch(ingot_dispatch dispatch, const Edit& edit) {
    return call([&] { std::visit(edit, get<DispatchObject>(dispatch)->call); });
}

/// A buffer or a texture, as a dispatch or a node takes it.
template <class Call, class Object>
auto taken_by(const Call& /*call*/, const Object& object) {
    if constexpr (std::is_same_v<Call, Node>) {
        return object.resource;
    } else {
        return object.owner().handle();
    }
}

Sampler sampler_of(const ingot_sampler* given) {
    const ingot_sampler sampler = options_of(given);
    const auto filter = [](int32_t number) { return choice_of(number, {Filter::linear, Filter::nearest}, "filter"); };
    const auto wrap = [&](int axis) {
        return choice_of(sampler.wrap[axis], {Wrap::clamp, Wrap::repeat, Wrap::mirror, Wrap::border},
                         "mode of wrapping");
    };
    using enum Compare;
    return {filter(sampler.filter),
            filter(sampler.mip_filter),
            {wrap(0), wrap(1), wrap(2)},
            choice_of(sampler.border,
                      {BorderColor::transparent_black, BorderColor::opaque_black, BorderColor::opaque_white},
                      "border colour"),
            choice_of(sampler.compare, {less_equal, never, less, equal, greater, not_equal, greater_equal, always},
                      "comparison")};
}

}  // namespace

extern "C" {

INGOT_API ingot_status ingot_dispatch_create(ingot_pipeline pipeline, ingot_dispatch* dispatch) {
    return create(dispatch, [&] { return DispatchObject{Dispatch(*get<ComputePipeline>(pipeline))}; });
}

INGOT_API ingot_status ingot_dispatch_bind(ingot_dispatch dispatch, const char* name, const void* resource) {
    return edit_dispatch(dispatch, [&](auto& own) {
        visit_resource(resource, [&](const auto& object) { own.bind(text_of(name), taken_by(own, object)); });
    });
}

INGOT_API ingot_status ingot_dispatch_bind_sampler(ingot_dispatch dispatch, const char* name,
                                                   const ingot_sampler* sampler) {
    return edit_dispatch(dispatch, [&](auto& own) { own.bind(text_of(name), sampler_of(sampler)); });
}

INGOT_API ingot_status ingot_dispatch_set(ingot_dispatch dispatch, const char* name, const void* data, size_t size) {
    return edit_dispatch(dispatch, [&](auto& own) { own.set(text_of(name), Value(bytes_at(data, size))); });
}

INGOT_API ingot_status ingot_dispatch_set_float(ingot_dispatch dispatch, const char* name, double value) {
    return edit_dispatch(dispatch, [&](auto& own) { own.set(text_of(name), Value(value)); });
}

INGOT_API ingot_status ingot_dispatch_set_integer(ingot_dispatch dispatch, const char* name, int64_t value) {
    return edit_dispatch(dispatch, [&](auto& own) { own.set(text_of(name), Value(value)); });
}

INGOT_API ingot_status ingot_dispatch_set_round(ingot_dispatch node, const char* name, ingot_scheme body) {
    return call([&] {
        const auto own = get<DispatchObject>(node);
        const std::optional<Iteration> round = get<SchemeObject>(body)->round;
        if (!std::holds_alternative<Node>(own->call) || !round) {
            fail(ErrorCode::invalid_argument, "only a node can be set to a round, and only to that of a group's body");
        }
        std::get<Node>(own->call).set(text_of(name), *round);
    });
}

INGOT_API ingot_status ingot_dispatch_uses(ingot_dispatch dispatch, const void* resource, int32_t access) {
    return edit_dispatch(dispatch, [&](auto& own) {
        const Access how =
            choice_of(access, {Access::read_write, Access::read, Access::write, Access::overwrite}, "access");
        if (const AnyObject any = find_object(resource, "resource"); any.as<ResourceSet>() != nullptr) {
            own.uses(any.as<ResourceSet>()->handle(), how);
        } else {
            visit_resource(resource, [&](const auto& object) { own.uses(taken_by(own, object), how); });
        }
    });
}

INGOT_API ingot_status ingot_dispatch_groups(ingot_dispatch dispatch, uint32_t x, uint32_t y, uint32_t z) {
    return edit_dispatch(dispatch, [&](auto& own) { own.groups(x, y, z); });
}

INGOT_API ingot_status ingot_dispatch_threads(ingot_dispatch dispatch, uint64_t x, uint64_t y, uint64_t z) {
    return edit_dispatch(dispatch, [&](auto& own) { own.threads(x, y, z); });
}

INGOT_API ingot_status ingot_dispatch_indirect(ingot_dispatch dispatch, ingot_buffer counts, uint64_t offset) {
    return edit_dispatch(dispatch, [&](auto& own) { own.indirect(taken_by(own, *get<BufferObject>(counts)), offset); });
}

INGOT_API ingot_status ingot_dispatch_indirect_threads(ingot_dispatch dispatch, ingot_buffer counts, uint64_t offset,
                                                       uint32_t axes) {
    return edit_dispatch(
        dispatch, [&](auto& own) { own.indirect_threads(taken_by(own, *get<BufferObject>(counts)), offset, axes); });
}
}

}  // namespace ingot::capi
