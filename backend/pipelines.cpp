#include "backend/pipelines.hpp"

#include "backend/buffers.hpp"
#include "backend/submission.hpp"
#include "slang/compiler.hpp"
#include "slang/source_files.hpp"
#include "support/exit_gate.hpp"

namespace ingot {
namespace {

std::shared_ptr<const PipelineRecord> build(DeviceCore& device, const std::shared_ptr<PipelineSource>& source) {
    const ExitDelay delay;
    const ShaderDesc& shader = *source->shader;
    const PipelineOptions& options = source->options;
    CompileTarget target = device.native->target();
    target.checked = device.desc.checked;
    if (shader.is_file) {
        source->files[shader.path.string()] = hash_of(shader.source);
    }
    CompiledShader compiled = compile(shader, target, options, source->files);
    check_group_size(compiled.reflection, device.adapter.limits);
    if (compiled.reflection.uses_handles) {
        ensure_slot_table(device);
    }
    std::unique_ptr<driver::Pipeline> native;
    const auto load = [&] {
        native = unwrap(device.native->create_pipeline(compiled, options));
        if (options.prepare_indirect) {
            unwrap(native->prepare(driver::LaunchMode::indirect));
        }
        if (options.prepare_batch) {
            unwrap(native->prepare(driver::LaunchMode::batch));
        }
    };
    explained([&] { with_memory(device, compiled.code.size(), "its code", load); },
              [&] {
                  return fmt::format("pipeline \"{}\"",
                                     options.name.empty() ? compiled.reflection.entry : options.name);
              });
    return std::make_shared<const PipelineRecord>(std::move(compiled), source, std::move(native));
}

/// All that dispatches which were recorded for a pipeline rely on, with a line for each parameter.
std::vector<std::string> interface_of(const Reflection& reflection) {
    const auto [x, y, z] = reflection.group_size;
    std::vector<std::string> lines{fmt::format("groups of {} x {} x {}", x, y, z)};
    for (const Parameter& parameter : reflection.parameters) {
        std::string& line =
            lines.emplace_back(fmt::format("parameter \"{}\"\n{}", parameter.name, static_cast<int>(parameter.kind)));
        const auto add_type = [&](const auto& self, TypeId id) -> void {
            const DataType& type = reflection.types[id];
            line += fmt::format(" {} {}", type.name, type.size);
            for (const Field& field : type.fields) {
                line += " " + field.name;
                self(self, field.type);
            }
            if (type.kind == TypeKind::sequence) {
                self(self, type.element);
            }
        };
        if (parameter.kind == ParameterKind::value || parameter.kind == ParameterKind::broadcast) {
            add_type(add_type, parameter.type);
        }
    }
    lines.emplace_back("no more parameters");
    return lines;
}

void reload(DeviceCore& device, PipelineHandle handle, const PipelineRecord& old) {
    PipelineSource& source = *old.source;
    source.files.clear();
    if (source.shader->is_file) {
        source.files[source.shader->path.string()] = "";
        ShaderDesc edited = *source.shader;
        edited.source = read_source(edited.folder / edited.path);
        source.shader = std::make_shared<const ShaderDesc>(std::move(edited));
    }
    // A list that was prepared for the old code may be about to be submitted.
    source.options.prepare_indirect = source.options.prepare_batch = true;
    const std::shared_ptr<const PipelineRecord> fresh = build(device, old.source);
    const std::vector<std::string> before = interface_of(*old.reflection);
    const std::vector<std::string> after = interface_of(*fresh->reflection);
    if (const auto [was, is] = std::ranges::mismatch(before, after); before != after) {
        fail(ErrorCode::type_mismatch, "the edit changes what it takes, from {} to {}; that needs a new pipeline",
             was->substr(0, was->find('\n')), is->substr(0, is->find('\n')));
    }
    const DeviceLock lock(device);
    if (device.pipelines.contains(handle)) {
        device.defer(device.pipelines.replace(handle, fresh));
        ++device.reloads;
        ++device.epoch;
    }
}

}  // namespace

PipelineHandle create_pipeline(DeviceCore& device, ShaderHandle shader, const PipelineOptions& options) {
    const auto source = std::make_shared<PipelineSource>(
        PipelineSource{locked(device, [&] { return device.shaders.get(shader); }), options, {}});
    const std::shared_ptr<const PipelineRecord> record = build(device, source);
    return locked(device, [&] { return device.pipelines.insert(record); });
}

std::uint32_t reload_pipelines(DeviceCore& device) {
    const std::scoped_lock turn(device.reload_mutex);
    Dependencies now;
    const auto has_changed = [&](const PipelineSource& source) {
        return std::ranges::any_of(source.files, [&](const auto& file) {
            const std::string path = source.shader->folder / file.first;
            return (now.contains(path) ? now[path] : now[path] = hash_of_file(path)) != file.second;
        });
    };
    std::uint32_t reloaded = 0;
    std::optional<Error> error;
    for (const PipelineHandle handle : locked(device, [&] { return device.pipelines.handles(); })) {
        const auto old =
            locked(device, [&] { return device.pipelines.contains(handle) ? device.pipelines.get(handle) : nullptr; });
        if (!old || !has_changed(*old->source)) {
            continue;
        }
        if (const Result<void> done = guarded([&] { reload(device, handle, *old); })) {
            ++reloaded;
        } else if (const Error& cause = done.error();
                   !error || error->message.find(cause.message) == std::string::npos) {
            error = {error.value_or(cause).code,
                     fmt::format("{}pipeline \"{}\" keeps its old code: {}", error ? error->message + "\n" : "",
                                 old->name, cause.message)};
        }
    }
    if (error) {
        throw Failure(*error);
    }
    return reloaded;
}

}  // namespace ingot
