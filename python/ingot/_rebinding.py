"""Finds a name that the block of a scheme or of a group gives another array.

Python runs the block once, and the GPU repeats its calls with the same arrays. `x = x + 1` and `a, b = b, a` would
therefore not carry a value from one round or replay to the next, as they seem to.
"""

import contextlib
import dis
import inspect
import sys
import types
from typing import Any

# The search reaches as far as `self.fields["speed"]`. It passes over large containers, and ends after many values.
_LONGEST_PATH = 3
_MOST_MEMBERS = 256
_MOST_VALUES = 10_000

# A variable's name, and then the steps from it: ".speed" or "[0]".
_Path = tuple[str, ...]


def _members_of(value: Any) -> dict[str, Any]:
    kind = type(value)
    if issubclass(kind, (list, tuple, dict)):
        if len(value) > _MOST_MEMBERS:
            return {}
        items = dict.copy(value).items() if issubclass(kind, dict) else enumerate(tuple(value))
        return {f"[{key!r}]": member for key, member in items if type(key) in (int, str)}
    if issubclass(kind, (type, types.ModuleType, int, float, str)):
        return {}
    # This is None, the attributes, or a pair of the attributes and the slots.
    state = object.__getstate__(value)
    parts: tuple[Any, ...] = state if isinstance(state, tuple) else (state,)
    return {f".{key}": member for part in parts if part for key, member in part.copy().items()}


def _variables_of(frame: types.FrameType) -> dict[str, Any]:
    view = frame.f_locals
    own = dict(view)
    if sys.version_info < (3, 13) and frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        view.clear()  # It is a copy that stays with the frame, and would keep deleted arrays alive.
    return own | frame.f_globals | own


def _arrays_in(frame: types.FrameType) -> dict[_Path, Any]:
    arrays = {}
    found: list[tuple[_Path, Any]] = [((name,), value) for name, value in _variables_of(frame).items()]
    for path, value in found:
        # The values are anything that the program has, and one that cannot be inspected is no reason to fail.
        with contextlib.suppress(Exception):
            if hasattr(type(value), "__dlpack__"):
                arrays[path] = value
            elif len(path) < _LONGEST_PATH and len(found) < _MOST_VALUES:
                found += [((*path, step), member) for step, member in _members_of(value).items()]
    return arrays


def _frame_of_block(frame: types.FrameType) -> types.FrameType:
    """Goes from the caller of a context manager to the `with` statement, through any managers that wrap it."""

    def is_contextlib(each: types.FrameType) -> bool:
        return each.f_globals is vars(contextlib)

    while (outer := frame.f_back) and (is_contextlib(frame) or is_contextlib(outer) and _is_generator(frame)):
        frame = outer
    return frame


def _is_generator(frame: types.FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_GENERATOR)


class Rebindings:
    """Watches the names that a `with` block can see. A context manager makes one as it is entered."""

    def __init__(self) -> None:
        self._frame = _frame_of_block(sys._getframe(2))
        self._start = self._frame.f_lasti
        self._before = _arrays_in(self._frame)
        self._used: dict[int, Any] = {}

    def note_use(self, array: Any) -> None:
        self._used[id(array)] = array

    def _is_set_first(self, variable: str) -> bool:
        """Whether the block sets the variable before it reads it, as a `for` loop does."""
        for each in dis.get_instructions(self._frame.f_code):
            names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
            # One instruction can be two steps, as in STORE_FAST_LOAD_FAST.
            steps = [word for word in each.opname.split("_") if word in ("LOAD", "STORE")]
            is_of_variables = each.opname.endswith(("FAST", "NAME", "GLOBAL", "DEREF", "CHECK", "BORROW"))
            if self._start < each.offset < self._frame.f_lasti and steps and is_of_variables and variable in names:
                return steps[names.index(variable)] == "STORE"
        return False

    def uses_storage_of(self, array: Any) -> bool:
        tensors = (getattr(each, "_tensor", None) for each in self._used.values())
        return any(each is not None and each.storage == array._tensor.storage for each in tensors)

    def first(self, flag: Any = None, *, unless_kept: bool = False) -> str | None:
        """Returns a name whose array the block has used, or whose array was the flag, and that has another array now.

        `unless_kept` passes over an array that still has one of its other names, through which it can get new values.
        """
        now = _arrays_in(self._frame)
        kept = {id(array) for path, array in now.items() if unless_kept and self._before.get(path) is array}
        for path, array in now.items():
            old = self._before.get(path, array)
            if old is array or id(old) in kept:
                continue
            if old is flag or (id(old) in self._used and not self._is_set_first(path[0])):
                return "".join(path)
        return None
