#include "backend/schedule/access_history.hpp"

#include <utility>

namespace ingot {
namespace {

void append_labels(AccessHistory::Labels& labels, const AccessHistory::Labels& more) {
    labels.insert(labels.end(), more.begin(), more.end());
}

}  // namespace

void AccessHistory::find_conflicts(const MemoryAccess& access, Labels& conflicts) {
    const std::size_t known = conflicts.size();
    std::size_t count = 0;
    for (auto range = holder_of(access.region.begin); range != ranges_.end() && range->first < access.region.end;
         ++range) {
        if (++count > rules_.most_ranges) {
            merge(access.region);
            conflicts.resize(known);
            find_conflicts(access, conflicts);
            return;
        }
        append_labels(conflicts, range->second.writers);
        if (access.writes) {
            append_labels(conflicts, range->second.readers);
        }
    }
}

void AccessHistory::record(const MemoryAccess& access, std::uint64_t label) {
    const auto [first, last] = isolate(access.region);
    if (access.writes) {
        first->second.writers.assign(1, label);
        first->second.readers.clear();
        ranges_.erase(std::next(first), last);
        return;
    }
    if (std::cmp_greater(std::distance(first, last), rules_.most_ranges)) {
        merge(access.region);
    }
    for (auto range = first; range != last; ++range) {
        if (Labels& readers = range->second.readers; readers.empty() || readers.back() != label) {
            readers.push_back(label);
            bound(readers);
        }
    }
}

void AccessHistory::copy(const MemoryRegion& source, const MemoryRegion& destination) {
    const LastAccesses summary = summary_of(source);
    if (summary == LastAccesses{}) {
        return;
    }
    for (auto [range, last] = isolate(destination); range != last; ++range) {
        append_labels(range->second.writers, summary.writers);
        append_labels(range->second.readers, summary.readers);
        bound(range->second.writers);
        bound(range->second.readers);
    }
}

void AccessHistory::compact() {
    for (auto range = ranges_.begin(); range != ranges_.end();) {
        rules_.shorten(range->second.writers);
        rules_.shorten(range->second.readers);
        const bool repeats = range != ranges_.begin() && std::prev(range)->second == range->second;
        range = repeats ? ranges_.erase(range) : std::next(range);
    }
}

std::pair<AccessHistory::Ranges::iterator, AccessHistory::Ranges::iterator> AccessHistory::isolate(
    const MemoryRegion& region) {
    auto first = holder_of(region.begin);
    auto last = std::next(first);
    if (first->first != region.begin) {
        first = ranges_.emplace_hint(last, region.begin, first->second);
    }
    while (last != ranges_.end() && last->first < region.end) {
        ++last;
    }
    if (last == ranges_.end() || last->first != region.end) {
        last = ranges_.emplace_hint(last, region.end, std::prev(last)->second);
    }
    return {first, last};
}

void AccessHistory::merge(const MemoryRegion& region) {
    LastAccesses summary = summary_of(region);
    const auto [first, last] = isolate(region);
    first->second = std::move(summary);
    ranges_.erase(std::next(first), last);
}

AccessHistory::LastAccesses AccessHistory::summary_of(const MemoryRegion& region) {
    LastAccesses summary;
    for (auto range = holder_of(region.begin); range != ranges_.end() && range->first < region.end; ++range) {
        append_labels(summary.writers, range->second.writers);
        append_labels(summary.readers, range->second.readers);
    }
    for (Labels* labels : {&summary.writers, &summary.readers}) {
        std::ranges::sort(*labels);
        labels->erase(std::ranges::unique(*labels).begin(), labels->end());
        bound(*labels);
    }
    return summary;
}

void AccessHistory::bound(Labels& labels) const {
    if (labels.size() > rules_.most_labels) {
        rules_.shorten(labels);
    }
}

}  // namespace ingot
