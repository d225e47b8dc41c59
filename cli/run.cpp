#include "cli/arrays.hpp"
#include "cli/failure.hpp"
#include "cli/files.hpp"
#include "cli/subcommands.hpp"
#include "cli/textures.hpp"
#include "cli/values.hpp"
#include "support/pending_file.hpp"
#include "support/text.hpp"

#include <ingot/device.hpp>
#include <ingot/dispatch.hpp>

#include <algorithm>
#include <list>

namespace ingot::cli {
namespace {

/// One `--bind`.
struct Bound {
    std::string name;
    ParameterPart part;
    Contents contents;
    /// None of these for a value or a broadcast.
    std::optional<Buffer> buffer;
    std::optional<Texture> texture;
    std::optional<Sampler> sampler;
};

ParameterPart find_parameter(const Reflection& reflection, const std::string& name) {
    if (const auto part = reflection.find(name)) {
        return *part;
    }
    std::vector<std::string> names;
    for (const Parameter& parameter : reflection.parameters) {
        names.push_back(parameter.name);
        if (parameter.kind == ParameterKind::value || parameter.kind == ParameterKind::broadcast) {
            for (const Field& field : reflection.types[parameter.type].fields) {
                names.push_back(parameter.name + "." + field.name);
            }
        }
    }
    fail("there is no parameter \"{}\"; {} has {}", name, reflection.entry,
         names.empty() ? "none" : comma_separated(names));
}

bool is_buffer(const ParameterPart& part) {
    return part.parameter->kind == ParameterKind::buffer || part.parameter->kind == ParameterKind::byte_buffer;
}

Destination destination_of(const Reflection& reflection, const ParameterPart& part) {
    const ParameterKind kind = part.parameter->kind;
    if (is_buffer(part)) {
        return {&reflection, part.type, kind == ParameterKind::buffer ? Quantity::many : Quantity::bytes};
    }
    if (const DataType& type = reflection.types[part.type]; type.kind == TypeKind::handle) {
        return {&reflection, type.element, Quantity::many};
    }
    return {&reflection, part.type, Quantity::one};
}

bool overlap(const Reflection& reflection, const ParameterPart& a, const ParameterPart& b) {
    const auto end = [&](const ParameterPart& part) {
        return part.offset + (part.parameter->table_length != 0 ? 4 : reflection.types[part.type].size);
    };
    return a.parameter == b.parameter && a.offset < end(b) && b.offset < end(a);
}

Buffer upload(const Device& device, const std::string& name, Contents& contents) {
    const std::size_t stride = contents.destination.quantity == Quantity::bytes ? 0 : contents.element.stride;
    Buffer buffer = unwrap(
        device.create_buffer({.size = contents.size(), .stride = static_cast<std::uint32_t>(stride), .name = name}));
    if (const Bytes bytes = std::exchange(contents.bytes, {}); !bytes.empty()) {
        unwrap(buffer.write(std::span(bytes)));
    }
    return buffer;
}

std::vector<Bound> load_binds(const Device& device, const Reflection& reflection,
                              const std::vector<BindArgument>& binds) {
    std::vector<Bound> all;
    for (const BindArgument& bind : binds) {
        Bound bound{.name = bind.name, .part = find_parameter(reflection, bind.name)};
        for (const Bound& earlier : all) {
            if (overlap(reflection, earlier.part, bound.part)) {
                fail(R"(parameter "{}" is bound twice: it overlaps "{}")", bind.name, earlier.name);
            }
        }
        about(fmt::format("parameter \"{}\"", bind.name), [&] {
            if (dimensions_of(reflection, bound.part) != 0) {
                bound.texture = load_texture(device, bind, reflection, bound.part, bound.contents);
                return;
            }
            if (bound.part.parameter->kind == ParameterKind::sampler) {
                bound.sampler = parse_sampler(bind);
                return;
            }
            bound.contents = load_value(bind, destination_of(reflection, bound.part));
            if (bound.contents.destination.quantity != Quantity::one) {
                bound.buffer = upload(device, bind.name, bound.contents);
            }
        });
        all.push_back(std::move(bound));
    }
    return all;
}

Dispatch make_dispatch(const ComputePipeline& pipeline, const std::vector<Bound>& all, const RunArguments& arguments) {
    Dispatch dispatch(pipeline);
    for (const Bound& bound : all) {
        if (bound.sampler) {
            dispatch.bind(bound.name, *bound.sampler);
        } else if (bound.part.parameter->kind == ParameterKind::texture) {
            dispatch.bind(bound.name, *bound.texture);
        } else if (!bound.buffer && !bound.texture) {
            dispatch.set(bound.name, bound.contents.bytes);
        } else if (is_buffer(bound.part)) {
            dispatch.bind(bound.name, *bound.buffer);
        } else {
            // `bind` would take the buffer for the contents of a constant buffer that holds only a handle.
            const BindlessIndex index =
                unwrap(bound.buffer ? bound.buffer->bindless_index() : bound.texture->bindless_index());
            dispatch.set(bound.name, std::as_bytes(std::span(&index, 1)));
        }
    }
    const auto [x, y, z] = arguments.size;
    if (arguments.size_in_threads) {
        dispatch.threads(x, y, z);
    } else {
        dispatch.groups(static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y), static_cast<std::uint32_t>(z));
    }
    if (const Result<void> checked = dispatch.check(); !checked) {
        fail("{}{}", checked.error().message,
             checked.error().code == ErrorCode::missing_binding ? "; add --bind NAME=VALUE for it" : "");
    }
    return dispatch;
}

/// Reads a buffer back the first time that it is asked for.
const Contents& result_of(std::vector<Bound>& all, const std::string& name) {
    Bound& bound = *std::ranges::find(all, name, &Bound::name);
    if (bound.sampler) {
        fail("parameter \"{}\" is a sampler, which has no result", name);
    }
    if (bound.texture && bound.contents.bytes.empty()) {
        bound.contents.bytes = unwrap(bound.texture->read()).bytes;
    }
    if (bound.buffer && bound.contents.bytes.size() != bound.contents.size()) {
        bound.contents.bytes = unwrap(bound.buffer->read<std::byte>());
    }
    return bound.contents;
}

/// No file is replaced until all are written.
void save_results(std::vector<Bound>& all, const std::vector<SaveArgument>& saves) {
    std::list<os::PendingFile> files;
    for (const SaveArgument& save : saves) {
        if (save.form == ValueForm::picture) {
            const std::optional<Texture>& texture = std::ranges::find(all, save.name, &Bound::name)->texture;
            if (!texture) {
                fail("parameter \"{}\" is no texture, so it cannot be saved as {}", save.name, save.path.string());
            }
            files.emplace_back(save.path).write(png_of(unwrap(texture->read())));
            continue;
        }
        const Contents& contents = result_of(all, save.name);
        if (save.form == ValueForm::npy) {
            files.emplace_back(save.path).write(
                about(save.path.string(), [&] { return unwrap(encode_npy(to_array(contents))); }));
        } else {
            files.emplace_back(save.path).write(contents.bytes);
        }
    }
    for (os::PendingFile& file : files) {
        file.commit();
    }
}

}  // namespace

void run_shader(const Device& device, const ShaderDesc& shader, const RunArguments& arguments, const Printer& print) {
    const ComputePipeline pipeline = unwrap(device.create_pipeline(shader, arguments.shader.pipeline));
    std::vector<Bound> all = load_binds(device, pipeline.reflection(), arguments.binds);

    unwrap(device.wait(unwrap(device.submit(CommandList().add(make_dispatch(pipeline, all, arguments))))));

    save_results(all, arguments.saves);
    for (const std::string& name : arguments.prints) {
        print_value(name, result_of(all, name), print);
    }
}

void execute(const RunArguments& arguments) {
    for (const SaveArgument& save : arguments.saves) {
        os::PendingFile::check_writable(save.path);
    }
    const ShaderDesc shader = unwrap(read_shader(arguments.shader.path, arguments.shader.options));
    if (is_pack(shader)) {
        unwrap(use_pack(shader));  // So that CUDA opens without NVRTC.
    }
    const Device device =
        unwrap(Device::open({.backend = {.name = arguments.backend}, .device = {.checked = arguments.checked}}));
    run_shader(device, shader, arguments, [](std::string_view text) { write_output(text); });
}

}  // namespace ingot::cli
