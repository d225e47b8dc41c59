#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/header.hpp"
#include "cli/json.hpp"
#include "cli/subcommands.hpp"
#include "support/pending_file.hpp"

#include <ingot/compiler.hpp>
#include <ingot/pack.hpp>

namespace ingot::cli {
namespace {

std::string name_of(ParameterKind kind) {
    switch (kind) {
        case ParameterKind::buffer: return "buffer";
        case ParameterKind::byte_buffer: return "byte_buffer";
        case ParameterKind::broadcast: return "broadcast";
        case ParameterKind::texture: return "texture";
        case ParameterKind::sampler: return "sampler";
        case ParameterKind::value: break;
    }
    return "value";
}

Json describe(const Reflection& reflection, const Parameter& parameter) {
    const DataType& type = reflection.types[parameter.type];
    const Access access =
        type.kind == TypeKind::handle && parameter.kind == ParameterKind::value ? type.access : parameter.access;
    Json json{{"name", parameter.name},
              {"kind", name_of(parameter.kind)},
              {"type", parameter.kind == ParameterKind::sampler ? "SamplerState" : type.name},
              {"access", access == Access::read ? "read" : "read_write"}};
    if (parameter.kind == ParameterKind::value) {
        json["first_word"] = parameter.index;
        json["words"] = parameter.words;
    } else {
        json["binding"] = parameter.index;
    }
    if (parameter.kind == ParameterKind::buffer) {
        json["stride"] = type.stride;
    }
    if (parameter.kind == ParameterKind::texture) {
        json["dimensions"] = parameter.dimensions;
        json["layered"] = parameter.layered;
        json["cube"] = parameter.cube;
    }
    if (parameter.table_length != 0) {
        json["table_length"] = parameter.table_length;
    }
    json["used"] = parameter.used;
    return json;
}

Json describe_struct(const Reflection& reflection, TypeId id) {
    const DataType& type = reflection.types[id];
    Json fields = Json::array();
    for (const Field& field : type.fields) {
        fields.push_back({{"name", field.name},
                          {"type", reflection.types[field.type].name},
                          {"offset", field.offset},
                          {"size", reflection.types[field.type].size}});
    }
    return {{"name", type.name},
            {"size", type.size},
            {"alignment", type.alignment},
            {"stride", type.stride},
            {"fields", fields}};
}

Json describe(const CompiledShader& shader) {
    const Reflection& reflection = shader.reflection;
    Json parameters = Json::array();
    for (const Parameter& parameter : reflection.parameters) {
        parameters.push_back(describe(reflection, parameter));
    }
    Json structs = Json::array();
    for (TypeId id = 0; id < reflection.types.size(); ++id) {
        if (reflection.types[id].kind == TypeKind::structure) {
            structs.push_back(describe_struct(reflection, id));
        }
    }
    return {{"entry", reflection.entry},
            {"symbol", shader.symbol},
            {"group_size", reflection.group_size},
            {"binding_count", reflection.binding_count},
            {"word_count", reflection.word_count},
            {"uses_handles", reflection.uses_handles},
            {"not_portable", reflection.not_portable},
            {"parameters", parameters},
            {"structs", structs}};
}

void check_destination(const CompileArguments& arguments) {
    if (!arguments.output.empty()) {
        if (std::error_code ignored; std::filesystem::equivalent(arguments.output, arguments.shader.path, ignored)) {
            fail<UsageError>("-o {} would overwrite the shader", arguments.output.string());
        }
        os::PendingFile::check_writable(arguments.output);
        return;
    }
    const bool binary = arguments.target.format == Target::cubin || arguments.target.format == Target::spirv;
    if (binary && !arguments.reflect && !arguments.header && output_is_terminal()) {
        fail<UsageError>("this target is binary and standard output is a terminal; give -o FILE, or redirect it");
    }
}

/// Types are laid out alike for all targets.
Reflection reflect_entry(const ShaderDesc& source, const PipelineOptions& options) {
    Result<CompiledShader> shader = compile_shader(source, {Target::spirv}, options);
    if (!shader && shader.error().code == ErrorCode::unsupported) {
        if (Result<CompiledShader> other =
                compile_shader(source, {is_pack(source) ? Target::ptx : Target::cuda}, options)) {
            shader = std::move(other);
        }
    }
    return unwrap(std::move(shader)).reflection;
}

/// Of the entry point that was named, or else of every one.
std::vector<Reflection> reflect_entries(const ShaderDesc& source, PipelineOptions options) {
    std::vector<Reflection> all;
    for (const std::string& entry : options.entry.empty() ? unwrap(entry_points(source)) : std::vector{options.entry}) {
        options.entry = entry;
        all.push_back(reflect_entry(source, options));
    }
    return all;
}

}  // namespace

void execute(const CompileArguments& arguments) {
    check_destination(arguments);
    const ShaderDesc source = unwrap(read_shader(arguments.shader.path, arguments.shader.options));
    if (arguments.header) {
        const std::string header = header_of(reflect_entries(source, arguments.shader.pipeline), arguments.shader.path);
        const std::span bytes = std::as_bytes(std::span(header));
        arguments.output.empty() ? write_output(bytes) : save_file(arguments.output, bytes);
        return;
    }
    const CompiledShader shader = unwrap(compile_shader(source, arguments.target, arguments.shader.pipeline));
    if (!arguments.output.empty()) {
        save_file(arguments.output, shader.code);
    }
    if (arguments.reflect) {
        write_json(describe(shader));
    } else if (arguments.output.empty()) {
        write_output(shader.code);
    }
}

}  // namespace ingot::cli
