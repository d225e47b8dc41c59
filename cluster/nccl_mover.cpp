// Collectives as calls of NCCL, on the stream of a context that runs nothing else.
#include "cluster/collective.hpp"
#include "cluster/peers.hpp"
#include "cluster/watchdog.hpp"
#include "support/failure.hpp"
#include "support/os.hpp"

#include <array>

namespace ingot::cluster {
namespace {

struct NcclId {
    std::array<char, 128> bytes;
};
using NcclComm = void*;
using Stream = void*;

#define INGOT_NCCL_FUNCTION(name, ...) std::add_pointer_t<__VA_ARGS__> name = library.get<__VA_ARGS__>("nccl" #name)

/// The part of NCCL 2 that is used, so that building needs none of its headers.
struct Nccl {
    os::Library library{os::find_library("INGOT_NCCL_LIBRARY", std::array<std::string, 1>{"libnccl.so.2"}, {})};
    INGOT_NCCL_FUNCTION(GetErrorString, const char*(int));
    INGOT_NCCL_FUNCTION(GetUniqueId, int(NcclId*));
    INGOT_NCCL_FUNCTION(CommInitRank, int(NcclComm*, int, NcclId, int));
    INGOT_NCCL_FUNCTION(CommDestroy, int(NcclComm));
    INGOT_NCCL_FUNCTION(GroupStart, int());
    INGOT_NCCL_FUNCTION(GroupEnd, int());
    INGOT_NCCL_FUNCTION(AllReduce, int(const void*, void*, std::size_t, int, int, NcclComm, Stream));
    INGOT_NCCL_FUNCTION(ReduceScatter, int(const void*, void*, std::size_t, int, int, NcclComm, Stream));
    INGOT_NCCL_FUNCTION(Broadcast, int(const void*, void*, std::size_t, int, int, NcclComm, Stream));
    INGOT_NCCL_FUNCTION(AllGather, int(const void*, void*, std::size_t, int, NcclComm, Stream));
    INGOT_NCCL_FUNCTION(Send, int(const void*, std::size_t, int, int, NcclComm, Stream));
    INGOT_NCCL_FUNCTION(Recv, int(void*, std::size_t, int, int, NcclComm, Stream));
};

const Nccl& nccl() {
    static const Nccl only;
    return only;
}

void check_nccl(int status) {
    if (status != 0) {
        fail(ErrorCode::driver_failed, "NCCL: {}", nccl().GetErrorString(status));
    }
}

int nccl_type(DType type) {
    switch (type) {
        case DType::i32: return 2;
        case DType::u32: return 3;
        case DType::i64: return 4;
        case DType::f16: return 6;
        case DType::f32: return 7;
        case DType::f64: return 8;
        case DType::bf16: return 9;
        default: return 1;
    }
}

int nccl_operation(Operator reduction) {
    switch (reduction) {
        case Operator::sum: return 0;
        case Operator::product: return 1;
        case Operator::max: return 2;
        default: return 3;
    }
}

int enqueue(const Collective& collective, const NativeRecording& recording, NcclComm comm) {
    const auto at = [&](const Part& part) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return reinterpret_cast<void*>(recording.buffers[part.buffer].address + part.offset);
    };
    const Part& input = collective.input;
    const Part& output = collective.output;
    const int bytes = nccl_type(DType::u8);
    Stream stream = recording.cuda_stream;
    const auto reduce = [&](const auto& call) {
        return call(at(input), at(output), output.size / size_of(collective.type), nccl_type(collective.type),
                    nccl_operation(collective.reduction), comm, stream);
    };
    using enum Collective::Kind;
    switch (collective.kind) {
        case all_reduce: return reduce(nccl().AllReduce);
        case reduce_scatter: return reduce(nccl().ReduceScatter);
        case all_gather: return nccl().AllGather(at(input), at(output), input.size, bytes, comm, stream);
        case broadcast: {
            const Part& data = input.size != 0 ? input : output;
            return nccl().Broadcast(at(data), at(data), data.size, bytes, static_cast<int>(collective.root), comm,
                                    stream);
        }
        case messages: break;
    }
    // The end of the group gives the first error inside it.
    nccl().GroupStart();
    for (const auto& [peer, part] : collective.sends) {
        nccl().Send(at(part), part.size, bytes, static_cast<int>(peer), comm, stream);
    }
    for (const auto& [peer, part] : collective.receives) {
        nccl().Recv(at(part), part.size, bytes, static_cast<int>(peer), comm, stream);
    }
    return nccl().GroupEnd();
}

/// A device that is lost waits for nothing.
bool is_behind(const Result<TimelineValue>& reached, TimelineValue value) { return reached && reached.value() < value; }

class NcclMover final : public Mover {
public:
    NcclMover(Peers& peers, const Device& device, const Context& context)
        : device_(device), context_(context), watchdog_(peers.limit()) {
        const auto id = std::make_shared<NcclId>();
        const Result<void> loaded = guarded([&] {
            const Nccl& api = nccl();
            unwrap(device_.wait(in_context(
                {}, 0, [&](const NativeRecording&) { return peers.rank() == 0 ? api.GetUniqueId(id.get()) : 0; })));
        });
        for (std::uint32_t rank = 0; const std::string& error : peers.gather(loaded ? "" : loaded.error().message)) {
            if (!error.empty()) {
                fail(ErrorCode::unavailable, "rank {} cannot use NCCL: {}; Transport::mpi does without it", rank,
                     error);
            }
            ++rank;
        }
        if (peers.size() > 1) {
            std::vector<MPI_Request> request(1);
            check_mpi(MPI_Ibcast(id.get(), sizeof *id, MPI_BYTE, 0, peers.comm(), request.data()), "MPI_Ibcast");
            peers.wait(request, id);
        }
        const auto start = [&](const NativeRecording&) {
            return nccl().CommInitRank(&comm_, static_cast<int>(peers.size()), *id, static_cast<int>(peers.rank()));
        };
        watchdog_.during("starting NCCL", [&] { return in_context({}, 0, start); });
    }
    NcclMover(const NcclMover&) = delete;
    NcclMover(NcclMover&&) = delete;
    NcclMover& operator=(const NcclMover&) = delete;
    NcclMover& operator=(NcclMover&&) = delete;

    ~NcclMover() override {
        const auto stop = [&] {
            unwrap(context_.wait(last_));
            in_context({}, 0, [&](const NativeRecording&) { return nccl().CommDestroy(comm_); });
        };
        static_cast<void>(watchdog_.during("stopping NCCL", [&] { return guarded(stop); }));
    }

    TimelineValue run(const Collective& collective, const HostStep& step) override {
        std::vector<BufferUse> uses(step.buffers.size());
        for (std::size_t i = 0; i < uses.size(); ++i) {
            uses[i] = {step.buffers[i], collective.accesses[i]};
        }
        // NCCL's first call to a peer waits on the host, and each call then waits on the GPU.
        watchdog_.watch("a collective", [this, after = step.after] {
            return is_behind(device_.retired(), after) ? Watchdog::State::waiting_its_turn : Watchdog::State::done;
        });
        last_ = watchdog_.during("a call of NCCL", [&] {
            return in_context(uses, step.after,
                              [&](const NativeRecording& recording) { return enqueue(collective, recording, comm_); });
        });
        watchdog_.watch("a collective", [this, value = last_] {
            return is_behind(context_.progress(), value) ? Watchdog::State::running : Watchdog::State::done;
        });
        return last_;
    }

private:
    /// Makes a call of NCCL with the device's CUDA context current, in order with the work on the buffers.
    TimelineValue in_context(std::span<const BufferUse> uses, TimelineValue after,
                             const std::function<int(const NativeRecording&)>& call) const {
        std::optional<int> status;
        const auto native = [&](const NativeRecording& recording) {
            status = status ? *status : call(recording);
            return Result<void>();
        };
        CommandList list;
        list.native(native, {.label = "NCCL", .buffers = uses});
        const TimelineValue value =
            unwrap(context_.submit(list, {.gpu_waits = std::vector(after != 0 ? 1 : 0, after)}));
        check_nccl(status.value_or(0));
        return value;
    }

    Device device_;
    Context context_;
    NcclComm comm_ = nullptr;
    TimelineValue last_ = 0;
    Watchdog watchdog_;
};

}  // namespace

std::unique_ptr<Mover> make_nccl_mover(Peers& peers, const Device& device, const Context& context) {
    return std::make_unique<NcclMover>(peers, device, context);
}

}  // namespace ingot::cluster
