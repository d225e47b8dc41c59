#pragma once

/// Several GPUs, with one process for each. Link to `ingot::cluster`. MPI starts and introduces the processes. NCCL
/// moves the data between CUDA devices, and other devices go through MPI and host memory.

#include <ingot/scheme.hpp>
#include <ingot/tensor.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ingot::cluster {

namespace detail {
class Group;
}

enum class Transport {
    automatic,  ///< Copies for one rank; else NCCL if each rank has a CUDA GPU to itself; else MPI.
    nccl,       ///< The host does not wait for a collective.
    mpi,        ///< `submit` waits for a collective's input and for the other ranks.
};

struct Options {
    /// How long a rank waits for the others: to start, to add a collective, or to run it. After that the call fails, or
    /// the process exits with a message where MPI or NCCL cannot be interrupted.
    Timeout timeout = std::chrono::minutes(5);
    /// All ranks must ask for the same.
    Transport transport = Transport::automatic;
    /// The rank's device. By default it is opened with `device_options`, on the GPU whose number is that of the rank
    /// among those of its host, modulo the number of GPUs.
    std::optional<Device> device{};
    DeviceOptions device_options{};
};

/// Where a collective goes. A device or a context gets it at once. A list or a scheme runs it at each submission, and
/// keeps its operands alive.
using Executor = std::variant<Device, Context, Scheme, std::reference_wrapper<CommandList>>;

/// An operand, at the size that it has when the collective is added. A reduction needs the type of its elements.
struct Array {
    /// The tensor must be contiguous.
    Array(const Tensor& tensor) : memory(tensor), type(tensor.dtype()) {}
    Array(const Buffer& buffer, std::optional<DType> of = {}) : memory(buffer), type(of) {}
    Array(const Transient& transient, std::optional<DType> of = {}) : memory(transient), type(of) {}
    /// A side of a pair whose sides have one size. The collective is ordered as if it used the whole side.
    Array(const Resource& side, std::optional<DType> of = {}) : memory(side), type(of) {}

    std::variant<Buffer, Transient, Tensor, Resource> memory;
    std::optional<DType> type;
    /// Any name for the elements, such as that of a struct. The ranks that give one must give the same.
    std::string element{};
};

enum class Operator { sum, product, min, max };

/// A rank's part of a grid that is split along its outermost axis: `width` rows of the previous rank's, its own rows,
/// and `width` rows of the next rank's.
struct Halo {
    std::uint64_t width = 1;
    /// Zero stands for one index of a tensor's first axis.
    std::uint64_t row_bytes = 0;
    /// Whether the first and the last rank are neighbours. Otherwise their outer rows are left as they are.
    bool periodic = false;
};

/// The processes of a job, each with its device. A copy refers to the same communicator. A communicator, and the lists
/// and schemes that have its collectives, are for one thread at a time.
///
/// Adding a collective waits until the other ranks add theirs, and fails on each of them if they disagree. The ranks
/// must then submit their collectives in the same order, or `submit` fails. An output may not overlap an input, except
/// as stated.
class INGOT_API Communicator {
public:
    /// Joins all the processes that `mpirun` has started. A process that was started in another way is the only rank.
    static Result<Communicator> open(const Options& options = {});
    /// Joins the processes of an MPI communicator, which is given as `MPI_Comm_c2f(comm)`. Ingot uses a duplicate of
    /// it, and leaves `MPI_Finalize` to you.
    static Result<Communicator> adopt(int fortran_handle, const Options& options = {});
    /// Gives the ranks that name the same `group` a communicator of their own, on the same devices. All ranks call it.
    Result<Communicator> split(std::uint32_t group) const;

    std::uint32_t rank() const;
    std::uint32_t size() const;
    const Device& device() const;
    /// It is `automatic` only for one rank that copies.
    Transport transport() const;

    /// Each rank gets the elementwise reduction of all ranks' inputs. The output can be the input.
    Result<void> all_reduce(const Executor& on, const Array& input, const Array& output,
                            Operator op = Operator::sum) const;
    /// Each rank gets the data of `root`.
    Result<void> broadcast(const Executor& on, const Array& data, std::uint32_t root = 0) const;
    /// Each rank gets all ranks' inputs, one after the other. The input can be the rank's own block of the output.
    Result<void> all_gather(const Executor& on, const Array& input, const Array& output) const;
    /// Rank r gets block r of the reduction. The output can be the rank's own block of the input.
    Result<void> reduce_scatter(const Executor& on, const Array& input, const Array& output,
                                Operator op = Operator::sum) const;
    /// Block r of a rank's input goes to rank r, whose output has one block from each rank.
    Result<void> all_to_all(const Executor& on, const Array& input, const Array& output) const;
    /// These three involve only the ranks that they name. Ranks that send in a ring must use `send_receive`.
    Result<void> send(const Executor& on, const Array& input, std::uint32_t to) const;
    Result<void> receive(const Executor& on, const Array& output, std::uint32_t from) const;
    Result<void> send_receive(const Executor& on, const Array& input, std::uint32_t to, const Array& output,
                              std::uint32_t from) const;
    /// Fills the grid's outer rows from the neighbours. Each rank can have another number of rows of its own, but at
    /// least `halo.width`.
    Result<void> exchange_halo(const Executor& on, const Array& grid, const Halo& halo = {}) const;

    /// Takes the place of a collective that this rank cannot add, so that the others get an error with the reason and
    /// all stay in step. `ranks` are the partners of a message, or empty for any other collective.
    Result<void> refuse(std::string_view reason, const std::vector<std::uint32_t>& ranks = {}) const;

private:
    explicit Communicator(std::shared_ptr<detail::Group> group) : group_(std::move(group)) {}

    ingot::detail::Shared<detail::Group> group_;
};

}  // namespace ingot::cluster
