"""Operations on the elements and along the axes of arrays. They follow NumPy, and do not wait."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import _dtypes, _exchange, _indexing, _native
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

# An array of any library, or a number.
Operand = Any
Axes = int | Sequence[int] | None


def is_number(value: object) -> bool:
    return not hasattr(value, "_tensor") and isinstance(value, _dtypes.NUMBERS)


def is_operand(value: object) -> bool:
    return is_number(value) or isinstance(value, (list, tuple)) or _exchange.is_array(value)


def number_of(value: Any) -> int | float:
    return int(value) if isinstance(value, (numbers.Integral, np.bool_)) else float(value)


def device_of(operands: Iterable[object]) -> Device:
    for each in operands:
        if hasattr(each, "_tensor"):
            device: Device = each.device  # type: ignore[attr-defined]
            return device
    raise ArgumentError("one operand must be an ingot.Array, to say which device works; device.asarray() makes one")


def _tensor_type(dtype: _dtypes.DType) -> _native.DType:
    if dtype not in _dtypes.TENSOR_TYPES:
        names = ", ".join(map(str, _dtypes.TENSOR_TYPES))
        raise ArgumentError(f"an array of {dtype} can only be moved or given to a kernel; operations take {names}")
    return _dtypes.TENSOR_TYPES[dtype]


def _tensor_of(array: Array) -> _native.Tensor:
    _tensor_type(array._dtype)
    return array._tensor


class Call:
    """One operation on the device of its operands."""

    def __init__(
        self, operands: Iterable[object], out: Array | None, dtype: DTypeLike | None = None, tf32: bool = False
    ) -> None:
        self.device = device_of([*operands, out])
        self._out = None if out is None else self.device._output(out)
        self.native = self.device._executor.operation(
            None if self._out is None else _tensor_of(self._out),
            None if dtype is None else _tensor_type(np.dtype(dtype)),
            tf32,
        )

    def tensor(self, operand: Operand) -> _native.Tensor:
        return _tensor_of(self.device._operand(operand))

    def maybe(self, operand: Operand | None) -> _native.Tensor | None:
        return None if operand is None else self.tensor(operand)

    def tensor_or_number(self, operand: Operand) -> _native.Tensor | int | float:
        return number_of(operand) if is_number(operand) else self.tensor(operand)

    def result(self, tensor: _native.Tensor) -> Array:
        return self.device._result(tensor) if self._out is None else self._out


class _Unary(Protocol):
    def __call__(self, x: Array, /, *, out: Array | None = None, dtype: DTypeLike | None = None) -> Array: ...


class _Binary(Protocol):
    def __call__(
        self, a: Operand, b: Operand, /, *, out: Array | None = None, dtype: DTypeLike | None = None
    ) -> Array: ...


class _Reduction(Protocol):
    def __call__(
        self, x: Array, /, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None
    ) -> Array: ...


class _Position(Protocol):
    def __call__(self, x: Array, /, axis: int | None = None, *, out: Array | None = None) -> Array: ...


def _name(function: Any, name: str, doc: str) -> None:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc


def _unary(name: str, what: str) -> _Unary:
    def run(x: Array, /, *, out: Array | None = None, dtype: DTypeLike | None = None) -> Array:
        call = Call([x], out, dtype)
        return call.result(getattr(call.native, name)(call.tensor(x)))

    _name(run, name, f"Returns {what} of each element.")
    return run


def _binary(name: str, what: str) -> _Binary:
    def run(a: Operand, b: Operand, /, *, out: Array | None = None, dtype: DTypeLike | None = None) -> Array:
        call = Call([a, b], out, dtype)
        operands = [call.tensor_or_number(a), call.tensor_or_number(b)]
        if name == "divide":
            operands = [_as_floats(call.device, each) for each in operands]
        return call.result(getattr(call.native, name)(*operands))

    _name(run, name, f"Returns {what}, element by element. The operands broadcast, and one can be a number.")
    return run


def _as_floats(device: Device, operand: _native.Tensor | float) -> _native.Tensor | float:
    if isinstance(operand, _native.Tensor) and _dtypes.OF_TENSOR[operand.dtype].kind in "iub":
        return device._executor.operation().cast(operand, _native.DType.f32)
    return operand


def _reduction(name: str, what: str) -> _Reduction:
    def run(x: Array, /, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
        call = Call([x], out)
        tensor = call.tensor(x)
        axes = list(range(len(tensor.shape))) if axis is None else _indexing.extents_of(axis)
        return call.result(getattr(call.native, name)(tensor, axes, bool(keepdims)))

    _name(run, name, f"Returns {what} along the axes, by default all of them.")
    return run


def _position(name: str, what: str) -> _Position:
    def run(x: Array, /, axis: int | None = None, *, out: Array | None = None) -> Array:
        call = Call([x], out)
        return call.result(getattr(call.native, name)(call.tensor(x.reshape(-1) if axis is None else x), axis or 0))

    _name(run, name, f"Returns the first index of {what} along the axis, or in the flattened array.")
    return run


negative = _unary("negative", "the negative")
abs = _unary("abs", "the magnitude")
relu = _unary("relu", "the positive part")
floor = _unary("floor", "the floor")
ceil = _unary("ceil", "the ceiling")
sqrt = _unary("sqrt", "the square root")
rsqrt = _unary("rsqrt", "one over the square root")
exp = _unary("exp", "the exponential")
log = _unary("log", "the natural logarithm")
sin = _unary("sin", "the sine")
cos = _unary("cos", "the cosine")
tanh = _unary("tanh", "the hyperbolic tangent")
sigmoid = _unary("sigmoid", "the logistic function")
silu = _unary("silu", "the SiLU")
gelu = _unary("gelu", "the GELU, in its form with tanh,")

add = _binary("add", "a + b")
subtract = _binary("subtract", "a - b")
multiply = _binary("multiply", "a * b")
divide = _binary("divide", "a / b, with integers taken as float32")
minimum = _binary("minimum", "the lesser of a and b")
maximum = _binary("maximum", "the greater of a and b")
equal = _binary("equal", "a == b")
not_equal = _binary("not_equal", "a != b")
less = _binary("less", "a < b")
less_equal = _binary("less_equal", "a <= b")
greater = _binary("greater", "a > b")
greater_equal = _binary("greater_equal", "a >= b")

sum = _reduction("sum", "the sum")
min = _reduction("min", "the least element")
max = _reduction("max", "the greatest element")
argmin = _position("argmin", "the least element")
argmax = _position("argmax", "the greatest element")


def cast(x: Array, dtype: DTypeLike) -> Array:
    call = Call([x], None)
    return call.result(call.native.cast(call.tensor(x), _tensor_type(np.dtype(dtype))))


def where(condition: Operand, a: Operand, b: Operand, /, *, out: Array | None = None) -> Array:
    """Returns `a` where the condition is true, and `b` elsewhere."""
    call = Call([condition, a, b], out)
    return call.result(call.native.where(call.tensor(condition), call.tensor_or_number(a), call.tensor_or_number(b)))


def concatenate(arrays: Sequence[Operand], axis: int = 0, *, out: Array | None = None) -> Array:
    """Returns the arrays one after the other along an axis."""
    device = device_of([*arrays, out])
    parts = [device._operand(each) for each in arrays]
    if out is None and parts[0].dtype not in _dtypes.TENSOR_TYPES and len({part.dtype for part in parts}) == 1:
        tensors = [part._tensor for part in parts]
        joined = device._executor.operation().concatenate(tensors, _indexing.axis_index(axis, parts[0].ndim))
        return device._result(joined, parts[0].dtype)
    call = Call(parts, out)
    return call.result(call.native.concatenate([call.tensor(part) for part in parts], axis))


def take(x: Array, indices: Operand, axis: int = 0, *, dtype: DTypeLike | None = None) -> Array:
    """Picks along an axis. A negative index counts from the end, and an index outside the axis gives zeros."""
    call = Call([x, indices], None, dtype)
    source = call.device._operand(x)
    taken = call.native.gather(source._tensor, _indexing.axis_index(axis, source.ndim), call.tensor(indices))
    return call.device._result(taken, None if source.dtype in _dtypes.TENSOR_TYPES else source.dtype)
