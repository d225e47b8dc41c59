#pragma once

/// How the module lives with the interpreter. The library never needs the GIL, so a thread that holds the GIL can wait
/// for any of the library's locks.

#include "support/failure.hpp"

#include <ingot/timeline.hpp>

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>
#include <optional>

namespace ingot::python {

namespace nb = nanobind;

/// Runs `step` with the GIL soon, and at the latest when a call of the module returns. Any thread can call it.
void later(std::function<void()> step);
/// A reference that any thread can drop.
std::shared_ptr<const void> hold(nb::handle object);

/// Raises `SystemExit` on a thread that outlives the exit of the interpreter.
PyThreadState* leave_interpreter();
void enter_interpreter(PyThreadState* state);

template <class Body>
auto without_gil(const Body& body) {
    PyThreadState* state = leave_interpreter();
    auto result = guarded(body);
    enter_interpreter(state);
    return unwrap(std::move(result));
}

/// No number stands for no limit.
Timeout timeout_of(std::optional<double> seconds);
/// Calls `wait` with short timeouts and without the GIL, so that a signal's handler can raise an exception.
void wait_interruptibly(const std::function<Result<void>(Timeout)>& wait, Timeout timeout = forever);

/// Sets Python's error to the exception that is being handled.
void raise_current() noexcept;

}  // namespace ingot::python
