#pragma once

#include "backend/schedule/access_history.hpp"
#include "backend/schedule/footprint.hpp"
#include "commands/timeline.hpp"

namespace ingot {

/// Which submissions last used which memory, and whose failure would spoil it. The scheduler's lock guards it.
class UseTracker {
public:
    /// The host follows work that may reach anything only where a shader could find the memory.
    enum class User { gpu, host };

    explicit UseTracker(const Timeline& timeline);

    /// Appends the tickets that work with this footprint must follow. Some may be complete.
    void find_conflicts(const Footprint& footprint, User user, std::vector<Ticket>& tickets);
    /// `ticket` is zero for work that all later work follows anyway. `fallible` is the work's timeline value if the GPU
    /// may report a failure in it, and otherwise zero.
    void record(const Footprint& footprint, User user, Ticket ticket, TimelineValue fallible);
    /// For memory that gets another position, or loses one.
    void copy_uses(const MemoryRegion& source, const MemoryRegion& destination) {
        catch_up();
        history_.copy(source, destination);
    }
    /// Enters the last large footprint in the history. `record` leaves that for later, so that it can happen while the
    /// GPU works; whatever needs the history does it first.
    void catch_up();

    /// The submissions whose failure would spoil what this touches, and `own` unless it is zero.
    Suspects suspects(const Footprint& footprint, TimelineValue own = 0) const;
    /// How many submissions have been able to reach anything.
    std::uint64_t undeclared_count() const { return undeclared_count_; }
    /// The last tickets of work that read the slot table, and of work that cleared entries there. Zero if there is
    /// none.
    Ticket last_slot_reader() const { return last_slot_reader_; }
    Ticket last_clearing() const { return last_clearing_; }
    /// Makes the next clearing follow these. Each clearing must also follow the one before.
    void add_stale_entry_users(std::span<const Ticket> tickets);

private:
    /// Keeps the last unfinished ticket of each lane.
    void shorten(std::vector<Ticket>& tickets) const;
    void compact_if_due();
    void pass_on_suspects(const Footprint& footprint, TimelineValue own);

    const Timeline& timeline_;
    AccessHistory history_;
    /// What `catch_up` has yet to enter. The owners may be gone.
    std::vector<MemoryAccess> late_accesses_;
    Ticket late_ticket_ = 0;
    /// The history forgets completed work once it has this many ranges.
    std::size_t next_compaction_ = 0;
    /// Work that may reach anything follows all earlier work, so the last ticket stands for all of it.
    Ticket last_undeclared_ = 0;
    std::uint64_t undeclared_count_ = 0;
    std::vector<Ticket> stale_entry_users_;
    Ticket last_slot_reader_ = 0;
    Ticket last_clearing_ = 0;
    /// Behind what was written by another way than its own buffer or texture, and behind anything at all.
    Suspects behind_unseen_;
    Suspects behind_any_;
};

}  // namespace ingot
