"""Times the rows whose baseline is PyTorch, and prints them as ingot-bench does."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from decode_torch import decode_rows

TARGETS = {"python.call": 1.0, "python.replay": 1.0, "decode.small": 3.0, "decode.vulkan": 2.0}


def row_of(name: str, own: list[float], baseline: list[float]) -> dict[str, object]:
    return {
        "name": name,
        "ingot_us": statistics.median(own),
        "baseline_us": statistics.median(baseline),
        "speedup": statistics.median(baseline) / statistics.median(own),
        "target": TARGETS[name],
        "spread": (max(own) - min(own)) / statistics.median(own),
    }


def main() -> None:
    root = Path(__file__).resolve().parent.parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--json", action="store_true", help="print the results as JSON, and the table on standard error"
    )
    parser.add_argument("--filter", action="append", metavar="PREFIX", help="run only the rows that start with this")
    parser.add_argument("--programs", type=Path, default=root / "build/bin", help="the folder of Ingot's programs")
    arguments = parser.parse_args()
    names = [name for name in TARGETS if name.startswith(tuple(arguments.filter or [""]))]
    if not names:
        parser.error(f"the rows are {', '.join(TARGETS)}")
    sys.path.insert(0, str(arguments.programs.parent / "python"))
    from calls_torch import ROWS  # It imports the package of that build.

    samples = {name: ROWS[name]() for name in names if name in ROWS}
    if decoding := [name for name in names if name not in ROWS]:
        with tempfile.TemporaryDirectory() as folder, torch.no_grad():
            samples |= decode_rows(arguments.programs / "ingot-llama", decoding, Path(folder))
    rows = [row_of(name, *both) for name, both in samples.items()]
    for row in rows:
        line = "{name:<20} {ingot_us:>12.2f} {spread:>7.1%} {baseline_us:>12.2f} {speedup:>9.3f} {target:>7.2f}"
        print(line.format(**row), file=sys.stderr if arguments.json else sys.stdout)
    if arguments.json:
        commit = subprocess.check_output([arguments.programs / "ingot-bench", "--commit"], text=True).strip()
        print(json.dumps({"commit": commit, "device": torch.cuda.get_device_name(), "rows": rows}, indent=2))


if __name__ == "__main__":
    main()
