#include "slang/interface.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <ingot/adapter.hpp>

#include <algorithm>

namespace ingot {
namespace {

using Kind = slang::TypeReflection::Kind;

/// Where the walk is.
struct Cursor {
    std::string name;
    Placement at;
};

class Flattener {
public:
    Flattener(Both<slang::ProgramLayout> program, Interface& interface)
        : interface_(interface), reflection_(interface.reflection), types_(program, interface.reflection.types) {}

    /// One of the entry point's parameters, or a global.
    void add_top_level(VariableLayouts variable, Cursor cursor) {
        cursor.at.offset = native(offset_of(variable));
        const TypeLayouts type = type_of(variable);
        Group& group = interface_.groups[cursor.at.group];
        if (const std::uint32_t size = native(type.bytes([](auto* each) { return each->getSize(); })); size != 0) {
            group.size = std::max(group.size, cursor.at.offset + size);
            group.alignment =
                std::max(group.alignment, native(type.bytes([](auto* each) { return each->getAlignment(); })));
        }
        if (variable.scalar->getCategory() == slang::ParameterCategory::SpecializationConstant) {
            fail(ErrorCode::unsupported, "\"{}\" is a specialization constant, which CUDA lacks; use a define",
                 cursor.name);
        }
        if (cursor.name == "ingot_slot_table" || cursor.name == "ingot_context") {
            interface_.hidden[cursor.name == "ingot_context" ? ArgumentLayout::context : ArgumentLayout::slot_table] =
                cursor.at;
        } else {
            add(type, cursor);
        }
    }

private:
    std::uint32_t native(LayoutBytes bytes) const { return bytes.in(reflection_.layout); }

    void add(TypeLayouts type, const Cursor& cursor) {
        if (is_plain_data(*type.scalar->getType())) {
            add_parameter(cursor, ParameterKind::value, types_.add(type), Access::read);
            return;
        }
        switch (type.scalar->getKind()) {
            case Kind::Struct: add_fields(type, cursor); break;
            case Kind::Array: add_elements(type, cursor); break;
            case Kind::ConstantBuffer:
            case Kind::ParameterBlock: add_block(element_of(type), cursor); break;
            case Kind::Resource: add_buffer(type, cursor); break;
            case Kind::SamplerState: add_sampler(type, cursor); break;
            default: refuse(type, cursor);
        }
    }

    [[noreturn]] static void refuse(TypeLayouts type, const Cursor& cursor) {
        fail(ErrorCode::unsupported, "parameter \"{}\" is a {}, which Ingot cannot bind", cursor.name,
             full_name(*type.scalar->getType()));
    }

    void add_fields(TypeLayouts type, const Cursor& cursor) {
        for (unsigned i = 0; i < type.scalar->getFieldCount(); ++i) {
            const VariableLayouts field = field_of(type, i);
            const std::string step = fmt::format(".{}", field.scalar->getName());
            Cursor inner = cursor;
            inner.name += step;
            inner.at.variable += step;
            inner.at.offset += native(offset_of(field));
            add(type_of(field), inner);
        }
    }

    void add_elements(TypeLayouts type, const Cursor& cursor) {
        const std::size_t count = type.scalar->getElementCount();
        if (count == 0 || count > Limits{}.max_bindings) {
            fail(ErrorCode::limit_exceeded,
                 "parameter \"{}\" is an array of buffers that is unbounded or longer than {}; store Handle<T>s in a "
                 "buffer",
                 cursor.name, Limits{}.max_bindings);
        }
        const std::uint32_t stride =
            native(type.bytes([](auto* each) { return each->getElementStride(SLANG_PARAMETER_CATEGORY_UNIFORM); }));
        for (std::uint32_t i = 0; i < count; ++i) {
            Cursor inner = cursor;
            inner.name += fmt::format("[{}]", i);
            inner.at.offset += i * stride;
            inner.at.element = (cursor.at.element * static_cast<std::uint32_t>(count)) + i;
            add(element_of(type), inner);
        }
    }

    void add_block(TypeLayouts contents, Cursor cursor) {
        if (is_plain_data(*contents.scalar->getType())) {
            add_parameter(cursor, ParameterKind::broadcast, types_.add(contents), Access::read);
            return;
        }
        interface_.groups.push_back({.variable = cursor.at.variable,
                                     .element = cursor.at.element,
                                     .size = native(contents.bytes([](auto* each) { return each->getStride(); })),
                                     .parent = cursor.at.group,
                                     .offset = cursor.at.offset});
        cursor.at.group = static_cast<std::uint32_t>(interface_.groups.size() - 1);
        cursor.at.offset = 0;
        add(contents, cursor);
    }

    void add_buffer(TypeLayouts type, const Cursor& cursor) {
        const SlangResourceAccess slang_access = type.scalar->getResourceAccess();
        if (slang_access != SLANG_RESOURCE_ACCESS_READ && slang_access != SLANG_RESOURCE_ACCESS_READ_WRITE) {
            refuse(type, cursor);
        }
        const Access access = slang_access == SLANG_RESOURCE_ACCESS_READ ? Access::read : Access::read_write;
        switch (type.scalar->getResourceShape()) {
            case SLANG_STRUCTURED_BUFFER:
                add_parameter(cursor, ParameterKind::buffer, types_.add(element_of(type)), access);
                break;
            case SLANG_BYTE_ADDRESS_BUFFER:
                add_parameter(cursor, ParameterKind::byte_buffer, types_.add_scalar(ScalarType::u32), access);
                break;
            default: add_texture(type, cursor);
        }
    }

    void add_texture(TypeLayouts type, const Cursor& cursor) {
        const TextureType texture = explained([&] { return types_.add_texture(*type.scalar->getType()); },
                                              [&] { return fmt::format("parameter \"{}\"", cursor.name); });
        add_parameter(cursor, ParameterKind::texture, texture.texel, texture.access);
        reflection_.parameters.back().dimensions = texture.dimensions;
    }

    void add_sampler(TypeLayouts type, const Cursor& cursor) {
        if (full_name(*type.scalar->getType()) != "SamplerState") {
            refuse(type, cursor);
        }
        add_parameter(cursor, ParameterKind::sampler, types_.add_scalar(ScalarType::u32), Access::read);
    }

    void add_parameter(const Cursor& cursor, ParameterKind kind, TypeId type, Access access) {
        if ((kind == ParameterKind::texture || kind == ParameterKind::sampler) &&
            cursor.name.find('[') != std::string::npos) {
            fail(ErrorCode::unsupported,
                 "parameter \"{}\" is in an array of textures or samplers; store BindlessTexture<T>s instead",
                 cursor.name);
        }
        Parameter parameter{.name = cursor.name, .kind = kind, .type = type, .access = access};
        if (kind == ParameterKind::value) {
            parameter.index = reflection_.word_count;
            parameter.words = divide_up(reflection_.types[type].size.scalar, 4);
            reflection_.word_count += parameter.words;
        } else {
            parameter.index = reflection_.binding_count++;
        }
        if (kind == ParameterKind::buffer && reflection_.types[type].size.scalar == 0) {
            fail(ErrorCode::unsupported, "parameter \"{}\" is a buffer of an empty type", cursor.name);
        }
        reflection_.parameters.push_back(std::move(parameter));
        interface_.placements.push_back(cursor.at);
    }

    Interface& interface_;
    Reflection& reflection_;
    TypeTable types_;
};

}  // namespace

bool is_system_value(slang::VariableLayoutReflection& parameter) {
    const char* semantic = parameter.getSemanticName();
    return semantic != nullptr && std::string_view(semantic).starts_with("SV_");
}

void check_entry_parameter(slang::VariableLayoutReflection& parameter, bool by_value) {
    slang::TypeLayoutReflection& type = *parameter.getTypeLayout();
    for (unsigned i = 0; type.getKind() == Kind::Struct && i < type.getFieldCount(); ++i) {
        if (is_system_value(*type.getFieldByIndex(i))) {
            fail(ErrorCode::unsupported,
                 "parameter \"{}\" is a struct of system values, which CUDA lacks; make each a parameter of its own",
                 parameter.getName());
        }
    }
    if (by_value && has_column_major(type)) {
        fail(ErrorCode::unsupported,
             "parameter \"{}\" has a column_major matrix, which CUDA would read by rows; make it a global, or put it "
             "in a buffer or constant buffer",
             parameter.getName());
    }
}

Interface reflect_interface(Both<slang::ProgramLayout> program, Layout layout,
                            const std::vector<std::string>& entry_names) {
    Interface interface;
    interface.reflection.layout = layout;
    interface.groups = {{.variable = "entryPointParams"}, {.variable = "globalParams"}};
    interface.global_count = program.scalar->getParameterCount();
    Flattener flattener(program, interface);

    for (std::uint32_t i = 0; i < interface.global_count; ++i) {
        const VariableLayouts global = program.map([&](auto* each) { return each->getParameterByIndex(i); });
        const std::string name = global.scalar->getName();
        flattener.add_top_level(global, {name, {.group = Group::globals, .variable = name, .global = i}});
    }
    const auto entry = program.map([](auto* each) { return each->getEntryPointByIndex(0); });
    std::size_t position = 0;
    for (std::uint32_t i = 0; i < entry.scalar->getParameterCount(); ++i) {
        const VariableLayouts variable = entry.map([&](auto* each) { return each->getParameterByIndex(i); });
        if (is_system_value(*variable.scalar)) {
            continue;
        }
        check_entry_parameter(*variable.scalar, true);
        const std::string name = variable.scalar->getName();
        flattener.add_top_level(variable,
                                {position < entry_names.size() ? entry_names[position] : name,
                                 {.group = Group::entry, .variable = "entryPointParams." + name, .global = {}}});
        ++position;
    }

    const Limits limits;
    const Reflection& reflection = interface.reflection;
    if (reflection.binding_count > limits.max_bindings || reflection.word_count > limits.max_words) {
        fail(ErrorCode::limit_exceeded, "the shader takes {} bindings and {} words; the limits are {} and {}",
             reflection.binding_count, reflection.word_count, limits.max_bindings, limits.max_words);
    }
    return interface;
}

void Interface::mark_used(const std::vector<bool>& globals) {
    const auto is_used = [&](const Placement& placement) { return !placement.global || globals[*placement.global]; };
    for (std::size_t i = 0; i < placements.size(); ++i) {
        reflection.parameters[i].used = is_used(placements[i]);
    }
    std::erase_if(hidden, [&](const auto& each) { return !is_used(each.second); });
    reflection.uses_handles = hidden.contains(ArgumentLayout::slot_table);
}

void Interface::place_value(const Parameter& parameter, ArgumentLayout::Place place, ArgumentLayout& layout) const {
    reflection.for_each_leaf(parameter.type, [&](const DataType& leaf, LayoutBytes offset) {
        const ArgumentLayout::Value value{.source_offset = (parameter.index * 4) + offset.scalar,
                                          .size = leaf.size.in(reflection.layout),
                                          .place = {place.block, place.offset + offset.in(reflection.layout)},
                                          .boolean = reflection.layout == Layout::cuda && leaf.size.differ()};
        if (!layout.values.empty()) {
            ArgumentLayout::Value& last = layout.values.back();
            if (!last.boolean && !value.boolean && last.place.block == value.place.block &&
                last.place.offset + last.size == value.place.offset &&
                last.source_offset + last.size == value.source_offset) {
                last.size += value.size;
                return;
            }
        }
        layout.values.push_back(value);
    });
}

}  // namespace ingot
