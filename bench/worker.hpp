#pragma once

/// Rows run in a worker process, both sides together. A fault poisons a CUDA context for good, so after a row fails,
/// crashes or hangs, a new worker takes the rows that are left.

#include "bench/row.hpp"

#include <functional>
#include <span>
#include <string>

namespace ingot::bench {

/// Makes the program call `work` with the rows that the option names.
inline constexpr const char* worker_option = "--worker";

enum class Status { measured, not_run, failed };

struct Outcome {
    Status status = Status::failed;
    /// Why the row was not measured.
    std::string reason{};
    /// The GPU's name, if it was.
    std::string device{};
    Measurement measurement{};
};

/// Calls `report` once for each row, in order, as it ends. Returns false if a row or a worker failed.
bool run_rows(std::span<const Row> rows, const std::function<void(const Row&, const Outcome&)>& report);

/// The worker's side: prints a line for each row, and returns false after the first that fails.
bool work(std::span<const std::string> names);

}  // namespace ingot::bench
