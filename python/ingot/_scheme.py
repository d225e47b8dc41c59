"""Calls that are recorded once, and replayed."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from . import _exchange, _native
from ._array import Array
from ._errors import ArgumentError
from ._indexing import ShapeLike
from ._rebinding import Rebindings
from ._values import Parameter, whole_number

if TYPE_CHECKING:
    from ._device import Device


class NodeTime(NamedTuple):
    """When a node ran, in seconds on the GPU's clock."""

    name: str
    start: float
    duration: float


class Submission:
    """One replay of a scheme."""

    def __init__(self, handle: _native.Submission) -> None:
        self._handle = handle

    def wait(self, timeout: float | None = None) -> None:
        """Waits for at most `timeout` seconds, and raises any error that the GPU found."""
        self._handle.wait(timeout)

    def timings(self) -> list[NodeTime]:
        """Waits, and returns each node's time. The scheme must have been recorded with `timing=True`."""
        self.wait()
        return [NodeTime(name, start * 1e-9, duration * 1e-9) for name, start, duration in self._handle.timings()]


def trace(submissions: Iterable[Submission]) -> str:
    """Returns the submissions' timings as JSON, which Perfetto opens."""
    listed = list(submissions)
    for each in listed:
        each.wait()
    return _native.trace([each._handle for each in listed])


class Scheme:
    """Calls that were recorded in a `with device.record()` block. Calling the scheme runs them."""

    def __init__(self, device: Device, name: str, timing: bool, fusion: bool) -> None:
        self.device = device
        self._whole = device._now.start_scheme(name, timing, fusion)
        self._copies = _exchange.HostCopies(device, watches=True)
        self._parameters: dict[str, Parameter] = {}
        self._controls: list[Array] = []
        self._open_blocks: list[Rebindings] = []
        self._rebound: str | None = None
        self._has_run = threading.Event()
        self._is_broken = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self.device._refuse_in_recording("starting another recording")
        names = Rebindings()
        self._lock.acquire()
        self._open_blocks = [names]
        self.device._recording.scheme, self.device._recording.body = self, self._whole
        _native.count_recordings(1)
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        _native.count_recordings(-1)
        self.device._recording.scheme = self.device._recording.body = None
        self._rebound = self._rebound or self._open_blocks.pop().first(unless_kept=True)
        self._open_blocks = []
        has_changed = self._copies.have_changed()
        self._is_broken = self._is_broken or kind is not None or has_changed
        self._lock.release()
        if has_changed and kind is None:
            raise ArgumentError(
                "an array on the host was changed after a recorded call took it. A replay reads the array once, so "
                "every call would see the same values; give each call a copy"
            )

    def _body(self) -> _native.Executor:
        if self.device._recording.scheme is not self:
            raise ArgumentError("this call belongs inside the scheme's `with` block")
        return self.device._executor

    @contextlib.contextmanager
    def _finished(self) -> Iterator[_native.Executor]:
        self.device._refuse_in_recording("using a scheme")
        if self._is_broken:
            raise ArgumentError("an exception ended the scheme's recording, so the scheme lacks some of its calls")
        with self._lock:
            yield self._whole

    def __call__(self, /, **parameters: Any) -> Submission:
        """Sets the named parameters, which keep their values, and runs the calls.

        It does not wait, unless a kernel writes an array that is on the host.
        """
        if unknown := parameters.keys() - self._parameters.keys():
            raise ArgumentError(
                f"the scheme has no parameter {unknown.pop()!r}; it has {', '.join(self._parameters) or 'none'}"
            )
        with self._finished() as whole:
            if self._rebound is not None and self._has_run.is_set():
                raise ArgumentError(
                    f"the scheme's block used {self._rebound}, and then gave that name another array, so another replay "
                    f"would start from the old array again. Write `{self._rebound}[...] = ...` to carry the values on, "
                    "or keep the input under another name"
                )
            for apply in [self._parameters[name]._prepare(value) for name, value in parameters.items()]:
                apply()
            self._copies.upload()
            submission = Submission(whole.replay())
            self._has_run.set()
            self._copies.download()
        return submission

    def parameter(self, name: str, value: Any) -> Parameter:
        """Returns a stand-in for a kernel's value, which a call of the scheme can set by this name."""
        if name in self._parameters:
            raise ArgumentError(f"the scheme already has a parameter {name!r}")
        return self._parameters.setdefault(name, Parameter(value))

    def transient(self, shape: ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        """Returns an array that exists only during a replay, and starts it as zeros.

        Transients share memory, and one that only passes between fused kernels takes none.
        """
        self._body()
        return self.device._allocate(shape, dtype, self._whole.transient)

    @contextlib.contextmanager
    def _group(self, control: Any, most: int, is_flag: bool) -> Iterator[_native.Iteration]:
        outer = self._body()
        word = flag = None
        if control is not None:
            word = self.device._operand(control)
            if is_flag and word.dtype == np.bool_:
                flag, word = word, word.astype(np.uint32)
            if word.size != 1 or word.dtype not in (np.uint32, np.int32):
                raise ArgumentError(f"a count or a flag on the GPU is one uint32 or int32, not {word!r}")
            self._controls.append(word)
        most = whole_number(most, "the number of rounds", 1 << 32)
        self.device._recording.body, index = outer.add_group(None if word is None else word._tensor, most, is_flag)
        self._open_blocks.append(Rebindings())
        try:
            yield index
            if control is not None or most != 1:
                self._check_group(self._open_blocks[-1], control if is_flag and most > 1 else None)
            if flag is not None and word is not None and most > 1:
                word[...] = flag.astype(np.uint32)
        except BaseException:
            self._is_broken = True
            raise
        finally:
            self._open_blocks.pop()
            self.device._recording.body = outer

    def _check_group(self, block: Rebindings, flag: Any) -> None:
        if (name := block.first(flag)) is not None:
            raise ArgumentError(
                f"the group uses {name}, and then gives that name another array. Python runs the block only once, so "
                f"every round would use the old array. Write `{name}[...] = ...` to change the array itself, or repeat "
                "the calls with a plain `for` loop"
            )
        if isinstance(flag, Array) and flag._computed is self._has_run and not block.uses_storage_of(flag):
            raise ArgumentError(
                "the loop's flag is computed once, before the loop; name it, and write `flag[...] = ...` in the block"
            )

    def repeat(self, count: Any, *, at_most: int | None = None) -> contextlib.AbstractContextManager[_native.Iteration]:
        """Repeats the calls of a `with` block, whose target is the number of the round.

        The count is a number, or an array that the GPU reads, which needs `at_most`. Python runs the block once, so a
        block that uses an array and then gives its name another array, as `x = x + 1` does, is refused.
        """
        if not _exchange.is_array(count):
            return self._group(None, count if at_most is None else min(count, at_most), False)
        if at_most is None:
            raise ArgumentError("a count that the GPU reads needs at_most")
        return self._group(count, at_most, False)

    def repeat_while(self, flag: Array, *, at_most: int) -> contextlib.AbstractContextManager[_native.Iteration]:
        """Repeats the calls of a `with` block until the flag, which the GPU reads before each round, is zero."""
        return self._group(flag, at_most, True)

    def when(self, flag: Array) -> contextlib.AbstractContextManager[object]:
        """Runs the calls of a `with` block only if the flag is not zero when the GPU reaches them."""
        return self._group(flag, 1, True)

    @property
    def counters(self) -> _native.Counters:
        with self._finished() as whole:
            return whole.counters()

    def wait_for_fusion(self) -> None:
        """Waits until the fused kernels are compiled. Until they are, the scheme runs unfused."""
        with self._finished() as whole:
            whole.wait_for_fusion()

    def graphviz(self) -> str:
        """Returns the nodes and their order, in the DOT language."""
        with self._finished() as whole:
            return whole.graphviz()
