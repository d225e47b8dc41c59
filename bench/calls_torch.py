"""The rows that hold a kernel's call from Python against PyTorch's own."""

import sys
import time
from collections.abc import Callable

import ingot
import torch

LENGTH, SAMPLES = 1024, 15
ADD = """
    import ingot;
    [ingot_compute] [numthreads(256, 1, 1)]
    void add(BufRO<float> a, BufRO<float> b, Scattered<float> c, ThreadId id) { c[id.x] = a[id.x] + b[id.x]; }"""

Samples = tuple[list[float], list[float]]


class Chain:
    """The adds take turns with two totals, each of which is the other plus the step."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.device = ingot.Device("cuda")
        self.add = self.device.compile(ADD)
        self.even, self.odd, self.step = (torch.zeros(LENGTH, device="cuda") for _ in range(3))

    def with_ingot(self) -> None:
        add, even, odd, step = self.add, self.even, self.odd, self.step
        for _ in range(self.count // 2):
            add(even, step, odd, threads=LENGTH)
            add(odd, step, even, threads=LENGTH)

    def with_torch(self) -> None:
        add, even, odd, step = torch.add, self.even, self.odd, self.step
        for _ in range(self.count // 2):
            add(even, step, out=odd)
            add(odd, step, out=even)

    def sample(self, run: Callable[[], object]) -> float:
        """Returns microseconds, and checks the result."""
        self.even.random_(100)
        expected = self.even + self.count * self.step.random_(100)
        torch.cuda.synchronize()
        start = time.perf_counter()
        run()
        torch.cuda.synchronize()
        elapsed = time.perf_counter() - start
        if not torch.equal(self.even, expected):
            sys.exit("the adds gave a wrong result")
        return elapsed * 1e6

    def compare(self, own: Callable[[], object], baseline: Callable[[], object], count: int) -> Samples:
        pairs = [(self.sample(own), self.sample(baseline)) for _ in range(count + 2)][2:]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def call_row() -> Samples:
    chain = Chain(10_000)
    return chain.compare(chain.with_ingot, chain.with_torch, SAMPLES)


def replay_row() -> Samples:
    chain, graph = Chain(100), torch.cuda.CUDAGraph()
    with chain.device.record(fusion=False) as scheme:
        chain.with_ingot()
    chain.with_torch()
    with torch.cuda.graph(graph):
        chain.with_torch()
    return chain.compare(scheme, graph.replay, 10 * SAMPLES)


ROWS = {"python.call": call_row, "python.replay": replay_row}
