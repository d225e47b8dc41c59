// Each rank of a job runs all these cases in the same order. scripts/test-cluster starts them.
#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support/harness.hpp"

#include <ingot/cluster.hpp>

#include <mpi.h>

#include <algorithm>
#include <numeric>
#include <thread>

namespace ingot::test::ranks {
namespace {

using cluster::Communicator;
using cluster::Operator;

const Communicator* joined = nullptr;

struct Job {
    const Communicator& world = *joined;
    const Device& device = world.device();
    const std::uint32_t rank = world.rank();
    const std::uint32_t size = world.size();
    const std::uint32_t next = (rank + 1) % size;
    const std::uint32_t previous = (rank + size - 1) % size;

    static Words words_of(std::uint32_t owner, std::uint32_t count) { return sequence(count, 100000 * (owner + 1)); }
    Buffer own(std::uint32_t count) const { return ok(device.create_buffer(words_of(rank, count))); }
    Buffer zeros(std::uint32_t count) const { return ok(device.create_buffer<std::uint32_t>(count)); }

    Words sums(std::uint32_t count) const { return sequence(count, 100000 * size * (size + 1) / 2, size); }
    Words joined_blocks(std::uint32_t first, std::uint32_t count) const {
        Words all;
        for (std::uint32_t owner = 0; owner < size; ++owner) {
            const Words block = words_of(owner, first + count);
            all.insert(all.end(), block.begin() + first, block.end());
        }
        return all;
    }

    /// Adds the same collectives at once, to a list and to a scheme, and checks them after each.
    void each_way(const std::function<void(const cluster::Executor&)>& add, const std::vector<Buffer>& outputs,
                  const std::function<void()>& check) const {
        const auto check_and_clear = [&] {
            check();
            std::ranges::for_each(outputs, [](const Buffer& output) { ok(output.clear()); });
        };
        add(device);
        check_and_clear();
        CommandList list;
        add(list);
        Scheme scheme{device};
        add(scheme);
        for (int round = 0; round < 2; ++round) {
            ok(device.submit(list));
            check_and_clear();
            ok(scheme.submit());
            check_and_clear();
        }
        CHECK(scheme.counters().replays == 1);
    }
};

TEST_CASE_FIXTURE(Job, "every collective runs at once, in a list and in a scheme") {
    for (const std::uint32_t block : {0U, 1U, 70001U}) {
        const Buffer input = own(block * size);
        const Buffer first = ok(input.view({.size = std::uint64_t{4} * block}));
        const std::vector out{zeros(block * size), zeros(block * size), zeros(block),
                              zeros(block * size), zeros(block),        zeros(block)};
        const auto add = [&](const cluster::Executor& on) {
            ok(world.all_reduce(on, {input, DType::u32}, out[0]));
            ok(world.all_gather(on, first, out[1]));
            ok(world.reduce_scatter(on, input, {out[2], DType::u32}, Operator::max));
            ok(world.all_to_all(on, input, out[3]));
            ok(world.send_receive(on, first, next, out[4], previous));
            ok(world.broadcast(on, rank == size - 1 ? first : out[5], size - 1));
        };
        each_way(add, out, [&] {
            CHECK(read(out[0]) == sums(block * size));
            CHECK(read(out[1]) == joined_blocks(0, block));
            CHECK(read(out[2]) == sequence(block, (100000 * size) + (rank * block)));
            CHECK(read(out[3]) == joined_blocks(rank * block, block));
            CHECK(read(out[4]) == words_of(previous, block));
            CHECK(read(rank == size - 1 ? first : out[5]) == words_of(size - 1, block));
        });
    }
}

TEST_CASE_FIXTURE(Job, "tensors of every type of number are reduced, also in place") {
    using enum DType;
    std::uint32_t factorial = 1;
    for (std::uint32_t each = 1; each <= size; ++each) {
        factorial *= each;
    }
    for (const DType type : {f32, f64, f16, bf16, i32, i64, u32, u8}) {
        for (const auto& [reduction, expected] :
             {std::pair(Operator::sum, size * (size + 1) / 2), std::pair(Operator::product, factorial),
              std::pair(Operator::min, 1U), std::pair(Operator::max, size)}) {
            const Tensor host = ok(Tensor::from(Place::host(), Words(15, rank + 1), {3, 5}));
            const Tensor data = ok(ok(ops::cast(host, type)).to(device));
            ok(world.all_reduce(device, data, data, reduction));
            CHECK(ok(ok(ops::cast(ok(data.to(Place::host())), u32)).read<std::uint32_t>()) == Words(15, expected));
        }
    }
    const Buffer bytes = ok(device.create_buffer(std::vector<std::uint8_t>(1000, 200)));
    ok(world.all_reduce(device, {bytes, u8}, bytes));
    CHECK(read<std::uint8_t>(bytes) == std::vector(1000, static_cast<std::uint8_t>(200 * size)));
    const Buffer large = ok(device.create_buffer(Words(1000, rank == 0 ? 0xf0000000 : 1)));
    ok(world.all_reduce(device, {large, u32}, large, Operator::max));
    CHECK(read(large) == Words(1000, 0xf0000000));
    const Buffer all = zeros(5 * size);
    const Buffer block = ok(all.view({std::uint64_t{20} * rank, 20}));
    ok(block.write(words_of(rank, 5)));
    ok(world.all_gather(device, block, all));
    CHECK(read(all) == joined_blocks(0, 5));
    ok(all.write(words_of(rank, 5 * size)));
    ok(world.reduce_scatter(device, {all, u32}, block));
    CHECK(read(block) == sequence(5, sums(5 * size)[std::size_t{5} * rank], size));
}

TEST_CASE_FIXTURE(Job, "a halo comes from the neighbours, whatever their heights") {
    for (const bool periodic : {false, true}) {
        const auto rows_of = [](std::uint32_t owner) { return 6 + owner; };
        const Tensor grid = ok(Tensor::from(device, words_of(rank, 3 * rows_of(rank)), {rows_of(rank), 3}));
        ok(world.exchange_halo(device, grid, {.width = 2, .periodic = periodic}));
        Words expected = words_of(rank, 3 * rows_of(rank));
        if (periodic || rank != 0) {
            std::copy_n(words_of(previous, 3 * rows_of(previous)).end() - 12, 6, expected.begin());
        }
        if (periodic || next != 0) {
            std::copy_n(words_of(next, 12).begin() + 6, 6, expected.end() - 6);
        }
        CHECK(ok(grid.read<std::uint32_t>()) == expected);
    }
}

TEST_CASE_FIXTURE(Job, "a stencil on a ring of ranks matches one on the host, with frames in flight") {
    constexpr std::uint32_t cells = 640;
    const ComputePipeline step = ok(device.create_pipeline({R"(
        import ingot;
        [ingot_compute] [numthreads(64, 1, 1)]
        void step(BufRO<uint> old, Scattered<uint> result, BufRO<uint> total, ThreadId id) {
            result[id.x + 1] = old[id.x] * 3 + old[id.x + 2] * 5 + total[0];
        })"}));
    const PingPong field(own(cells + 2), zeros(cells + 2));
    Scheme frame{device};
    const Transient total = frame.transient<std::uint32_t>(1);
    frame.repeat(5, [&](const Repeat&) {
        ok(world.exchange_halo(frame, field.current(), {.row_bytes = 4, .periodic = true}));
        frame.copy("first", field.current(), 4, total, 0, 4);
        ok(world.all_reduce(frame, {total, DType::u32}, total));
        frame.node("step", step).bind(field.current()).bind(field.next()).bind(total).threads(cells);
        frame.swap(field);
    });
    for (int i = 0; i < 6; ++i) {
        ok(frame.submit());
    }

    Words ring = joined_blocks(1, cells);
    for (int round = 0; round < 30; ++round) {
        const Words old = ring;
        std::uint32_t sum = 0;
        for (std::size_t owner = 0; owner < size; ++owner) {
            sum += old[owner * cells];
        }
        for (std::size_t i = 0; i < old.size(); ++i) {
            ring[i] = (old[(i + old.size() - 1) % old.size()] * 3) + (old[(i + 1) % old.size()] * 5) + sum;
        }
    }
    const Words result = read(field.buffer());
    CHECK(std::equal(result.begin() + 1, result.end() - 1, ring.begin() + std::ptrdiff_t{cells} * rank));
    CHECK(frame.counters().recordings == 2);
}

TEST_CASE_FIXTURE(Job, "a message involves two ranks, and a split its own ranks") {
    const Buffer data = own(9);
    if (size > 1 && rank < 2) {
        ok(rank == 0 ? world.receive(device, data, 1) : world.send(device, data, 0));
        CHECK(read(data) == words_of(1, 9));
    }
    const Communicator half = ok(world.split(rank % 2));
    CHECK(half.size() == (size + 1 - (rank % 2)) / 2);
    const Buffer theirs = own(9);
    ok(half.broadcast(device, theirs));
    CHECK(read(theirs) == words_of(rank % 2, 9));
}

TEST_CASE_FIXTURE(Job, "an MPI communicator is adopted, if MPI runs") {
    int started = 0;
    MPI_Initialized(&started);
    if (started == 0) {
        refused(Communicator::adopt(0), ErrorCode::unavailable, {"not initialized"});
        return;
    }
    MPI_Comm reversed = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, static_cast<int>(size - rank), &reversed);
    const Communicator adopted = ok(Communicator::adopt(MPI_Comm_c2f(reversed), {.device = device}));
    MPI_Comm_free(&reversed);
    CHECK(adopted.rank() == size - 1 - rank);
    const Buffer data = own(3);
    ok(adopted.broadcast(device, data));
    CHECK(read(data) == words_of(size - 1, 3));
    refused(Communicator::adopt(12345), ErrorCode::invalid_argument, {"12345"});
    refused(Communicator::adopt(MPI_Comm_c2f(MPI_COMM_NULL)), ErrorCode::invalid_argument);
}

TEST_CASE_FIXTURE(Job, "mistakes are refused, and nothing is added") {
    const Buffer data = own(4 * size);
    const cluster::Array typed{data, DType::u32};
    Scheme scheme{device};
    refused(world.all_reduce(scheme, data, data), ErrorCode::type_mismatch, {"type"});
    refused(world.all_reduce(scheme, typed, {data, DType::f32}), ErrorCode::type_mismatch, {"u32", "f32"});
    refused(world.all_reduce(scheme, typed, zeros(1)), ErrorCode::invalid_argument, {"1 u32"});
    refused(world.all_reduce(scheme, {ok(data.view({0, 8})), DType::u32}, ok(data.view({4, 8}))),
            ErrorCode::invalid_argument, {"overlaps"});
    refused(world.all_to_all(scheme, data, data), ErrorCode::invalid_argument, {"overlaps"});
    refused(world.broadcast(scheme, data, size), ErrorCode::out_of_range, {"no rank"});
    refused(world.send(scheme, data, rank), ErrorCode::invalid_argument, {"itself"});
    refused(world.receive(scheme, data, rank), ErrorCode::invalid_argument, {"itself"});
    refused(world.broadcast(device, scheme.transient<float>(4)), ErrorCode::invalid_argument, {"transient"});
    refused(world.broadcast(scheme, ok(Tensor::zeros(Place::host(), DType::f32, {4}))), ErrorCode::wrong_device);
    refused(world.broadcast(device, PingPong(data, own(4 * size)).current()), ErrorCode::invalid_argument, {"scheme"});
    refused(world.broadcast(scheme, PingPong(data, own(1)).next()), ErrorCode::invalid_argument, {"one size"});
    refused(world.all_to_all(scheme, PingPong(own(4 * size), data).current(), data), ErrorCode::invalid_argument,
            {"overlaps"});
    refused(world.exchange_halo(scheme, data), ErrorCode::invalid_argument, {"row_bytes"});
    refused(world.exchange_halo(scheme, data, {.width = 2, .row_bytes = std::uint64_t{4} * size}),
            ErrorCode::out_of_range, {"4 rows"});
    ok(scheme.submit());
    CHECK(read(data) == words_of(rank, 4 * size));

    const SliceOffset start;
    Scheme sliced{device};
    ok(world.broadcast(sliced, ok(ok(Tensor::zeros(device, DType::f32, {8})).slice(0, start, 2))));
    ok(start.set(3));
    refused(sliced.submit(), ErrorCode::invalid_argument, {"moved"});
    scheme.when(GpuFlag{data}, [&] { ok(world.all_reduce(scheme, typed, typed)); });
    refused(scheme.submit(), ErrorCode::unsupported, {"all_reduce", "count the GPU reads"});
}

TEST_CASE_FIXTURE(Job, "ranks that disagree all hear of it, and can go on") {
    const Buffer data = own(4);
    const cluster::Array typed{data, DType::u32};
    const bool is_odd_one = rank == size - 1;
    const auto disagree = [&](const Result<void>& result, std::initializer_list<std::string_view> parts) {
        size == 1 ? ok(result) : refused(result, ErrorCode::type_mismatch, parts);
    };
    const std::string odd_one = "rank " + std::to_string(size - 1) + " adds ";
    disagree(is_odd_one ? world.broadcast(device, typed) : world.all_reduce(device, typed, typed),
             {odd_one + "broadcast of 4 u32", "adds all_reduce (sum) of 4 u32"});
    disagree(world.all_reduce(device, {data, is_odd_one ? DType::i32 : DType::u32}, data), {"4 i32", "4 u32"});
    disagree(world.broadcast(device, is_odd_one ? own(5) : data), {"20 bytes", "16 bytes"});
    disagree(world.all_reduce(device, typed, typed, is_odd_one ? Operator::min : Operator::max), {"(min)", "(max)"});
    if (size > 1 && rank < 2) {
        disagree(rank == 0 ? world.send(device, data, 1) : world.receive(device, own(2), 0), {"16 bytes", "8 bytes"});
    }
    refused(world.broadcast(device, data, is_odd_one ? size : 0),
            is_odd_one ? ErrorCode::out_of_range : ErrorCode::invalid_argument, {"no rank"});
    ok(world.all_reduce(device, typed, typed));
    CHECK(read(data) == sums(4));
}

/// With NCCL both collectives run, so they are of one kind and size.
int swap_turns() {
    const Communicator world = Communicator::open({.timeout = std::chrono::seconds(8)}).value();
    const cluster::Array data{world.device().create_buffer<float>(4).value(), DType::f32};
    std::array schemes{Scheme{world.device()}, Scheme{world.device()}};
    for (const Scheme& scheme : schemes) {
        world.all_reduce(scheme, data, data).value();
    }
    for (std::uint32_t turn = 0; turn < 2; ++turn) {
        const Result<Submission> submission = schemes.at((turn + world.rank()) % 2).submit();
        if (!submission) {
            std::puts(submission.error().message.c_str());
            return EXIT_FAILURE;
        }
        submission->wait().value();
    }
    return EXIT_SUCCESS;
}

/// Rank 1 fails in the way that is named, and the others report what becomes of them.
int lose_a_rank(std::string_view how) {
    const bool is_lost = variable("OMPI_COMM_WORLD_RANK") == "1";
    const auto vanish_if = [&](std::string_view moment) {
        is_lost&& how == moment ? std::this_thread::sleep_for(std::chrono::minutes(2)) : void();
    };
    vanish_if("start");
    // NCCL's kernels would wait on the GPU.
    const Communicator world =
        Communicator::open({.timeout = std::chrono::seconds(8), .transport = cluster::Transport::mpi}).value();
    const Buffer data = world.device().create_buffer<float>(4).value();
    vanish_if("add");
    Scheme scheme{world.device()};
    Result<void> done = world.all_reduce(scheme, {data, DType::f32}, data);
    vanish_if("run");
    if (is_lost) {
        return EXIT_FAILURE;
    }
    if (done) {
        const Result<Submission> submission = scheme.submit();
        done = submission ? Result<void>() : submission.error();
    }
    std::puts(done ? "nothing was noticed" : done.error().message.c_str());
    std::puts(world.broadcast(scheme, data).error().message.c_str());
    return EXIT_FAILURE;
}

}  // namespace
}  // namespace ingot::test::ranks

int main(int argc, char** argv) {
    using namespace ingot;
    if (const std::string how = test::variable("INGOT_LOSE_A_RANK"); !how.empty()) {
        return how == "order" ? test::ranks::swap_turns() : test::ranks::lose_a_rank(how);
    }
    const std::string wanted = test::variable("INGOT_REQUIRE_TRANSPORT");
    const auto world = cluster::Communicator::open({.timeout = std::chrono::seconds(60),
                                                    .transport = wanted == "nccl"  ? cluster::Transport::nccl
                                                                 : wanted == "mpi" ? cluster::Transport::mpi
                                                                                   : cluster::Transport::automatic})
                           .value();
    test::ranks::joined = &world;
    return doctest::Context(argc, argv).run();
}
