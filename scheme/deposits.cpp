#include "scheme/deposits.hpp"

#include "backend/device_parts.hpp"
#include "support/failure.hpp"

#include <ingot/gpu_backend.hpp>

#include <algorithm>
#include <set>

namespace ingot::detail {
namespace {

struct Waiting {
    template <class Step>
    void attempt(const Step& step) const {
        if (const Result<void> done = guarded(step); !done) {
            if (is_dropped) {
                deposit->forget_data();
            }
            fail(done.error().code, "a deposit{}: {}", is_dropped ? " that was dropped" : "", done.error().message);
        }
    }

    DepositState* deposit = nullptr;
    bool is_dropped = false;
    BufferHandle buffer{};
    BufferDesc desc{};
};

/// New contents replace what earlier deposits have for the buffer, which need not fit its new size.
void drop_needless(std::vector<Waiting>& all) {
    std::set<std::array<std::uint32_t, 4>> replaced;
    for (std::size_t i = all.size(); i-- > 0;) {
        if (replaced.contains(fields_of(all[i].buffer)) || !all[i].deposit->has_data()) {
            all[i].deposit = nullptr;
        } else if (i != 0 && all[i].deposit->whole) {
            replaced.insert(fields_of(all[i].buffer));
        }
    }
    std::erase_if(all, [](const Waiting& each) { return each.deposit == nullptr; });
}

SchemeState& ready_to_inspect(SchemeState& scheme) {
    scheme.begin_run(false);
    return scheme;
}

}  // namespace

// These two delegate, so that the destructor runs if they throw.
Deposits::Deposits(SchemeState& scheme, SubmitSync& sync) : Deposits(scheme.device.backend()) {
    std::vector<Waiting> all;
    scheme.for_each_part([&](SchemeState& part) {
        // One that the user has dropped stays until its last data is submitted or refused, since nobody can mend it.
        std::erase_if(part.deposits, [](const auto& each) { return each.use_count() == 1 && !each->has_data(); });
        for (const auto& deposit : part.deposits) {
            Waiting& added = all.emplace_back(Waiting{deposit.get(), deposit.use_count() == 1});
            added.attempt([&] {
                added.buffer = deposit->buffer();
                added.desc = unwrap(backend_.buffer_desc(added.buffer));
            });
            added_.push_back(deposit.get());
        }
    });
    drop_needless(all);
    for (const Waiting& each : all) {
        each.attempt([&] { prepare(*each.deposit, each.buffer, each.desc); });
    }
    for (const Waiting& each : all) {
        // The submission would refuse such a view too, but could not say whose it is.
        const Resources& resources = scheme.parts->resources;
        each.attempt([&] {
            const ReadLock lock = resources.read();
            resources.get(lock, each.buffer).check_fits();
        });
        if (const auto& whole = each.deposit->whole) {
            sync.host_writes.push_back({each.buffer, 0, *whole});
        }
        for (const auto& [offset, data] : each.deposit->parts) {
            sync.host_writes.push_back({each.buffer, offset, data});
        }
    }
}

Deposits::Deposits(SchemeState& scheme) : Deposits(scheme.device.backend()) {
    scheme.for_each_part([&](const SchemeState& part) {
        for (const auto& deposit : part.deposits) {
            static_cast<void>(guarded([&] {
                const BufferHandle buffer = deposit->buffer();
                prepare(*deposit, buffer, unwrap(backend_.buffer_desc(buffer)));
            }));
        }
    });
}

Deposits::~Deposits() {
    for (; !resized_.empty(); resized_.pop_back()) {
        static_cast<void>(backend_.set_buffer_size(resized_.back().first, resized_.back().second));
    }
}

void Deposits::prepare(const DepositState& deposit, BufferHandle buffer, const BufferDesc& desc) {
    for (const auto& [offset, data] : deposit.parts) {
        deposit.check_part(offset, data.size(), desc);
    }
    if (deposit.whole && desc.size != deposit.whole->size()) {
        resized_.emplace_back(buffer, desc.size);
        unwrap(backend_.set_buffer_size(buffer, deposit.whole->size()));
    }
}

void Deposits::submitted() {
    resized_.clear();
    std::ranges::for_each(added_, &DepositState::forget_data);
}

Inspection::Inspection(SchemeState& scheme)
    : deposits(ready_to_inspect(scheme)), unrolling(scheme.current_unrolling()) {}

}  // namespace ingot::detail
