#include "bench/worker.hpp"

#include "bench/process.hpp"
#include "support/failure.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

namespace ingot::bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Timing, median_us, spread)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, ingot, baseline)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Outcome, status, reason, device, measurement)

namespace {

constexpr std::chrono::seconds row_limit{60};

void send(const Outcome& outcome) {
    fmt::print("{}\n", nlohmann::json(outcome).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    std::fflush(stdout);
}

void measure_rows(std::span<const std::string> names) {
    Machine machine;
    const std::vector<Row> rows = all_rows();
    for (const std::string& name : names) {
        const auto row = std::ranges::find(rows, name, &Row::name);
        if (row == rows.end()) {
            fail(ErrorCode::invalid_argument, "there is no row \"{}\"", name);
        }
        try {
            const Measurement measurement = row->run(machine);
            send({.status = Status::measured, .device = machine.gpu_name(), .measurement = measurement});
        } catch (const NotRun& lack) {
            send({.status = Status::not_run, .reason = lack.reason});
        }
        set_deadline(row_limit);
    }
}

}  // namespace

bool work(std::span<const std::string> names) {
    set_deadline(row_limit);
    const Result<void> result = guarded([&] { measure_rows(names); });
    if (!result) {
        send({.status = Status::failed, .reason = result.error().message});
    }
    return result.ok();
}

bool run_rows(std::span<const Row> rows, const std::function<void(const Row&, const Outcome&)>& report) {
    const EmptyCaches caches;
    bool passed = true;
    while (!rows.empty()) {
        std::vector<std::string> arguments{"--tccg", tccg_table, worker_option};
        for (const Row& row : rows) {
            arguments.emplace_back(row.name);
        }
        bool failed = false;
        const auto finish_row = [&](const Outcome& outcome) {
            report(rows.front(), outcome);
            rows = rows.subspan(1);
            failed = outcome.status == Status::failed;
        };
        const auto end = run_self(arguments, [&](const std::string& line) {
            const auto json = nlohmann::json::parse(line, nullptr, false);
            if (json.is_object() && !rows.empty()) {
                finish_row(json.get<Outcome>());
            } else {
                fmt::print(stderr, "{}\n", line);  // A driver or a compiler printed it.
            }
        });
        if (!failed && !rows.empty()) {
            finish_row({.status = Status::failed, .reason = "its process " + end.value_or("ended early")});
        } else if (!failed && end) {
            fmt::print(stderr, "ingot-bench: after its last row, the worker {}\n", *end);
        }
        passed = passed && !failed && !end;
    }
    return passed;
}

}  // namespace ingot::bench
