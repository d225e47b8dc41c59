#define DOCTEST_CONFIG_IMPLEMENT
#include "tests/support/harness.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace ingot::test {
namespace {

struct Run {
    std::map<std::string, Result<std::shared_ptr<GpuBackend>>> backends;
    /// A device on each backend stays open, so that the driver does not start over for every test.
    std::vector<Device> anchors;
    std::map<std::string, int> skipped;
    int passed = 0;
    int failed = 0;

    std::mutex mutex;
    std::vector<std::string> log;
};

Run& this_run() {
    static Run run;
    return run;
}

std::string variable(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// Counts the cases, and fails one that leaves messages in the log.
struct Counter final : doctest::IReporter {
    explicit Counter(const doctest::ContextOptions& /*options*/) {}

    void test_case_start(const doctest::TestCaseData& test) override { name = test.m_name; }
    void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
        const std::vector<std::string> unexpected = take_log();
        for (const std::string& message : unexpected) {
            fmt::print("ERROR: \"{}\" logged: {}\n", name, message);
        }
        ++(stats.failure_flags == 0 && unexpected.empty() ? this_run().passed : this_run().failed);
    }

    void report_query(const doctest::QueryData& /*data*/) override {}
    void test_run_start() override {}
    void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
    void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
    void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
    void subcase_start(const doctest::SubcaseSignature& /*signature*/) override {}
    void subcase_end() override {}
    void log_assert(const doctest::AssertData& /*data*/) override {}
    void log_message(const doctest::MessageData& /*data*/) override {}
    void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}

    std::string name;
};

REGISTER_LISTENER("counter", 1, Counter);

/// Prints the totals, and returns whether the run was clean.
bool finish(Run& run) {
    int skipped = 0;
    for (const auto& [name, count] : run.skipped) {
        fmt::print("{} cases skipped on {}: {}\n", count, name, run.backends.at(name).error().message);
        skipped += count;
    }
    run.anchors.clear();
    run.backends.clear();
    for (const std::string& message : take_log()) {
        fmt::print("ERROR: logged while closing: {}\n", message);
        ++run.failed;
    }
    fmt::print("{} passed, {} failed, {} skipped\n", run.passed - skipped, run.failed, skipped);
    return run.failed == 0;
}

}  // namespace

std::vector<std::string> take_log() {
    const std::scoped_lock lock(this_run().mutex);
    return std::exchange(this_run().log, {});
}

void run_on_backend(const char* backend, void (*body)(const Gpu&)) {
    Run& run = this_run();
    if (!run.backends.contains(backend)) {
        const auto opened = open_backend({.name = backend, .validation = variable("INGOT_VALIDATION") != "0"});
        run.backends.emplace(backend, opened);
        if (opened) {
            run.anchors.push_back(ok(Device::open_on(opened.value())));
            fmt::print("{}: {} ({})\n", backend, opened.value()->adapters()[0].name,
                       opened.value()->adapters()[0].driver);
        }
    }
    const auto& opened = run.backends.at(backend);
    if (!opened && opened.error().code == ErrorCode::unavailable &&
        !contains(variable("INGOT_REQUIRE_BACKENDS"), backend)) {
        ++run.skipped[backend];
        return;
    }
    const Gpu gpu{ok(opened), ok(Device::open_on(opened.value()))};
    body(gpu);
    ok(gpu.device.wait_idle());
}

}  // namespace ingot::test

int main(int argc, char** argv) {
    using namespace ingot::test;
    // The suite has a shader cache of its own, unless it is given one.
    const TemporaryFolder cache;
    setenv("INGOT_CACHE_DIR", cache.path().c_str(), 0);
    unsetenv("INGOT_BACKEND");
    ingot::set_log_callback([](ingot::LogLevel /*level*/, std::string_view message) {
        const std::scoped_lock lock(this_run().mutex);
        this_run().log.emplace_back(message);
    });
    const int status = doctest::Context(argc, argv).run();
    return finish(this_run()) ? status : EXIT_FAILURE;
}
