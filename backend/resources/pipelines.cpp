#include "backend/resources/pipelines.hpp"

#include "slang/compiler.hpp"
#include "slang/packs_in_use.hpp"
#include "support/exit_gate.hpp"
#include "support/source_files.hpp"

namespace ingot {
namespace {

/// All that dispatches which were recorded for a pipeline rely on, with a line for each parameter.
std::vector<std::string> interface_of(const Reflection& reflection) {
    const auto [x, y, z] = reflection.group_size;
    std::vector<std::string> lines{fmt::format("groups of {} x {} x {}", x, y, z)};
    for (const Parameter& parameter : reflection.parameters) {
        std::string& line =
            lines.emplace_back(fmt::format("parameter \"{}\"\n{}", parameter.name, static_cast<int>(parameter.kind)));
        line += parameter.table_length != 0 ? " table" : "";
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

}  // namespace

CompileTarget Pipelines::target() const {
    CompileTarget own = native_.target();
    own.checked = resources_.device().desc.checked;
    return own;
}

PipelineHandle Pipelines::create(ShaderHandle shader, const PipelineOptions& options) {
    const auto source = std::make_shared<PipelineSource>();
    source->shader = resources_.share(resources_.read(), shader);
    source->options = options;
    std::shared_ptr<const PipelineRecord> record = build(source);
    source->publish(record->reflection);
    return resources_.add(std::move(record));
}

PipelineHandle Pipelines::create_fused(std::vector<FusedPart> parts, const PipelineOptions& options) {
    const ExitDelay delay;
    // It has no files to watch. A reload of a part makes the graphs ask for another kernel.
    const auto source = std::make_shared<PipelineSource>();
    source->options = options;
    return resources_.add(load(compile_fused(std::move(parts), target()), source, {nullptr, options}));
}

std::shared_ptr<const PipelineRecord> Pipelines::build(const std::shared_ptr<PipelineSource>& source) {
    const ExitDelay delay;
    const ShaderDesc& shader = *source->shader;
    if (shader.is_file) {
        source->files[shader.path.string()] = hash_of(shader.source);
    }
    if (!is_pack(shader)) {
        return load(compile(shader, target(), source->options, source->files), source,
                    {source->shader, source->options});
    }
    // A fused kernel's job holds a copy of each part's source.
    PipelineOrigin origin{std::make_shared<ShaderDesc>(ShaderDesc{std::string(pack_magic)}), source->options,
                          open_pack(source->shader)};
    const PackedProgram& program = origin.pack->choose(source->options);
    origin.options.float_mode = program.options.float_mode;
    origin.options.bounds_checks = program.options.bounds_checks;
    origin.options.resident_groups = program.options.resident_groups;
    return load(origin.pack->code_of(program, target()), source, origin);
}

std::shared_ptr<const PipelineRecord> Pipelines::load(CompiledShader compiled,
                                                      const std::shared_ptr<PipelineSource>& source,
                                                      const PipelineOrigin& origin) {
    const PipelineOptions& options = origin.options;
    check_group_size(compiled.reflection, resources_.device().adapter.limits);
    if (compiled.reflection.uses_handles) {
        buffers_.ensure_slot_table();
    }
    const std::string name = options.name.empty() ? compiled.reflection.entry : options.name;
    const auto create = [&] {
        std::unique_ptr<driver::Pipeline> native;
        memory_.with_memory(compiled.code.size(), "its code",
                            [&] { native = unwrap(native_.create_pipeline(compiled, options)); });
        auto record = std::make_shared<const PipelineRecord>(std::move(compiled), source, origin, std::move(native));
        if (options.prepare_indirect) {
            prepare({record, driver::LaunchMode::indirect});
        }
        if (options.prepare_batch) {
            prepare({record, driver::LaunchMode::batch});
        }
        return record;
    };
    return explained(create, [&] { return fmt::format("pipeline \"{}\"", name); });
}

void Pipelines::prepare(const MissingVariant& missing) {
    memory_.with_memory(0, "a pipeline's code", [&] { missing.pipeline->variants.prepare(missing.variant); });
}

void Pipelines::reload(PipelineHandle handle, const PipelineRecord& old) {
    PipelineSource& source = *old.source;
    source.files.clear();
    if (source.shader->is_file) {
        source.files[source.shader->path.string()] = "";
        ShaderDesc edited = *source.shader;
        edited.source = read_source(edited.folder / edited.path);
        source.shader = std::make_shared<const ShaderDesc>(std::move(edited));
    }
    // So that the next frame does not stop to compile.
    source.options.prepare_indirect = old.variants.has(driver::LaunchMode::indirect);
    source.options.prepare_batch = old.variants.has(driver::LaunchMode::batch);
    std::shared_ptr<const PipelineRecord> fresh = build(old.source);
    const std::vector<std::string> before = interface_of(*old.reflection);
    const std::vector<std::string> after = interface_of(*fresh->reflection);
    if (const auto [was, is] = std::ranges::mismatch(before, after); before != after) {
        fail(ErrorCode::type_mismatch, "the edit changes what it takes, from {} to {}; that needs a new pipeline",
             was->substr(0, was->find('\n')), is->substr(0, is->find('\n')));
    }
    source.publish(fresh->reflection);
    resources_.replace(handle, std::move(fresh));
    ++reloads_;
}

std::uint32_t Pipelines::reload_changed() {
    const std::scoped_lock turn(reload_mutex_);
    Dependencies now;
    const auto has_changed = [&](const PipelineSource& source) {
        return std::ranges::any_of(source.files, [&](const auto& file) {
            const std::string path = source.shader->folder / file.first;
            return (now.contains(path) ? now[path] : now[path] = hash_of_file(path)) != file.second;
        });
    };
    std::uint32_t reloaded = 0;
    std::optional<Error> error;
    const auto record_of = [&](PipelineHandle handle) {
        const ReadLock lock = resources_.read();
        return resources_.contains(lock, handle) ? resources_.share(lock, handle) : nullptr;
    };
    const std::vector<PipelineHandle> handles = resources_.pipelines(resources_.read());
    for (const PipelineHandle handle : handles) {
        const std::shared_ptr<const PipelineRecord> old = record_of(handle);
        if (!old || !has_changed(*old->source)) {
            continue;
        }
        if (const Result<void> done = guarded([&] { reload(handle, *old); })) {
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
