#pragma once

/// A helper process, and the messages between it and its parent.

#include <ingot/sharing.hpp>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace ingot::os {

/// One end of a connection that carries whole messages.
class Channel {
public:
    explicit Channel(SystemHandle socket = {}) : socket_(std::move(socket)) {}

    /// Does nothing if the other end has closed, which `receive` then shows.
    void send(std::string_view message) const;
    /// Whether `receive` has something to say, within the time.
    bool wait_for_message(std::chrono::milliseconds time) const;
    /// Nothing if the other end has closed.
    std::optional<std::string> receive() const;

private:
    SystemHandle socket_;
};

struct Usage {
    std::chrono::milliseconds time{};
    std::uint64_t memory = 0;
};

/// A program that runs `serve_parent`. It is killed with this object. It gets none of the caller's open files, and no
/// signal from the terminal.
class ChildProcess {
public:
    /// Throws `unavailable` with the system's reason.
    explicit ChildProcess(const std::filesystem::path& program);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess(ChildProcess&&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ChildProcess& operator=(ChildProcess&&) = delete;
    ~ChildProcess() { end(); }

    const Channel& channel() const { return channel_; }
    /// For a process that owes no message.
    bool has_ended() const { return channel_.wait_for_message({}); }
    /// The processor's time so far, and the memory that it holds now.
    Usage usage() const;
    /// Kills it if it still runs, and says how it ended.
    std::string end();

private:
    Channel channel_;
    int id_ = 0;
};

/// For the helper: answers each message from the parent, on a thread with a large stack. It ends the process as soon as
/// the parent has gone, also in the middle of an answer.
[[noreturn]] void serve_parent(const std::function<std::string(const std::string&)>& answer);

/// What the process writes to standard error while `body` runs.
std::string capture_errors(const std::function<void()>& body);

}  // namespace ingot::os
