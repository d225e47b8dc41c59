#include "support/process.hpp"

#include "support/failure.hpp"
#include "support/os.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <memory>
#include <sstream>
#include <system_error>
#include <utility>

namespace ingot::os {
namespace {

/// Repeats `step` until it has moved all the bytes, and returns whether it could.
template <class Byte, class Step>
bool transfer(Byte* bytes, std::size_t size, const Step& step) {
    while (size != 0) {
        const ssize_t moved = step(bytes, size);
        if (moved == 0 || (moved < 0 && errno != EINTR)) {
            return false;
        }
        bytes += std::max<ssize_t>(moved, 0);
        size -= static_cast<std::size_t>(std::max<ssize_t>(moved, 0));
    }
    return true;
}

}  // namespace

void Channel::send(std::string_view message) const {
    const auto step = [&](const char* bytes, std::size_t size) {
        return ::send(socket_.get(), bytes, size, MSG_NOSIGNAL);
    };
    const std::size_t size = message.size();
    if (transfer(reinterpret_cast<const char*>(&size), sizeof size, step)) {
        transfer(message.data(), message.size(), step);
    }
}

bool Channel::wait_for_message(std::chrono::milliseconds time) const {
    pollfd socket{socket_.get(), POLLIN, 0};
    return poll(&socket, 1, static_cast<int>(time.count())) > 0;
}

std::optional<std::string> Channel::receive() const {
    const auto step = [&](char* bytes, std::size_t size) { return recv(socket_.get(), bytes, size, 0); };
    std::size_t size = 0;
    if (!transfer(reinterpret_cast<char*>(&size), sizeof size, step)) {
        return std::nullopt;
    }
    std::string message(size, '\0');
    return transfer(message.data(), size, step) ? std::optional(std::move(message)) : std::nullopt;
}

ChildProcess::ChildProcess(const std::filesystem::path& program) {
    const auto check = [&](int error) {
        if (error != 0) {
            fail(ErrorCode::unavailable, "cannot start {}: {}", program.string(),
                 std::generic_category().message(error));
        }
    };
    std::array<int, 2> ends{};
    check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno);
    // A program that has closed its standard files must not find the connection in their place.
    const SystemHandle own(ends[0]);
    const SystemHandle theirs(ends[1]);
    channel_ = Channel(SystemHandle(fcntl(own.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1)));

    posix_spawn_file_actions_t files;
    check(posix_spawn_file_actions_init(&files));
    const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> files_owner(
        &files, posix_spawn_file_actions_destroy);
    check(posix_spawn_file_actions_adddup2(&files, theirs.get(), STDIN_FILENO));
    check(posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0));
    check(posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO));
    check(posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1));

    posix_spawnattr_t attributes;
    check(posix_spawnattr_init(&attributes));
    const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> attributes_owner(&attributes,
                                                                                           posix_spawnattr_destroy);
    check(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK));

    std::string name = program.string();
    const std::array<char*, 2> arguments{name.data(), nullptr};
    check(posix_spawn(&id_, name.c_str(), &files, &attributes, arguments.data(), environ));
}

Usage ChildProcess::usage() const {
    const Result<std::string> status = guarded([&] { return read_file(fmt::format("/proc/{}/stat", id_)); });
    // The numbers follow the name and the state, and are counted from 4, as proc(5) does.
    std::istringstream words(status ? status.value().substr(status.value().rfind(')') + 3) : "");
    std::array<std::int64_t, 25> fields{};
    for (std::int64_t& field : std::span(fields).subspan(4)) {
        words >> field;
    }
    return {std::chrono::milliseconds((fields[14] + fields[15]) * 1000 / sysconf(_SC_CLK_TCK)),
            static_cast<std::uint64_t>(fields[24] * sysconf(_SC_PAGESIZE))};
}

std::string ChildProcess::end() {
    const int id = std::exchange(id_, 0);
    int status = 0;
    // The program may have collected it already, and then its number may be another's.
    int found = id != 0 ? waitpid(id, &status, WNOHANG) : -1;
    if (found == 0) {
        kill(id, SIGKILL);
        do {
            found = waitpid(id, &status, 0);
        } while (found < 0 && errno == EINTR);
    }
    if (found < 0) {
        return "it ended";
    }
    return WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : fmt::format("exit status {}", WEXITSTATUS(status));
}

void serve_parent(const std::function<std::string(const std::string&)>& answer) {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    const auto serve = [](void* function) -> void* {
        const Channel parent{SystemHandle(STDIN_FILENO)};
        while (const std::optional<std::string> message = parent.receive()) {
            parent.send((*static_cast<decltype(&answer)>(function))(*message));
        }
        _exit(EXIT_SUCCESS);
    };
    pthread_attr_t attributes;
    pthread_t thread{};
    ucred parent{};
    socklen_t size = sizeof parent;
    if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &parent, &size) != 0 || pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setstacksize(&attributes, std::size_t{256} << 20) != 0 ||
        pthread_create(&thread, &attributes, serve, const_cast<void*>(static_cast<const void*>(&answer))) != 0) {
        _exit(EXIT_FAILURE);
    }
    // A process that the parent forked can keep the connection open after the parent has gone.
    for (pollfd connection{STDIN_FILENO, POLLRDHUP, 0}; poll(&connection, 1, 500) <= 0 && getppid() == parent.pid;) {
    }
    _exit(EXIT_SUCCESS);
}

std::string capture_errors(const std::function<void()>& body) {
    const SystemHandle file(memfd_create("errors", MFD_CLOEXEC));
    const SystemHandle before(dup(STDERR_FILENO));
    dup2(file.get(), STDERR_FILENO);
    body();
    dup2(before.get(), STDERR_FILENO);
    std::string text(static_cast<std::size_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0)), '\0');
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0)));
    return text;
}

}  // namespace ingot::os
