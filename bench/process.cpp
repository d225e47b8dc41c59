#include "bench/process.hpp"

#include "support/failure.hpp"
#include "support/os.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace ingot::bench {
namespace {

void check_system(int error, const char* call) {
    if (error != 0) {
        fail(ErrorCode::io_failed, "{} failed: {}", call, std::generic_category().message(error));
    }
}

struct CloseDescriptor {
    void operator()(const int* descriptor) const { close(*descriptor); }
};
using Descriptor = std::unique_ptr<const int, CloseDescriptor>;

pid_t spawn(std::vector<std::string>& arguments, int output) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) {
        pointers.push_back(argument.data());
    }
    pointers.push_back(nullptr);

    posix_spawn_file_actions_t actions{};
    check_system(posix_spawn_file_actions_init(&actions), "posix_spawn_file_actions_init");
    const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
        &actions, posix_spawn_file_actions_destroy);
    check_system(posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO), "posix_spawn_file_actions_adddup2");
    pid_t child = 0;
    check_system(posix_spawn(&child, pointers.front(), &actions, nullptr, pointers.data(), environ), "posix_spawn");
    return child;
}

void read_lines(int input, const std::function<void(const std::string&)>& on_line) {
    std::string line;
    char next = 0;
    for (ssize_t got = 0; (got = read(input, &next, 1)) != 0;) {
        if (got < 0) {
            check_system(errno == EINTR ? 0 : errno, "read");
        } else if (next == '\n') {
            on_line(line);
            line.clear();
        } else {
            line += next;
        }
    }
}

}  // namespace

std::filesystem::path own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::optional<std::string> run_self(std::vector<std::string> arguments,
                                    const std::function<void(const std::string&)>& on_line) {
    arguments.insert(arguments.begin(), own_path().string());
    std::array<int, 2> ends{};
    check_system(pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno, "pipe2");
    const Descriptor reading(&ends.front());
    Descriptor writing(&ends.back());
    const pid_t child = spawn(arguments, *writing);
    writing.reset();
    read_lines(*reading, on_line);

    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        check_system(errno == EINTR ? 0 : errno, "waitpid");
    }
    if (WIFSIGNALED(status)) {
        return WTERMSIG(status) == SIGALRM ? "ran out of time" : fmt::format("died of signal {}", WTERMSIG(status));
    }
    if (WEXITSTATUS(status) != 0) {
        return fmt::format("exited with status {}", WEXITSTATUS(status));
    }
    return std::nullopt;
}

void set_deadline(std::chrono::seconds limit) { alarm(static_cast<unsigned>(limit.count())); }

EmptyCaches::EmptyCaches() : folder_(os::make_temporary_folder().value_or("")) {
    if (folder_.empty()) {
        fail(ErrorCode::io_failed, "cannot make a temporary folder; set TMPDIR to one that can be written");
    }
    setenv("INGOT_CACHE_DIR", (folder_ / "cache").c_str(), 1);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    // A process that is killed cannot remove its own temporary files.
    setenv("TMPDIR", folder_.c_str(), 1);
}

EmptyCaches::~EmptyCaches() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

}  // namespace ingot::bench
