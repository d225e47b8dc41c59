#include "slang/front/bindings.hpp"

#include "slang/ir/layout.hpp"
#include "support/failure.hpp"

#include <algorithm>

namespace ingot {
namespace {

using ResourceKind = ir::Resource::Kind;

/// A parameter's or a group's variable.
struct Candidate {
    const Variable* variable = nullptr;
    bool is_group = false;
    std::uint32_t position = 0;
};

/// Slang names a variable by its path, which may start with namespaces that reflection leaves out.
std::vector<Candidate> candidates_for(const Interface& interface, const ir::Instruction& variable) {
    std::vector<Candidate> found;
    for (std::string_view name = variable.name; found.empty() && !name.empty();
         name.remove_prefix(std::min(name.find('.'), name.size() - 1) + 1)) {
        for (std::uint32_t i = 0; i < interface.placements.size(); ++i) {
            if (interface.placements[i].variable.name == name &&
                interface.reflection.parameters[i].kind != ParameterKind::value) {
                found.push_back({&interface.placements[i].variable, false, i});
            }
        }
        for (std::uint32_t i = 0; i < interface.groups.size(); ++i) {
            if (interface.groups[i].name == name) {
                found.push_back({&interface.groups[i], true, i});
            }
        }
        for (const Refusal& refusal : interface.refusals) {
            const std::string& refused = refusal.at.variable.name;
            if (found.empty() && name.starts_with(refused) && (name == refused || name[refused.size()] == '.')) {
                throw Failure(refusal.error);
            }
        }
    }
    const auto is_ambiguous = [&] {
        return std::ranges::count(found, 0U, [](const Candidate& each) { return each.variable->element; }) != 1;
    };
    if (is_ambiguous()) {
        std::erase_if(found, [&](const Candidate& each) {
            return each.variable->set != variable.decoration(spv::DecorationDescriptorSet) ||
                   each.variable->binding != variable.decoration(spv::DecorationBinding);
        });
    }
    if (is_ambiguous()) {
        fail(ErrorCode::unsupported, "cannot tell which parameter \"{}\" is; give each global a name of its own",
             variable.name);
    }
    return found;
}

/// The offset and size of each scalar, in order.
using Scalars = std::vector<std::pair<std::uint64_t, std::uint32_t>>;

void add_scalars(const Reflection& reflection, TypeId type, std::uint32_t start, Scalars& scalars) {
    reflection.for_each_leaf(
        type, [&](const DataType& leaf, std::uint32_t offset) { scalars.emplace_back(start + offset, leaf.size); });
}

Scalars scalars_of(const ir::Stored& stored) {
    Scalars scalars;
    for (const ir::Leaf& leaf : leaves_of(stored)) {
        scalars.emplace_back(leaf.offset, leaf.size());
    }
    return scalars;
}

bool are_same(Scalars actual, Scalars expected) {
    std::ranges::sort(actual);
    std::ranges::sort(expected);
    return actual == expected;
}

[[noreturn]] void refuse_layout(std::string_view name) {
    fail(ErrorCode::unsupported,
         "parameter \"{}\" is laid out otherwise than Slang's reflection says; replace its explicit offsets with "
         "fields for the padding",
         name);
}

ir::Resource describe_group(const Interface& interface, std::uint32_t group, const ir::Stored& block) {
    Scalars expected;
    std::string names;
    for (std::size_t i = 0; i < interface.placements.size(); ++i) {
        const Parameter& parameter = interface.reflection.parameters[i];
        if (parameter.kind == ParameterKind::value && interface.placements[i].group == group) {
            add_scalars(interface.reflection, parameter.type, interface.placements[i].offset, expected);
            names += (names.empty() ? "" : "\" or \"") + parameter.name;
        }
    }
    Scalars actual = scalars_of(block);
    for (const Refusal& refusal : interface.refusals) {
        std::erase_if(actual, [&](const auto& scalar) { return refusal.overlaps(group, scalar.first, scalar.second); });
    }
    if (!are_same(std::move(actual), std::move(expected))) {
        refuse_layout(names);
    }
    return {ResourceKind::values, group, static_cast<std::uint32_t>(block.size())};
}

ir::Resource describe_parameter(const Reflection& reflection, std::uint32_t position, const ir::Stored& block) {
    const Parameter& parameter = reflection.parameters[position];
    if (parameter.kind == ParameterKind::byte_buffer) {
        return {ResourceKind::bytes, position};
    }
    const bool is_array = parameter.kind == ParameterKind::buffer;
    const std::uint32_t stride = reflection.types[parameter.type].stride;
    Scalars expected;
    add_scalars(reflection, parameter.type, 0, expected);
    if (!are_same(scalars_of(is_array ? block.part(0).part(0) : block), std::move(expected)) ||
        (is_array && block.part(0).stride() != stride)) {
        refuse_layout(parameter.name);
    }
    return {is_array ? ResourceKind::elements : ResourceKind::unbounded, position, stride,
            reflection.view_alignment(parameter.type)};
}

}  // namespace

std::vector<ir::Resource> identify_resource(const Interface& interface, const ir::Instruction& variable,
                                            ir::Type block) {
    if (variable.name == "ingot_context") {
        return {{ResourceKind::unbounded, ArgumentLayout::context, 8, 8}};
    }
    if (variable.name == "ingot_slot_addresses" || variable.name == "ingot_slot_sizes") {
        return {{variable.name == "ingot_slot_sizes" ? ResourceKind::slot_sizes : ResourceKind::slot_addresses}};
    }
    std::vector<ir::Resource> resources;
    for (const Candidate& each : candidates_for(interface, variable)) {
        resources.push_back(each.is_group ? describe_group(interface, each.position, {block})
                                          : describe_parameter(interface.reflection, each.position, {block}));
    }
    return resources;
}

std::vector<ir::ImageParameter> identify_image(const Interface& interface, const ir::Instruction& variable) {
    std::vector<ir::ImageParameter> images;
    for (const Candidate& each : candidates_for(interface, variable)) {
        const Parameter& parameter = interface.reflection.parameters[each.position];
        ir::ImageParameter& image = images.emplace_back(each.position, parameter.table_length != 0);
        if (const std::optional<ChannelType> type = interface.placements[each.position].channel_type) {
            const DataType& element = interface.reflection.types[parameter.type];
            image.channels = std::max(element.count, 1U);
            image.bits = 8 * element.size / image.channels;
            image.type = *type;
        }
    }
    return images;
}

std::uint32_t add_counter(Interface& interface, std::uint32_t buffer) {
    Reflection& reflection = interface.reflection;
    const DataType word{.name = "uint", .size = 4, .alignment = 4, .stride = 4};
    const auto type = static_cast<TypeId>(std::ranges::find(reflection.types, word) - reflection.types.begin());
    reflection.types.resize(std::max<std::size_t>(reflection.types.size(), type + 1), word);
    reflection.parameters.push_back({reflection.parameters[buffer].name + ".counter", ParameterKind::buffer, type,
                                     Access::read_write, reflection.binding_count++});
    interface.placements.emplace_back();
    return static_cast<std::uint32_t>(reflection.parameters.size() - 1);
}

std::optional<Access> handle_access_at(const Interface& interface, std::uint32_t group, std::uint64_t offset) {
    std::optional<Access> access;
    for (std::size_t i = 0; i < interface.placements.size(); ++i) {
        const Parameter& parameter = interface.reflection.parameters[i];
        const Placement& placement = interface.placements[i];
        if (parameter.kind != ParameterKind::value || placement.group != group || offset < placement.offset) {
            continue;
        }
        interface.reflection.for_each_leaf(parameter.type, [&](const DataType& leaf, std::uint32_t at) {
            access = leaf.kind == TypeKind::handle && placement.offset + at == offset ? leaf.access : access;
        });
    }
    return access;
}

std::optional<std::uint32_t> user_byte_at(const Interface& interface, std::uint32_t group, std::uint64_t offset) {
    for (std::size_t i = 0; i < interface.placements.size(); ++i) {
        const Parameter& parameter = interface.reflection.parameters[i];
        const Placement& placement = interface.placements[i];
        const DataType& type = interface.reflection.types[parameter.type];
        // The code gets a single bool as zero or one, whatever its word holds.
        const bool is_bool = type.kind == TypeKind::scalar && type.scalar == ScalarType::boolean;
        if (parameter.kind == ParameterKind::value && !is_bool && placement.group == group &&
            offset - placement.offset < type.size) {
            return (4 * parameter.index) + (offset - placement.offset);
        }
    }
    return std::nullopt;
}

ArgumentLayout finish_layout(Interface& interface, ir::Arguments& arguments) {
    ArgumentLayout layout = arguments.finish();
    for (const Refusal& refusal : interface.refusals) {
        for (const ir::Arguments::Read& read : arguments.reads) {
            if (refusal.overlaps(read.group, read.offset, read.size)) {
                throw Failure(refusal.error);
            }
        }
    }
    Reflection& reflection = interface.reflection;
    const auto has_buffer = [&](std::uint32_t parameter) {
        return std::ranges::count(layout.buffers, parameter, &ArgumentLayout::Buffer::parameter) != 0;
    };
    reflection.uses_handles = has_buffer(ArgumentLayout::slot_table);
    for (std::uint32_t i = 0; i < reflection.parameters.size(); ++i) {
        Parameter& parameter = reflection.parameters[i];
        const Placement& placement = interface.placements[i];
        const std::uint32_t size = reflection.types[parameter.type].size;
        const auto overlaps = [&](const ir::Arguments::Read& read) {
            return read.group == placement.group && read.offset < placement.offset + size &&
                   placement.offset < read.offset + read.size;
        };
        const bool is_read = parameter.kind == ParameterKind::value && std::ranges::any_of(arguments.reads, overlaps);
        const bool is_member_buffer =
            parameter.kind == ParameterKind::buffer && parameter.name.find('.') != std::string::npos;
        parameter.used = (!placement.is_global && !is_member_buffer) || is_read || has_buffer(i) ||
                         std::ranges::count(layout.images, i, &ArgumentLayout::Image::parameter) != 0;
        if (!is_read) {
            continue;
        }
        const ArgumentLayout::Place start = arguments.groups.at(placement.group);
        const ArgumentLayout::Value value{4 * parameter.index, size, {start.block, start.offset + placement.offset}};
        ArgumentLayout::Value* last = layout.values.empty() ? nullptr : &layout.values.back();
        if (last != nullptr && last->place.block == value.place.block &&
            last->place.offset + last->size == value.place.offset &&
            last->source_offset + last->size == value.source_offset) {
            last->size += size;
        } else {
            layout.values.push_back(value);
        }
    }
    return layout;
}

}  // namespace ingot
