#!/usr/bin/env python3
"""Checks that each folder includes only the folders that docs/architecture.md lets it use."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each layer may use itself and the layers before it. Folders of one layer may not use each other.
LAYERS = [
    ["include/ingot"],
    ["support"],
    ["shaders"],
    ["commands"],
    ["slang/ir"],
    ["slang/front"],
    ["slang/cuda", "slang/vulkan"],
    ["slang"],
    ["backend/schedule"],
    ["backend/memory"],
    ["backend/resources"],
    ["backend/resolve"],
    ["backend/graph"],
    ["backend"],
    ["backend/cuda", "backend/vulkan"],
    ["runtime"],
    ["scheme"],
    ["operands", "pictures", "tensor"],
    ["algorithms", "cluster"],
    ["capi", "cli", "python"],
    ["examples"],
    ["bench"],
]
# These use less than their place would allow.
DRIVERS = {"include/ingot", "support", "commands", "backend/memory"}
ON_THE_PUBLIC_API = {"include/ingot", "support", "shaders"}
ONLY = {
    "backend/cuda": DRIVERS,
    "backend/vulkan": DRIVERS,
    "pictures": ON_THE_PUBLIC_API,
    "tensor": ON_THE_PUBLIC_API,
    "operands": ON_THE_PUBLIC_API,
    "algorithms": ON_THE_PUBLIC_API | {"operands"},
    "cluster": ON_THE_PUBLIC_API | {"operands"},
    "python": ON_THE_PUBLIC_API,
    "capi": ON_THE_PUBLIC_API,
    "cli": ON_THE_PUBLIC_API,
    "examples": ON_THE_PUBLIC_API,
    "bench": ON_THE_PUBLIC_API | {"examples"},
}
RANKS = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}


def folder_of(path: Path) -> str | None:
    """Returns the innermost of the listed folders that holds the path."""
    return next((parent.as_posix() for parent in path.parents if parent.as_posix() in RANKS), None)


def may_use(user: str, used: str) -> bool:
    return user == used or (used in ONLY[user] if user in ONLY else RANKS[used] < RANKS[user])


def main() -> int:
    mistakes = 0
    tops = {folder.split("/")[0] for folder in RANKS}
    for path in sorted(file.relative_to(ROOT) for top in tops for file in (ROOT / top).rglob("*.[ch]pp")):
        user = folder_of(path)
        for number, line in enumerate((ROOT / path).read_text().split("\n"), 1):
            included = re.match(r'\s*#\s*include "(.+)"', line)
            used = folder_of(Path(included[1])) if included else None
            if included and (".." in included[1] or (user and used and not may_use(user, used))):
                print(f"{path}:{number}: {user} may not include {included[1]}")
                mistakes += 1
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
