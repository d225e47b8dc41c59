// Lists each access to a buffer, with its index and its condition as formulas:
//
//     if (id.x < count) b[2 * id.x].y = ...   ->  a store of 4 bytes at (2 * thread.x) * 8 + 4, if thread.x < count
#include "slang/ir/fusion.hpp"
#include "slang/ir/pieces.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

/// Fusion compares the accesses of neighbouring nodes in pairs.
constexpr std::size_t most_listed_accesses = 128;

/// What would not work, or not give the same result, if the thread were in another group or wave.
std::string obstacle_in(const Module& module) {
    std::string found;
    module.for_each([&](const Instruction& operation) {
        if (operation.op == spv::OpControlBarrier || operation.op == spv::OpMemoryBarrier) {
            found = "has barriers";
        } else if (is_wave_operation(operation)) {
            found = "has wave operations";
        } else if (operation.op == spv::OpExtInst && standard_function(operation) == GLSLstd450Bad) {
            found = "prints";
        }
    });
    for (Value global : module.globals()) {
        const std::uint32_t builtin = global->decoration(spv::DecorationBuiltIn).value_or(spv::BuiltInWorkgroupId);
        if (global->op == spv::OpVariable && storage_of(global->type()) == spv::StorageClassWorkgroup) {
            found = "has groupshared memory";
        } else if (global->op == spv::OpTypeCooperativeMatrixKHR || builtin < spv::BuiltInNumWorkgroups ||
                   builtin > spv::BuiltInLocalInvocationIndex) {
            found = "has wave operations";
        }
    }
    const auto is_group_size = [](Value mode) {
        return mode->literal(0) == spv::ExecutionModeLocalSize || mode->literal(0) == spv::ExecutionModeLocalSizeId;
    };
    const bool is_plain =
        module.memory_model == spv::MemoryModelGLSL450 && std::ranges::all_of(module.modes, is_group_size);
    return found.empty() && !is_plain ? "has an attribute that applies to the whole kernel" : found;
}

/// The pointer that the operation reads, writes or measures through, or null.
Value target_of(const Instruction& operation) {
    const bool dereferences = operation.op == spv::OpLoad || operation.op == spv::OpStore || is_atomic(operation) ||
                              operation.op == spv::OpArrayLength || operation.op == spv::OpCooperativeMatrixLoadKHR ||
                              operation.op == spv::OpCooperativeMatrixStoreKHR;
    return dereferences ? operation.at(0) : nullptr;
}

/// Nothing if the access cannot be described.
std::optional<BufferAccess> describe_access(const Instruction& operation, const Pointer& pointer, IndexTerms& terms) {
    const Base& base = pointer.base;
    const bool is_plain = operation.op == spv::OpLoad || operation.op == spv::OpStore;
    const std::uint64_t size = pointer.spread + pointer.stored.size();
    if ((!is_plain && !is_atomic(operation)) || size > INT32_MAX || pointer.offset > INT32_MAX ||
        (base.is_bytes ? !base.terms.empty() : base.stride == 0)) {
        return std::nullopt;
    }
    const IndexTerms::Id index =
        base.index == nullptr ? terms.constant(64, 0)
                              : terms.widened(terms.of(base.index), !base.is_bytes && is_signed(base.index->type()));
    BufferAccess access{.kind = !is_plain                     ? BufferAccess::Kind::atomic
                                : operation.op == spv::OpLoad ? BufferAccess::Kind::load
                                                              : BufferAccess::Kind::store,
                        .index = index,
                        .stride = base.is_bytes ? 1 : base.stride,
                        .offset = static_cast<std::int32_t>(pointer.offset),
                        .size = static_cast<std::uint32_t>(size)};
    if (is_plain && base.terms.empty() && size <= most_register_bytes) {
        const Pieces pieces = pieces_of(pointer.stored, 0);
        std::uint64_t filled = 0;
        std::int64_t end = 0;
        for (const auto& [piece, unused] : pieces) {
            filled += piece.size;
            end = std::max(end, piece.end());
        }
        // A column of a matrix can reach further than its size.
        access.size = static_cast<std::uint32_t>(end);
        access.is_dense = filled == access.size ? 1 : 0;
        const auto is_address = [](const Leaf& leaf) { return leaf.type->op == spv::OpTypePointer; };
        access.fits_registers = !base.is_bytes && std::ranges::none_of(leaves_of(pointer.stored), is_address) ? 1 : 0;
    } else if (!base.is_bytes) {
        // Wherever it is in the element, it stays inside.
        access.offset = 0;
        access.size = base.stride;
    } else if (is_plain) {
        return std::nullopt;
    }
    return access;
}

}  // namespace

FoundAccesses find_thread_accesses(const Module& module, const std::vector<Resource>& resources,
                                   std::array<std::uint32_t, 3> group_size, const ValueAt& value_at) {
    Pointers pointers(resources);
    IndexTerms terms(module.entry, group_size, pointers, value_at);
    const auto is_buffer = [](const Resource& each) {
        return each.kind == Resource::Kind::elements || each.kind == Resource::Kind::bytes;
    };
    std::set<std::uint32_t> listed;
    for (const Resource& resource : resources) {
        if (is_buffer(resource) && module.functions().size() == 1) {
            listed.insert(resource.source);
        }
    }
    FoundAccesses found{{.obstacle = obstacle_in(module)}, {}};
    for (Block block : blocks_of(module.entry)) {
        for (Value operation : block->children) {
            const Pointer* pointer = target_of(*operation) != nullptr ? pointers.find(operation->at(0)) : nullptr;
            if (pointer != nullptr && pointer->base.source == Base::Source::numbered && !bits_of(pointer->base.root)) {
                for (const Resource& each : resources) {
                    if (each.is_selectable) {
                        listed.erase(each.source);
                    }
                }
                continue;
            }
            const Resource* buffer = pointer != nullptr ? pointers.resource_of(pointer->base) : nullptr;
            if (buffer == nullptr || !is_buffer(*buffer) || !listed.contains(buffer->source)) {
                continue;
            }
            if (operation->op == spv::OpArrayLength) {
                found.list.measured.push_back(buffer->source);
                continue;
            }
            std::optional<BufferAccess> access = describe_access(*operation, *pointer, terms);
            if (!access || found.operations.size() == most_listed_accesses) {
                listed.erase(buffer->source);
                continue;
            }
            access->parameter = buffer->source;
            access->condition = terms.condition_of(block);
            found.list.accesses.push_back(*access);
            found.operations.push_back(operation);
        }
    }
    found.list.terms = std::move(terms.terms);
    found.list.listed.assign(listed.begin(), listed.end());
    return found;
}

}  // namespace ingot::ir
