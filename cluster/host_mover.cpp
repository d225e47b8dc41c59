// Collectives through host memory and MPI.
#include "cluster/collective.hpp"
#include "cluster/peers.hpp"
#include "support/failure.hpp"

#include <ingot/tensor_ops.hpp>

#include <deque>

namespace ingot::cluster {
namespace {

using Bytes = std::vector<std::byte>;

/// MPI has no 16-bit floats, and Open MPI's sum of bytes saturates where it should wrap.
DType reduced_as(DType type) { return type == DType::u8 ? DType::u32 : size_of(type) == 2 ? DType::f32 : type; }

MPI_Datatype mpi_type(DType type) {
    switch (type) {
        case DType::f32: return MPI_FLOAT;
        case DType::f64: return MPI_DOUBLE;
        case DType::i32: return MPI_INT32_T;
        case DType::i64: return MPI_INT64_T;
        default: return MPI_UINT32_T;
    }
}

MPI_Op mpi_operation(Operator reduction) {
    switch (reduction) {
        case Operator::sum: return MPI_SUM;
        case Operator::product: return MPI_PROD;
        case Operator::min: return MPI_MIN;
        default: return MPI_MAX;
    }
}

void convert(Bytes& bytes, DType from, DType to) {
    if (from != to && to == DType::u8) {
        for (std::size_t i = 0; i < bytes.size() / 4; ++i) {
            bytes[i] = bytes[4 * i];
        }
        bytes.resize(bytes.size() / 4);
    } else if (from != to) {
        const std::uint64_t count = bytes.size() / size_of(from);
        const Tensor cast = unwrap(ops::cast(unwrap(Tensor::from_bytes(Place::host(), from, bytes, {count})), to));
        bytes.resize(count * size_of(to));
        unwrap(cast.read_bytes(bytes));
    }
}

/// One run of a collective.
class Transfer {
public:
    Transfer(Peers& peers, GpuBackend& backend, const HostStep& step)
        : peers_(peers), comm_(peers.comm()), backend_(backend), step_(step) {}

    /// Returns the writes of its results.
    CommandList run(const Collective& collective) {
        using enum Collective::Kind;
        switch (collective.kind) {
            case all_reduce:
            case reduce_scatter: reduce(collective); break;
            case broadcast: share(collective); break;
            case all_gather: gather(collective); break;
            case messages: pass_messages(collective); break;
        }
        return std::move(writes_);
    }

private:
    Bytes& room(std::uint64_t size) { return memory_->emplace_back(size); }

    Bytes& read(const Part& part) {
        Bytes& bytes = room(part.size);
        unwrap(backend_.read_buffer(step_.buffers[part.buffer], part.offset, bytes));
        return bytes;
    }

    void write(const Part& part, const Bytes& bytes) { writes_.write(step_.buffers[part.buffer], part.offset, bytes); }

    /// Calls `start` with the offset, the count and the request of each piece, because MPI counts in an `int`.
    template <class Start>
    void in_pieces(std::uint64_t size, std::uint64_t element_size, const Start& start) {
        constexpr std::uint64_t largest = std::uint64_t{1} << 30;
        for (std::uint64_t at = 0; at < size; at += largest) {
            const auto count = static_cast<int>(std::min(size - at, largest) / element_size);
            check_mpi(start(at, count, &requests_.emplace_back()), "starting a transfer");
        }
    }

    void start_broadcast(std::span<std::byte> bytes, std::uint32_t root) {
        in_pieces(bytes.size(), 1, [&](std::uint64_t at, int count, MPI_Request* request) {
            return MPI_Ibcast(&bytes[at], count, MPI_BYTE, static_cast<int>(root), comm_, request);
        });
    }

    void reduce(const Collective& collective) {
        const DType type = reduced_as(collective.type);
        MPI_Op operation = mpi_operation(collective.reduction);
        Bytes& input = read(collective.input);
        convert(input, collective.type, type);
        const bool scatters = collective.kind == Collective::Kind::reduce_scatter;
        Bytes& output = room(input.size() / (scatters ? peers_.size() : 1));
        for (std::uint32_t block = 0; block < (scatters ? peers_.size() : 1); ++block) {
            in_pieces(output.size(), size_of(type), [&](std::uint64_t at, int count, MPI_Request* request) {
                const std::byte* from = &input[(block * output.size()) + at];
                return scatters ? MPI_Ireduce(from, &output[at], count, mpi_type(type), operation,
                                              static_cast<int>(block), comm_, request)
                                : MPI_Iallreduce(from, &output[at], count, mpi_type(type), operation, comm_, request);
            });
        }
        peers_.wait(requests_, memory_);
        convert(output, type, collective.type);
        write(collective.output, output);
    }

    void share(const Collective& collective) {
        const bool is_root = collective.root == peers_.rank();
        Bytes& bytes = is_root ? read(collective.input) : room(collective.output.size);
        start_broadcast(bytes, collective.root);
        peers_.wait(requests_, memory_);
        is_root ? void() : write(collective.output, bytes);
    }

    void gather(const Collective& collective) {
        const Part& own = collective.input;
        Bytes& all = room(collective.output.size);
        const auto block = [&](std::uint32_t rank) { return std::span(all).subspan(rank * own.size, own.size); };
        unwrap(backend_.read_buffer(step_.buffers[own.buffer], own.offset, block(peers_.rank())));
        for (std::uint32_t root = 0; root < peers_.size(); ++root) {
            start_broadcast(block(root), root);
        }
        peers_.wait(requests_, memory_);
        write(collective.output, all);
    }

    void pass_messages(const Collective& collective) {
        // All that can fail for another reason than MPI's comes before the first request.
        std::ranges::for_each(collective.receives, [&](const Message& each) { room(each.part.size); });
        std::ranges::for_each(collective.sends, [&](const Message& each) { read(each.part); });
        std::vector<std::uint32_t> whom;
        auto bytes = memory_->begin();
        const auto start = [&](const std::vector<Message>& messages, const auto& call) {
            for (const Message& message : messages) {
                in_pieces(bytes->size(), 1, [&](std::uint64_t at, int count, MPI_Request* request) {
                    return call(&(*bytes)[at], count, MPI_BYTE, static_cast<int>(message.peer), Peers::data_tag, comm_,
                                request);
                });
                whom.resize(requests_.size(), message.peer);
                ++bytes;
            }
        };
        start(collective.receives, MPI_Irecv);
        start(collective.sends, MPI_Isend);
        peers_.wait(requests_, memory_, whom);
        for (std::size_t i = 0; i < collective.receives.size(); ++i) {
            write(collective.receives[i].part, (*memory_)[i]);
        }
    }

    Peers& peers_;
    MPI_Comm comm_;
    GpuBackend& backend_;
    const HostStep& step_;
    std::shared_ptr<std::deque<Bytes>> memory_ = std::make_shared<std::deque<Bytes>>();
    std::vector<MPI_Request> requests_;
    CommandList writes_;
};

class HostMover final : public Mover {
public:
    HostMover(Peers& peers, const Device& device, const Context& context)
        : peers_(peers), device_(device), context_(context) {}

    TimelineValue run(const Collective& collective, const HostStep& step) override {
        unwrap(device_.wait(step.after));
        const CommandList writes = Transfer(peers_, device_.backend(), step).run(collective);
        return writes.empty() ? 0 : unwrap(context_.submit(writes));
    }

private:
    Peers& peers_;
    Device device_;
    Context context_;
};

}  // namespace

std::unique_ptr<Mover> make_host_mover(Peers& peers, const Device& device, const Context& context) {
    return std::make_unique<HostMover>(peers, device, context);
}

}  // namespace ingot::cluster
