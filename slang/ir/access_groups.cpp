#include "slang/ir/access_groups.hpp"
#include "slang/ir/operations.hpp"

#include <algorithm>

namespace ingot::ir {
namespace {

std::size_t mask_position(const Instruction& access) { return access.op == spv::OpStore ? 2 : 1; }

/// Whether another thread, or another pointer, could tell that an access to a buffer had moved across it.
bool orders_memory(const Instruction& operation) {
    return is_atomic(operation) || operation.op == spv::OpFunctionCall || operation.op == spv::OpControlBarrier ||
           operation.op == spv::OpMemoryBarrier || operation.op == spv::OpCooperativeMatrixLoadKHR ||
           operation.op == spv::OpCooperativeMatrixStoreKHR;
}

/// Long lists of open groups would make the search quadratic.
constexpr std::size_t most_open = 16;

}  // namespace

Operands ordering_of(const Instruction& access) {
    const std::size_t at = mask_position(access);
    if (access.operands.size() <= at || (access.literal(at) & ~std::uint32_t{spv::MemoryAccessAlignedMask}) == 0) {
        return {};
    }
    Operands ordering{access.literal(at) & ~std::uint32_t{spv::MemoryAccessAlignedMask}};
    std::ranges::copy(access.values(at), std::back_inserter(ordering));
    return ordering;
}

std::uint32_t declared_alignment(const Instruction& access) {
    const std::size_t at = mask_position(access);
    return access.operands.size() > at && (access.literal(at) & spv::MemoryAccessAlignedMask) != 0
               ? access.literal(at + 1)
               : 0;
}

std::vector<AccessGroup> group_accesses(const Module& module, Pointers& pointers) {
    std::vector<AccessGroup> groups;
    std::vector<std::size_t> open;
    module.for_each([&](Instruction& operation) {
        const bool stores = operation.op == spv::OpStore;
        const Pointer* pointer = stores || operation.op == spv::OpLoad ? pointers.find(operation.at(0)) : nullptr;
        if (pointer == nullptr) {
            const bool ends_block = is_among(operation.op, spv::OpBranch, spv::OpUnreachable);
            open.resize(ends_block || orders_memory(operation) ? 0 : open.size());
            return;
        }
        const Resource* resource = pointers.resource_of(pointer->base);
        const bool is_memory = resource == nullptr || resource->kind <= Resource::Kind::unbounded;
        const bool is_alone = !is_memory || pointer->base.source == Base::Source::raw ||
                              (resource != nullptr && resource->is_coherent) || !ordering_of(operation).empty();
        const auto matches = [&](std::size_t group) {
            return !is_alone && pointers.find(groups[group].members[0]->at(0))->base == pointer->base;
        };
        // Any two buffers may be the same memory, and stores of two sizes may overlap.
        const auto conflicts = [&](std::size_t group) {
            const Pointer& last = *pointers.find(groups[group].members.back()->at(0));
            const bool follows = pointer->offset >= last.offset + static_cast<std::int64_t>(last.stored.size());
            return is_memory &&
                   (stores ? !groups[group].stores() || !matches(group) || !follows : groups[group].stores());
        };
        std::erase_if(open, conflicts);
        if (const auto group = std::ranges::find_if(open, matches); group != open.end()) {
            groups[*group].members.push_back(&operation);
            return;
        }
        if (!is_alone) {
            open.erase(open.begin(), open.begin() + (open.size() == most_open ? 1 : 0));
            open.push_back(groups.size());
        }
        groups.push_back({{&operation}});
    });
    return groups;
}

}  // namespace ingot::ir
