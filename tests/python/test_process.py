"""Threads, signals, forks and the exit."""

import gc
import itertools
import os
import signal
import threading
import time

import ingot
import numpy as np
import pytest
from kernels import SCALE, SLOW_COPY, typed


def keep_busy(device, seconds):
    """Submits about that much work, in few submissions, and returns an array that it writes."""
    slow, data = device.compile(SLOW_COPY), device.zeros(4096)

    def record(count):
        with device.record(fusion=False) as scheme, scheme.repeat(count):
            slow(data, data, 50_000, threads=4096)
        scheme().wait()
        return scheme

    scheme = record(10)
    start = time.perf_counter()
    scheme().wait()
    each = (time.perf_counter() - start) / 10
    scheme = record(max(int(seconds / 10 / each), 1))
    for _ in range(10):
        scheme()
    return data


def longest_pause(work):
    """Returns how long this thread was held up while another did the work, and how long the work took."""
    thread = threading.Thread(target=work)
    times = [time.perf_counter()]
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        times.append(time.perf_counter())
    return np.diff(times).max(), times[-1] - times[0]


def test_waits_and_compiles_release_the_gil(device):
    body = (
        "float x = o[0];" + "".join(f"x = sin(x * {i}) + {time.time_ns() % 10**6};" for i in range(120)) + "o[0] = x;"
    )
    for work in (keep_busy(device, 1).numpy, lambda: device.compile(typed("Scattered<float> o", body))):
        pause, total = longest_pause(work)
        assert pause < total / 2


def test_ctrl_c_interrupts_a_wait(device):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
    data = keep_busy(device, 3)
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        data.numpy()
    with pytest.raises(TimeoutError):
        device.synchronize(timeout=0.001)
    assert data[0].item() < 1e-20


def test_threads_share_a_device(device):
    scale, results = device.compile(SCALE), {}

    def work(number):
        data = device.full(64, number)
        with device.record() as frame:
            scale(data, 2, 64, threads=64)
        for _ in range(50):
            frame()
            scale(data, 0.5, 64, threads=64)
        results[number] = data.sum().item()

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert results == {number: 64 * number for number in range(4)}


def test_objects_go_in_any_order(device):
    for order in itertools.islice(itertools.permutations(range(4)), 0, None, 5):
        own = ingot.Device(device.backend)
        scale, data, result = own.compile(SCALE), own.full(64, 1), own.zeros(64)
        with own.record() as frame:
            scale(data, 2, 64, threads=64)
            result[:] = data
        frame()
        objects = dict(enumerate([own, scale, data, frame]))
        del own, scale, data, frame
        for position in order:
            del objects[position]
            gc.collect()
        assert result[0].item() == 2


def test_exit_with_work_and_threads_under_way(run_program):
    program = f"""
        import ingot, threading, time
        device = ingot.Device()
        slow, data = device.compile({SLOW_COPY!r}), device.zeros(4096)
        def work():
            while True:
                slow(data, data, 1000, threads=4096)
                data.numpy()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        cycle = [device, slow, data]
        cycle.append(cycle)
        slow(data, data, 50000, threads=4096)
        print("done")"""
    assert run_program(program) == "done\n"


def test_a_forked_child_is_refused_and_the_parent_goes_on(run_program):
    program = f"""
        import ingot, os, signal, sys, warnings
        warnings.simplefilter("ignore")
        device = ingot.Device()
        scale, data = device.compile({SCALE!r}), device.full(4, 1)
        scale(data, 2, 4, threads=4)
        if os.fork() == 0:
            signal.alarm(20)
            for call in (data.numpy, lambda: scale(data, 2, 4, threads=4), lambda: device.zeros(1)):
                try:
                    call()
                except ingot.UnsupportedError as error:
                    print("fork" in str(error), repr(data) != "")
            del data, scale
            sys.exit()
        print(os.wait()[1], data.tolist())"""
    assert run_program(program) == "True True\n" * 3 + "0 [2.0, 2.0, 2.0, 2.0]\n"
