#include "backend/schedule/suspects.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

Suspects Suspects::join(std::vector<const Suspects*> parts, const Timeline& timeline, TimelineValue own) {
    constexpr std::ptrdiff_t most_failures = 64;
    const auto list_of = [](const Suspects* part) { return part->values_.get(); };
    std::ranges::sort(parts, {}, list_of);
    parts.erase(std::ranges::unique(parts, {}, list_of).begin(), parts.end());

    const TimelineValue retired = timeline.retired_value();
    std::vector<TimelineValue> values;
    values.reserve(std::transform_reduce(parts.begin(), parts.end(), std::size_t{1}, std::plus(),
                                         [](const Suspects* part) { return part->values().size(); }));
    for (const Suspects* part : parts) {
        const auto unfinished = std::ranges::upper_bound(part->values(), retired);
        std::copy_if(part->values().begin(), unfinished, std::back_inserter(values),
                     [&](TimelineValue value) { return timeline.failures().is_unreported(value); });
        values.insert(values.end(), unfinished, part->values().end());
    }
    values.insert(values.end(), own != 0 ? 1 : 0, own);
    if (!std::ranges::is_sorted(values)) {
        std::ranges::sort(values);
    }
    values.erase(std::ranges::unique(values).begin(), values.end());
    if (const auto unfinished = std::ranges::upper_bound(values, retired);
        own != 0 && unfinished - values.begin() > most_failures) {
        values.erase(values.begin() + 1, unfinished - most_failures + 1);
    }
    Suspects joined;
    if (!values.empty()) {
        joined.values_ = std::make_shared<const std::vector<TimelineValue>>(std::move(values));
    }
    return joined;
}

}  // namespace ingot
