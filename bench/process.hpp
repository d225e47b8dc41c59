#pragma once

/// All of the benchmark that is specific to the operating system.

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ingot::bench {

/// This program's file.
std::filesystem::path own_path();

/// Runs this program again and waits for it, passing each line of its standard output to `on_line` as it comes.
/// Returns how it ended, unless that was with status 0.
std::optional<std::string> run_self(std::vector<std::string> arguments,
                                    const std::function<void(const std::string&)>& on_line);

/// Kills this process after `limit`, unless this is called again first.
void set_deadline(std::chrono::seconds limit);

/// While it lives, processes started from this one share a new, empty Ingot cache, and have no CUDA cache.
/// Construct it before any other thread starts.
class EmptyCaches {
public:
    EmptyCaches();
    EmptyCaches(const EmptyCaches&) = delete;
    EmptyCaches(EmptyCaches&&) = delete;
    EmptyCaches& operator=(const EmptyCaches&) = delete;
    EmptyCaches& operator=(EmptyCaches&&) = delete;
    ~EmptyCaches();

private:
    std::filesystem::path folder_;
};

}  // namespace ingot::bench
