#include "python/native/interpreter.hpp"

#include "python/native/bindings.hpp"
#include "support/deadline.hpp"

#include <ingot/log.hpp>

#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace ingot::python {
namespace {

/// The steps are a list with no lock, which a fork could leave locked.
struct LaterStep {
    std::function<void()> step;
    LaterStep* next = nullptr;
};

/// Has no destructor, so it outlasts the interpreter.
struct InterpreterState {
    std::atomic<LaterStep*> newest;
    /// How many threads are in the library, without the GIL.
    std::atomic<int> outside;
    std::atomic<std::thread::id> exiting;
};

InterpreterState& interpreter() {
    static InterpreterState state;
    return state;
}

int run_later_steps(void* /*unused*/) {
    LaterStep* oldest = nullptr;
    for (LaterStep* each = interpreter().newest.exchange(nullptr); each != nullptr;) {
        oldest = std::exchange(each, std::exchange(each->next, oldest));
    }
    while (oldest != nullptr) {
        const std::unique_ptr<LaterStep> done(std::exchange(oldest, oldest->next));
        try {
            done->step();
        } catch (nb::python_error& error) {
            error.discard_as_unraisable("ingot");
        }
    }
    return 0;
}

/// Paths and shaders can have any bytes.
nb::object as_text(std::string_view text) {
    return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

void set_error(const Error& error) {
    try {
        const nb::object made =
            nb::module_::import_("ingot._errors").attr("from_code")(to_string(error.code), as_text(error.message));
        PyErr_SetObject(made.type().ptr(), made.ptr());
    } catch (nb::python_error& other) {
        other.restore();
    }
}

/// A thread that asked for the GIL after this would be ended in the middle of C++ frames.
void close_interpreter() {
    interpreter().exiting = std::this_thread::get_id();
    without_gil([] { Deadline(forever).poll([] { return interpreter().outside == 1; }); });
    set_log_callback({});
}

/// For a forked child. A driver's handlers would wait for threads that only the parent has. Python's own still run.
void skip_exit_handlers() {
    const auto leave = [](int status, void* /*unused*/) {
        static_cast<void>(std::fflush(nullptr));
        std::_Exit(status);
    };
    on_exit(leave, nullptr);
}

}  // namespace

void later(std::function<void()> step) {
    auto* added = new LaterStep{std::move(step)};
    LaterStep* before = interpreter().newest;
    do {
        added->next = before;
    } while (!interpreter().newest.compare_exchange_weak(before, added));
    if (before == nullptr && interpreter().exiting.load() == std::thread::id()) {
        Py_AddPendingCall(run_later_steps, nullptr);
    }
}

std::shared_ptr<const void> hold(nb::handle object) {
    return {object.inc_ref().ptr(), [](PyObject* held) { later([held] { nb::handle(held).dec_ref(); }); }};
}

PyThreadState* leave_interpreter() {
    if (const std::thread::id exiting = interpreter().exiting;
        exiting != std::thread::id() && exiting != std::this_thread::get_id()) {
        PyErr_SetNone(PyExc_SystemExit);
        throw nb::python_error();
    }
    ++interpreter().outside;
    return PyEval_SaveThread();
}

void enter_interpreter(PyThreadState* state) {
    PyEval_RestoreThread(state);
    --interpreter().outside;
    if (interpreter().newest.load() != nullptr) {
        run_later_steps(nullptr);
    }
}

Timeout timeout_of(std::optional<double> seconds) {
    constexpr double longest = 1e9;
    return seconds && *seconds < longest
               ? std::chrono::duration_cast<Timeout>(std::chrono::duration<double>(std::max(*seconds, 0.0)))
               : forever;
}

void wait_interruptibly(const std::function<Result<void>(Timeout)>& wait, Timeout timeout) {
    constexpr Timeout slice = std::chrono::milliseconds(50);
    const Deadline deadline(timeout);
    for (;;) {
        const Result<void> done = without_gil([&] { return wait(std::min(slice, deadline.remaining())); });
        if (done || done.error().code != ErrorCode::timeout) {
            unwrap(done);
            return;
        }
        if (PyErr_CheckSignals() != 0) {
            throw nb::python_error();
        }
        if (deadline.remaining() == Timeout::zero()) {
            fail(ErrorCode::timeout, "the work did not finish in {} seconds",
                 std::chrono::duration<double>(timeout).count());
        }
    }
}

void raise_current() noexcept {
    try {
        throw;
    } catch (nb::python_error& error) {
        error.restore();
    } catch (...) {
        set_error(current_error());
    }
}

void bind_interpreter(nb::module_& module) {
    // Objects that a program leaves to the exit are no fault.
    nb::set_leak_warnings(false);
    nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
        try {
            std::rethrow_exception(thrown);
        } catch (const Failure& failure) {
            set_error(failure.error());
        }
    });
    pthread_atfork(nullptr, nullptr, [] { interpreter().outside = 0; });
    set_log_callback([](LogLevel level, std::string_view message) {
        later([level, text = std::string(message)] {
            const char* name = level == LogLevel::print ? "print" : level == LogLevel::error ? "error" : "warning";
            nb::module_::import_("ingot._errors").attr("log")(name, as_text(text));
        });
    });
    module.def("close", close_interpreter);
    module.def("skip_exit_handlers", skip_exit_handlers);
}

}  // namespace ingot::python
