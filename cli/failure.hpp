#pragma once

/// Every failure unwinds to `main`, which prints it and picks the exit status.

#include <ingot/result.hpp>

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace ingot::cli {

/// Exit status 1.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Exit status 2: the command line is wrong, whatever the shader and the files hold.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

template <class Kind = Failure, class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Kind(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class T>
T unwrap(Result<T> result) {
    if (!result) {
        throw Failure(result.error().message);
    }
    return std::move(result).value();
}

/// Runs `step`, and puts `subject` before the message of its failure.
template <class Step>
auto about(std::string_view subject, const Step& step) {
    try {
        return step();
    } catch (const Failure& failure) {
        fail("{}: {}", subject, failure.what());
    }
}

}  // namespace ingot::cli
