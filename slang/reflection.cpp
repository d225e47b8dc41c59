#include <ingot/reflection.hpp>

#include "support/basics.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <charconv>

namespace ingot {
namespace {

/// Follows ".field" and "[index]" steps down from `part`.
std::optional<ParameterPart> descend(const Reflection& reflection, ParameterPart part, std::string_view path) {
    while (!path.empty()) {
        const DataType& type = reflection.types[part.type];
        std::uint32_t step = 0;
        if (path.front() == '.') {
            const std::string_view name = path.substr(1, path.find_first_of(".[", 1) - 1);
            const auto field = std::ranges::find(type.fields, name, &Field::name);
            if (field == type.fields.end()) {
                return std::nullopt;
            }
            part.type = field->type;
            step = field->offset;
            path.remove_prefix(name.size() + 1);
        } else {
            std::uint32_t index = 0;
            const char* end = path.data() + path.size();
            const auto [stop, error] = std::from_chars(path.data() + 1, end, index);
            if (path.front() != '[' || error != std::errc{} || stop == end || *stop != ']' || index >= type.count) {
                return std::nullopt;
            }
            part.type = type.element;
            step = index * type.element_stride;
            path = {stop + 1, end};
        }
        part.offset += step;
    }
    return part;
}

/// The element that "table[3]" names, or "table[3].sampler" for the table "table[].sampler".
std::optional<ParameterPart> element_of(const Parameter& table, std::string_view name) {
    const std::size_t open = name.rfind('[');
    const std::size_t close = name.find(']', open);
    if (close == std::string_view::npos) {
        return std::nullopt;
    }
    const std::string_view rest = name.substr(close + 1);
    const auto index = parse_exactly<std::uint32_t>(name.substr(open + 1, close - open - 1));
    const std::string whole = std::string(name.substr(0, open)) + (rest.empty() ? "" : "[]") + std::string(rest);
    return index && *index < table.table_length && whole == table.name
               ? std::optional(ParameterPart{&table, table.type, 4 * *index})
               : std::nullopt;
}

void visit_leaves(const Reflection& reflection, TypeId id, std::uint32_t at,
                  const std::function<void(const DataType&, std::uint32_t)>& visit) {
    const DataType& type = reflection.types[id];
    if (type.kind == TypeKind::scalar || type.kind == TypeKind::handle) {
        visit(type, at);
    }
    for (const Field& field : type.fields) {
        visit_leaves(reflection, field.type, at + field.offset, visit);
    }
    for (std::uint32_t i = 0; i < type.count; ++i) {
        visit_leaves(reflection, type.element, at + (i * type.element_stride), visit);
    }
}

}  // namespace

std::string_view to_string(ScalarType type) {
    constexpr std::array<std::string_view, 13> names{"bool",  "int8_t", "uint8_t", "int16_t",  "uint16_t",
                                                     "int",   "uint",   "int64_t", "uint64_t", "half",
                                                     "float", "double", "BFloat16"};
    return names.at(static_cast<std::size_t>(type));
}

std::optional<ParameterPart> Reflection::find(std::string_view name) const {
    for (const Parameter& parameter : parameters) {
        const bool has_parts = parameter.kind == ParameterKind::value || parameter.kind == ParameterKind::broadcast;
        if (name == parameter.name || (has_parts && name.starts_with(parameter.name))) {
            if (auto part = descend(*this, {&parameter, parameter.type, 0}, name.substr(parameter.name.size()))) {
                return part;
            }
        }
        if (auto element = parameter.table_length != 0 ? element_of(parameter, name) : std::nullopt) {
            return element;
        }
    }
    for (const Parameter& parameter : parameters) {
        if (parameter.kind == ParameterKind::broadcast && types[parameter.type].name.starts_with("cbuffer ")) {
            if (auto part = descend(*this, {&parameter, parameter.type, 0}, "." + std::string(name))) {
                return part;
            }
        }
    }
    return std::nullopt;
}

std::uint32_t Reflection::view_alignment(TypeId type) const {
    const DataType& data = types[type];
    return std::max(data.alignment, common_alignment(data.widest_vector, data.stride));
}

std::vector<Access> Reflection::binding_access() const {
    std::vector<Access> access;
    for (const Parameter& parameter : parameters) {
        if (parameter.kind != ParameterKind::value) {
            access.push_back(parameter.access);
        }
    }
    return access;
}

void Reflection::for_each_leaf(TypeId type, const std::function<void(const DataType&, std::uint32_t)>& visit) const {
    visit_leaves(*this, type, 0, visit);
}

}  // namespace ingot
