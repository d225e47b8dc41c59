"""Arrays on a device."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _algorithms, _dtypes, _exchange, _indexing, _layers, _native
from . import _composed as composed
from . import _operations as ops
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._device import Device
    from ._operations import Axes, Operand

# For each of NumPy's operators, the method of its right side.
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "matmul": "__rmatmul__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "equal": "__eq__",
    "not_equal": "__ne__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
}


class Array:
    """An array on a device, or a view of one. `Device.array` and its neighbours make one.

    Its memory lasts until its last view is gone and the work on it is done.
    """

    __slots__ = ("__weakref__", "_computed", "_device", "_dtype", "_is_read_only", "_tensor")

    def __init__(
        self, device: Device, tensor: _native.Tensor, dtype: _dtypes.DType | None = None, is_read_only: bool = False
    ) -> None:
        self._device = device
        self._tensor = tensor
        self._dtype = _dtypes.OF_TENSOR[tensor.dtype] if dtype is None else dtype
        self._is_read_only = is_read_only
        # For the result of a recorded call, this is set once its scheme has run.
        self._computed: threading.Event | None = None

    def _check_computed(self) -> None:
        if self._computed is not None and not self._computed.is_set():
            raise ArgumentError("the array is the result of a recorded call, and its scheme has not run yet")

    @property
    def device(self) -> Device:
        return self._device

    @property
    def dtype(self) -> _dtypes.DType:
        return self._dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._tensor.shape[: None if self._dtype in _dtypes.TENSOR_TYPES else -1])

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def is_contiguous(self) -> bool:
        return self._tensor.is_contiguous

    @property
    def handle(self) -> int:
        """What a shader's `Handle<T>` holds. It is good for as long as this very object lives."""
        return self._tensor.handle()

    def __repr__(self) -> str:
        return f"<Array {self.shape} of {self._dtype} on {self._device.name}>"

    # To the host, and to other libraries

    def numpy(self) -> NDArray[Any]:
        """Waits for the work so far, and returns a copy on the host."""
        host = np.empty(self.shape, self._dtype)
        self._read(host)
        return host

    def _read(self, host: NDArray[Any]) -> None:
        self._device._refuse_in_recording("reading an array")
        self._check_computed()
        self._device._now.read(self._packed()._tensor, _exchange.bytes_of(host))

    def item(self) -> Any:
        if self.size != 1:
            raise ArgumentError(f"an array of {self.size} elements is no single value")
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("an array on a device has to be copied to reach NumPy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """An operator whose left side is NumPy's runs on the device. Anything else, such as `+=`, runs on the host."""
        reflected = _REFLECTED.get(function.__name__)
        if reflected and method == "__call__" and not options and not isinstance(inputs[0], Array):
            # NumPy makes an array of a scalar that it compares.
            is_scalar = not reflected.startswith("__r") and isinstance(inputs[0], np.ndarray) and inputs[0].ndim == 0
            return getattr(self, reflected)(inputs[0][()] if is_scalar else inputs[0])
        if any(isinstance(each, Array) for each in [*options.get("out", ()), *(inputs[:1] if method == "at" else ())]):
            raise ArgumentError(f"NumPy's {function.__name__} cannot write to an array on a device")
        options = {name: each.numpy() if isinstance(each, Array) else each for name, each in options.items()}
        return getattr(function, method)(
            *(each.numpy() if isinstance(each, Array) else each for each in inputs), **options
        )

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __float__(self) -> float:
        return float(self.item())

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.dlpack_device(self._device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _exchange.give(self, stream, max_version, dl_device, copy)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    # Views

    def _view(self, tensor: _native.Tensor, dtype: _dtypes.DType) -> Array:
        view = Array(self._device, tensor, dtype, self._is_read_only)
        view._computed = self._computed
        self._device._note_use(self)
        return view

    def _restrided(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> Array:
        """The strides and the offset count the tensor's elements."""
        _, extents = _dtypes.stored(self._dtype, shape)
        start = self._tensor.offset + offset if math.prod(shape) != 0 else 0
        tensor = self._tensor.restride(extents, [*strides, 1][: len(extents)], start)
        return self._view(tensor, self._dtype)

    def _packed(self) -> Array:
        return self if self.is_contiguous else self.copy()

    def _check_writable(self, what: str = "the array") -> None:
        if self._is_read_only:
            raise ArgumentError(f"{what} is written, but the library that it came from shares it only to be read")

    def reshape(self, *shape: Any) -> Array:
        """Returns a view if there is one of that shape, and otherwise a copy. One extent can be -1."""
        extents = _indexing.extents_of(shape[0] if len(shape) == 1 else shape)
        if extents.count(-1) == 1 and (known := -math.prod(extents)) > 0:
            extents[extents.index(-1)] = self.size // known
        if math.prod(_indexing.checked_shape(extents)) != self.size:
            raise ArgumentError(
                f"an array of shape {self.shape} cannot take the shape {shape[0] if len(shape) == 1 else shape}"
            )
        view = self._tensor.reshape(_dtypes.stored(self._dtype, extents)[1])
        if view is None:
            return self.copy().reshape(extents)
        return self._view(view, self._dtype)

    def transpose(self, *axes: Any) -> Array:
        given = _indexing.extents_of(axes[0] if len(axes) == 1 else axes) if axes else range(self.ndim)[::-1]
        order = [_indexing.axis_index(axis, self.ndim) for axis in given]
        if sorted(order) != list(range(self.ndim)):
            raise ArgumentError(f"{tuple(given)} is no order of {self.ndim} axes")
        return self._restrided([self.shape[axis] for axis in order], [self._tensor.strides[axis] for axis in order])

    @property
    def T(self) -> Array:
        return self.transpose()

    def view(self, dtype: DTypeLike) -> Array:
        """Returns the same bytes as another dtype. As in NumPy, the last axis takes up a difference in size."""
        wanted = _dtypes.checked(dtype)
        *outer, last = self.shape or (1,)
        count, rest = divmod(last * self._dtype.itemsize, wanted.itemsize)
        if rest != 0 or not self.is_contiguous or (self.ndim == 0 and count != 1):
            raise ArgumentError(f"{self!r} cannot be viewed as {wanted}: its rows must be contiguous and fit evenly")
        shape = [*outer, count][: self.ndim] + list(wanted.shape)
        tensor = self._tensor.reinterpret(*_dtypes.stored(wanted.base, shape))
        return self._view(tensor, wanted.base)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise ArgumentError("an array with no axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: Any) -> Array:
        """Basic indexing gives a view. An array of integers or of bools picks along the first axis, and copies."""
        if not _is_index_array(key):
            return self._restrided(*_indexing.apply_key(key, self.shape, self._tensor.strides))
        picks = self._device._operand(key)
        if picks.dtype != np.bool_:
            return ops.take(self, picks)
        if picks.shape != self.shape[: picks.ndim]:
            raise IndexError(f"a mask of shape {picks.shape} does not fit an array of shape {self.shape}")
        return _algorithms.select(self.reshape(picks.size, *self.shape[picks.ndim :]), picks.reshape(-1)).trimmed()

    def __setitem__(self, key: Any, value: Any) -> None:
        self._check_writable()
        device = self._device
        device._note_use(self)
        if not _exchange.is_array(value):
            value = _exchange.host_values(value, self._dtype)
        source = device._operand(value)
        if source._dtype != self._dtype:
            source = source.astype(self._dtype)
        elif source._tensor.storage == self._tensor.storage:
            source = source.copy()
        if not _is_index_array(key):
            device._executor.operation(self[key]._tensor).copy(source._tensor)
        elif (picks := device._operand(key)).dtype != np.bool_:
            device._executor.operation().scatter(self._tensor, 0, picks._tensor, source._tensor)
        elif picks.shape == self.shape and source.ndim == 0:
            ops.where(picks, source, self, out=self)
        else:
            raise IndexError("a mask must have the array's shape, and takes a single value")

    # Operations

    def copy(self) -> Array:
        """Returns a contiguous copy."""
        self._device._note_input(self)
        return self._device._result(self._device._executor.operation().copy(self._tensor), self._dtype)

    def astype(self, dtype: DTypeLike) -> Array:
        return ops.cast(self, dtype)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sum(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return ops.sum(self, axis, keepdims=keepdims, out=out)

    def min(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return ops.min(self, axis, keepdims=keepdims, out=out)

    def max(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return ops.max(self, axis, keepdims=keepdims, out=out)

    def mean(
        self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None, dtype: DTypeLike | None = None
    ) -> Array:
        return composed.mean(self if dtype is None else self.astype(dtype), axis, keepdims=keepdims, out=out)

    def any(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return composed.any(self, axis, keepdims=keepdims, out=out)

    def all(self, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        return composed.all(self, axis, keepdims=keepdims, out=out)

    def clip(self, low: Operand = None, high: Operand = None) -> Array:
        return composed.clip(self, low, high)

    def argmin(self, axis: int | None = None) -> Array:
        return ops.argmin(self, axis)

    def argmax(self, axis: int | None = None) -> Array:
        return ops.argmax(self, axis)

    def __neg__(self) -> Array:
        return ops.negative(self)

    def __abs__(self) -> Array:
        return ops.abs(self)

    def __add__(self, other: Operand) -> Array:
        return ops.add(self, other)

    def __radd__(self, other: Operand) -> Array:
        return ops.add(other, self)

    def __iadd__(self, other: Operand) -> Self:
        ops.add(self, other, out=self)
        return self

    def __sub__(self, other: Operand) -> Array:
        return ops.subtract(self, other)

    def __rsub__(self, other: Operand) -> Array:
        return ops.subtract(other, self)

    def __isub__(self, other: Operand) -> Self:
        ops.subtract(self, other, out=self)
        return self

    def __mul__(self, other: Operand) -> Array:
        return ops.multiply(self, other)

    def __rmul__(self, other: Operand) -> Array:
        return ops.multiply(other, self)

    def __imul__(self, other: Operand) -> Self:
        ops.multiply(self, other, out=self)
        return self

    def __truediv__(self, other: Operand) -> Array:
        return ops.divide(self, other)

    def __rtruediv__(self, other: Operand) -> Array:
        return ops.divide(other, self)

    def __itruediv__(self, other: Operand) -> Self:
        ops.divide(self, other, out=self)
        return self

    def __pow__(self, exponent: float) -> Array:
        return composed.power(self, exponent)

    def __ipow__(self, exponent: float) -> Self:
        powers = composed.power(self, exponent)
        if powers.dtype != self.dtype:
            raise ArgumentError(f"the powers are {powers.dtype}, and cannot replace elements of {self.dtype}")
        self[...] = powers
        return self

    def __invert__(self) -> Array:
        return composed.logical_not(self)

    def __and__(self, other: Operand) -> Array:
        return composed.logical_and(self, other)

    def __iand__(self, other: Operand) -> Self:
        composed.logical_and(self, other, out=self)
        return self

    def __or__(self, other: Operand) -> Array:
        return composed.logical_or(self, other)

    def __ior__(self, other: Operand) -> Self:
        composed.logical_or(self, other, out=self)
        return self

    __rand__ = __and__
    __ror__ = __or__

    def __matmul__(self, other: Any) -> Array:
        return _layers.matmul(self, other)

    def __rmatmul__(self, other: Any) -> Array:
        return _layers.matmul(other, self)

    def __eq__(self, other: object) -> Array:  # type: ignore[override]
        return ops.equal(self, other) if ops.is_operand(other) else NotImplemented

    def __ne__(self, other: object) -> Array:  # type: ignore[override]
        return ops.not_equal(self, other) if ops.is_operand(other) else NotImplemented

    def __lt__(self, other: Operand) -> Array:
        return ops.less(self, other)

    def __le__(self, other: Operand) -> Array:
        return ops.less_equal(self, other)

    def __gt__(self, other: Operand) -> Array:
        return ops.greater(self, other)

    def __ge__(self, other: Operand) -> Array:
        return ops.greater_equal(self, other)


def _is_index_array(key: Any) -> bool:
    return isinstance(key, (list, Array)) or (_exchange.is_array(key) and key.ndim != 0)
