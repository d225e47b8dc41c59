#include "cluster/peers.hpp"

#include "cluster/watchdog.hpp"
#include "support/deadline.hpp"
#include "support/failure.hpp"

#include <unistd.h>
#include <array>
#include <cstdlib>
#include <set>

namespace ingot::cluster {
namespace {

/// What `MPI_Finalize` needs to know.
struct Process {
    std::mutex mutex;
    pid_t starter = 0;
    /// The memory of requests that never completed.
    std::vector<std::shared_ptr<const void>> abandoned;
};

Process& process() {
    static auto* const only = new Process;
    return *only;
}

bool is_mpi_running() {
    int started = 0;
    int finished = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    return started != 0 && finished == 0;
}

/// `MPI_Finalize` waits for all ranks. A rank that has failed leaves it out, so that the launcher ends the job.
void finish_mpi(int status, void* /*unused*/) {
    if (status == 0 && process().starter == getpid() && process().abandoned.empty() && is_mpi_running()) {
        MPI_Finalize();
    }
}

bool has_launcher() {
    return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"},
                               [](const char* name) { return std::getenv(name) != nullptr; });
}

std::unique_ptr<Peers> duplicate(MPI_Comm comm, Timeout limit) {
    MPI_Comm own = MPI_COMM_NULL;
    check_mpi(Watchdog(limit).during("opening a communicator", [&] { return MPI_Comm_dup(comm, &own); }),
              "MPI_Comm_dup");
    return std::make_unique<Peers>(own, limit);
}

}  // namespace

void check_mpi(int status, const char* call) {
    if (status != MPI_SUCCESS) {
        std::array<char, MPI_MAX_ERROR_STRING + 1> text{};
        int length = 0;
        MPI_Error_string(status, text.data(), &length);
        fail(ErrorCode::io_failed, "{}: {}", call, text.data());
    }
}

std::unique_ptr<Peers> Peers::world(Timeout limit, bool needs_mpi) {
    {
        const std::scoped_lock lock(process().mutex);
        int started = 0;
        MPI_Initialized(&started);
        if (started == 0 && !needs_mpi && !has_launcher()) {
            return std::make_unique<Peers>(MPI_COMM_NULL, limit);
        }
        if (started == 0) {
            int level = 0;
            const auto start = [&] { return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level); };
            check_mpi(Watchdog(limit).during("starting MPI", start), "MPI_Init_thread");
            process().starter = getpid();
            on_exit(finish_mpi, nullptr);
        }
    }
    if (!is_mpi_running()) {
        fail(ErrorCode::unavailable, "MPI has been finalized");
    }
    return duplicate(MPI_COMM_WORLD, limit);
}

std::unique_ptr<Peers> Peers::adopt(int fortran_handle, Timeout limit) {
    if (!is_mpi_running()) {
        fail(ErrorCode::unavailable, "there is no communicator to adopt, because MPI is not initialized");
    }
    MPI_Comm comm = MPI_Comm_f2c(fortran_handle);
    if (comm == MPI_COMM_NULL || comm == MPI_Comm{}) {
        fail(ErrorCode::invalid_argument, "{} is the handle of no MPI communicator", fortran_handle);
    }
    int is_between_groups = 0;
    check_mpi(MPI_Comm_test_inter(comm, &is_between_groups), "MPI_Comm_test_inter");
    if (is_between_groups != 0) {
        fail(ErrorCode::invalid_argument, "an intercommunicator cannot be adopted; merge its groups first");
    }
    return duplicate(comm, limit);
}

std::unique_ptr<Peers> Peers::split(std::uint32_t group) const {
    if (group > INT_MAX) {
        fail(ErrorCode::out_of_range, "a group's number is at most {}", INT_MAX);
    }
    MPI_Comm own = MPI_COMM_NULL;
    if (comm_ != MPI_COMM_NULL) {
        const auto call = [&] { return MPI_Comm_split(comm(), static_cast<int>(group), rank_, &own); };
        check_mpi(Watchdog(limit_).during("splitting a communicator", call), "MPI_Comm_split");
    }
    return std::make_unique<Peers>(own, limit_);
}

Peers::Peers(MPI_Comm own, Timeout limit) : comm_(own), limit_(limit) {
    if (own != MPI_COMM_NULL) {
        MPI_Comm_set_errhandler(own, MPI_ERRORS_RETURN);
        MPI_Comm_rank(own, &rank_);
        MPI_Comm_size(own, &size_);
    }
}

Peers::~Peers() {
    if (is_usable()) {
        MPI_Comm_free(&comm_);
    }
}

bool Peers::is_usable() const { return comm_ != MPI_COMM_NULL && !has_failed_ && is_mpi_running(); }

MPI_Comm Peers::comm() const {
    if (has_failed_) {
        fail(ErrorCode::unavailable,
             "the communicator is of no more use, because an earlier call has left its ranks out of step");
    }
    if (!is_mpi_running()) {
        fail(ErrorCode::unavailable, "MPI has been finalized");
    }
    return comm_;
}

std::map<std::uint32_t, std::string> Peers::exchange(const std::map<std::uint32_t, std::string>& texts) {
    constexpr int longest = 2047;
    using Text = std::array<char, longest + 1>;
    const auto boxes = std::make_shared<std::map<std::uint32_t, std::pair<Text, Text>>>();
    std::vector<MPI_Request> requests;
    std::vector<std::uint32_t> whom;
    for (const auto& [peer, text] : texts) {
        auto& [out, in] = (*boxes)[peer];
        const auto length = static_cast<int>(text.copy(out.data(), longest));
        if (peer == rank()) {
            in = out;
            continue;
        }
        const auto other = static_cast<int>(peer);
        check_mpi(MPI_Irecv(in.data(), longest, MPI_CHAR, other, text_tag, comm(), &requests.emplace_back()),
                  "MPI_Irecv");
        check_mpi(MPI_Isend(out.data(), length, MPI_CHAR, other, text_tag, comm(), &requests.emplace_back()),
                  "MPI_Isend");
        whom.insert(whom.end(), 2, peer);
    }
    wait(requests, boxes, whom);
    std::map<std::uint32_t, std::string> answers;
    for (const auto& [peer, box] : *boxes) {
        answers[peer] = box.second.data();
    }
    return answers;
}

std::vector<std::string> Peers::gather(const std::string& text) {
    std::map<std::uint32_t, std::string> texts;
    for (std::uint32_t peer = 0; peer < size(); ++peer) {
        texts[peer] = text;
    }
    std::vector<std::string> answers;
    for (auto& [peer, answer] : exchange(texts)) {
        answers.push_back(std::move(answer));
    }
    return answers;
}

void Peers::give_up(std::shared_ptr<const void> memory) {
    has_failed_ = true;
    const std::scoped_lock lock(process().mutex);
    process().abandoned.push_back(std::move(memory));
}

void Peers::wait(std::vector<MPI_Request>& requests, std::shared_ptr<const void> memory,
                 const std::vector<std::uint32_t>& whom) {
    int status = MPI_SUCCESS;
    const auto is_done = [&](MPI_Request& request) {
        int done = 0;
        status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        return status == MPI_SUCCESS && done != 0;
    };
    // MPI moves data only while it is called, so this never sleeps.
    const Deadline deadline(limit_);
    auto next = requests.begin();
    while ((next = std::find_if_not(next, requests.end(), is_done)) != requests.end() && status == MPI_SUCCESS &&
           deadline.remaining() != Timeout::zero()) {
        std::this_thread::yield();
    }
    if (next == requests.end()) {
        return;
    }
    give_up(std::move(memory));
    check_mpi(status, "waiting for other ranks");
    const auto position = static_cast<std::size_t>(next - requests.begin());
    fail(ErrorCode::timeout, "rank {} has waited {:g} s for {}, which is the limit", rank_,
         std::chrono::duration<double>(limit_).count(),
         position < whom.size() ? fmt::format("rank {}", whom[position]) : "the other ranks");
}

}  // namespace ingot::cluster
