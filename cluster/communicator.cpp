#include <ingot/cluster.hpp>

#include "cluster/addition.hpp"
#include "support/failure.hpp"

#include <array>

namespace ingot::cluster {
namespace {

void check_timeout(const Options& options) {
    if (options.timeout <= Timeout::zero()) {
        fail(ErrorCode::invalid_argument, "a communicator's timeout must be above zero");
    }
}

void check_rank(std::uint32_t rank, std::uint32_t size) {
    if (rank >= size) {
        fail(ErrorCode::out_of_range, "there is no rank {} among {}", rank, size);
    }
}

/// A collective's input and output, of which one can be `factor` times as large as the other.
struct Ends {
    Ends(Addition& addition, const Array& from, const Array& to, std::uint64_t input_blocks,
         std::uint64_t output_blocks)
        : input(addition.operands.check("input", from)), output(addition.operands.check("output", to)) {
        if (input.type && output.type && input.type != output.type) {
            fail(ErrorCode::type_mismatch, "its input holds {}, but its output {}", to_string(*input.type),
                 to_string(*output.type));
        }
        input = addition.operands.check("input", with_type(from, output.type));
        output = addition.operands.check("output", with_type(to, input.type));
        addition.add_details(from, "input");
        block = input.size / input_blocks;
        if (input.size % (input_blocks * input.element_size()) != 0) {
            fail(ErrorCode::invalid_argument, "its input has {}, which cannot be divided among {} ranks",
                 input.describe(), input_blocks);
        }
        if (output.size != block * output_blocks) {
            fail(ErrorCode::invalid_argument, "its output has {}, but must have {}", output.describe(),
                 output.range(0, block * output_blocks).describe());
        }
    }

    static Array with_type(Array array, std::optional<DType> type) {
        array.type = array.type ? array.type : type;
        return array;
    }

    /// The smaller of the two can be block `own` of the larger.
    void declare(Addition& addition, Collective::Kind kind, std::uint64_t own) const {
        const bool is_in_place = input.size < output.size ? input.is_same(output.range(own * block, block))
                                                          : output.is_same(input.range(own * block, block));
        if (input.overlaps(output) && !is_in_place) {
            fail(ErrorCode::invalid_argument,
                 "its output overlaps its input, and is not in the place that allows that");
        }
        addition.collective.kind = kind;
        addition.collective.input = addition.operands.declare(input, Access::read);
        addition.collective.output = addition.operands.declare(output, Access::write);
    }

    Operand input;
    Operand output;
    std::uint64_t block = 0;
};

void set_reduction(Addition& addition, const char* name, const Operand& input, Operator op) {
    constexpr std::array names{"sum", "product", "min", "max"};
    if (input.type == DType::boolean) {
        fail(ErrorCode::type_mismatch, "it needs a type of numbers, and not bools");
    }
    if (!input.type) {
        fail(ErrorCode::type_mismatch, "it needs a type of numbers; give a buffer as {{buffer, DType::f32}}, say");
    }
    addition.collective.type = *input.type;
    addition.collective.reduction = op;
    addition.description = fmt::format("{} ({}) of {}", name, names.at(static_cast<std::size_t>(op)), input.describe());
}

void check_apart(const Operand& input, const Operand& output) {
    if (input.overlaps(output)) {
        fail(ErrorCode::invalid_argument, "its output overlaps its input");
    }
}

/// Either of the two arrays can be null.
Result<void> add_messages(const std::shared_ptr<detail::Group>& group, const Executor& on, const char* name,
                          const Array* input, std::uint32_t to, const Array* output, std::uint32_t from) {
    return Addition::run(group, on, name, {to, from}, [&](Addition& addition) {
        const std::uint32_t rank = group->peers().rank();
        check_rank(std::max(to, from), group->peers().size());
        // By sender and receiver, so that both ends list them alike.
        std::map<std::pair<std::uint32_t, std::uint32_t>, std::string> messages;
        std::optional<Operand> sent;
        if (input != nullptr) {
            addition.send(sent.emplace(addition.operands.check("input", *input)), to);
            addition.add_details(*input, fmt::format("message from rank {}", rank), to);
            messages[{rank, to}] = sent->describe();
            addition.description = fmt::format("a send of {} to rank {}", sent->describe(), to);
        }
        if (output != nullptr) {
            const Operand received = addition.operands.check("output", *output);
            sent ? check_apart(*sent, received) : void();
            addition.receive(received, from);
            if (from == rank && (!sent || to != rank || sent->describe() != received.describe())) {
                fail(ErrorCode::invalid_argument, "a rank can receive from itself only what it sends in the same call");
            }
            addition.add_details(*output, fmt::format("message from rank {}", from), from);
            messages[{from, rank}] = received.describe();
            addition.description +=
                fmt::format("{}a receive of {} from rank {}", sent ? " with " : "", received.describe(), from);
        }
        if (sent && to == rank && (output == nullptr || from != rank)) {
            fail(ErrorCode::invalid_argument, "a rank can send to itself only what it receives in the same call");
        }
        for (const auto& [ends, what] : messages) {
            addition.claims[ends.first == rank ? ends.second : ends.first] +=
                fmt::format("{} from {} to {};", what, ends.first, ends.second);
        }
    });
}

std::uint64_t row_bytes_of(const Array& grid, const Halo& halo) {
    const auto* tensor = std::get_if<Tensor>(&grid.memory);
    if (halo.row_bytes != 0) {
        return halo.row_bytes;
    }
    if (tensor == nullptr || tensor->rank() == 0 || tensor->count() == 0) {
        fail(ErrorCode::invalid_argument, "it needs Halo::row_bytes, unless its grid is a tensor that has rows");
    }
    return tensor->count() / tensor->shape()[0] * size_of(tensor->dtype());
}

}  // namespace

Result<Communicator> Communicator::open(const Options& options) {
    return guarded([&] {
        check_timeout(options);
        return Communicator(std::make_shared<detail::Group>(
            Peers::world(options.timeout, options.transport == Transport::mpi), options));
    });
}

Result<Communicator> Communicator::adopt(int fortran_handle, const Options& options) {
    return guarded([&] {
        check_timeout(options);
        return Communicator(std::make_shared<detail::Group>(Peers::adopt(fortran_handle, options.timeout), options));
    });
}

Result<Communicator> Communicator::split(std::uint32_t group) const {
    return guarded(
        [&] { return Communicator(std::make_shared<detail::Group>(group_->peers().split(group), group_->options())); });
}

std::uint32_t Communicator::rank() const { return group_->peers().rank(); }
std::uint32_t Communicator::size() const { return group_->peers().size(); }
const Device& Communicator::device() const { return group_->device(); }
Transport Communicator::transport() const { return group_->transport(); }

Result<void> Communicator::all_reduce(const Executor& on, const Array& input, const Array& output, Operator op) const {
    return Addition::run(group_, on, "all_reduce", {}, [&](Addition& addition) {
        const Ends ends(addition, input, output, 1, 1);
        set_reduction(addition, "all_reduce", ends.input, op);
        ends.declare(addition, Collective::Kind::all_reduce, 0);
    });
}

Result<void> Communicator::broadcast(const Executor& on, const Array& data, std::uint32_t root) const {
    return Addition::run(group_, on, "broadcast", {}, [&](Addition& addition) {
        check_rank(root, size());
        const Operand operand = addition.operands.check("data", data);
        addition.add_details(data, "data");
        Collective& collective = addition.collective = {.kind = Collective::Kind::broadcast, .root = root};
        (root == rank() ? collective.input : collective.output) =
            addition.operands.declare(operand, root == rank() ? Access::read : Access::write);
        addition.description = fmt::format("broadcast of {} from rank {}", operand.describe(), root);
    });
}

Result<void> Communicator::all_gather(const Executor& on, const Array& input, const Array& output) const {
    return Addition::run(group_, on, "all_gather", {}, [&](Addition& addition) {
        const Ends ends(addition, input, output, 1, size());
        addition.description = fmt::format("all_gather of {}", ends.input.describe());
        ends.declare(addition, Collective::Kind::all_gather, rank());
    });
}

Result<void> Communicator::reduce_scatter(const Executor& on, const Array& input, const Array& output,
                                          Operator op) const {
    return Addition::run(group_, on, "reduce_scatter", {}, [&](Addition& addition) {
        const Ends ends(addition, input, output, size(), 1);
        set_reduction(addition, "reduce_scatter", ends.input, op);
        ends.declare(addition, Collective::Kind::reduce_scatter, rank());
    });
}

Result<void> Communicator::all_to_all(const Executor& on, const Array& input, const Array& output) const {
    return Addition::run(group_, on, "all_to_all", {}, [&](Addition& addition) {
        const Ends ends(addition, input, output, size(), size());
        check_apart(ends.input, ends.output);
        addition.description = fmt::format("all_to_all of {}", ends.input.describe());
        for (std::uint32_t peer = 0; peer < size(); ++peer) {
            addition.send(ends.input.range(peer * ends.block, ends.block), peer);
            addition.receive(ends.output.range(peer * ends.block, ends.block), peer);
        }
    });
}

Result<void> Communicator::send(const Executor& on, const Array& input, std::uint32_t to) const {
    return add_messages(group_, on, "send", &input, to, nullptr, to);
}

Result<void> Communicator::receive(const Executor& on, const Array& output, std::uint32_t from) const {
    return add_messages(group_, on, "receive", nullptr, from, &output, from);
}

Result<void> Communicator::send_receive(const Executor& on, const Array& input, std::uint32_t to, const Array& output,
                                        std::uint32_t from) const {
    return add_messages(group_, on, "send_receive", &input, to, &output, from);
}

Result<void> Communicator::refuse(std::string_view reason, const std::vector<std::uint32_t>& ranks) const {
    const Result<void> added = Addition::run(group_, device(), "collective", ranks,
                                             [&](Addition&) { fail(ErrorCode::invalid_argument, "{}", reason); });
    return added.error().code == ErrorCode::invalid_argument ? Result<void>() : added;
}

Result<void> Communicator::exchange_halo(const Executor& on, const Array& grid, const Halo& halo) const {
    return Addition::run(group_, on, "exchange_halo", {}, [&](Addition& addition) {
        const Operand whole = addition.operands.check("grid", grid);
        const std::uint64_t row = row_bytes_of(grid, halo);
        if (whole.size % row != 0 || row % whole.element_size() != 0) {
            fail(ErrorCode::stride_mismatch, "its grid of {} has no whole rows of {} bytes", whole.describe(), row);
        }
        if (halo.width > whole.size / row / 3) {
            fail(ErrorCode::out_of_range, "its grid has {} rows, and needs three times the halo's width of {}",
                 whole.size / row, halo.width);
        }
        addition.description = fmt::format("exchange_halo{} of {} rows of {}", halo.periodic ? " (periodic)" : "",
                                           halo.width, whole.range(0, row).describe());
        addition.add_details(grid, "rows", std::nullopt, 1);
        const std::uint64_t edge = halo.width * row;
        const std::uint32_t previous = (rank() + size() - 1) % size();
        const std::uint32_t next = (rank() + 1) % size();
        const std::uint64_t above = halo.periodic || rank() != 0 ? edge : 0;
        const std::uint64_t below = halo.periodic || next != 0 ? edge : 0;
        // In this order they also match where both neighbours are one rank.
        addition.send(whole.range(edge, above), previous);
        addition.send(whole.range(whole.size - (2 * edge), below), next);
        addition.receive(whole.range(whole.size - edge, below), next);
        addition.receive(whole.range(0, above), previous);
    });
}

}  // namespace ingot::cluster
