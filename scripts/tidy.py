#!/usr/bin/env python3
"""Runs clang-tidy on C++ sources, with the compile commands of a build folder. Any finding fails.

Most of clang-tidy's time goes to the standard library's headers, so the sources of one folder that have the same flags
are checked as one unit. A unit holds their text and does not include them, because some checks and some of Clang's
warnings look only at the main file.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = ["clang-tidy-19", "--quiet", f"--config-file={ROOT}/.clang-tidy"]


@dataclass
class Unit:
    sources: list[Path]
    # None for a source that the build does not compile, whose flags clang-tidy infers from its neighbours.
    flags: tuple[str, ...] | None


def unit_key(source: Path) -> Path:
    """Sources can share a unit if they have the same key and the same flags."""
    if source.name.endswith("_test.cpp"):
        return ROOT / "tests"  # Each has a namespace of its own.
    first = re.search(r"^#(define|include)", source.read_text(), re.MULTILINE)
    configures_a_header = first is not None and first[1] == "define"
    is_program = source.parent == ROOT / "examples"
    return source if configures_a_header or is_program else source.parent


def plan_units(build: Path, sources: set[Path]) -> list[Unit]:
    """Returns the largest units first, so that the last ones to finish are short."""
    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}
    remaining = set(sources)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source in remaining:
            remaining.remove(source)
            words = shlex.split(entry["command"])
            groups.setdefault((unit_key(source), tuple(words[1 : words.index("-o")])), []).append(source)
    units = [Unit(sorted(group), flags) for (_, flags), group in groups.items()]
    units += [Unit([source], None) for source in remaining]
    return sorted(units, key=lambda unit: sum(source.stat().st_size for source in unit.sources), reverse=True)


def run_tidy(*arguments: str | Path) -> tuple[bool, str]:
    result = subprocess.run(
        [*TIDY, *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    # The count is of findings in system headers, which are not shown.
    return result.returncode == 0, re.sub(r"^\d+ warnings? generated\.\n", "", result.stdout, flags=re.MULTILINE)


def check(build: Path, unit: Unit) -> tuple[bool, str]:
    """Returns whether the unit is clean, and the findings with the places that they have in the sources."""
    if unit.flags is None:
        return run_tidy("-p", build, *unit.sources)
    lines = [
        (f"{source}:{number}", line)
        for source in unit.sources
        for number, line in enumerate(source.read_text().split("\n"), 1)
    ]
    with tempfile.NamedTemporaryFile("w", suffix=unit.sources[0].suffix) as joined:
        joined.writelines(line + "\n" for _, line in lines)
        joined.flush()
        clean, output = run_tidy(joined.name, "--", *unit.flags)
    output = re.sub(re.escape(joined.name) + r":(\d+)", lambda place: lines[int(place[1]) - 1][0], output)
    output = output.replace(joined.name, f"the sources of {unit_key(unit.sources[0])}")
    # The numbers in the margin of a quoted line are the unit's.
    return clean, re.sub(r"^ *\d* \| ", "    | ", output, flags=re.MULTILINE)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="*", help="headers are checked through the sources that include them")
    arguments = parser.parse_args()
    units = plan_units(arguments.build, {file.resolve() for file in arguments.files if file.suffix in (".cpp", ".c")})
    status = 0
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for clean, output in pool.map(lambda unit: check(arguments.build, unit), units):
            print(output, end="", flush=True)
            status |= not clean
    return status


if __name__ == "__main__":
    sys.exit(main())
