#include "slang/compiler_process.hpp"

#include "shaders/embedded.hpp"
#include "slang/stored.hpp"
#include "support/basics.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"
#include "support/process.hpp"
#include "support/text.hpp"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace ingot {
namespace {

using namespace std::chrono_literals;

std::uint64_t setting(const char* name, std::uint32_t usual) {
    const auto text = os::environment(name);
    const auto number = text ? parse_exactly<std::uint32_t>(*text) : usual;
    if (number.value_or(0) == 0) {
        fail(ErrorCode::invalid_argument, "{} must be a whole number above zero", name);
    }
    return number.value_or(0);
}

/// The processes that have no job, and how many more may start.
class Pool {
public:
    /// Null means that the caller should start one.
    std::unique_ptr<os::ChildProcess> take() {
        std::unique_lock lock(mutex_);
        freed_.wait(lock, [&] { return busy_ < std::max(std::thread::hardware_concurrency(), 2U); });
        ++busy_;
        std::erase_if(idle_, [](const auto& process) { return process->has_ended(); });
        if (idle_.empty()) {
            return nullptr;
        }
        std::unique_ptr<os::ChildProcess> process = std::move(idle_.back());
        idle_.pop_back();
        return process;
    }

    /// Follows each `take`. The process is null if it is of no more use.
    void give_back(std::unique_ptr<os::ChildProcess> process) {
        const std::scoped_lock lock(mutex_);
        if (process) {
            idle_.push_back(std::move(process));
        }
        --busy_;
        freed_.notify_one();
    }

    const int owner = os::process_id();
    /// The pool of the process that this one was forked from, which stays as it is.
    const Pool* inherited = nullptr;

private:
    std::mutex mutex_;
    std::condition_variable freed_;
    std::vector<std::unique_ptr<os::ChildProcess>> idle_;
    unsigned busy_ = 0;
};

/// Never destroyed: the helpers end when they see that their parent has.
Pool& pool() {
    static std::atomic<Pool*> instance;
    for (Pool* known = instance;; known = instance) {
        if (known != nullptr && known->owner == os::process_id()) {
            return *known;
        }
        auto fresh = std::make_unique<Pool>();
        fresh->inherited = known;
        if (instance.compare_exchange_strong(known, fresh.get())) {
            return *fresh.release();
        }
    }
}

/// Leaves `process` as it is only if that can take another job.
std::string exchange(std::unique_ptr<os::ChildProcess>& process, const std::string& request, const std::string& name) {
    const std::chrono::seconds most_time(setting("INGOT_COMPILE_MAX_SECONDS", 60));
    const std::uint64_t most_memory = setting("INGOT_COMPILE_MAX_MIB", 4096) * mib;
    std::unique_ptr<os::ChildProcess> running = std::move(process);
    const bool is_fresh = !running;
    if (is_fresh) {
        running = std::make_unique<os::ChildProcess>(find_compiler_program());
    }
    const auto start = std::chrono::steady_clock::now();
    const os::Usage before = running->usage();
    running->channel().send(request);
    while (!running->channel().wait_for_message(20ms)) {
        // The processor's time counts, so that a busy machine refuses nothing. The clock catches a process that is
        // stuck.
        const os::Usage usage = running->usage();
        if (usage.time - before.time > most_time || std::chrono::steady_clock::now() - start > 10 * most_time) {
            fail(ErrorCode::limit_exceeded,
                 "{} takes more than {} seconds to compile; INGOT_COMPILE_MAX_SECONDS sets that limit", name,
                 most_time.count());
        }
        if (usage.memory > most_memory) {
            fail(ErrorCode::limit_exceeded,
                 "{} takes more than {} MiB to compile; INGOT_COMPILE_MAX_MIB sets that limit", name,
                 most_memory / mib);
        }
    }
    std::optional<std::string> reply = running->channel().receive();
    if (!reply && !is_fresh) {
        // What ended it may have come before this job.
        return exchange(process, request, name);
    }
    if (!reply) {
        fail(ErrorCode::compile_failed,
             "{} crashed the compiler ({}). The usual cause is a fault in Slang, which another way to write the code "
             "avoids",
             name, running->end());
    }
    // Slang keeps some memory from each compile, which must not count against the next.
    process = running->usage().memory < most_memory / 4 ? std::move(running) : nullptr;
    return std::move(*reply);
}

}  // namespace

std::filesystem::path find_compiler_program() {
    // An installed library must not work only on the machine that has built it.
    std::error_code ignored;
    const std::filesystem::path built = std::filesystem::canonical(INGOT_COMPILER_FOLDER, ignored);
    const bool is_in_build =
        (os::own_folder() / "").native().starts_with((built.parent_path().parent_path() / "").native());
    return os::find_library("INGOT_COMPILER", std::array<std::string, 1>{"ingot-compiler"}, {is_in_build ? built : ""});
}

CompileOutcome run_in_compiler_process(CompileJob job) {
    job.revision = compiler_revision();
    const std::string request = stored::bytes_of(job);

    std::unique_ptr<os::ChildProcess> process = pool().take();
    const Result<std::string> reply = guarded([&] { return exchange(process, request, job.shader.path.string()); });
    pool().give_back(std::move(process));
    return stored::read_outcome(unwrap(reply));
}

}  // namespace ingot
