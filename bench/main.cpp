#include "bench/compile_rows.hpp"
#include "bench/row.hpp"
#include "bench/worker.hpp"
#include "support/failure.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdio>

namespace ingot::bench {

/// The full hash of the commit that was built, or "unknown". commit.cmake defines it.
extern const char* const commit;

namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

void print_heading(std::FILE* out) {
    fmt::print(out, "{:<20} {:>12} {:>7} {:>12} {:>7} {:>9} {:>7}\n", "row", "Ingot us", "spread", "baseline us",
               "spread", "speedup", "target");
}

void print_row(std::FILE* out, const Row& row, const Outcome& outcome) {
    if (outcome.status == Status::measured) {
        const Measurement& times = outcome.measurement;
        fmt::print(out, "{:<20} {:>12.2f} {:>6.1f}% {:>12.2f} {:>6.1f}% {:>9.3f} {:>7.2f}  {}\n", row.name,
                   times.ingot.median_us, 100 * times.ingot.spread, times.baseline.median_us,
                   100 * times.baseline.spread, times.speedup(), row.target,
                   times.speedup() >= row.target ? "met" : "missed");
    } else {
        fmt::print(out, "{:<20} {}: {}\n", row.name, outcome.status == Status::failed ? "FAILED" : "not run",
                   outcome.reason);
    }
    std::fflush(out);
}

bool report_rows(const std::vector<Row>& rows, bool json) {
    std::FILE* table = json ? stderr : stdout;
    std::string device = "none";
    auto measured = nlohmann::ordered_json::array();
    print_heading(table);
    const bool passed = run_rows(rows, [&](const Row& row, const Outcome& outcome) {
        print_row(table, row, outcome);
        if (outcome.status == Status::measured) {
            device = outcome.device;
            measured.push_back({{"name", row.name},
                                {"ingot_us", outcome.measurement.ingot.median_us},
                                {"baseline_us", outcome.measurement.baseline.median_us},
                                {"speedup", outcome.measurement.speedup()},
                                {"target", row.target}});
        }
    });
    fmt::print(table, "device: {}\ncommit: {}\n", device, commit);
    if (json) {
        fmt::print("{}\n", nlohmann::ordered_json{{"commit", commit}, {"device", device}, {"rows", measured}}.dump(2));
    }
    return passed;
}

int run_filtered(const std::vector<std::string>& filters, bool json) {
    std::vector<Row> rows = all_rows();
    for (const std::string& filter : filters) {
        if (std::ranges::none_of(rows, [&](const Row& row) { return row.name.starts_with(filter); })) {
            fmt::print(stderr, "ingot-bench: no row starts with \"{}\"; --help lists the rows\n", filter);
            return exit_usage;
        }
    }
    if (!filters.empty()) {
        std::erase_if(rows, [&](const Row& row) {
            return std::ranges::none_of(filters,
                                        [&](const std::string& filter) { return row.name.starts_with(filter); });
        });
    }
    return report_rows(rows, json) ? 0 : exit_failed;
}

std::string help_footer() {
    std::string footer =
        "Times are medians, and a spread is the interquartile range over the median. The speedup is the baseline's\n"
        "time over Ingot's. The exit status is 1 if a row fails and 2 for bad usage; a missed target is no failure.\n"
        "\nRows:";
    for (const Row& row : all_rows()) {
        footer += fmt::format("\n  {}", row.name);
    }
    return footer;
}

int run(int count, char** arguments) {
    std::vector<std::string> filters;
    bool json = false;
    std::vector<std::string> worker_rows;
    std::string first_pipeline;

    CLI::App app("Times Ingot beside hand-written driver code.", "ingot-bench");
    app.add_option("--filter", filters, "Run only the rows whose names start with this; can be repeated")
        ->type_name("PREFIX")
        ->allow_extra_args(false);
    app.add_flag("--json", json, "Print the results as JSON, and the table on standard error");
    app.add_option("--tccg", tccg_table, "The table of contractions for tensor.tccg")->type_name("FILE");
    app.set_version_flag("--commit", commit, "Print the commit that was built");
    // An empty group hides the options that the program passes to itself.
    app.add_option(worker_option, worker_rows)->group("");
    app.add_option(first_pipeline_option, first_pipeline)->group("");
    app.footer(help_footer());
    try {
        app.parse(count, arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : exit_usage;
    }

    if (!worker_rows.empty()) {
        return work(worker_rows) ? 0 : exit_failed;
    }
    if (!first_pipeline.empty()) {
        fmt::print("{}\n", time_first_pipeline(first_pipeline).count());
        return 0;
    }
    return run_filtered(filters, json);
}

}  // namespace
}  // namespace ingot::bench

int main(int argc, char** argv) {
    try {
        return ingot::bench::run(argc, argv);
    } catch (const std::exception& error) {
        std::fputs("ingot-bench: ", stderr);
        std::fputs(error.what(), stderr);
        std::fputs("\n", stderr);
        return ingot::bench::exit_failed;
    }
}
