#include "commands/failures.hpp"

#include <fmt/core.h>

#include <bit>

namespace ingot {
namespace {

constexpr std::size_t messages_kept = 512;

std::uint64_t bit_of(TimelineValue value) { return std::uint64_t{1} << (value % 64); }

}  // namespace

void Failures::Values::insert(TimelineValue value) { words_[value / 64] |= bit_of(value); }

void Failures::Values::erase(TimelineValue value) {
    if (const auto word = words_.find(value / 64); word != words_.end()) {
        word->second &= ~bit_of(value);
        if (word->second == 0) {
            words_.erase(word);
        }
    }
}

std::optional<TimelineValue> Failures::Values::next(TimelineValue least) const {
    for (auto word = words_.lower_bound(least / 64); word != words_.end(); ++word) {
        const std::uint64_t bits = word->first == least / 64 ? word->second & ~(bit_of(least) - 1) : word->second;
        if (bits != 0) {
            return (64 * word->first) + static_cast<std::uint64_t>(std::countr_zero(bits));
        }
    }
    return std::nullopt;
}

void Failures::add(TimelineValue value, Error error) {
    failed_[error.code].insert(value);
    unreported_.insert(value);
    (earliest_.size() < messages_kept ? earliest_ : latest_)[value] = std::move(error.message);
    if (latest_.size() > messages_kept) {
        latest_.erase(latest_.begin());
    }
}

std::optional<Error> Failures::take(TimelineValue value) {
    for (const auto& [code, values] : failed_) {
        if (values.next(value) != value) {
            continue;
        }
        unreported_.erase(value);
        for (const auto* messages : {&earliest_, &latest_}) {
            if (const auto message = messages->find(value); message != messages->end()) {
                return Error{code, message->second};
            }
        }
        return Error{
            code, fmt::format("submission {} failed; only the first and the last {} failures keep their details", value,
                              messages_kept)};
    }
    return std::nullopt;
}

std::optional<Error> Failures::take_unreported(std::span<const TimelineValue> values) {
    std::optional<Error> error;
    for (const TimelineValue value : values) {
        if (!error && is_unreported(value)) {
            error = take(value);
        }
        unreported_.erase(value);
    }
    return error;
}

}  // namespace ingot
