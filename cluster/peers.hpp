#pragma once

#include <ingot/timeline.hpp>

#include <mpi.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace ingot::cluster {

/// Throws MPI's own message for an error.
void check_mpi(int status, const char* call);

/// The processes of a communicator, as MPI reaches them. Every wait has the time limit. One thread at a time.
class Peers {
public:
    /// Starts MPI if a launcher has started the process, or if `needs_mpi`. Otherwise there is one rank, and no MPI.
    static std::unique_ptr<Peers> world(Timeout limit, bool needs_mpi);
    static std::unique_ptr<Peers> adopt(int fortran_handle, Timeout limit);
    std::unique_ptr<Peers> split(std::uint32_t group) const;

    /// Takes the communicator over. It can be null.
    Peers(MPI_Comm own, Timeout limit);
    Peers(const Peers&) = delete;
    Peers(Peers&&) = delete;
    Peers& operator=(const Peers&) = delete;
    Peers& operator=(Peers&&) = delete;
    ~Peers();

    std::uint32_t rank() const { return static_cast<std::uint32_t>(rank_); }
    std::uint32_t size() const { return static_cast<std::uint32_t>(size_); }
    Timeout limit() const { return limit_; }
    /// Throws after `give_up`, because messages may then be half sent.
    MPI_Comm comm() const;
    bool is_usable() const;

    /// Gives each of the ranks a short text, and returns theirs for this rank. Long texts are cut.
    std::map<std::uint32_t, std::string> exchange(const std::map<std::uint32_t, std::string>& texts);
    /// The same with one text for all, and the result by rank.
    std::vector<std::string> gather(const std::string& text);

    /// If they do not complete, `memory` is never freed, since MPI may still use it. `whom` is for the error.
    void wait(std::vector<MPI_Request>& requests, std::shared_ptr<const void> memory,
              const std::vector<std::uint32_t>& whom = {});

    /// Makes each later call fail, and leaves `MPI_Finalize` out.
    void give_up(std::shared_ptr<const void> memory = {});

    static constexpr int text_tag = 0;
    static constexpr int data_tag = 1;
    static constexpr int turn_tag = 2;

private:
    MPI_Comm comm_;
    Timeout limit_;
    int rank_ = 0;
    int size_ = 1;
    bool has_failed_ = false;
};

}  // namespace ingot::cluster
