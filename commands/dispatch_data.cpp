#include "commands/dispatch_data.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

const char* noun_of(const Parameter& parameter) {
    return parameter.kind == ParameterKind::texture   ? "texture"
           : parameter.kind == ParameterKind::sampler ? "sampler"
                                                      : "buffer";
}

/// The path to the first scalar inside the type that was not set.
std::optional<std::string> first_unset(const Reflection& reflection, TypeId id, const std::vector<bool>& set,
                                       std::size_t offset) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::scalar || type.kind == TypeKind::handle) {
        return set[offset] ? std::nullopt : std::optional<std::string>("");
    }
    for (const Field& field : type.fields) {
        if (const auto rest = first_unset(reflection, field.type, set, offset + field.offset)) {
            return "." + field.name + *rest;
        }
    }
    for (std::size_t i = 0; i < type.count; ++i) {
        if (const auto rest = first_unset(reflection, type.element, set, offset + (i * type.element_stride))) {
            return i == 0 && rest->empty() ? "" : fmt::format("[{}]{}", i, *rest);
        }
    }
    return std::nullopt;
}

/// Numbers that are copied would be read as garbage by scalars of another kind.
void check_numbers(const Reflection& reflection, std::string_view name, const ParameterPart& part,
                   const detail::ValueBytes& bytes) {
    const DataType* leaf = &reflection.types[part.type];
    while (leaf->kind == TypeKind::sequence) {
        leaf = &reflection.types[leaf->element];
    }
    if (bytes.number_size == 0 || leaf->kind != TypeKind::scalar) {
        return;
    }
    if (bytes.is_float != detail::is_float(leaf->scalar) || bytes.number_size != leaf->size) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" is a {}, but got {}-bit {}; a range is not converted", name,
             reflection.types[part.type].name, 8 * bytes.number_size, bytes.is_float ? "floats" : "integers");
    }
}

/// Whether the name is that of a handle, or of any other part of a value, and not that of a binding.
bool is_inside_value(const ParameterPart& part, std::string_view name) {
    return part.parameter->kind == ParameterKind::value || name != part.parameter->name;
}

}  // namespace

ParameterPart find_parameter(const Reflection& reflection, std::string_view name) {
    if (const auto part = reflection.find(name)) {
        return *part;
    }
    std::string names;
    for (const Parameter& parameter : reflection.parameters) {
        names += (names.empty() ? "" : ", ") + parameter.name;
    }
    fail(ErrorCode::extra_binding, "there is no parameter \"{}\"; the shader has {}", name,
         names.empty() ? "none" : names);
}

bool may_write(const Reflection& reflection, const ParameterPart& part) {
    const ParameterKind kind = part.parameter->kind;
    const bool is_handle = kind == ParameterKind::value || kind == ParameterKind::broadcast;
    return part.parameter->used &&
           (is_handle ? reflection.types[part.type].access : part.parameter->access) != Access::read;
}

void Declarations::add(const AnyHandle& resource, Access access) {
    std::visit(Overloaded{[&](BufferHandle buffer) { buffers.push_back({buffer, access}); },
                          [&](TextureHandle texture) { textures.push_back({texture, access}); }},
               resource);
}

DispatchBuilder::DispatchBuilder(PipelineHandle pipeline, const Reflection& reflection)
    : data{.pipeline = pipeline,
           .reflection = &reflection,
           .bindings = std::vector<command::Binding>(reflection.binding_count),
           .words = std::vector<std::uint32_t>(reflection.word_count)},
      is_set_(std::size_t{4} * reflection.word_count) {}

std::uint32_t DispatchBuilder::start_value(const Parameter& broadcast) {
    const Reflection& reflection = *data.reflection;
    command::Binding& binding = data.bindings[broadcast.index];
    if (!std::holds_alternative<Slice>(binding)) {
        std::size_t offset = std::size_t{4} * reflection.word_count;
        for (const Parameter* earlier = reflection.parameters.data(); earlier != &broadcast; ++earlier) {
            offset += earlier->kind == ParameterKind::broadcast ? align_up(reflection.types[earlier->type].size, 4) : 0;
        }
        const std::size_t size = reflection.types[broadcast.type].size;
        data.words.resize(std::max(data.words.size(), divide_up(offset + size, 4)));
        is_set_.resize(4 * data.words.size());
        std::fill_n(is_set_.begin() + static_cast<std::ptrdiff_t>(offset), size, false);
        binding = Slice{offset, size};
    }
    return static_cast<std::uint32_t>(std::get<Slice>(binding).begin);
}

std::uint32_t DispatchBuilder::store(std::string_view name, const ParameterPart& part,
                                     std::span<const std::byte> bytes) {
    const Parameter& parameter = *part.parameter;
    if (parameter.kind != ParameterKind::value && parameter.kind != ParameterKind::broadcast) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a {}; bind one", name, noun_of(parameter));
    }
    const DataType& type = data.reflection->types[part.type];
    if (bytes.size() != type.size && bytes.size() != type.stride) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes {} bytes ({}), but got {}", name, type.size, type.name,
             bytes.size());
    }
    const std::uint32_t offset =
        part.offset + (parameter.kind == ParameterKind::value ? 4 * parameter.index : start_value(parameter));
    std::copy_n(bytes.begin(), type.size, std::as_writable_bytes(std::span(data.words)).begin() + offset);
    std::fill_n(is_set_.begin() + offset, type.size, true);
    std::erase_if(data.handles, [&](const auto& handle) { return handle.offset - offset < type.size; });
    return offset;
}

void DispatchBuilder::bind(std::string_view name, const AnyHandle& resource, const IndexOf& index_of) {
    const ParameterPart part = find_parameter(*data.reflection, name);
    if (!is_inside_value(part, name)) {
        std::visit([&](auto handle) { data.bindings[part.parameter->index] = handle; }, resource);
        return;
    }
    const DataType& type = data.reflection->types[part.type];
    const char* noun = std::holds_alternative<BufferHandle>(resource) ? "buffer" : "texture";
    if (type.kind != TypeKind::handle) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a value ({}), not a {}; set it", name, type.name, noun);
    }
    // An index does not say whose it is, so this is the last chance to notice.
    const auto check_device = [&](auto handle) {
        if (handle.backend == data.pipeline.backend && handle.device != data.pipeline.device) {
            fail(ErrorCode::wrong_device, "parameter \"{}\": the {} belongs to device {}, not to device {}", name, noun,
                 handle.device, data.pipeline.device);
        }
    };
    std::visit(check_device, resource);
    const BindlessIndex index =
        explained([&] { return index_of(resource); }, [&] { return fmt::format("parameter \"{}\"", name); });
    const std::uint32_t offset = store(name, part, std::as_bytes(std::span(&index, 1)));
    data.handles.push_back({resource, offset, type.access != Access::read});
}

void DispatchBuilder::bind(std::string_view name, const Sampler& sampler) {
    const Parameter& parameter = *find_parameter(*data.reflection, name).parameter;
    if (parameter.kind != ParameterKind::sampler) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes no sampler", name);
    }
    data.bindings[parameter.index] = sampler;
}

void DispatchBuilder::bind(std::string_view name, const command::BufferWords& words) {
    data.bindings[find_parameter(*data.reflection, name).parameter->index] = words;
}

void DispatchBuilder::set(std::string_view name, const Value& value) {
    const ParameterPart part = find_parameter(*data.reflection, name);
    if (const auto* bytes = std::get_if<detail::ValueBytes>(&detail::contents_of(value))) {
        store(name, part, bytes->data);
        check_numbers(*data.reflection, name, part, *bytes);
        return;
    }
    const DataType& type = data.reflection->types[part.type];
    if (type.kind != TypeKind::scalar) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a {}, not a number", name, type.name);
    }
    const auto number = std::get<detail::Number>(detail::contents_of(value));
    const std::optional<std::uint64_t> bits = detail::encode_number(number, type.scalar);
    if (!bits) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" is a {}, which cannot hold {}", name, type.name,
             std::visit([](auto each) { return fmt::format("{}", each); }, number));
    }
    store(name, part, std::as_bytes(std::span(&*bits, 1)).first(type.size));
}

void DispatchBuilder::set_threads(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
    const auto along = [&](std::size_t axis, std::uint64_t threads) {
        const std::uint64_t count = divide_up(threads, data.reflection->group_size.at(axis));
        if (count > UINT32_MAX) {
            fail(ErrorCode::limit_exceeded, "{} threads make {} groups, which is past any device's limit", threads,
                 count);
        }
        return static_cast<std::uint32_t>(count);
    };
    data.size = Groups{along(0, x), along(1, y), along(2, z)};
}

void DispatchBuilder::check() const {
    const Reflection& reflection = *data.reflection;
    const auto unset_part = [&](const Parameter& parameter) -> std::optional<std::string> {
        if (parameter.kind == ParameterKind::value) {
            return first_unset(reflection, parameter.type, is_set_, std::size_t{4} * parameter.index);
        }
        const command::Binding& binding = data.bindings[parameter.index];
        if (const auto* value = std::get_if<Slice>(&binding)) {
            return first_unset(reflection, parameter.type, is_set_, value->begin);
        }
        return std::holds_alternative<Unbound>(binding) ? std::optional<std::string>("") : std::nullopt;
    };
    for (const Parameter& parameter : reflection.parameters) {
        if (const auto part = parameter.used ? unset_part(parameter) : std::nullopt) {
            fail(ErrorCode::missing_binding, "parameter \"{}{}\" was given nothing", parameter.name, *part);
        }
    }
    if (std::holds_alternative<std::monostate>(data.size)) {
        fail(ErrorCode::invalid_argument, "it has no size; call groups, threads, indirect or indirect_threads");
    }
}

}  // namespace ingot
