import contextlib
import dataclasses
import json
import weakref

import ingot
import numpy as np
import pytest
from kernels import ADD, SCALE, typed

COUNT_DOWN = typed(
    "Scattered<uint> left, Scattered<float> total, uint round", "left[0] -= 1; total[0] += round;", size=1
)


def test_calls_are_recorded_and_replayed(device):
    scale, data = device.compile(SCALE), device.array([3, 1, 2], np.float32)
    with device.record() as frame:
        scale(data, frame.parameter("factor", 2), 3, threads=3)
        total = device.zeros(3)
        total += ingot.sort(data) + device.array([100, 200, 300], np.float32)
    assert data.tolist() == [3, 1, 2]
    frame()
    frame(factor=0.5)
    frame(factor=-1)
    with pytest.raises(ingot.ArgumentError, match="factor"):
        frame(factor="x")
    with pytest.raises(ingot.ArgumentError, match="no parameter 'other'"):
        frame(other=1)
    frame().wait()
    assert (data.tolist(), total.tolist()) == ([3, 1, 2], [101, 202, 303])
    assert frame.counters.recordings == 1


def test_a_parameter_can_be_a_struct_or_a_field(device):
    before = "struct Line { float2 ends; float gain; };"
    kernel = device.compile(typed("Line line, Scattered<float> o", "o[0] += line.ends.y * line.gain;", before, 1))
    out = device.zeros(1)
    with device.record() as frame:
        kernel(frame.parameter("line", {"ends": (0, 1), "gain": 2}), out, threads=1)
        kernel({"ends": (0, 100), "gain": frame.parameter("gain", 1)}, out, threads=1)
    frame()
    frame(line={"ends": (0, 5), "gain": 2}, gain=10)
    assert out.item() == 102 + 1010
    with pytest.raises(ingot.ArgumentError, match="only in a recording"):
        kernel(frame.parameter("late", {"ends": (0, 1), "gain": 2}), out, threads=1)


def test_numpy_arrays_cross_at_each_replay(device):
    a, c = np.ones(4, np.float32), np.zeros(4, np.float32)
    with device.record() as frame:
        device.compile(ADD)(a, c, c, threads=4)
        doubled = device.full(4, 2) * c
    frame()
    a[:], c[0] = 10, 0
    frame()
    assert (c.tolist(), doubled.tolist()) == ([10, 11, 11, 11], [20, 22, 22, 22])


def test_loops(device):
    step, left, total = device.compile(COUNT_DOWN), device.full(1, 100, np.uint32), device.zeros(1)
    with device.record() as nested, nested.repeat(3), nested.repeat(4) as index:
        step(left, total, index, threads=1)
    nested()
    assert (left.item(), total.item()) == (88, 18)

    with device.record() as counted:
        count = counted.transient(1, np.uint32)
        count += 5
        with counted.repeat(count, at_most=10):
            step(left, total, 1, threads=1)
        with counted.repeat_while(left, at_most=200):
            step(left, total, 10, threads=1)
        with counted.when(left):
            total *= 0
        with counted.when(count):
            total += 0.5
    counted()
    assert (left.item(), total.item()) == (0, 18 + 5 + 830.5)


def test_transients_fuse_and_timings_are_kept(device):
    add, data = device.compile(ADD), device.full(256, 1)
    with device.record() as frame:
        middle = frame.transient(256)
        add(data, data, middle, threads=256)
        add(middle, middle, data, threads=256)
    frame.wait_for_fusion()
    frame()
    assert (data[0].item(), frame.counters.fused_nodes) == (4, 2)
    assert "fused" in frame.graphviz()
    with pytest.raises(ingot.ArgumentError, match="transient"):
        middle.numpy()

    with device.record(timing=True) as timed:
        add(data, data, data, threads=256)
    run = timed()
    assert [(time.name, 0 <= time.duration < 10) for time in run.timings()] == [("run", True)]
    assert "run" in [event.get("name") for event in json.loads(ingot.trace([run]))["traceEvents"]]


def test_a_scheme_keeps_all_that_it_uses(device):
    out = device.zeros(4)
    with device.record() as frame:
        device.compile(ADD)(device.array(np.ones(4, "f4")), out, out, threads=device.full(1, 4, np.uint32))
    frame()
    frame()
    assert out.tolist() == [2] * 4


def test_what_cannot_be_recorded_is_refused(device):
    data = device.zeros(1)
    with device.record() as frame:
        for call in (data.numpy, device.synchronize, frame, device.record().__enter__):
            with pytest.raises(ingot.ArgumentError, match="cannot be recorded"):
                call()
    with pytest.raises(ingot.ArgumentError, match="inside"):
        frame.transient(1)
    with pytest.raises(KeyError), device.record() as broken:
        raise KeyError
    with pytest.raises(ingot.ArgumentError, match="exception"):
        broken()
    data += 1
    assert data.item() == 1


def test_a_comparison_is_a_flag(device):
    error = device.array(100.0, np.float32)
    with device.record() as frame:
        running = error > 1
        with frame.repeat_while(running, at_most=20):
            error /= 2
            ingot.greater(error, 1, out=running)
        with pytest.raises(ingot.ArgumentError, match="only a kernel"):
            error *= frame.parameter("factor", 2.0)
    frame()
    assert f"{error:.3f}" == "0.781"
    with pytest.raises(ingot.ArgumentError, match="width"):
        ingot.histogram(error.reshape(1), 4)


class Fields:
    def __init__(self, device):
        self.fields = {"old": device.zeros(3), "new": device.zeros(3)}

    def step(self, add):
        add(self.fields["old"], self.fields["old"], self.fields["new"], threads=3)
        self.fields["old"], self.fields["new"] = self.fields["new"], self.fields["old"]


def test_a_group_that_rebinds_a_name_is_refused(device):
    add, state = device.compile(ADD), Fields(device)
    x, flag, host = device.zeros(3), device.array(True), np.ones(3, np.float32)
    with pytest.raises(ingot.ArgumentError, match="uses x, "), device.record() as frame, frame.repeat(2):
        x = x + 1
    with pytest.raises(ingot.ArgumentError, match="lacks some of its calls"):
        frame()
    with pytest.raises(ingot.ArgumentError, match="uses x, "), device.record() as frame, frame.when(flag):
        x = x.reshape(3, 1)[::-1].copy()
    x, y = device.zeros((2, 3))
    with pytest.raises(ingot.ArgumentError, match="uses x, "), device.record() as frame, frame.repeat(2):
        add(x, x, y, threads=3)
        x, y = y, x
    with pytest.raises(ingot.ArgumentError, match="uses host, "), device.record() as frame, frame.repeat(2):
        add(host, host, x, threads=3)
        host = host * 2
    refusal = pytest.raises(ingot.ArgumentError, match=r"state.fields\['old'\]")
    with refusal, device.record() as frame, frame.repeat_while(flag, at_most=3):
        state.step(add)


def test_names_that_carry_nothing_between_rounds_can_change(device):
    add, state, x = device.compile(ADD), Fields(device), device.zeros(3)
    state.fields["old"][...] = 1
    with device.record() as frame:
        for _ in range(2):
            with frame.repeat(3):
                more = x + 1
                x[...] = more
                x **= 1
                state.step(add)
                state.step(add)
        total = x
        for _ in range(4):
            total = total + 1
        with frame.repeat(1):
            total = total * 2
    frame()
    assert (x.tolist(), total.tolist(), state.fields["old"].tolist()) == ([6] * 3, [20] * 3, [4096] * 3)


def test_a_result_has_no_values_before_the_first_replay(device):
    x, image = device.array([3, 1, 2], np.float32), device.texture(np.full((1, 1), 7, np.float32))
    with device.record() as frame:
        results = [x + 1, ingot.sort(x), x.copy()[1:], device.full(2, 7), x[[0]], ingot.select(x, x > 1).count]
        results.append(image.array())
    for result in results:
        for use in (result.numpy, result.sum, result.copy):
            with pytest.raises(ingot.ArgumentError, match="has not run yet"):
                use()
    results[0][...] = 0
    ingot.negative(x, out=results[0])
    with device.record() as later:
        doubled = results[0] * 2
    frame()
    later()
    assert [each.tolist() for each in [*results, doubled]] == [
        [4, 2, 3],
        [1, 2, 3],
        [1, 2],
        [7, 7],
        [3],
        [2],
        [[7]],
        [8, 4, 6],
    ]


@dataclasses.dataclass(slots=True)
class Slots:
    x: ingot.Array


def test_a_rebinding_is_seen_in_slots_and_through_other_managers(device):
    @contextlib.contextmanager
    def loop():
        with device.record() as frame, frame.repeat(3):
            yield

    state, x = Slots(device.zeros(1)), device.zeros(1)
    with pytest.raises(ingot.ArgumentError, match="uses state.x, "), loop():
        state.x = state.x + 1
    with pytest.raises(ingot.ArgumentError, match="uses x, "), loop():
        x = x + 1


def test_watching_names_disturbs_no_program(device):
    class Lazy:
        @property
        def __dict__(self):
            raise SystemExit

    others = [weakref.proxy(Lazy()), Lazy(), [[[0] * 200] * 200] * 200]
    u, v, dropped = device.zeros(1), device.zeros(1), device.zeros(1)
    for each in (u, v):
        each += 1
    with device.record() as frame, frame.repeat(3):
        for each in (v, u):
            each += 1
    frame()
    watch = weakref.ref(dropped)
    del dropped
    assert (u.item(), v.item(), watch(), len(others)) == (4, 4, None, 3)


def test_a_scheme_that_rebinds_its_input_runs_only_once(device):
    add, a, b = device.compile(ADD), device.full(1, 1), device.zeros(1)
    with device.record() as frame:
        add(a, a, b, threads=1)
        a, b = b, a
    frame()
    with pytest.raises(ingot.ArgumentError, match="used a, .* another replay"):
        frame()
    x = start = a
    with device.record() as frame:
        x = x + 1
    for value in (2, 5):
        start.fill(value)
        frame()
        assert x.item() == value + 1


def test_a_loop_that_could_not_stop_is_refused(device):
    x = device.zeros(1)
    go = x < 3
    with (
        pytest.raises(ingot.ArgumentError, match="uses go, "),
        device.record() as frame,
        frame.repeat_while(go, at_most=9),
    ):
        x += 1
        go = x < 3
    with (
        pytest.raises(ingot.ArgumentError, match="computed once"),
        device.record() as frame,
        frame.repeat_while(x < 3, at_most=9),
    ):
        x += 1
    with device.record() as frame:
        go = x < 3
        with frame.repeat_while(go[0], at_most=9):
            x += 1
            go[...] = x < 3
    frame()
    assert x.item() == 3


def test_python_cannot_decide_on_what_a_replay_gives(device):
    with device.record() as frame, frame.repeat(3) as index:
        for value in (index, frame.parameter("on", 0)):
            for test in (bool, lambda each: each == 0, lambda each: each != 0):
                with pytest.raises(ingot.ArgumentError, match="in a kernel"):
                    test(value)
    host, rows = np.zeros(2, np.float32), device.zeros((2, 2))
    with pytest.raises(ingot.ArgumentError, match="changed after"), device.record():
        for row in range(2):
            host[:] = row
            rows[row] = host
