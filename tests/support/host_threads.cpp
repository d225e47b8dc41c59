#include "tests/support/host_threads.hpp"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace ingot::test {
namespace {

constexpr std::size_t stack_bytes = std::size_t{1} << 20;
constexpr std::size_t most_threads = 1024;

struct Thread {
    enum class State { ready, at_barrier, at_exchange, ended };

    ucontext_t context{};
    State state = State::ready;
    unsigned mask = 0;
    unsigned long long value = 0;
    unsigned long long* values = nullptr;
    /// What the call that it waits in returns.
    unsigned result = 0;
};
using State = Thread::State;

struct Group {
    std::vector<Thread> threads;
    Thread* current = nullptr;
    ucontext_t scheduler{};
    const std::function<void()>* kernel = nullptr;
};

Group& group() {
    static Group instance;
    return instance;
}

unsigned wait_in(State state) {
    Thread& self = *group().current;
    self.state = state;
    swapcontext(&self.context, &group().scheduler);
    return self.result;
}

bool meet(bool vote) {
    group().current->value = vote ? 1 : 0;
    return wait_in(State::at_barrier) != 0;
}

unsigned exchange(unsigned mask, unsigned long long value, unsigned long long* values) {
    group().current->mask = mask;
    group().current->value = value;
    group().current->values = values;
    return wait_in(State::at_exchange);
}

/// Completes the exchange that this lane waits at, if the others in its mask have all come or ended.
void complete_exchange(std::span<Thread> wave, unsigned lane) {
    const unsigned mask = wave[lane].mask;
    // What a lane that takes no part gives is undefined on a GPU.
    std::array<unsigned long long, 32> values{};
    values.fill(0xdeadbeefdeadbeef);
    unsigned present = 0;
    for (unsigned other = 0; other < wave.size(); ++other) {
        if ((mask >> other & 1) != 0 && wave[other].state != State::ended) {
            if (wave[other].state != State::at_exchange || wave[other].mask != mask) {
                return;
            }
            present |= 1U << other;
            values.at(other) = wave[other].value;
        }
    }
    for (unsigned other = 0; other < wave.size(); ++other) {
        if ((present >> other & 1) != 0) {
            std::ranges::copy(values, wave[other].values);
            wave[other].result = present;
            wave[other].state = State::ready;
        }
    }
}

/// Lets the threads go on whose wait is over.
void release(std::span<Thread> threads) {
    const auto has_met = [](const Thread& each) {
        return each.state == State::at_barrier || each.state == State::ended;
    };
    if (std::ranges::all_of(threads, has_met)) {
        const bool all = std::ranges::all_of(
            threads, [](const Thread& each) { return each.state == State::ended || each.value != 0; });
        for (Thread& each : threads) {
            each.result = all ? 1 : 0;
            each.state = each.state == State::ended ? State::ended : State::ready;
        }
    }
    for (std::size_t i = 0; i < threads.size(); ++i) {
        if (const std::size_t first = i - (i % 32); threads[i].state == State::at_exchange) {
            complete_exchange(threads.subspan(first, std::min<std::size_t>(32, threads.size() - first)), i % 32);
        }
    }
}

void start(Thread& thread, std::size_t number) {
    static auto* const stacks = static_cast<char*>(mmap(nullptr, most_threads * stack_bytes, PROT_READ | PROT_WRITE,
                                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    getcontext(&thread.context);
    thread.context.uc_stack = {.ss_sp = stacks + (number * stack_bytes), .ss_size = stack_bytes};
    thread.state = State::ready;
    makecontext(
        &thread.context,
        [] {
            (*group().kernel)();
            wait_in(State::ended);
        },
        0);
}

HostIndex position(std::uint64_t number, HostIndex size) {
    return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(number / size.x % size.y),
            static_cast<unsigned>(number / size.x / size.y)};
}

bool run_group(HostIndex size) {
    std::vector<Thread>& threads = group().threads;
    for (std::size_t i = 0; i < threads.size(); ++i) {
        start(threads[i], i);
    }
    for (; std::ranges::count(threads, State::ready, &Thread::state) != 0; release(threads)) {
        // Backwards, so that code which counts on the order of threads goes wrong.
        for (std::size_t i = threads.size(); i-- != 0;) {
            if (threads[i].state == State::ready) {
                group().current = &threads[i];
                host_calls().thread = position(i, size);
                host_calls().lane = i % 32;
                swapcontext(&group().scheduler, &threads[i].context);
            }
        }
    }
    return std::ranges::all_of(threads, [](const Thread& each) { return each.state == State::ended; });
}

}  // namespace

HostCalls& host_calls() {
    static HostCalls calls{.meet = meet, .exchange = exchange};
    return calls;
}

bool run_host_threads(HostIndex groups, HostIndex group_size, const std::function<void()>& kernel) {
    group().threads.resize(std::size_t{group_size.x} * group_size.y * group_size.z);
    group().kernel = &kernel;
    host_calls().groups = groups;
    for (std::uint64_t i = 0; i < std::uint64_t{groups.x} * groups.y * groups.z; ++i) {
        host_calls().group = position(i, groups);
        if (!run_group(group_size)) {
            return false;
        }
    }
    return true;
}

}  // namespace ingot::test
