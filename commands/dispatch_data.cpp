#include "commands/dispatch_data.hpp"

#include "support/basics.hpp"

#include <ingot/driver.hpp>

#include <algorithm>
#include <bit>
#include <utility>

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

/// The bytes of the user words, and of the broadcasts before `end`.
std::size_t room_before(const Reflection& reflection, const Parameter* end) {
    std::size_t bytes = std::size_t{4} * reflection.word_count;
    for (const Parameter* each = reflection.parameters.data(); each != end; ++each) {
        bytes += each->kind == ParameterKind::broadcast ? align_up(reflection.types[each->type].size, 4) : 0;
    }
    return bytes;
}

/// A range that has one number for each scalar of a padded array or matrix, with the padding put in. Any other value
/// gives nothing.
std::vector<std::byte> spread_out(const Reflection& reflection, TypeId id, const detail::ValueBytes& numbers) {
    const DataType* leaf = &reflection.types[id];
    std::size_t count = 1;
    for (; leaf->kind == TypeKind::sequence; leaf = &reflection.types[leaf->element]) {
        count *= leaf->count;
    }
    const std::size_t size = reflection.types[id].size;
    if (leaf->kind != TypeKind::scalar || numbers.data.size() != count * leaf->size || numbers.data.size() == size) {
        return {};
    }
    std::vector<std::byte> padded(size);
    const std::byte* next = numbers.data.data();
    reflection.for_each_leaf(id, [&](const DataType& scalar, std::uint32_t offset) {
        std::copy_n(std::exchange(next, next + scalar.size), scalar.size, &padded[offset]);
    });
    return padded;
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

std::string element_name(const Parameter& table, std::uint32_t index) {
    const std::size_t gap = std::min(table.name.find("[]"), table.name.size());
    return fmt::format("{}[{}]{}", table.name.substr(0, gap), index,
                       table.name.substr(std::min(gap + 2, table.name.size())));
}

void check_sampler(const Sampler& sampler) {
    const auto is_past = [](auto value, auto last) {
        return static_cast<unsigned>(value) > static_cast<unsigned>(last);
    };
    if (is_past(sampler.filter, Filter::linear) || is_past(sampler.mip_filter, Filter::linear) ||
        is_past(sampler.border, BorderColor::opaque_white) || is_past(sampler.compare, Compare::always) ||
        std::ranges::any_of(sampler.wrap, [&](Wrap wrap) { return is_past(wrap, Wrap::border); })) {
        fail(ErrorCode::invalid_argument, "the sampler has a member that is none of its type's values");
    }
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
        const std::size_t offset = room_before(reflection, &broadcast);
        const std::size_t size = reflection.types[broadcast.type].size;
        data.words.resize(std::max(data.words.size(), divide_up(offset + size, 4)));
        is_set_.resize(4 * data.words.size());
        std::fill_n(is_set_.begin() + static_cast<std::ptrdiff_t>(offset), size, false);
        binding = Slice{offset, size};
    }
    return static_cast<std::uint32_t>(std::get<Slice>(binding).begin);
}

std::uint32_t DispatchBuilder::store_element(const ParameterPart& element, std::uint32_t word) {
    const Reflection& reflection = *data.reflection;
    command::Binding& binding = data.bindings[element.parameter->index];
    Slice& table = std::holds_alternative<Slice>(binding) ? std::get<Slice>(binding) : binding.emplace<Slice>();
    // A table has room up to the next power of two, and moves to the end when that is full.
    const std::size_t count = std::max<std::size_t>(table.count, element.offset + 4);
    if (table.count == 0 || count > std::bit_ceil(table.count)) {
        const std::size_t begin =
            std::max(4 * data.words.size(), room_before(reflection, std::to_address(reflection.parameters.end())));
        data.words.resize((begin + std::bit_ceil(count)) / 4);
        is_set_.resize(4 * data.words.size());
        std::copy_n(&data.words[table.begin / 4], table.count / 4, &data.words[begin / 4]);
        for (DispatchData::HandleBinding& handle : data.handles) {
            handle.offset +=
                static_cast<std::uint32_t>(handle.offset - table.begin < table.count ? begin - table.begin : 0);
        }
        table.begin = begin;
    }
    table.count = count;
    const auto offset = static_cast<std::uint32_t>(table.begin + element.offset);
    if (std::exchange(data.words[offset / 4], word) != 0) {
        std::erase_if(data.handles, [&](const auto& handle) { return handle.offset == offset; });
    }
    return offset;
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
    const bool in_table = part.parameter->table_length != 0;
    if (in_table && std::string_view(noun) != noun_of(*part.parameter)) {
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes a {}, not a {}", name, noun_of(*part.parameter), noun);
    }
    if (!in_table && type.kind != TypeKind::handle) {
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
    const std::uint32_t offset =
        in_table ? store_element(part, index.bits) : store(name, part, std::as_bytes(std::span(&index, 1)));
    data.handles.push_back({resource, offset, (in_table ? part.parameter->access : type.access) != Access::read});
}

void DispatchBuilder::bind(std::string_view name, const Sampler& sampler) {
    const ParameterPart part = find_parameter(*data.reflection, name);
    if (part.parameter->kind != ParameterKind::sampler) {
        const std::string half = std::string(name) + ".sampler";
        fail(ErrorCode::type_mismatch, "parameter \"{}\" takes no sampler{}", name,
             data.reflection->find(half) ? fmt::format("; bind it to \"{}\"", half) : "");
    }
    if (is_inside_value(part, name)) {
        explained([&] { check_sampler(sampler); }, [&] { return fmt::format("parameter \"{}\"", name); });
        store_element(part, static_cast<std::uint32_t>(driver::pack(sampler)));
    } else {
        data.bindings[part.parameter->index] = sampler;
    }
}

void DispatchBuilder::bind(std::string_view name, const command::BufferWords& words) {
    data.bindings[find_parameter(*data.reflection, name).parameter->index] = words;
}

bool DispatchData::set_plain_value(std::string_view name, const Value& value) {
    const std::optional<ParameterPart> part = reflection->find(name);
    if (!part || part->parameter->kind != ParameterKind::value || !handles.empty()) {
        return false;
    }
    const DataType& type = reflection->types[part->type];
    const auto* number = std::get_if<detail::Number>(&detail::contents_of(value));
    const auto* given = std::get_if<detail::ValueBytes>(&detail::contents_of(value));
    const std::optional<std::uint64_t> bits =
        number != nullptr && type.kind == TypeKind::scalar ? detail::encode_number(*number, type.scalar) : std::nullopt;
    if (!bits && (given == nullptr || given->number_size != 0 || given->data.size() != type.size)) {
        return false;
    }
    std::memcpy(reinterpret_cast<std::byte*>(&words[part->parameter->index]) + part->offset,
                bits ? static_cast<const void*>(&*bits) : given->data.data(), type.size);
    return true;
}

void DispatchBuilder::set(std::string_view name, const Value& value) {
    const ParameterPart part = find_parameter(*data.reflection, name);
    if (const auto* bytes = std::get_if<detail::ValueBytes>(&detail::contents_of(value))) {
        const std::vector<std::byte> padded = spread_out(*data.reflection, part.type, *bytes);
        store(name, part, padded.empty() ? std::span<const std::byte>(bytes->data) : padded);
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

void DispatchBuilder::check(const Reflection& reflection) const {
    const auto unset_part = [&](const Parameter& parameter) -> std::optional<std::string> {
        if (parameter.kind == ParameterKind::value) {
            return first_unset(reflection, parameter.type, is_set_, std::size_t{4} * parameter.index);
        }
        const command::Binding& binding = data.bindings[parameter.index];
        if (const auto* value = std::get_if<Slice>(&binding)) {
            return parameter.table_length != 0 ? std::nullopt
                                               : first_unset(reflection, parameter.type, is_set_, value->begin);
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
