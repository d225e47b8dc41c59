// Pipelines and their reflection.
#include "capi/calls.hpp"
#include "support/settings.hpp"

#include <ingot/pack.hpp>

namespace ingot::capi {
namespace {

template <class Parse>
auto parse_each(const char* const* list, const Parse& parse) {
    std::vector<decltype(parse(""))> parsed;
    for (; list != nullptr && *list != nullptr; ++list) {
        parsed.push_back(parse(*list));
    }
    return parsed;
}

ComputePipeline make_pipeline(ingot_device device, ShaderDesc shader, const ingot_pipeline_options* given) {
    const ingot_pipeline_options options = options_of(given);
    shader.options = {
        .search_paths = parse_each(options.search_paths, [](const char* path) { return std::filesystem::path(path); }),
        .defines = parse_each(options.defines, [](const char* text) { return unwrap(parse_define(text)); }),
        .layout = options.std430_layout != 0 ? DataLayout::std430 : DataLayout::c,
        .matrix_layout = options.column_major != 0 ? MatrixLayout::column : MatrixLayout::row,
        .constants = parse_each(options.constants, [](const char* text) { return unwrap(parse_constant(text)); })};
    return unwrap(device_of(device).create_pipeline(
        shader, {.entry = text_of(options.entry),
                 .name = text_of(options.name),
                 .float_mode = choice_of(options.float_mode, {FloatMode::standard, FloatMode::unfused, FloatMode::fast},
                                         "float mode"),
                 .prepare_indirect = options.prepare_indirect != 0,
                 .prepare_batch = options.prepare_batch != 0,
                 .bounds_checks = options.no_bounds_checks == 0,
                 .resident_groups = options.resident_groups,
                 .backward = options.backward != 0,
                 .variant = text_of(options.variant)}));
}

ShaderDesc shader_in(const void* data, std::size_t size) {
    if (size > max_pack_bytes) {
        fail(ErrorCode::limit_exceeded, "{} bytes are past the limit of {} for a pack", size, max_pack_bytes);
    }
    const std::span text = span_of(static_cast<const char*>(data), size);
    return {{text.begin(), text.end()}};
}

template <class T>
const T& element_at(const std::vector<T>& all, std::uint32_t position, const char* noun) {
    if (position >= all.size()) {
        fail(ErrorCode::out_of_range, "there is no {} {}; there are {}", noun, position, all.size());
    }
    return all[position];
}

}  // namespace

extern "C" {

INGOT_API ingot_status ingot_pipeline_load(ingot_device device, const char* path, const ingot_pipeline_options* options,
                                           ingot_pipeline* pipeline) {
    return create(pipeline, [&] { return make_pipeline(device, unwrap(read_shader(text_of(path))), options); });
}

INGOT_API ingot_status ingot_pipeline_create(ingot_device device, const void* data, size_t size,
                                             const ingot_pipeline_options* options, ingot_pipeline* pipeline) {
    return create(pipeline, [&] { return make_pipeline(device, shader_in(data, size), options); });
}

INGOT_API ingot_status ingot_use_pack(const void* data, size_t size) {
    return call([&] { return use_pack(shader_in(data, size)); });
}

INGOT_API ingot_status ingot_pipeline_describe(ingot_pipeline pipeline, ingot_pipeline_info* info) {
    return fill_in(info, [&] {
        const auto own = get<ComputePipeline>(pipeline);
        const Reflection& reflection = own->reflection();
        const auto [x, y, z] = reflection.group_size;
        return ingot_pipeline_info{0,
                                   reflection.entry.c_str(),
                                   {x, y, z},
                                   static_cast<uint32_t>(reflection.parameters.size()),
                                   reflection.types.size()};
    });
}

INGOT_API ingot_status ingot_pipeline_parameter(ingot_pipeline pipeline, uint32_t position,
                                                ingot_parameter_info* info) {
    return fill_in(info, [&] {
        const auto own = get<ComputePipeline>(pipeline);
        const Parameter& parameter = element_at(own->reflection().parameters, position, "parameter");
        return ingot_parameter_info{0,
                                    parameter.name.c_str(),
                                    static_cast<int32_t>(parameter.kind),
                                    parameter.type,
                                    parameter.access != Access::read,
                                    parameter.used};
    });
}

INGOT_API ingot_status ingot_pipeline_type(ingot_pipeline pipeline, uint32_t type, ingot_type_info* info) {
    return fill_in(info, [&] {
        const auto own = get<ComputePipeline>(pipeline);
        const DataType& found = element_at(own->reflection().types, type, "type");
        return ingot_type_info{0,
                               found.name.c_str(),
                               static_cast<int32_t>(found.kind),
                               found.size,
                               found.stride,
                               found.element,
                               found.count + static_cast<uint32_t>(found.fields.size()),
                               found.element_stride};
    });
}

INGOT_API ingot_status ingot_pipeline_field(ingot_pipeline pipeline, uint32_t type, uint32_t position,
                                            ingot_field_info* info) {
    return fill_in(info, [&] {
        const auto own = get<ComputePipeline>(pipeline);
        const Field& field = element_at(element_at(own->reflection().types, type, "type").fields, position, "field");
        return ingot_field_info{0, field.name.c_str(), field.type, field.offset};
    });
}
}

}  // namespace ingot::capi
