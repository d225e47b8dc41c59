// The host orders a dispatch by its parameters. This finds the shaders for which those are not the whole story:
//
//     to[0] = from[0]             with `from` a handle among the parameters: they are
//     to[0] = table[0][0]         a handle from memory
//     HandleRO<uint>(number)[0]   a handle from an integer
//     *pointer                    a pointer
#include "slang/ir/images.hpp"
#include "slang/ir/passes.hpp"
#include "slang/ir/pointers.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// The members that lead from a value to a part of it. All elements of an array count as one, so none is named.
using Path = std::vector<std::uint32_t>;

/// Adds the members among these indices into a value of `type`.
template <class Indices>
Path extended(Path path, Type type, const Indices& indices) {
    for (const std::uint32_t index : indices) {
        const bool is_struct = type->op == spv::OpTypeStruct;
        if (is_struct) {
            path.push_back(index);
        }
        type = part_of(type, is_struct ? index : 0);
    }
    return path;
}

Path path_of_literals(Type type, const Instruction& operation, std::size_t first) {
    std::vector<std::uint32_t> indices;
    for (std::size_t i = first; i < operation.operands.size(); ++i) {
        indices.push_back(operation.literal(i));
    }
    return extended({}, type, indices);
}

/// The variable that a pointer starts at, and the way into it.
std::pair<Value, Path> place_of(Value pointer) {
    if (!is_access_chain(*pointer) && pointer->op != spv::OpCopyObject) {
        return {pointer, {}};
    }
    std::vector<std::uint32_t> indices;
    for (Value index : pointer->values(1)) {
        indices.push_back(static_cast<std::uint32_t>(bits_of(index).value_or(0)));
    }
    auto [variable, path] = place_of(pointer->at(0));
    return {variable, extended(std::move(path), pointee_of(pointer->at(0)->type()), indices)};
}

Path joined(Path first, const Path& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool is_private(Value pointer) {
    const spv::StorageClass storage = storage_of(pointer->type());
    return storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate;
}

class Reach {
public:
    Reach(const Module& module, const std::vector<Resource>& resources, const HandleAt& handle_at)
        : pointers_(resources), handle_at_(handle_at) {
        module.for_each([&](Instruction& operation) {
            if (operation.op == spv::OpStore && is_private(operation.at(0))) {
                auto [variable, path] = place_of(operation.at(0));
                stores_[variable].emplace_back(std::move(path), operation.at(1));
            }
        });
        module.for_each([&](Instruction& operation) { visit(operation); });
        while (!goes_further && !open_.empty()) {
            const auto [value, path, writes] = std::move(open_.back());
            open_.pop_back();
            follow(value, path, writes);
        }
    }

    bool goes_further = false;

private:
    void visit(Instruction& operation) {
        if (Value handle = pointers_.handle_behind(&operation, Resource::Kind::slot_sizes)) {
            expect_parameter(handle, {}, false);
        }
        if (is_access_chain(operation) && storage_of(operation.type()) == spv::StorageClassUniformConstant &&
            is_heap(*operation.at(0))) {
            Type image = pointee_of(operation.type());
            expect_parameter(operation.at(1), {}, image->op == spv::OpTypeImage && is_storage_image(image));
        }
        const bool reads = operation.op == spv::OpLoad || operation.op == spv::OpCooperativeMatrixLoadKHR;
        const bool writes =
            operation.op == spv::OpStore || operation.op == spv::OpCooperativeMatrixStoreKHR || is_atomic(operation);
        const Pointer* pointer = reads || writes ? pointers_.find(operation.at(0)) : nullptr;
        if (pointer == nullptr || pointer->base.source == Base::Source::numbered) {
            return;
        }
        if (pointer->base.source == Base::Source::handle) {
            expect_parameter(pointers_.handle_behind(pointer->base.root, Resource::Kind::slot_addresses), {}, writes);
        } else {
            goes_further = goes_further || !is_in_context(pointer->base.root);
        }
    }

    /// Whether the address is one of those that `print` makes from the dispatch's context.
    bool is_in_context(Value address) {
        while (address->op == spv::OpConvertUToPtr || address->op == spv::OpIAdd) {
            address = address->at(0);
        }
        const Pointer* from = address->op == spv::OpLoad ? pointers_.find(address->at(0)) : nullptr;
        const Resource* resource = from != nullptr ? pointers_.resource_of(from->base) : nullptr;
        return resource != nullptr && resource->kind == Resource::Kind::unbounded &&
               resource->source == ArgumentLayout::context;
    }

    /// This part of the value is used as a handle, so it must be null or a parameter that allows the access.
    void expect_parameter(Value value, const Path& path, bool writes) {
        if (seen_.emplace(value, path, writes).second) {
            open_.emplace_back(value, path, writes);
        }
    }

    /// The same for a value that was put at `place`, if `path` leads into that.
    void expect_if_inside(Value value, const Path& place, const Path& path, bool writes) {
        if (const auto [in_place, rest] = std::ranges::mismatch(place, path); in_place == place.end()) {
            expect_parameter(value, {rest, path.end()}, writes);
        }
    }

    void follow(Value value, const Path& path, bool writes) {
        const auto expect_all = [&](const Values& values) {
            for (Value each : values) {
                if (each->op != spv::OpLabel) {
                    expect_parameter(each, path, writes);
                }
            }
        };
        switch (value->op) {
            case spv::OpUndef:
            case spv::OpConstantNull: break;
            case spv::OpCopyObject:
            case spv::OpCopyLogical:
            case spv::OpPhi: expect_all(value->values()); break;
            case spv::OpSelect: expect_all(value->values(1)); break;
            case spv::OpCompositeExtract:
                expect_parameter(value->at(0), joined(path_of_literals(value->at(0)->type(), *value, 1), path), writes);
                break;
            case spv::OpCompositeInsert:
                expect_if_inside(value->at(0), path_of_literals(value->type(), *value, 2), path, writes);
                expect_parameter(value->at(1), path, writes);
                break;
            case spv::OpConstantComposite:
            case spv::OpCompositeConstruct:
                path.empty() || value->type()->op != spv::OpTypeStruct
                    ? expect_all(value->values())
                    : expect_parameter(value->at(path[0]), {path.begin() + 1, path.end()}, writes);
                break;
            case spv::OpLoad: follow_load(value->at(0), path, writes); break;
            default: goes_further = bits_of(value) != 0;
        }
    }

    void follow_load(Value from, const Path& path, bool writes) {
        if (is_private(from)) {
            const auto [variable, place] = place_of(from);
            const Path whole = joined(place, path);
            for (Value initializer : variable->op == spv::OpVariable ? variable->values() : Values{variable}) {
                expect_parameter(initializer, whole, writes);
            }
            for (const auto& [at, stored] : stores_[variable]) {
                expect_if_inside(stored, at, whole, writes);
            }
            return;
        }
        const Pointer* pointer = pointers_.find(from);
        const Resource* resource = pointer != nullptr ? pointers_.resource_of(pointer->base) : nullptr;
        if (resource == nullptr || resource->kind != Resource::Kind::values) {
            goes_further = true;
            return;
        }
        auto offset = static_cast<std::uint64_t>(pointer->offset);
        Stored part = pointer->stored;
        for (auto member = path.begin(); member != path.end();) {
            const std::uint32_t index = part.type->op == spv::OpTypeStruct ? *member++ : 0;
            offset += part.offset_of(index);
            part = part.part(index);
        }
        const std::optional<Access> access = handle_at_(resource->source, offset);
        goes_further = !access || (writes && access == Access::read);
    }

    using Use = std::tuple<Value, Path, bool>;

    Pointers pointers_;
    const HandleAt& handle_at_;
    /// What is stored in each local variable, and where in it.
    std::unordered_map<Value, std::vector<std::pair<Path, Value>>> stores_;
    std::set<Use> seen_;
    std::vector<Use> open_;
};

}  // namespace

bool reaches_further(const Module& module, const std::vector<Resource>& resources, const HandleAt& handle_at) {
    return Reach(module, resources, handle_at).goes_further;
}

}  // namespace ingot::ir
