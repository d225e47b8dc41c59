#include "slang/soundness.hpp"

#include "support/failure.hpp"

#include <ingot/adapter.hpp>

#include <algorithm>

namespace ingot {
namespace {

void require(bool holds, const char* what) {
    if (!holds) {
        fail(ErrorCode::io_failed, "{}", what);
    }
}

template <class Enum>
bool is_up_to(Enum value, Enum last) {
    return static_cast<unsigned>(value) <= static_cast<unsigned>(last);
}

/// The types inside a type come before it, so no type holds itself. A handle can lead to any type.
void check_types(const std::vector<DataType>& types) {
    for (TypeId id = 0; id < types.size(); ++id) {
        const DataType& type = types[id];
        const auto holds = [&](TypeId inner, std::uint64_t offset) {
            return inner < id && offset + types[inner].size <= type.size;
        };
        require(is_up_to(type.kind, TypeKind::handle) && is_up_to(type.scalar, ScalarType::bf16),
                "a type is of no known kind");
        require(type.element < types.size(), "a type's element is missing");
        require(type.kind != TypeKind::scalar || type.size == size_of(type.scalar), "a scalar has the wrong size");
        require(type.kind != TypeKind::handle || type.size == 4, "a handle has the wrong size");
        require(type.kind == TypeKind::sequence || type.count == 0, "a type that is no sequence has elements");
        require(type.kind != TypeKind::sequence ||
                    holds(type.element, std::uint64_t{std::max(type.count, 1U) - 1} * type.element_stride),
                "a sequence's elements leave it");
        require(std::ranges::all_of(type.fields, [&](const Field& field) { return holds(field.type, field.offset); }),
                "a struct's field leaves it");
    }
}

void check_parameters(const Reflection& reflection) {
    std::uint32_t bindings = 0;
    for (const Parameter& parameter : reflection.parameters) {
        require(is_up_to(parameter.kind, ParameterKind::sampler) && parameter.type < reflection.types.size(),
                "a parameter is of no known kind or type");
        if (parameter.kind != ParameterKind::value) {
            require(parameter.index == bindings++, "the bindings are out of order");
            continue;
        }
        require((std::uint64_t{4} * parameter.index) + reflection.types[parameter.type].size <=
                    std::uint64_t{4} * reflection.word_count,
                "a value leaves the words");
    }
    require(bindings == reflection.binding_count, "the number of bindings is wrong");
    require(std::ranges::count(reflection.group_size, 0U) == 0, "a group has no threads");
}

void check_layout(const ArgumentLayout& layout, const Reflection& reflection) {
    const auto check_place = [&](ArgumentLayout::Place place, std::uint64_t size) {
        require(place.block < layout.blocks.size() && place.offset + size <= layout.blocks[place.block].size,
                "an argument leaves its block");
    };
    const auto check_binding = [&](std::uint32_t parameter) {
        require(
            parameter < reflection.parameters.size() && reflection.parameters[parameter].kind != ParameterKind::value,
            "an argument has no binding");
    };
    for (std::size_t i = 1; i < layout.blocks.size(); ++i) {
        require(layout.blocks[i].address.block < i, "the blocks are out of order");
        check_place(layout.blocks[i].address, layout.blocks[i].size != 0 ? 8 : 0);
    }
    for (const ArgumentLayout::Buffer& buffer : layout.buffers) {
        check_place(buffer.place, buffer.size_unit != 0 ? 16 : 8);
        if (buffer.parameter != ArgumentLayout::slot_table && buffer.parameter != ArgumentLayout::context) {
            check_binding(buffer.parameter);
        }
    }
    for (const ArgumentLayout::Value& value : layout.values) {
        check_place(value.place, value.size);
        require(std::uint64_t{value.source_offset} + value.size <= std::uint64_t{4} * reflection.word_count,
                "an argument leaves the words");
    }
    for (const ArgumentLayout::Image& image : layout.images) {
        check_place(image.place, 8);
        check_binding(image.parameter);
    }
    for (const ArgumentLayout::SamplerWord& word : layout.sampler_words) {
        check_place(word.place, 4);
        check_binding(word.parameter);
    }
}

}  // namespace

void check_soundness(const CompiledShader& shader) {
    check_types(shader.reflection.types);
    check_parameters(shader.reflection);
    check_layout(shader.arguments, shader.reflection);
    const bool has_arguments = shader.target.format != Target::wgsl && !shader.symbol.empty();
    require(!has_arguments || !shader.arguments.blocks.empty(), "the arguments have no block");
}

}  // namespace ingot
