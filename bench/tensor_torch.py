"""Runs tensor.tccg, and times torch.einsum on the same cases against the same rooflines.

Usage: python3 bench/tensor_torch.py build/bin/ingot-bench tccg.tsv [OPTION]...
The options go to ingot-bench.
"""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch

CALLS_IN_SAMPLE = 10


def ingot_times(bench: str, table: str, options: list[str]) -> dict[str, tuple[float, float]]:
    """Ingot's time and the roofline for each case, in microseconds."""
    command = [bench, "--filter", "tensor.tccg", "--tccg", table, *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    case = re.compile(r"^ +tccg (\S+) \S+ +(\S+) +(\S+) .*\n", re.MULTILINE)
    print(case.sub("", done.stdout))
    times = {name: (float(own), float(roofline)) for name, own, roofline in case.findall(done.stdout)}
    if done.returncode != 0 or not times:
        sys.exit("ingot-bench did not measure tensor.tccg")
    return times


def torch_time(subscripts: str, extents: dict[str, int], samples: int) -> float:
    """The median in microseconds, in strict f32 and with the result made contiguous, as Ingot's is."""
    inputs = subscripts.split("->")[0].split(",")
    operands = [torch.rand([extents[letter] for letter in letters], device="cuda") - 0.375 for letters in inputs]
    times = []
    for _ in range(1 + samples):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS_IN_SAMPLE):
            torch.einsum(subscripts, *operands).contiguous()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6 / CALLS_IN_SAMPLE)
    return statistics.median(times[1:])


def main(bench: str, table: str, *options: str) -> None:
    times = ingot_times(bench, table, list(options))
    torch.set_float32_matmul_precision("highest")
    print(f"{'case':<24} {'roofline us':>11} {'Ingot us':>10} {'share':>6} {'torch us':>10} {'share':>6}")
    shares = []
    for line in Path(table).read_text(encoding="utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            name, subscripts, sizes = line.split()
            own, roofline = times[name]
            extents = {each[0]: int(each[2:]) for each in sizes.split(",")}
            theirs = torch_time(subscripts, extents, 3 if roofline > 2000 else 9)
            shares.append((roofline / own, roofline / theirs))
            print(
                f"{name:>3} {subscripts:<20} {roofline:>11.1f} {own:>10.1f} {roofline / own:>6.2f}"
                f" {theirs:>10.1f} {roofline / theirs:>6.2f}"
            )
    own, theirs = (statistics.geometric_mean(side) for side in zip(*shares))
    print(f"geometric mean of the roofline: Ingot {own:.3f}, torch.einsum {theirs:.3f} (PyTorch {torch.__version__})")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
