#include "scheme/deposits.hpp"

#include "support/failure.hpp"

#include <ingot/gpu_backend.hpp>

#include <algorithm>

namespace ingot::detail {
namespace {

SchemeState& ready_to_inspect(SchemeState& scheme) {
    scheme.begin_run(false);
    return scheme;
}

}  // namespace

// These two delegate, so that the destructor runs if they throw.
Deposits::Deposits(SchemeState& scheme, SubmitSync& sync) : Deposits(scheme.device.backend()) {
    std::vector<BufferHandle> buffers;
    scheme.for_each_part([&](SchemeState& part) {
        // One that the user has dropped stays until its last data is submitted or refused, since nobody can mend it.
        std::erase_if(part.deposits,
                      [](const auto& each) { return each.use_count() == 1 && !each->whole && each->parts.empty(); });
        for (const auto& deposit : part.deposits) {
            const Result<BufferHandle> buffer = guarded([&] { return prepare(*deposit); });
            if (!buffer) {
                const bool is_dropped = deposit.use_count() == 1;
                if (is_dropped) {
                    deposit->forget_data();
                }
                fail(buffer.error().code, "a deposit{}: {}", is_dropped ? " that was dropped" : "",
                     buffer.error().message);
            }
            buffers.push_back(buffer.value());
            added_.push_back(deposit.get());
        }
    });
    // New contents replace what earlier deposits have for the buffer, which need not fit its new size.
    std::map<std::array<std::uint32_t, 4>, std::size_t> last_wholes;
    for (std::size_t i = 1; i < added_.size(); ++i) {
        if (added_[i]->whole) {
            last_wholes[fields_of(buffers[i])] = i;
        }
    }
    for (std::size_t i = 0; i < added_.size(); ++i) {
        if (const auto last = last_wholes.find(fields_of(buffers[i])); last != last_wholes.end() && last->second > i) {
            continue;
        }
        if (const auto& whole = added_[i]->whole) {
            sync.host_writes.push_back({buffers[i], 0, *whole});
        }
        for (const auto& [offset, data] : added_[i]->parts) {
            sync.host_writes.push_back({buffers[i], offset, data});
        }
    }
}

Deposits::Deposits(SchemeState& scheme) : Deposits(scheme.device.backend()) {
    scheme.for_each_part([&](const SchemeState& part) {
        for (const auto& deposit : part.deposits) {
            static_cast<void>(guarded([&] { prepare(*deposit); }));
        }
    });
}

Deposits::~Deposits() {
    for (; !resized_.empty(); resized_.pop_back()) {
        static_cast<void>(backend_.set_buffer_size(resized_.back().first, resized_.back().second));
    }
}

BufferHandle Deposits::prepare(const DepositState& deposit) {
    const BufferHandle buffer = deposit.buffer();
    const BufferDesc desc = unwrap(backend_.buffer_desc(buffer));
    for (const auto& [offset, data] : deposit.parts) {
        deposit.check_part(offset, data.size(), desc);
    }
    if (deposit.whole && desc.size != deposit.whole->size()) {
        resized_.emplace_back(buffer, desc.size);
        unwrap(backend_.set_buffer_size(buffer, deposit.whole->size()));
    }
    return buffer;
}

void Deposits::submitted() {
    resized_.clear();
    std::ranges::for_each(added_, &DepositState::forget_data);
}

Inspection::Inspection(SchemeState& scheme)
    : deposits(ready_to_inspect(scheme)), unrolling(scheme.current_unrolling()) {}

}  // namespace ingot::detail
