#include "backend/graph/aliasing.hpp"

#include "support/basics.hpp"

#include <algorithm>
#include <unordered_set>

namespace ingot {
namespace {

using Nodes = NodeOrder::Nodes;

std::span<const SetUse> sets_of(const LogicalNode& node) {
    using Sets = std::span<const SetUse>;
    return std::visit(Overloaded{[](const DispatchData& dispatch) { return Sets(dispatch.declared.sets); },
                                 [](const logical::Native& native) { return Sets(native.declared.sets); },
                                 [](const logical::Batch& batch) { return Sets(Recording::of(*batch.list).sets); },
                                 [](const auto&) { return Sets(); }},
                      node.work);
}

/// The users that follow no other user, and those that no other user follows. The rest lie between them.
struct Ends {
    Nodes first;
    Nodes last;
};

Ends ends_of(const Nodes& users, const NodeOrder& order) {
    Ends ends;
    std::unordered_set<std::uint32_t> followed;
    for (const std::uint32_t user : users) {
        bool follows = false;
        for (const std::uint32_t other : order.conflicts(user)) {
            if (std::ranges::binary_search(users, other)) {
                follows = true;
                followed.insert(other);
            }
        }
        if (!follows) {
            ends.first.push_back(user);
        }
    }
    std::ranges::copy_if(users, std::back_inserter(ends.last),
                         [&](std::uint32_t user) { return !followed.contains(user); });
    return ends;
}

/// A piece of memory whose transient has ended.
struct FreePiece {
    std::size_t number;
    Nodes last_users;
    TransientUse use;
};

bool is_free_for(const FreePiece& piece, const LogicalTransient& transient, const Nodes& first_users,
                 const NodeOrder& order) {
    constexpr std::size_t most_pairs = 65536;
    return !first_users.empty() && piece.use.last_launch < transient.first_node &&
           piece.last_users.size() * first_users.size() <= most_pairs &&
           (piece.last_users.empty() || piece.last_users.back() < transient.first_node) &&
           std::ranges::all_of(
               first_users, [&](std::uint32_t user) { return order.all_precede(piece.last_users, user); });
}

}  // namespace

std::vector<Nodes> users_of(const LogicalGraph& graph) {
    std::vector<Nodes> users(graph.transients.size());
    for (std::uint32_t node = 0; node < graph.nodes.size(); ++node) {
        for (const NodeOperand& operand : graph.nodes[node].operands) {
            const LogicalView* view = graph.view_of(operand.resource);
            if (view != nullptr && (users[view->transient].empty() || users[view->transient].back() != node)) {
                users[view->transient].push_back(node);
            }
        }
    }
    return users;
}

NodeOrder order_logical_nodes(const LogicalGraph& graph, const Resources& resources) {
    std::vector<MemoryAccess> accesses;
    const auto add = [&](const MemoryAccess& access) { accesses.push_back(access); };
    const auto add_operand = [&](const ResourceLock& lock, const NodeOperand& operand) {
        const auto size_within = [&](std::uint64_t all) {
            return std::min(operand.size, all - std::min(all, operand.offset));
        };
        if (const LogicalView* view = graph.view_of(operand.resource)) {
            if (const std::uint64_t size = size_within(view->desc.size); size != 0) {
                add({MemoryRegion::in(space::first_transient + view->transient, view->desc.offset + operand.offset,
                                      size),
                     nullptr, operand.writes});
            }
            return;
        }
        const auto add_resource = [&](auto handle) {
            if (resources.contains(lock, handle)) {
                const ResourceRecord& record = resources.get(lock, handle);
                for_each_access(record.storage.get(), record.address() + operand.offset, size_within(record.size()),
                                operand.writes, add);
            }
        };
        std::visit(add_resource, operand.resource);
    };
    return {graph.nodes.size(), [&](std::uint32_t index) {
                const LogicalNode& node = graph.nodes[index];
                const ReadLock lock = resources.read();
                accesses.clear();
                for (const NodeOperand& operand : node.operands) {
                    add_operand(lock, operand);
                }
                for (const auto& [set, access] : sets_of(node)) {
                    if (resources.contains(lock, set)) {
                        resources.get(lock, set).for_each_access(access != Access::read, add);
                    }
                }
                return std::span<const MemoryAccess>(accesses);
            }};
}

Aliasing share_memory(const LogicalGraph& graph, const NodeOrder& order, std::span<const TransientUse> uses) {
    // Looking only at the pieces that were used last keeps the cost level when thousands are live at once.
    constexpr std::size_t most_candidates = 256;
    const std::vector<Nodes> users = users_of(graph);
    Aliasing aliasing;
    std::vector<std::uint64_t>& sizes = aliasing.piece_sizes;
    std::vector<FreePiece> free;
    for (std::size_t number = 0; number < users.size(); ++number) {
        const LogicalTransient& transient = graph.transients[number];
        Ends ends = transient.role != LogicalTransient::Role::counts ? ends_of(users[number], order) : Ends{};
        // Growing a piece is worse than leaving part of one unused.
        const auto misfit = [&](const FreePiece& each) {
            const std::uint64_t size = sizes[each.number];
            return size < transient.size ? std::pair(true, transient.size - size)
                                         : std::pair(false, size - transient.size);
        };
        auto best = free.end();
        for (auto each = free.end() - static_cast<std::ptrdiff_t>(std::min(free.size(), most_candidates));
             each != free.end(); ++each) {
            if ((best == free.end() || misfit(*each) < misfit(*best)) &&
                each->use.may_vanish == uses[number].may_vanish && is_free_for(*each, transient, ends.first, order)) {
                best = each;
            }
        }
        const std::size_t piece = best != free.end() ? best->number : sizes.size();
        if (best != free.end()) {
            free.erase(best);
        }
        sizes.resize(std::max(sizes.size(), piece + 1));
        sizes[piece] = std::max(sizes[piece], transient.size);
        aliasing.pieces.push_back(piece);
        if (transient.role == LogicalTransient::Role::ordinary) {
            free.push_back({piece, std::move(ends.last), uses[number]});
        }
    }
    return aliasing;
}

Aliasing keep_apart(const LogicalGraph& graph) {
    Aliasing aliasing;
    for (const LogicalTransient& transient : graph.transients) {
        aliasing.pieces.push_back(aliasing.pieces.size());
        aliasing.piece_sizes.push_back(transient.size);
    }
    return aliasing;
}

}  // namespace ingot
