#include "commands/timeline.hpp"

#include "support/failure.hpp"

namespace ingot {

Ticket Timeline::add(Submission submission, bool numbered) {
    const Ticket ticket = last_ticket() + 1;
    if (numbered) {
        value_tickets_.push_back(ticket);
        submission.value = last_value();
    }
    if (submission.track->in_flight.empty()) {
        busy_.push_back(submission.track);
    }
    submission.track->in_flight.push_back(ticket);
    submission.track->staged += submission.staged;
    pending_.push_back(std::move(submission));
    return ticket;
}

Ticket Timeline::ticket_of(TimelineValue value) const {
    if (value > last_value()) {
        fail(ErrorCode::not_submitted, "timeline value {} was never submitted; the device's last is {}", value,
             last_value());
    }
    return value <= retired_value_ ? 0 : value_tickets_[value - retired_value_ - 1];
}

const std::shared_ptr<Track>& Timeline::track_of(Ticket ticket) const {
    static const std::shared_ptr<Track> none;
    return ticket < first_ticket_ ? none : pending_[ticket - first_ticket_].track;
}

void Timeline::finish(Submission& submission, std::vector<Held>& released) {
    Track& track = *submission.track;
    track.staged -= submission.staged;
    if (submission.value != 0) {
        if (auto error = submission.verdict ? submission.verdict() : std::nullopt) {
            track.signals.push({SignalKind::failed, submission.value, *error});
            failures_.add(submission.value, std::move(*error));
        }
        track.progress = submission.value;
        track.signals.push({SignalKind::boundary_crossed, submission.value});
    }
    released.insert(released.end(), std::make_move_iterator(submission.held.begin()),
                    std::make_move_iterator(submission.held.end()));
    released.push_back(std::move(submission.track));
    submission = {};
}

void Timeline::complete(Track& track, Ticket ticket, std::vector<Held>& released) {
    for (; !track.in_flight.empty() && track.in_flight.front() <= ticket; track.in_flight.pop_front()) {
        finish(pending_[track.in_flight.front() - first_ticket_], released);
    }
    if (track.in_flight.empty()) {
        std::erase_if(busy_, [&](const auto& each) { return each.get() == &track; });
    }
    for (; !pending_.empty() && !pending_.front().track; pending_.pop_front()) {
        ++first_ticket_;
    }
    for (; !value_tickets_.empty() && is_complete(value_tickets_.front()); value_tickets_.pop_front()) {
        ++retired_value_;
    }
}

std::string Timeline::describe_in_flight() const {
    constexpr std::size_t most = 2000;
    std::string text;
    for (auto each = pending_.begin(); each != pending_.end() && text.size() < most; ++each) {
        if (each->value != 0) {
            text += fmt::format("\n  in flight: submission {}{}{}", each->value, each->labels.empty() ? "" : ": ",
                                each->labels);
        }
    }
    return text;
}

}  // namespace ingot
