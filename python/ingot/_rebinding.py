"""Finds a name that a group's block gives another array.

Python runs the block once, and the GPU repeats its calls with the same arrays. `x = x + 1` and `a, b = b, a` would
therefore not carry a value from one round to the next, as they seem to.
"""

import types
from collections.abc import Iterator, Mapping
from typing import Any

from . import _exchange
from ._errors import ArgumentError

# These bound the search, which reaches as far as `self.fields["speed"]`.
_DEEPEST = 2
_MOST_MEMBERS = 1024


def _members_of(name: str, value: Any) -> Mapping[str, Any]:
    if isinstance(value, (list, tuple, dict)) and len(value) <= _MOST_MEMBERS:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {f"{name}[{key!r}]": member for key, member in items if isinstance(key, (int, str))}
    if isinstance(value, (type, types.ModuleType)) or not type(value).__dictoffset__:
        return {}
    return {f"{name}.{key}": member for key, member in vars(value).items()}


def _arrays_in(names: Mapping[str, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    for name, value in names.items():
        # Only the type is asked, so that no code of the value's runs.
        if hasattr(type(value), "__dlpack__") and _exchange.is_array(value):
            yield name, value
        elif depth < _DEEPEST:
            yield from _arrays_in(_members_of(name, value), depth + 1)


class Rebindings:
    """Watches the names that a frame can see, from the start of a block to its end."""

    def __init__(self, frame: types.FrameType) -> None:
        self._frame = frame
        self._before = self._arrays()
        self._used: dict[int, Any] = {}

    def _arrays(self) -> dict[str, Any]:
        return dict(_arrays_in({**self._frame.f_globals, **self._frame.f_locals}))

    def note_use(self, array: Any) -> None:
        self._used[id(array)] = array

    def check(self) -> None:
        for name, array in self._arrays().items():
            old = self._before.get(name, array)
            if old is not array and id(old) in self._used:
                raise ArgumentError(
                    f"the group uses {name}, and then gives that name another array. Python runs the block only once, "
                    f"so every round would use the old array. Write `{name}[...] = ...` to change the array itself, "
                    "or repeat the calls with a plain `for` loop"
                )
