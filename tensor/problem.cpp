#include "tensor/problem.hpp"

#include <algorithm>
#include <cstdlib>

namespace ingot::tensor {
namespace {

std::int64_t rank_key(const Mode& mode, Role role) {
    return mode.strides[role] == 0 ? INT64_MAX : std::abs(mode.strides[role]);
}

}  // namespace

std::int64_t count_of(const Modes& modes) {
    std::int64_t count = 1;
    for (const Mode& mode : modes) {
        count *= mode.extent;
    }
    return count;
}

std::int64_t count_of(const Modes& modes, Role role) {
    std::int64_t count = 1;
    for (const Mode& mode : modes) {
        count *= mode.strides[role] != 0 ? mode.extent : 1;
    }
    return count;
}

Modes joined(Modes first, const Modes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool has_lengths(const Modes& modes) {
    return std::ranges::any_of(modes, [](const Mode& mode) { return mode.length != 0; });
}

Modes fused(Modes modes) {
    std::size_t count = 0;
    for (const Mode& mode : modes) {
        if (mode.extent == 1) {
            continue;
        }
        Mode* before = count == 0 ? nullptr : &modes[count - 1];
        const auto carries_on = [&](Role role) { return mode.strides[role] == before->strides[role] * before->extent; };
        if (before != nullptr && before->length == 0 && mode.length == 0 &&
            std::ranges::all_of(all_roles, carries_on)) {
            before->extent *= mode.extent;
        } else {
            modes[count++] = mode;
        }
    }
    modes.resize(count);
    return modes;
}

Modes ordered_by(Modes modes, Role role) {
    // An insertion sort is stable, and allocates nothing.
    const auto key = [&](const Mode& mode) { return rank_key(mode, role); };
    for (auto next = modes.begin(); next != modes.end(); ++next) {
        std::rotate(std::ranges::upper_bound(modes.begin(), next, key(*next), {}, key), next, next + 1);
    }
    return fused(std::move(modes));
}

std::int64_t least_stride(const Modes& modes, Role role) {
    std::int64_t least = INT64_MAX;
    for (const Mode& mode : modes) {
        least = std::min(least, rank_key(mode, role));
    }
    return least;
}

}  // namespace ingot::tensor
