"""Several GPUs, with one process for each, as `mpirun` starts them. Only this module needs MPI."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Iterator
from typing import Any, Literal

from . import _native
from ._array import Array
from ._device import Device, _prepare_for_drivers
from ._errors import ArgumentError, UnsupportedError
from ._operations import _tensor_type
from ._values import member_of, whole_number

try:
    from . import _cluster
except ImportError as error:
    raise UnsupportedError(f"ingot.cluster needs MPI, both to be built and to run: {error}") from error

__all__ = ["Communicator"]

Operator = Literal["sum", "product", "min", "max"]
Transport = Literal["nccl", "mpi"]
_TRANSPORTS: tuple[Transport | None, ...] = (None, "nccl", "mpi")


def _rank(value: int, name: str) -> int:
    return whole_number(value, name, 1 << 31)


def _operand(array: Array) -> _cluster.Operand:
    return _cluster.Operand(array._tensor, str(array.dtype))


class Communicator:
    """The processes of the job, or those of `comm`, which is mpi4py's. Each opens a GPU of its own as its `device`.

    A collective runs at once, or is recorded in a `with device.record()` block. Either way the call waits until the other
    ranks make theirs, and raises on all of them if they disagree, or if one has made a mistake. `timeout` limits each wait
    for them, in seconds.
    """

    def __init__(
        self,
        comm: Any = None,
        *,
        device: Device | None = None,
        backend: str | None = None,
        timeout: float = 300,
        transport: Transport | None = None,
    ) -> None:
        if transport not in _TRANSPORTS:
            raise ArgumentError(f"transport is 'nccl' or 'mpi', not {transport!r}")
        if comm is not None and not hasattr(comm, "py2f"):
            raise ArgumentError(f"comm must be a communicator of mpi4py, not a {type(comm).__name__}")
        if not timeout > 0:
            raise ArgumentError(f"timeout must be above zero, not {timeout}")
        _prepare_for_drivers()
        self._own = _cluster.open(
            None if comm is None else comm.py2f(),
            device._now.device if device else None,
            backend or "",
            float(timeout),
            _TRANSPORTS.index(transport),
        )
        self.device = device or Device._around(_native.executor_of(self._own.device))

    @property
    def rank(self) -> int:
        return self._own.rank

    @property
    def size(self) -> int:
        return self._own.size

    @property
    def transport(self) -> Transport | None:
        """It is None for one rank that only copies."""
        return _TRANSPORTS[self._own.transport]

    def split(self, group: int) -> Communicator:
        """Returns the communicator of the ranks that name the same group. All ranks call it."""
        part = copy.copy(self)
        part._own = self._own.split(_rank(group, "group"))
        return part

    @contextlib.contextmanager
    def _preparing(self, *partners: Any) -> Iterator[None]:
        """Tells the other ranks of an exception. They would otherwise take this rank's next collective for this one."""
        try:
            yield
        except Exception as error:
            ranks = [
                int(each) for each in partners if isinstance(each, numbers.Integral) and 0 <= int(each) < self.size
            ]
            if ranks or not partners:
                self._own.refuse(str(error), ranks)
            raise

    def _input(self, x: Any) -> Array:
        return self.device._operand(x)._packed()

    def _written(self, x: Any, name: str) -> Array:
        found = self.device._output(x, name)
        if not found.is_contiguous:
            raise ArgumentError(f"{name} is written, and so must be contiguous")
        return found

    def _output(self, out: Any, like: Array, *shapes: tuple[int, ...]) -> Array:
        if out is None:
            return self.device._as_result(self.device.empty(shapes[0], like.dtype))
        found = self._written(out, "out")
        if found.dtype != like.dtype:
            raise ArgumentError(f"out holds {found.dtype}, but the input holds {like.dtype}")
        if found.shape not in shapes and found.ndim > 1:
            raise ArgumentError(f"out has the shape {found.shape}, but the result has {shapes[0]}")
        return found

    def _run(self, call: _native.DeferredCall) -> None:
        self.device._executor.call(call)

    def all_reduce(self, x: Any, op: Operator = "sum", *, out: Any = None) -> Array:
        """Reduces all ranks' arrays, element by element. `out` can be `x`."""
        with self._preparing():
            given = self._input(x)
            _tensor_type(given.dtype)
            result = self._output(out, given, given.shape)
            call = self._own.all_reduce(_operand(given), _operand(result), member_of(_cluster.Operator, op, "op"))
        self._run(call)
        return result

    def broadcast(self, x: Any, root: int = 0) -> None:
        """Overwrites each rank's array with that of `root`."""
        with self._preparing():
            array = self._input(x) if root == self.rank else self._written(x, "the array")
            call = self._own.broadcast(_operand(array), _rank(root, "root"))
        self._run(call)

    def all_gather(self, x: Any, *, out: Any = None) -> Array:
        """Stacks all ranks' arrays along a new first axis. `out` can also join them along their first axis."""
        with self._preparing():
            given = self._input(x)
            joined = (*(self.size * extent for extent in given.shape[:1]), *given.shape[1:])
            result = self._output(out, given, (self.size, *given.shape), joined)
        self._run(self._own.all_gather(_operand(given), _operand(result)))
        return result

    def _block_shape(self, given: Array) -> tuple[int, ...]:
        if given.ndim == 0 or len(given) % self.size != 0:
            raise ArgumentError(f"the first axis of {given.shape} cannot be divided among {self.size} ranks")
        return (len(given) // self.size, *given.shape[1:])

    def reduce_scatter(self, x: Any, op: Operator = "sum", *, out: Any = None) -> Array:
        """Reduces all ranks' arrays, and gives each rank its block of the first axis."""
        with self._preparing():
            given = self._input(x)
            _tensor_type(given.dtype)
            block = self._block_shape(given)
            result = self._output(out, given, block, block[1:] if block[0] == 1 else block)
            call = self._own.reduce_scatter(_operand(given), _operand(result), member_of(_cluster.Operator, op, "op"))
        self._run(call)
        return result

    def all_to_all(self, x: Any, *, out: Any = None) -> Array:
        """Sends block r of the first axis to rank r. The result has one block from each rank."""
        with self._preparing():
            given = self._input(x)
            result = self._output(out, given, given.shape, (self.size, *self._block_shape(given)))
        self._run(self._own.all_to_all(_operand(given), _operand(result)))
        return result

    def send(self, x: Any, to: int) -> None:
        with self._preparing(to):
            call = self._own.send(_operand(self._input(x)), _rank(to, "to"))
        self._run(call)

    def receive(self, out: Any, source: int) -> None:
        with self._preparing(source):
            call = self._own.receive(_operand(self._written(out, "out")), _rank(source, "source"))
        self._run(call)

    def send_receive(self, x: Any, to: int, source: int, *, out: Any = None) -> Array:
        """Sends and receives at once, as ranks in a ring must. By default it receives an array like `x`."""
        with self._preparing(to, source):
            given = self._input(x)
            result = self._output(None, given, given.shape) if out is None else self._written(out, "out")
            call = self._own.send_receive(_operand(given), _rank(to, "to"), _operand(result), _rank(source, "source"))
        self._run(call)
        return result

    def exchange_halo(self, grid: Any, width: int = 1, *, periodic: bool = False) -> None:
        """Fills the first and the last `width` rows of the grid with the nearest rows of the neighbours' own."""
        with self._preparing():
            array = self._written(grid, "the grid")
            if array.ndim == 0:
                raise ArgumentError("a grid with no axes has no rows")
            halo = _cluster.Halo(whole_number(width, "width"), 0, bool(periodic))
        self._run(self._own.exchange_halo(_operand(array), halo))
