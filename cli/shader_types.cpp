#include "cli/shader_types.hpp"

#include <algorithm>
#include <map>

namespace ingot::cli {
namespace {

/// Adds one entry point's types to those of the others.
class TypeMerger {
public:
    TypeMerger(const Reflection& from, std::vector<DataType>& into) : from_(from), into_(into) {}

    TypeId add(TypeId id) {
        if (const auto known = ids_.find(id); known != ids_.end()) {
            return known->second;
        }
        DataType type = from_.types[id];
        const bool is_handle = type.kind == TypeKind::handle;
        type.alignment = type.widest_vector = 0;
        type.stride = type.kind == TypeKind::structure ? type.stride : 0;
        type.size = type.kind == TypeKind::scalar || is_handle ? type.size : 0;
        if (is_handle) {
            type.element_stride = from_.types[type.element].stride;
        } else if (type.kind == TypeKind::sequence) {
            type.element = add(type.element);
        }
        // A field that takes no room can have any offset.
        std::erase_if(type.fields, [&](const Field& field) { return from_.types[field.type].size == 0; });
        for (Field& field : type.fields) {
            field.type = add(field.type);
        }
        // A handle may lead back to the struct that holds it, so it goes by its name, and gets its element later.
        const auto same = std::ranges::find_if(into_, [&](const DataType& other) {
            return is_handle ? other.kind == type.kind && other.name == type.name : other == type;
        });
        const auto merged = static_cast<TypeId>(same - into_.begin());
        if (same == into_.end()) {
            if (is_handle) {
                open_handles_.push_back(merged);
            }
            into_.push_back(std::move(type));
        }
        return ids_[id] = merged;
    }

    void add_handles_elements() {
        while (!open_handles_.empty()) {
            const TypeId handle = open_handles_.back();
            open_handles_.pop_back();
            const TypeId element = add(into_[handle].element);
            into_[handle].element = element;
        }
    }

private:
    const Reflection& from_;
    std::vector<DataType>& into_;
    std::map<TypeId, TypeId> ids_;
    std::vector<TypeId> open_handles_;
};

}  // namespace

ShaderTypes::ShaderTypes(std::span<const Reflection> entries) {
    for (const Reflection& entry : entries) {
        TypeMerger merger(entry, types);
        for (const Parameter& parameter : entry.parameters) {
            const ParameterKind kind = parameter.kind;
            if (kind == ParameterKind::buffer || kind == ParameterKind::broadcast || kind == ParameterKind::value) {
                uses.push_back({parameter.name, merger.add(parameter.type),
                                kind == ParameterKind::buffer ? entry.types[parameter.type].stride : 0});
            }
        }
        merger.add_handles_elements();
    }
    std::ranges::stable_partition(uses, [](const Use& use) { return use.stride != 0; });
}

}  // namespace ingot::cli
