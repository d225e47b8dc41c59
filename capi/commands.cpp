// Lists, and the commands that lists and schemes both take.
#include "capi/calls.hpp"

namespace ingot::capi {
namespace {

template <class ToList, class ToScheme>
ingot_status add_command(const void* to, const ToList& to_list, const ToScheme& to_scheme) {
    return call([&] {
        constexpr const char* wanted = "list or scheme";
        const AnyObject any = find_object(to, wanted);
        if (CommandList* list = any.as<CommandList>()) {
            to_list(*list);
        } else if (SchemeObject* own = any.as<SchemeObject>()) {
            to_scheme(own->scheme);
        } else {
            any.refuse(wanted);
        }
    });
}

Resource operand_of(ingot_buffer buffer) { return get<BufferObject>(buffer)->resource; }
Resource operand_of(ingot_texture texture) { return get<TextureObject>(texture)->resource; }

Dispatch& loose_dispatch(DispatchObject& object) {
    auto* own = std::get_if<Dispatch>(&object.call);
    if (own == nullptr) {
        fail(ErrorCode::type_mismatch,
             "the dispatch is a node of a scheme; ingot_dispatch_create makes one that can be added");
    }
    return *own;
}

}  // namespace

extern "C" {

INGOT_API ingot_status ingot_add_batch(const void* to, const ingot_dispatch* dispatches, size_t count) {
    const auto items = [&] {
        std::vector<Dispatch> all;
        for (ingot_dispatch each : span_of(dispatches, count)) {
            all.push_back(loose_dispatch(*get<DispatchObject>(each)));
        }
        return all;
    };
    return add_command(
        to, [&](CommandList& list) { list.add_batch(items()); },
        [&](Scheme& scheme) { scheme.batch("batch", items(), {}); });
}

INGOT_API ingot_status ingot_add_fill(const void* to, ingot_buffer buffer, uint32_t pattern, uint64_t offset,
                                      uint64_t size) {
    return add_command(
        to, [&](CommandList& list) { list.fill(buffer_of(buffer), pattern, offset, size); },
        [&](Scheme& scheme) { scheme.fill("fill", operand_of(buffer), pattern, offset, size, {}); });
}

INGOT_API ingot_status ingot_add_copy(const void* to, ingot_buffer source, uint64_t source_offset,
                                      ingot_buffer destination, uint64_t destination_offset, uint64_t size) {
    return add_command(
        to,
        [&](CommandList& list) {
            list.copy(buffer_of(source), source_offset, buffer_of(destination), destination_offset, size);
        },
        [&](Scheme& scheme) {
            scheme.copy("copy", operand_of(source), source_offset, operand_of(destination), destination_offset, size,
                        {});
        });
}

INGOT_API ingot_status ingot_add_clear_texture(const void* to, ingot_texture texture, const double color[4]) {
    const auto own = [&] { return color != nullptr ? Color{color[0], color[1], color[2], color[3]} : Color{}; };
    return add_command(
        to, [&](CommandList& list) { list.clear_texture(texture_of(texture), own()); },
        [&](Scheme& scheme) { scheme.clear_texture("clear", operand_of(texture), own(), {}, {}); });
}

INGOT_API ingot_status ingot_add_copy_texture(const void* to, ingot_texture source, ingot_texture destination) {
    return add_command(
        to, [&](CommandList& list) { list.copy_texture(texture_of(source), texture_of(destination)); },
        [&](Scheme& scheme) { scheme.copy_texture("copy", operand_of(source), operand_of(destination), {}, {}, {}); });
}

INGOT_API ingot_status ingot_add_copy_to_texture(const void* to, ingot_buffer source, uint64_t offset,
                                                 ingot_texture destination, const ingot_texture_region* region) {
    return add_command(
        to,
        [&](CommandList& list) {
            list.copy_to_texture(buffer_of(source), texture_of(destination), region_of(region), {offset});
        },
        [&](Scheme& scheme) {
            scheme.copy_to_texture("copy", operand_of(source), operand_of(destination), region_of(region), {offset},
                                   {});
        });
}

INGOT_API ingot_status ingot_add_copy_from_texture(const void* to, ingot_texture source,
                                                   const ingot_texture_region* region, ingot_buffer destination,
                                                   uint64_t offset) {
    return add_command(
        to,
        [&](CommandList& list) {
            list.copy_from_texture(texture_of(source), buffer_of(destination), region_of(region), {offset});
        },
        [&](Scheme& scheme) {
            scheme.copy_from_texture("copy", operand_of(source), operand_of(destination), region_of(region), {offset},
                                     {});
        });
}

INGOT_API ingot_status ingot_list_create(ingot_list* list) {
    return create(list, [] { return CommandList(); });
}

INGOT_API ingot_status ingot_list_reset(ingot_list list) {
    return call([&] { get<CommandList>(list)->reset(); });
}

INGOT_API ingot_status ingot_list_add(ingot_list list, ingot_dispatch dispatch) {
    return call([&] { get<CommandList>(list)->add(loose_dispatch(*get<DispatchObject>(dispatch))); });
}

INGOT_API ingot_status ingot_list_write(ingot_list list, ingot_buffer buffer, uint64_t offset, const void* data,
                                        size_t size) {
    return call([&] { get<CommandList>(list)->write(buffer_of(buffer), offset, bytes_at(data, size)); });
}

INGOT_API ingot_status ingot_list_submit(ingot_list list, const void* on, const ingot_submit_sync* sync,
                                         uint64_t* value) {
    return call([&] {
        const AnyObject any = find_object(on, "context or device");
        const Context context = any.as<DeviceObject>() != nullptr ? any.as<DeviceObject>()->device.context()
                                                                  : get<ContextObject>(on)->context;
        const TimelineValue given = unwrap(context.submit(*get<CommandList>(list), sync_of(sync)));
        if (value != nullptr) {
            *value = given;
        }
    });
}
}

}  // namespace ingot::capi
