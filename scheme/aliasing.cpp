#include "scheme/aliasing.hpp"

#include <algorithm>
#include <unordered_set>

namespace ingot::detail {
namespace {

using Nodes = NodeOrder::Nodes;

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

bool all_precede(const Nodes& earlier, const Nodes& later, const NodeOrder& order) {
    return std::ranges::all_of(earlier, [&](std::uint32_t a) {
        return std::ranges::all_of(later, [&](std::uint32_t b) { return a < b && order.precedes(a, b); });
    });
}

}  // namespace

Aliasing share_memory(const std::vector<Lifetime>& lifetimes, const NodeOrder& order) {
    // Looking only at the slots that were used last keeps the cost level when thousands are live at once.
    constexpr std::size_t most_candidates = 256;
    struct Open {
        std::size_t slot;
        Nodes last_users;
    };
    Aliasing aliasing;
    std::vector<std::uint64_t>& sizes = aliasing.slot_sizes;
    std::vector<Open> open;
    for (const Lifetime& lifetime : lifetimes) {
        Ends ends = ends_of(lifetime.users, order);
        // Growing a slot is worse than leaving part of one unused.
        const auto misfit = [&](const Open& each) {
            const std::uint64_t size = sizes[each.slot];
            return size < lifetime.size ? std::pair(true, lifetime.size - size)
                                        : std::pair(false, size - lifetime.size);
        };
        auto best = open.end();
        for (auto each = open.end() - static_cast<std::ptrdiff_t>(std::min(open.size(), most_candidates));
             each != open.end(); ++each) {
            if (!lifetime.users.empty() && (best == open.end() || misfit(*each) < misfit(*best)) &&
                all_precede(each->last_users, ends.first, order)) {
                best = each;
            }
        }
        const std::size_t slot = best != open.end() ? best->slot : sizes.size();
        if (best != open.end()) {
            open.erase(best);
        }
        sizes.resize(std::max(sizes.size(), slot + 1));
        sizes[slot] = std::max(sizes[slot], lifetime.size);
        aliasing.slots.push_back(slot);
        // A node that may reach anything may be using any transient that an earlier node has shown it.
        if (!lifetime.lasts_to_end && !order.has_undeclared()) {
            open.push_back({slot, std::move(ends.last)});
        }
    }
    return aliasing;
}

}  // namespace ingot::detail
