#include "slang/helper/fused_interface.hpp"

#include <algorithm>
#include <utility>

namespace ingot {

FusedInterface::FusedInterface(std::span<const FusedPart> parts) {
    for (const FusedPart& part : parts) {
        const auto lengths = std::ranges::count(part.shape.kept, 1U, &KeptBuffer::is_bounded);
        first_words_.push_back(own_words() + (part.shape.is_guarded ? 3 : 0) + static_cast<std::uint32_t>(lengths));
    }
}

void FusedInterface::add(const Reflection& part, const PartShape& shape, ArgumentLayout& layout) {
    const auto first_parameter = static_cast<std::uint32_t>(whole_.parameters.size());
    const auto first_type = static_cast<TypeId>(whole_.types.size());
    for (DataType type : part.types) {
        type.element += first_type;
        std::ranges::for_each(type.fields, [&](Field& field) { field.type += first_type; });
        whole_.types.push_back(std::move(type));
    }
    for (Parameter parameter : part.parameters) {
        parameter.type += first_type;
        parameter.index += parameter.kind == ParameterKind::value ? whole_.word_count : whole_.binding_count;
        whole_.parameters.push_back(std::move(parameter));
    }
    for (const KeptBuffer& buffer : shape.kept) {
        whole_.parameters[first_parameter + buffer.parameter].used = false;
    }

    const auto renumber = [&](auto& entry) {
        entry.parameter += entry.parameter < ArgumentLayout::context ? first_parameter : 0;
    };
    std::ranges::for_each(layout.buffers, renumber);
    std::ranges::for_each(layout.images, renumber);
    std::ranges::for_each(layout.sampler_words, renumber);
    for (ArgumentLayout::Value& value : layout.values) {
        value.source_offset += 4 * whole_.word_count;
    }

    whole_.group_size = std::exchange(has_parts_, true) ? whole_.group_size : part.group_size;
    whole_.word_count += part.word_count;
    whole_.binding_count += part.binding_count;
    whole_.uses_handles = whole_.uses_handles || part.uses_handles;
}

Reflection FusedInterface::finish(ArgumentLayout& layout, ArgumentLayout::Place place) && {
    layout.values.push_back({4 * whole_.word_count, 4 * own_words(), place});
    whole_.word_count += own_words();
    return std::move(whole_);
}

}  // namespace ingot
