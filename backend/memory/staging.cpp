#include "backend/memory/staging.hpp"

#include "support/basics.hpp"

#include <algorithm>

namespace ingot {
namespace {

constexpr std::array host_sections{Section::blocks, Section::payload, Section::reports, Section::prints};

std::uint64_t host_size_of(const Work& work) {
    std::uint64_t size = 0;
    for (const Section section : host_sections) {
        size += work.size(section);
    }
    return size;
}

std::uint64_t device_size_of(const Work& work) { return work.size(Section::blocks) + work.size(Section::scratch); }

}  // namespace

template <class Allocate>
bool Staging::provide(const Work& work, const Allocate& allocate) {
    const auto has = [&](std::shared_ptr<Allocation>& allocation, Pool pool, std::uint64_t size) {
        if (size != 0 && (!allocation || allocation->size() < size)) {
            allocation = allocate(pool, size);
        }
        return size == 0 || allocation;
    };
    return has(host_, Pool::staging, host_size_of(work)) && has(device_, Pool::scratch, device_size_of(work));
}

bool Staging::reuse_for(const Work& work) {
    return provide(work, [&](Pool pool, std::uint64_t size) { return memory_.pool(pool).reuse(size); });
}

void Staging::allocate_for(const Work& work) {
    provide(work, [&](Pool pool, std::uint64_t size) {
        return memory_.allocate(pool, size,
                                pool == Pool::staging ? "staging a submission" : "a submission's scratch memory",
                                DeviceMemory::Asker::submitter);
    });
}

Timeline::Entry Staging::place(Work& work, bool needs_barriers) const {
    Timeline::Entry entry{
        .held = std::exchange(work.held, {}), .staged = host_size_of(work), .labels = std::exchange(work.labels, {})};
    SectionPlaces places{};
    if (host_ || device_) {
        const driver::Location host = host_ ? host_->location() : driver::Location{};
        for (std::uint64_t offset = 0; const Section section : host_sections) {
            places[section] = host + std::exchange(offset, offset + work.size(section));
        }
        SectionPlaces seen_by_gpu = places;
        seen_by_gpu[Section::blocks] = device_ ? device_->location() : driver::Location{};
        seen_by_gpu[Section::scratch] = seen_by_gpu[Section::blocks] + work.size(Section::blocks);
        work.relocate(seen_by_gpu);
        for (const Section section : host_sections) {
            if (const std::span contents = work.contents(section); work.size(section) != 0) {
                std::byte* start = host.memory->host() + places[section].offset;
                std::fill(copy_bytes(contents, start), start + work.size(section), std::byte{});
            }
        }
        if (const std::uint64_t blocks = work.size(Section::blocks); blocks != 0) {
            work.copy_first({host, seen_by_gpu[Section::blocks], blocks}, needs_barriers);
        }
        entry.held.insert(entry.held.end(), {host_, device_});
    }
    if (work.verdict) {
        entry.verdict = [verdict = std::exchange(work.verdict, nullptr), places] { return verdict(places); };
    }
    return entry;
}

}  // namespace ingot
