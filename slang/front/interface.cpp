#include "slang/front/interface.hpp"

#include "slang/front/typed_buffers.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"

#include <ingot/adapter.hpp>
#include <ingot/handles.hpp>

#include <algorithm>

namespace ingot {
namespace {

using Kind = slang::TypeReflection::Kind;

using TypeLayout = slang::TypeLayoutReflection;

/// A longer array of textures or samplers is a table. In a shorter one, an index that is not constant is a branch for
/// each element, which needs no descriptor indexing.
constexpr std::size_t most_split_images = 16;

unsigned base_shape(TypeLayout& type) {
    return type.getKind() == Kind::Resource ? type.getResourceShape() & SLANG_RESOURCE_BASE_SHAPE_MASK : 0;
}

bool is_texture_or_sampler(TypeLayout& type) {
    return type.getKind() == Kind::SamplerState ||
           (base_shape(type) >= SLANG_TEXTURE_1D && base_shape(type) <= SLANG_TEXTURE_CUBE);
}

/// Where the walk is.
struct Cursor {
    std::string name;
    Placement at;
    SlangImageFormat format = SLANG_IMAGE_FORMAT_unknown;
    std::uint32_t table_length = 0;

    /// The place of a second parameter that Slang makes of the same declaration.
    Cursor beside(std::string_view own_name, std::string_view slang_name) const {
        Cursor other = *this;
        other.name += own_name;
        other.at.variable.name += slang_name;
        return other;
    }

    /// Moves into a field, or to a top-level variable.
    void enter(slang::VariableLayoutReflection& variable) {
        format = variable.getImageFormat();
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
    Flattener(slang::ProgramLayout& program, Interface& interface, DataLayout layout)
        : program_(program),
          interface_(interface),
          reflection_(interface.reflection),
          types_(program, interface.reflection.types, layout == DataLayout::c ? LayoutRules::c : LayoutRules::std430) {}

    /// One of the entry point's parameters, or a global.
    void add_top_level(slang::VariableLayoutReflection& variable, Cursor cursor) {
        const slang::ParameterCategory category = variable.getCategory();
        if (category == slang::ParameterCategory::SpecializationConstant) {
            interface_.constants.push_back({cursor.name, static_cast<std::uint32_t>(variable.getOffset(category)),
                                            constant_type(*variable.getTypeLayout()->getType())});
            return;
        }
        // GLSL's module declares the inputs and outputs of every stage.
        const bool is_varying = cursor.at.is_global && (category == slang::ParameterCategory::VaryingInput ||
                                                        category == slang::ParameterCategory::VaryingOutput);
        if (!is_varying && cursor.name != "ingot_slot_addresses" && cursor.name != "ingot_slot_sizes" &&
            cursor.name != "ingot_context") {
            cursor.enter(variable);
            add(*variable.getTypeLayout(), cursor);
        }
    }

private:
    static ScalarType constant_type(slang::TypeReflection& type) {
        return scalar_of(type.getKind() == Kind::Enum ? *type.getElementType() : type);
    }

    void add(TypeLayout& type, const Cursor& cursor) {
        const Result<void> added = guarded([&] { add_by_kind(type, cursor); });
        if (!added && !cursor.at.is_global) {
            throw Failure(added.error());
        }
        if (!added) {
            interface_.refusals.push_back(
                {cursor.at, std::min<std::uint64_t>(type.getSize(), UINT32_MAX), added.error()});
        }
    }

    void add_by_kind(TypeLayout& type, const Cursor& cursor) {
        if (is_plain_data(type)) {
            add_parameter(cursor, ParameterKind::value, types_.add(type), Access::read);
            return;
        }
        switch (type.getKind()) {
            case Kind::Struct: add_fields(type, cursor); break;
            case Kind::Array: add_elements(type, cursor); break;
            case Kind::ConstantBuffer:
            case Kind::ParameterBlock: add_block(type, cursor); break;
            case Kind::ShaderStorageBuffer: add_storage_block(*type.getType(), cursor); break;
            case Kind::Resource: add_resource(type, cursor); break;
            case Kind::SamplerState: add_sampler(cursor); break;
            default: refuse(type, cursor);
        }
    }

    [[noreturn]] static void refuse(TypeLayout& type, const Cursor& cursor) {
        fail(ErrorCode::unsupported, "parameter \"{}\" is a {}, which Ingot cannot bind; use buffers and plain data",
             cursor.name, full_name(*type.getType()));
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
        const std::size_t count = type.getElementCount(&program_);
        if (is_texture_or_sampler(*type.getElementTypeLayout()) && cursor.name.find('[') == std::string::npos &&
            (count == 0 || count > most_split_images)) {
            constexpr std::size_t most = std::size_t{1} << BindlessIndex::slot_bits;
            Cursor table = cursor;
            table.table_length = static_cast<std::uint32_t>(count == 0 ? most : std::min(count, most));
            add_by_kind(*type.getElementTypeLayout(), table);
            return;
        }
        if (count == 0 || count > Limits{}.max_bindings) {
            fail(ErrorCode::limit_exceeded,
                 "parameter \"{}\" is an array of buffers or structs that is unbounded or longer than {}; store "
                 "Handle<T>s or BindlessTexture<T>s in a buffer",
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

    void add_block(TypeLayout& block, Cursor cursor) {
        TypeLayout& contents = *block.getElementTypeLayout();
        if (is_plain_data(contents)) {
            add_parameter(cursor, ParameterKind::broadcast, types_.add(contents, rules_of(*block.getType())),
                          Access::read);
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

    /// A GLSL block that is only an array is a buffer of its elements. Any other is bounded byte by byte.
    void add_storage_block(slang::TypeReflection& block, const Cursor& cursor) {
        slang::TypeReflection& contents = *first_type_argument(block);
        const unsigned fields = contents.getFieldCount();
        slang::TypeReflection* last = fields != 0 ? contents.getFieldByIndex(fields - 1)->getType() : nullptr;
        // Slang throws if it is asked for a length that depends on a specialization constant.
        const bool is_open = last != nullptr && full_name(*last).ends_with("[]");
        interface_.has_open_block = interface_.has_open_block || is_open;
        if (is_open && fields == 1) {
            const LayoutRules rules = rules_of(block, types_.buffer_rules());
            add_buffer(cursor, *program_.getTypeLayout(last->getElementType()), rules, Access::read_write);
        } else {
            add_parameter(cursor, ParameterKind::byte_buffer, types_.add_scalar(ScalarType::u32), Access::read_write);
        }
    }

    void add_buffer(const Cursor& cursor, TypeLayout& element, LayoutRules rules, Access access) {
        add_parameter(cursor, ParameterKind::buffer, types_.add_buffer_element(element, rules), access);
    }

    void add_resource(TypeLayout& type, const Cursor& cursor) {
        const SlangResourceAccess slang_access = type.getResourceAccess();
        const Access access =
            slang_access == SLANG_RESOURCE_ACCESS_READ || slang_access == SLANG_RESOURCE_ACCESS_CONSUME
                ? Access::read
                : Access::read_write;
        const bool has_counter =
            slang_access == SLANG_RESOURCE_ACCESS_APPEND || slang_access == SLANG_RESOURCE_ACCESS_CONSUME;
        if (slang_access == SLANG_RESOURCE_ACCESS_RASTER_ORDERED) {
            refuse(type, cursor);
        }
        switch (base_shape(type)) {
            case SLANG_STRUCTURED_BUFFER:
                add_buffer(cursor.beside("", has_counter ? ".elements" : ""), *type.getElementTypeLayout(),
                           rules_of(*type.getType()), access);
                if (has_counter) {
                    Cursor counter = cursor.beside(".counter", ".counter");
                    ++counter.at.variable.binding;
                    add_parameter(counter, ParameterKind::buffer, types_.add_scalar(ScalarType::u32),
                                  Access::read_write);
                }
                break;
            case SLANG_BYTE_ADDRESS_BUFFER:
                add_parameter(cursor, ParameterKind::byte_buffer, types_.add_scalar(ScalarType::u32), access);
                break;
            case SLANG_TEXTURE_BUFFER: add_typed_buffer(type, cursor, access); break;
            default: add_texture(type, cursor);
        }
    }

    void add_typed_buffer(TypeLayout& type, Cursor cursor, Access access) {
        const TypedElement element =
            explained([&] { return typed_element(*type.getType()->getResourceResultType(), cursor.format); },
                      [&] { return fmt::format("parameter \"{}\"", cursor.name); });
        cursor.at.channel_type = element.type;
        add_parameter(cursor, ParameterKind::buffer, types_.add_texel(element.scalar, element.channels), access);
    }

    void add_texture(TypeLayout& type, const Cursor& cursor) {
        const TextureType texture = explained([&] { return types_.add_texture(*type.getType()); },
                                              [&] { return fmt::format("parameter \"{}\"", cursor.name); });
        add_parameter(cursor, ParameterKind::texture, texture.texel, texture.access);
        Parameter& added = reflection_.parameters.back();
        added.dimensions = texture.dimensions;
        added.layered = texture.layered;
        added.cube = texture.cube;
        if ((type.getResourceShape() & SLANG_TEXTURE_COMBINED_FLAG) != 0) {
            add_sampler(cursor.beside(cursor.table_length != 0 ? "[].sampler" : ".sampler", ".sampler"));
        }
    }

    void add_sampler(const Cursor& cursor) {
        add_parameter(cursor, ParameterKind::sampler, types_.add_scalar(ScalarType::u32), Access::read);
    }

    void add_parameter(const Cursor& cursor, ParameterKind kind, TypeId type, Access access) {
        if (kind == ParameterKind::buffer && reflection_.types[type].size == 0) {
            fail(ErrorCode::unsupported, "parameter \"{}\" is a buffer of an empty type", cursor.name);
        }
        Parameter parameter{.name = cursor.name,
                            .kind = kind,
                            .type = type,
                            .access = access,
                            .table_length = cursor.table_length,
                            .is_global = cursor.at.is_global};
        if (kind == ParameterKind::value) {
            parameter.index = reflection_.word_count;
            parameter.words = divide_up(reflection_.types[type].size, 4);
            reflection_.word_count += parameter.words;
        } else {
            parameter.index = reflection_.binding_count++;
        }
        reflection_.parameters.push_back(std::move(parameter));
        interface_.placements.push_back(cursor.at);
    }

    slang::ProgramLayout& program_;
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
    slang::TypeLayoutReflection& type = *parameter.getTypeLayout();
    for (unsigned i = 0; type.getKind() == Kind::Struct && i < type.getFieldCount(); ++i) {
        if (is_system_value(*type.getFieldByIndex(i))) {
            return true;
        }
    }
    const char* semantic = parameter.getSemanticName();
    return semantic != nullptr && std::string_view(semantic).starts_with("SV_");
}

Interface reflect_interface(slang::ProgramLayout& program, const std::vector<std::string>& entry_names,
                            DataLayout layout) {
    Interface interface;
    interface.groups = {{.name = "entryPointParams", .owner = UINT32_MAX},
                        {.name = "globalParams", .owner = UINT32_MAX}};
    Flattener flattener(program, interface, layout);

    std::uint32_t owner = 0;
    for (; owner < program.getParameterCount(); ++owner) {
        slang::VariableLayoutReflection& global = *program.getParameterByIndex(owner);
        const std::string name = global.getName() != nullptr ? global.getName() : "";
        flattener.add_top_level(global, {name, {{.name = name, .owner = owner}, Interface::globals_group, 0, true}});
    }
    slang::EntryPointReflection& entry = *program.getEntryPointByIndex(0);
    std::size_t position = 0;
    for (std::uint32_t i = 0; i < entry.getParameterCount(); ++i) {
        slang::VariableLayoutReflection& variable = *entry.getParameterByIndex(i);
        if (is_system_value(variable)) {
            continue;
        }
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
