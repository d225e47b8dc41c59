"""Several GPUs, with one process for each, as `mpirun` starts them. Only this module needs MPI."""

from __future__ import annotations

import copy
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


class Communicator:
    """The processes of the job, or those of `comm`, which is mpi4py's. Each opens a GPU of its own as its `device`.

    A collective runs at once, or is recorded in a `with device.record()` block. Either way the call waits until the other
    ranks make theirs, and raises on all of them if they disagree. An array of the wrong shape or dtype for its own call
    raises only on its rank. `timeout` limits each wait for them, in seconds.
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

    def _input(self, x: Any) -> Array:
        return self.device._operand(x)._packed()

    def _output(self, out: Any, like: Array, shape: tuple[int, ...]) -> Array:
        if out is None:
            return self.device._as_result(self.device.empty(shape, like.dtype))
        found = self.device._output(out)
        if found.dtype != like.dtype:
            raise ArgumentError(f"out holds {found.dtype}, but the input holds {like.dtype}")
        return found

    def _run(self, call: _native.DeferredCall) -> None:
        self.device._executor.call(call)

    def all_reduce(self, x: Any, op: Operator = "sum", *, out: Any = None) -> Array:
        """Reduces all ranks' arrays, element by element. `out` can be `x`."""
        given = self._input(x)
        _tensor_type(given.dtype)
        result = self._output(out, given, given.shape)
        self._run(self._own.all_reduce(given._tensor, result._tensor, member_of(_cluster.Operator, op, "op")))
        return result

    def broadcast(self, x: Any, root: int = 0) -> None:
        """Overwrites each rank's array with that of `root`."""
        array = self._input(x) if root == self.rank else self.device._output(x)
        self._run(self._own.broadcast(array._tensor, _rank(root, "root")))

    def all_gather(self, x: Any, *, out: Any = None) -> Array:
        """Stacks all ranks' arrays along a new first axis."""
        given = self._input(x)
        result = self._output(out, given, (self.size, *given.shape))
        self._run(self._own.all_gather(given._tensor, result._tensor))
        return result

    def _block_shape(self, given: Array) -> tuple[int, ...]:
        if given.ndim == 0 or len(given) % self.size != 0:
            raise ArgumentError(f"the first axis of {given.shape} cannot be divided among {self.size} ranks")
        return (len(given) // self.size, *given.shape[1:])

    def reduce_scatter(self, x: Any, op: Operator = "sum", *, out: Any = None) -> Array:
        """Reduces all ranks' arrays, and gives each rank its block of the first axis."""
        given = self._input(x)
        _tensor_type(given.dtype)
        result = self._output(out, given, self._block_shape(given))
        self._run(self._own.reduce_scatter(given._tensor, result._tensor, member_of(_cluster.Operator, op, "op")))
        return result

    def all_to_all(self, x: Any, *, out: Any = None) -> Array:
        """Sends block r of the first axis to rank r. The result has one block from each rank."""
        given = self._input(x)
        self._block_shape(given)
        result = self._output(out, given, given.shape)
        self._run(self._own.all_to_all(given._tensor, result._tensor))
        return result

    def send(self, x: Any, to: int) -> None:
        self._run(self._own.send(self._input(x)._tensor, _rank(to, "to")))

    def receive(self, out: Any, source: int) -> None:
        self._run(self._own.receive(self.device._output(out)._tensor, _rank(source, "source")))

    def send_receive(self, x: Any, to: int, source: int, *, out: Any = None) -> Array:
        """Sends and receives at once, as ranks in a ring must. By default it receives an array like `x`."""
        given = self._input(x)
        result = self._output(None, given, given.shape) if out is None else self.device._output(out)
        self._run(self._own.send_receive(given._tensor, _rank(to, "to"), result._tensor, _rank(source, "source")))
        return result

    def exchange_halo(self, grid: Any, width: int = 1, *, periodic: bool = False) -> None:
        """Fills the first and the last `width` rows of the grid with the nearest rows of the neighbours' own."""
        array = self.device._output(grid)
        if array.ndim == 0:
            raise ArgumentError("a grid with no axes has no rows")
        self._run(
            self._own.exchange_halo(array._tensor, _cluster.Halo(whole_number(width, "width"), 0, bool(periodic)))
        )
