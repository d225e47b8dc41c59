#include "backend/resources/pipeline_record.hpp"

#include "slang/compiler.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// `target` is the parameter itself, or a handle in it.
template <class Target>
BindingRule rule_for(const Reflection& reflection, const Parameter& parameter, TypeId id, const Target& target) {
    const DataType& type = reflection.types[id];
    const bool is_array = parameter.kind == ParameterKind::buffer || parameter.kind == ParameterKind::value;
    return {.parameter = &parameter,
            .type = &type,
            .stride = is_array ? type.stride : 0,
            .alignment = reflection.view_alignment(id),
            .least_size = parameter.kind == ParameterKind::broadcast ? type.size : 0,
            .writes = target.access != Access::read,
            .dimensions = target.dimensions,
            .layered = target.layered,
            .cube = target.cube,
            .texel_type =
                channel_type_of((type.kind == TypeKind::sequence ? reflection.types[type.element] : type).scalar)};
}

}  // namespace

void BindingRule::refuse(const BufferRecord& buffer) const {
    buffer.check_fits();
    if (buffer.storage->kind == BufferKind::readback) {
        fail(ErrorCode::type_mismatch, "{} is for readback, so only copies can reach it", buffer.describe());
    }
    if (buffer.storage->kind == BufferKind::broadcast && writes) {
        fail(ErrorCode::type_mismatch, "it can write, but {} was created as read-only (BufferKind::broadcast)",
             buffer.describe());
    }
    if (stride != 0 && buffer.stride != 0 && stride != buffer.stride) {
        fail(ErrorCode::stride_mismatch, "it takes {}-byte elements ({}), but {} was created with stride {}", stride,
             type->name, buffer.describe(), buffer.stride);
    }
    if (buffer.address() % alignment != 0) {
        fail(ErrorCode::misaligned, "{} needs an offset that is a multiple of {}, but {} starts at byte {}", type->name,
             alignment, buffer.describe(),
             buffer.storage->allocation->address() % MemoryPool::alignment + buffer.offset);
    }
    fail(ErrorCode::out_of_range, "it reads {} bytes ({}), but {} has only {}", least_size, type->name,
         buffer.describe(), buffer.size());
}

void BindingRule::check(const TextureRecord& texture, const AdapterInfo& adapter) const {
    const TextureDesc& desc = texture.texels().desc;
    // Vulkan's heap has only one sampled view of each texture.
    const bool takes_faces = desc.cube && layered && !cube && (writes || !takes_index());
    if (desc.dimensions != dimensions || (!takes_faces && (desc.layered != layered || desc.cube != cube))) {
        fail(ErrorCode::type_mismatch, "it takes a {} texture, but {} is {}", describe_shape(dimensions, layered, cube),
             texture.describe(), describe_shape(desc));
    }
    const FormatInfo& format = info_of(desc.format);
    if (texel_type != format.seen_as()) {
        fail(ErrorCode::type_mismatch, "it takes texels of {}, but {} is {}", type->name, texture.describe(),
             format.name);
    }
    if (parameter->has_atomics && (format.channels != 1 || format.bytes != 4)) {
        fail(ErrorCode::type_mismatch, "its atomics need one channel of 32 bits, but {} is {}", texture.describe(),
             format.name);
    }
    if (writes && !texture.texels().image->is_storage()) {
        fail(ErrorCode::unsupported, "it can write, but {} ({}) cannot be a storage image on {}", texture.describe(),
             to_string(desc.format), adapter.name);
    }
    if (loads && !adapter.formats.at(desc.format).load) {
        fail(ErrorCode::unsupported, "it reads a storage image, which {} cannot do for {} ({})", adapter.name,
             texture.describe(), to_string(desc.format));
    }
}

PipelineRecord::PipelineRecord(CompiledShader code, std::shared_ptr<PipelineSource> own_source,
                               const PipelineOrigin& origin, std::unique_ptr<driver::Pipeline> pipeline)
    : PipelineOrigin(origin),
      source(std::move(own_source)),
      accesses(code.analysis.empty() ? ThreadAccesses() : thread_accesses_of(code)),
      name(options.name.empty() ? code.reflection.entry : options.name),
      reflection(std::make_shared<const Reflection>(std::move(code.reflection))),
      arguments(std::move(code.arguments)),
      native(std::move(pipeline)),
      variants(*native, code, options.float_mode, !arguments.images.empty()),
      takes_context(std::ranges::find(arguments.buffers, ArgumentLayout::context, &ArgumentLayout::Buffer::parameter) !=
                    arguments.buffers.end()),
      print_formats(code.print_formats.begin(), code.print_formats.end()) {
    for (const Parameter& parameter : reflection->parameters) {
        if (parameter.kind != ParameterKind::value) {
            bindings.push_back(rule_for(*reflection, parameter, parameter.type, parameter));
            continue;
        }
        if (const DataType& type = reflection->types[parameter.type];
            type.kind == TypeKind::scalar && type.scalar == ScalarType::boolean) {
            for (const ArgumentLayout::Value& run : arguments.values) {
                if (const std::uint32_t into = (4 * parameter.index) - run.source_offset; into < run.size) {
                    bools.push_back({run.source_offset + into, 1, {run.place.block, run.place.offset + into}});
                }
            }
        }
        reflection->for_each_leaf(parameter.type, [&](const DataType& leaf, std::uint32_t offset) {
            if (leaf.kind == TypeKind::handle) {
                handles.push_back(rule_for(*reflection, parameter, leaf.element, leaf));
                handles.back().word = parameter.index + (offset / 4);
            }
        });
    }
    for (const ArgumentLayout::Image& image : arguments.images) {
        bindings[reflection->parameters[image.parameter].index].loads = image.loads;
    }
    has_broadcasts = std::ranges::count(reflection->parameters, ParameterKind::broadcast, &Parameter::kind) != 0;
}

void check_group_size(const Reflection& reflection, const Limits& limits) {
    const auto [x, y, z] = reflection.group_size;
    const auto [max_x, max_y, max_z] = limits.max_group_size;
    if (x > max_x || y > max_y || z > max_z || std::uint64_t{x} * y * z > limits.max_group_threads) {
        fail(ErrorCode::limit_exceeded,
             "\"{}\" has groups of {} x {} x {} threads; the device's limits are {} x {} x {}, and {} in all",
             reflection.entry, x, y, z, max_x, max_y, max_z, limits.max_group_threads);
    }
}

}  // namespace ingot
