// The compiler process: what goes wrong in it is an error in the caller, and it leaves nothing behind.
#include "tests/support/command.hpp"
#include "tests/support/fresh_cache.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <future>
#include <thread>

namespace ingot::test::compiler_process_test {
namespace {

namespace fs = std::filesystem;

ShaderDesc storing(const std::string& value, const std::string& before = "") {
    return {before +
                "\n[shader(\"compute\")] [numthreads(1, 1, 1)] void run(uniform RWStructuredBuffer<uint> o) { o[0] = " +
                value + "; }",
            "mine.slang"};
}

/// Its macros expand to 2^40 terms.
ShaderDesc endless() {
    std::string macros = "#define M0 1\n";
    for (int i = 1; i <= 40; ++i) {
        macros += fmt::format("#define M{0} (M{1} + M{1})\n", i, i - 1);
    }
    return storing("M40", macros);
}

/// The compiler processes that `parent` has started and that still run.
std::vector<int> helpers_of(int parent) {
    std::vector<int> found;
    for (const auto& process : fs::directory_iterator("/proc")) {
        int id = 0;
        int its_parent = 0;
        std::string name;
        std::string state;
        std::ifstream(process.path() / "stat") >> id >> name >> state >> its_parent;
        if (name == "(ingot-compiler)" && state != "Z" && (parent == 0 || its_parent == parent)) {
            found.push_back(id);
        }
    }
    return found;
}

bool soon(const std::function<bool()>& holds) {
    for (int round = 0; round < 2000 && !holds(); ++round) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    return holds();
}

void kill_helpers() {
    for (const int id : helpers_of(getpid())) {
        kill(id, SIGKILL);
    }
    REQUIRE(soon([] { return helpers_of(getpid()).empty(); }));
}

TEST_CASE("a compiler that crashes is an error, and the next compile starts another") {
    const FreshCache cache;
    refused(compile_shader(storing("uint((int64_t(1) << 63) / int64_t(-1))"), {}), ErrorCode::compile_failed,
            {"mine.slang crashed the compiler"});
    ok(compile_shader(storing("1"), {}));
    kill_helpers();
    ok(compile_shader(storing("2"), {}));
}

TEST_CASE("one compiler process serves many compiles, and a cache hit starts none") {
    const FreshCache cache;
    kill_helpers();
    ok(compile_shader(storing("1"), {}));
    const std::vector<int> first = helpers_of(getpid());
    ok(compile_shader(storing("2"), {Target::cubin, 90}));
    CHECK(first.size() == 1);
    CHECK(helpers_of(getpid()) == first);
    kill_helpers();
    CHECK(ok(compile_shader(storing("2"), {Target::cubin, 90})).from_cache);
    CHECK(helpers_of(getpid()).empty());
}

TEST_CASE("a source that takes too long or too much memory is refused, while others compile beside it") {
    const FreshCache cache;
    for (const auto& [name, limit] :
         {std::pair("INGOT_COMPILE_MAX_SECONDS", "2"), std::pair("INGOT_COMPILE_MAX_MIB", "600")}) {
        setenv(name, limit, 1);
        auto slow = std::async(std::launch::async, [] { return compile_shader(endless(), {}); });
        ok(compile_shader(storing(limit), {}));
        refused(slow.get(), ErrorCode::limit_exceeded, {"mine.slang takes more than", limit, name});
        setenv(name, "soon", 1);
        refused(compile_shader(storing("3"), {}), ErrorCode::invalid_argument, {name});
        unsetenv(name);
    }
}

TEST_CASE("a deeply nested expression needs none of the caller's stack") {
    std::string sum = "o[1]";
    for (int i = 0; i < 300; ++i) {
        sum += " + o[2]";
    }
    const ShaderDesc shader = storing(sum);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, std::size_t{256} << 10);
    std::packaged_task<Result<CompiledShader>()> task([&] { return compile_shader(shader, {}); });
    pthread_t thread{};
    REQUIRE(pthread_create(
                &thread, &small, [](void* work) -> void* { return (*static_cast<decltype(task)*>(work))(), nullptr; },
                &task) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&small);
    ok(task.get_future().get());
}

TEST_CASE("the compiler process follows the caller's working folder") {
    const FreshCache cache;
    const fs::path before = fs::current_path();
    for (const std::string number : {"111", "222"}) {
        const TemporaryFolder folder;
        folder.write("value.slang", "public static const uint value = " + number + ";");
        fs::current_path(folder.path());
        const Result<CompiledShader> shader = compile_shader(storing("value", "import value;"), {Target::wgsl});
        fs::current_path(before);
        CHECK(contains(text_of(ok(shader)), number));
    }
}

TEST_CASE("the compiler process ends with its parent, in the middle of a compile too, and leaves no files") {
    const TemporaryFolder folder;
    const TemporaryFolder scratch;
    const std::string shader = folder.write("slow.slang", endless().source).string();
    const std::string command = (program_folder() / "ingot").string();
    const std::string variable = "TMPDIR=" + scratch.path().string();
    const int parent = fork();
    if (parent == 0) {
        execlp("env", "env", variable.c_str(), command.c_str(), "compile", shader.c_str(), "--target", "ptx", nullptr);
        _exit(EXIT_FAILURE);
    }
    std::vector<int> helpers;
    const bool has_started = soon([&] { return !(helpers = helpers_of(parent)).empty(); });
    kill(parent, SIGKILL);
    waitpid(parent, nullptr, 0);
    REQUIRE(has_started);
    CHECK(soon([&] { return std::ranges::count(helpers_of(0), helpers[0]) == 0; }));
    CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("a shader that is only CUDA text is refused by name") {
    for (const Target target : {Target::spirv, Target::cubin}) {
        refused(compile_shader(storing("f(o[1])", "uint f(uint x) { __intrinsic_asm \"__brev($0)\"; }"), {target}),
                ErrorCode::unsupported, {"CUDA text (__intrinsic_asm)"});
        refused(compile_shader(
                    storing("f(o[1])", "uint f(uint x) { __requirePrelude(\"#include <x>\"); __intrinsic_asm \"x\"; }"),
                    {target}),
                ErrorCode::unsupported, {"CUDA text"});
        refused(compile_shader({"[CUDAKernel] void run(TensorView<float> x) { x[0] = 1; }"}, {target}),
                ErrorCode::unsupported, {"CUDA text (CUDAKernel)"});
    }
}

}  // namespace
}  // namespace ingot::test::compiler_process_test
