#include "slang/front/interface.hpp"

#include "support/basics.hpp"
#include "support/failure.hpp"

#include <ingot/adapter.hpp>

#include <algorithm>

namespace ingot {
namespace {

using Kind = slang::TypeReflection::Kind;

using TypeLayout = slang::TypeLayoutReflection;

/// Where the walk is.
struct Cursor {
    std::string name;
    Placement at;

    /// Moves into a field, or to a top-level variable.
    void enter(slang::VariableLayoutReflection& variable) {
        at.offset += static_cast<std::uint32_t>(variable.getOffset());
        at.variable.binding +=
            static_cast<std::uint32_t>(variable.getOffset(slang::ParameterCategory::DescriptorTableSlot));
        at.variable.set +=
            static_cast<std::uint32_t>(variable.getBindingSpace(slang::ParameterCategory::DescriptorTableSlot) +
                                       variable.getOffset(slang::ParameterCategory::SubElementRegisterSpace));
    }
};

class Flattener {
public:
    Flattener(slang::ProgramLayout& program, Interface& interface)
        : interface_(interface), reflection_(interface.reflection), types_(program, interface.reflection.types) {}

    /// One of the entry point's parameters, or a global.
    void add_top_level(slang::VariableLayoutReflection& variable, Cursor cursor) {
        if (variable.getCategory() == slang::ParameterCategory::SpecializationConstant) {
            fail(ErrorCode::unsupported, "\"{}\" is a specialization constant, which CUDA lacks; use a define",
                 cursor.name);
        }
        if (cursor.name != "ingot_slot_addresses" && cursor.name != "ingot_slot_sizes" &&
            cursor.name != "ingot_context") {
            cursor.enter(variable);
            add(*variable.getTypeLayout(), cursor);
        }
    }

private:
    void add(TypeLayout& type, const Cursor& cursor) {
        if (is_plain_data(type)) {
            add_parameter(cursor, ParameterKind::value, types_.add(type), Access::read);
            return;
        }
        switch (type.getKind()) {
            case Kind::Struct: add_fields(type, cursor); break;
            case Kind::Array: add_elements(type, cursor); break;
            case Kind::ConstantBuffer:
            case Kind::ParameterBlock: add_block(*type.getElementTypeLayout(), cursor); break;
            case Kind::Resource: add_buffer(type, cursor); break;
            case Kind::SamplerState: add_sampler(type, cursor); break;
            default: refuse(type, cursor);
        }
    }

    [[noreturn]] static void refuse(TypeLayout& type, const Cursor& cursor) {
        fail(ErrorCode::unsupported, "parameter \"{}\" is a {}, which Ingot cannot bind", cursor.name,
             full_name(*type.getType()));
    }

    void add_fields(TypeLayout& type, const Cursor& cursor) {
        for (unsigned i = 0; i < type.getFieldCount(); ++i) {
            slang::VariableLayoutReflection& field = *type.getFieldByIndex(i);
            const bool is_inherited = is_base(type, i);
            if (field.getName() == nullptr) {
                refuse(type, cursor);
            }
            const std::string step = is_inherited ? "" : fmt::format(".{}", field.getName());
            Cursor inner = cursor;
            inner.name += step;
            inner.at.variable.name += is_inherited ? ".base" : step;
            inner.enter(field);
            if (is_inherited) {
                add_fields(*field.getTypeLayout(), inner);
            } else {
                add(*field.getTypeLayout(), inner);
            }
        }
    }

    void add_elements(TypeLayout& type, const Cursor& cursor) {
        const std::size_t count = type.getElementCount();
        if (count == 0 || count > Limits{}.max_bindings) {
            fail(ErrorCode::limit_exceeded,
                 "parameter \"{}\" is an array of buffers that is unbounded or longer than {}; store Handle<T>s in a "
                 "buffer",
                 cursor.name, Limits{}.max_bindings);
        }
        const auto stride = static_cast<std::uint32_t>(type.getElementStride(SLANG_PARAMETER_CATEGORY_UNIFORM));
        for (std::uint32_t i = 0; i < count; ++i) {
            Cursor inner = cursor;
            inner.name += fmt::format("[{}]", i);
            inner.at.offset += i * stride;
            inner.at.variable.element = (cursor.at.variable.element * static_cast<std::uint32_t>(count)) + i;
            add(*type.getElementTypeLayout(), inner);
        }
    }

    void add_block(TypeLayout& contents, Cursor cursor) {
        if (is_plain_data(contents)) {
            add_parameter(cursor, ParameterKind::broadcast, types_.add(contents), Access::read);
            return;
        }
        if (contents.getKind() == Kind::ParameterBlock || contents.getKind() == Kind::ConstantBuffer) {
            interface_.block_of_block = cursor.name;
        }
        interface_.groups.push_back(cursor.at.variable);
        cursor.at.group = static_cast<std::uint32_t>(interface_.groups.size() - 1);
        cursor.at.offset = 0;
        add(contents, cursor);
    }

    void add_buffer(TypeLayout& type, const Cursor& cursor) {
        const SlangResourceAccess slang_access = type.getResourceAccess();
        if (slang_access != SLANG_RESOURCE_ACCESS_READ && slang_access != SLANG_RESOURCE_ACCESS_READ_WRITE) {
            refuse(type, cursor);
        }
        const Access access = slang_access == SLANG_RESOURCE_ACCESS_READ ? Access::read : Access::read_write;
        switch (type.getResourceShape()) {
            case SLANG_STRUCTURED_BUFFER:
                add_parameter(cursor, ParameterKind::buffer, types_.add(*type.getElementTypeLayout()), access);
                break;
            case SLANG_BYTE_ADDRESS_BUFFER:
                add_parameter(cursor, ParameterKind::byte_buffer, types_.add_scalar(ScalarType::u32), access);
                break;
            default: add_texture(type, cursor);
        }
    }

    void add_texture(TypeLayout& type, const Cursor& cursor) {
        const TextureType texture = explained([&] { return types_.add_texture(*type.getType()); },
                                              [&] { return fmt::format("parameter \"{}\"", cursor.name); });
        add_parameter(cursor, ParameterKind::texture, texture.texel, texture.access);
        reflection_.parameters.back().dimensions = texture.dimensions;
    }

    void add_sampler(TypeLayout& type, const Cursor& cursor) {
        if (full_name(*type.getType()) != "SamplerState") {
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
            parameter.words = divide_up(reflection_.types[type].size, 4);
            reflection_.word_count += parameter.words;
        } else {
            parameter.index = reflection_.binding_count++;
        }
        if (kind == ParameterKind::buffer && reflection_.types[type].size == 0) {
            fail(ErrorCode::unsupported, "parameter \"{}\" is a buffer of an empty type", cursor.name);
        }
        reflection_.parameters.push_back(std::move(parameter));
        interface_.placements.push_back(cursor.at);
    }

    Interface& interface_;
    Reflection& reflection_;
    TypeTable types_;
};

/// Gives "::" to each global that a later one, or an entry point's parameter, hides.
void rename_hidden(Interface& interface) {
    std::map<std::string, std::vector<std::uint32_t>> owners;
    for (std::size_t i = interface.placements.size(); i-- != 0;) {
        std::string& name = interface.reflection.parameters[i].name;
        std::vector<std::uint32_t>& later = owners[name.substr(0, name.find_first_of(".["))];
        if (const std::uint32_t owner = interface.placements[i].variable.owner;
            later.empty() || later.back() != owner) {
            later.push_back(owner);
        }
        name.insert(0, 2 * (later.size() - 1), ':');
    }
}

}  // namespace

bool is_system_value(slang::VariableLayoutReflection& parameter) {
    const char* semantic = parameter.getSemanticName();
    return semantic != nullptr && std::string_view(semantic).starts_with("SV_");
}

void check_entry_parameter(slang::VariableLayoutReflection& parameter) {
    slang::TypeLayoutReflection& type = *parameter.getTypeLayout();
    for (unsigned i = 0; type.getKind() == Kind::Struct && i < type.getFieldCount(); ++i) {
        if (is_system_value(*type.getFieldByIndex(i))) {
            fail(ErrorCode::unsupported,
                 "parameter \"{}\" is a struct of system values; make each a parameter of its own",
                 parameter.getName());
        }
    }
}

Interface reflect_interface(slang::ProgramLayout& program, const std::vector<std::string>& entry_names) {
    Interface interface;
    interface.groups = {{.name = "entryPointParams", .owner = UINT32_MAX},
                        {.name = "globalParams", .owner = UINT32_MAX}};
    Flattener flattener(program, interface);

    std::uint32_t owner = 0;
    for (; owner < program.getParameterCount(); ++owner) {
        slang::VariableLayoutReflection& global = *program.getParameterByIndex(owner);
        const std::string name = global.getName();
        flattener.add_top_level(global, {name, {{.name = name, .owner = owner}, Interface::globals_group, 0, true}});
    }
    slang::EntryPointReflection& entry = *program.getEntryPointByIndex(0);
    std::size_t position = 0;
    for (std::uint32_t i = 0; i < entry.getParameterCount(); ++i) {
        slang::VariableLayoutReflection& variable = *entry.getParameterByIndex(i);
        if (is_system_value(variable)) {
            continue;
        }
        check_entry_parameter(variable);
        const std::string name = variable.getName();
        flattener.add_top_level(variable,
                                {position < entry_names.size() ? entry_names[position] : name,
                                 {{.name = "entryPointParams." + name, .owner = owner++}, Interface::entry_group}});
        ++position;
    }
    rename_hidden(interface);

    const Limits limits;
    const Reflection& reflection = interface.reflection;
    if (reflection.binding_count > limits.max_bindings || reflection.word_count > limits.max_words) {
        fail(ErrorCode::limit_exceeded, "the shader takes {} bindings and {} words; the limits are {} and {}",
             reflection.binding_count, reflection.word_count, limits.max_bindings, limits.max_words);
    }
    return interface;
}

}  // namespace ingot
