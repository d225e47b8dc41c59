#define DOCTEST_CONFIG_IMPLEMENT
#include "examples/engine/headless_vulkan.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/host_driver.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>

namespace ingot::test {
namespace {

struct Run {
    std::optional<engine::HeadlessVulkan> engine;
    std::map<std::string, Result<std::shared_ptr<GpuBackend>>> backends;
    /// A device on each backend stays open, so that the driver does not start over for every test.
    std::vector<Device> anchors;
    /// By reason.
    std::map<std::string, int> skipped;
    int passed = 0;
    int failed = 0;

    std::mutex mutex;
    std::vector<std::string> log;
};

/// Never destroyed, because some cases exit.
Run& this_run() {
    static Run* const run = new Run;
    return *run;
}

void add_to_log(std::string_view message) {
    const std::scoped_lock lock(this_run().mutex);
    this_run().log.emplace_back(message);
}

Result<std::shared_ptr<GpuBackend>> open_for_tests(const std::string& name) {
    if (name == "host") {
        return std::make_shared<GpuBackend>(make_host_driver());
    }
    auto opened = open_backend({.name = name, .validation = validation_sink() != nullptr});
    if (!opened) {
        return opened;
    }
    const AdapterInfo adapter = opened.value()->adapters()[0];
    fmt::print("{}: {} ({})\n", name, adapter.name, adapter.driver);
    // A GPU's driver takes most of a second to make a VkDevice, so there the tests' devices all adopt one.
    if (name == "vulkan" && adapter.type != AdapterType::cpu) {
        this_run().engine.emplace(engine::HeadlessVulkan::Options{
            .validation = validation_sink(), .uuid = adapter.uuid, .graphics = false, .queues = 8});
        return adopt_vulkan(this_run().engine->adoption());
    }
    this_run().anchors.push_back(ok(Device::open_on(opened.value())));
    return opened;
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
    for (const auto& [reason, count] : run.skipped) {
        fmt::print("{} cases skipped {}\n", count, reason);
        skipped += count;
    }
    run.anchors.clear();
    run.backends.clear();
    run.engine.reset();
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

bool needs(const char* capability, bool has) {
    REQUIRE_MESSAGE((has || !contains(variable("INGOT_REQUIRE_CAPABILITIES"), capability)), "the device lacks ",
                    std::string(capability));
    if (!has) {
        ++this_run().skipped[fmt::format("for lack of {}", capability)];
    }
    return has;
}

bool asked_for_or_skip(const char* name) {
    const bool asked = variable(name) == "1";
    if (!asked) {
        ++this_run().skipped[fmt::format("without {}=1", name)];
    }
    return asked;
}

std::function<void(const char*)> validation_sink() {
    if (variable("INGOT_VALIDATION") == "0") {
        return nullptr;
    }
    return [](const char* message) { add_to_log(message); };
}

std::shared_ptr<GpuBackend> backend_or_skip(const char* name) {
    Run& run = this_run();
    if (!run.backends.contains(name)) {
        run.backends.emplace(name, open_for_tests(name));
    }
    const auto& opened = run.backends.at(name);
    if (!opened && opened.error().code == ErrorCode::unavailable &&
        !contains(variable("INGOT_REQUIRE_BACKENDS"), name)) {
        ++run.skipped[fmt::format("on {}: {}", name, opened.error().message)];
        return nullptr;
    }
    return ok(opened);
}

void run_on_backend(const char* backend, void (*body)(const Gpu&)) {
    if (const std::shared_ptr<GpuBackend> opened = backend_or_skip(backend)) {
        const Gpu gpu{opened, ok(Device::open_on(opened))};
        body(gpu);
        ok(gpu.device.wait_idle());
    }
}

}  // namespace ingot::test

int main(int argc, char** argv) {
    using namespace ingot::test;
    // The suite has a shader cache of its own, unless it is given one.
    const TemporaryFolder cache;
    setenv("INGOT_CACHE_DIR", cache.path().c_str(), 0);
    unsetenv("INGOT_BACKEND");
    ingot::set_log_callback([](ingot::LogLevel /*level*/, std::string_view message) { add_to_log(message); });
    const int status = doctest::Context(argc, argv).run();
    return finish(this_run()) ? status : EXIT_FAILURE;
}
