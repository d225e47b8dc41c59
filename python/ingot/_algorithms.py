"""Scans, selections, sorts and searches. Each works along the first axis, makes its outputs, and does not wait.

All take these keywords:

count:     How many elements to take: a number, or an array of one uint32 that the GPU reads.
shader:    Slang source, or a `Path` to it, that declares the types and functions which the call names.
element:   The Slang type of an element that is a struct or a row, if the call does more than move it.
arguments: The values of the shader's globals, by name.
"""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypedDict, Unpack

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _exchange, _native, _shaders
from ._errors import ArgumentError
from ._operations import Operand, device_of, is_number, number_of
from ._values import member_of, whole_number

if TYPE_CHECKING:
    from ._array import Array

Operator = Literal["sum", "min", "max"]


class Options(TypedDict, total=False):
    count: Any
    shader: str | os.PathLike[str]
    element: str
    arguments: Mapping[str, Any]


class Selection(NamedTuple):
    """Elements whose number only the GPU knows. They are the first `count` of `values`."""

    values: Array
    count: Array  # type: ignore[assignment]

    def trimmed(self) -> Array:
        """Waits for the count, and returns a view of that many values."""
        return self.values[: int(self.count)]

    def numpy(self) -> NDArray[Any]:
        return self.trimmed().numpy()


class _Call:
    def __init__(self, first: Array, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            raise ArgumentError(f"there is no keyword {unknown.pop()!r}")
        self.device = device_of([first])
        self._element = options.get("element")
        self.input = self.operand(first, self._element)
        source, count = options.get("shader"), options.get("count")
        self._is_partial = count is not None
        if count is not None:
            count = self.indices(count.reshape(-1)) if _exchange.is_array(count) else whole_number(count, "count")
        shader = (
            None
            if source is None
            else _shaders.from_text(source)
            if isinstance(source, str)
            else _shaders.from_file(source)
        )
        arguments = {name: self._global(value) for name, value in options.get("arguments", {}).items()}
        self.native = self.device._executor.algorithm(count, shader, arguments)

    def _global(self, value: Any) -> Any:
        if is_number(value):
            return number_of(value)
        return self.operand(value) if _exchange.is_array(value) else [number_of(each) for each in value]

    def operand(self, given: Operand, element: str | None = None) -> _native.Operand:
        array = self.device._operand(given)._packed()
        if array.ndim == 0:
            raise ArgumentError("an array with no axes has no elements to work on")
        if array.ndim == 1 and element is None and array.dtype in _dtypes.TENSOR_TYPES:
            return _native.Operand(array._tensor, 0, None)
        stride = math.prod(array.shape[1:]) * array.dtype.itemsize
        return _native.Operand(
            array._tensor, stride, element or (_dtypes.SCALARS.get(array.dtype) if array.ndim == 1 else None)
        )

    def indices(self, given: Operand) -> _native.Operand:
        is_listed = isinstance(given, (list, tuple))
        return self.operand(_exchange.host_values(given, np.dtype(np.uint32)) if is_listed else given)

    def like(self, array: Array, length: int | None = None) -> Array:
        """Returns an output whose elements are like the array's. Those past a count are zero."""
        shape = (len(array) if length is None else length, *array.shape[1:])
        return self._new(shape, array.dtype)

    def words(self, length: int) -> Array:
        return self._new((length,), np.dtype(np.uint32))

    def _new(self, shape: tuple[int, ...], dtype: _dtypes.DType) -> Array:
        return self.device._as_result((self.device.zeros if self._is_partial else self.device.empty)(shape, dtype))

    def output(self, array: Array) -> _native.Operand:
        return self.operand(array, self._element)


def _operator(op: Operator | None) -> _native.Operator | None:
    return None if op is None else member_of(_native.Operator, op, "op")


def reduce(x: Array, op: Operator | None = None, *, offsets: Operand = None, **options: Unpack[Options]) -> Array:
    """Combines all the elements, or those from each offset up to the next. Numbers are summed by default."""
    call = _Call(x, options)
    out = call.like(x, 1 if offsets is None else max(len(offsets) - 1, 0))
    call.native.reduce(call.input, call.output(out), _operator(op), None if offsets is None else call.indices(offsets))
    return out[0] if offsets is None else out


def scan(
    x: Array,
    op: Operator | None = None,
    *,
    exclusive: bool = False,
    offsets: Operand = None,
    **options: Unpack[Options],
) -> Array:
    """Returns the running sum, minimum or maximum, which starts again at each offset."""
    call = _Call(x, options)
    out = call.like(x)
    segments = None if offsets is None else call.indices(offsets)
    call.native.scan(call.input, call.output(out), _operator(op), segments, bool(exclusive))
    return out


def _choose(x: Array, by: Operand | str, partitions: bool, options: Options) -> Selection:
    call = _Call(x, options)
    chosen = Selection(call.like(x), call.words(1))
    condition = by if isinstance(by, str) else call.operand(by)
    call.native.select(call.input, call.output(chosen.values), call.operand(chosen.count), condition, partitions)
    return chosen


def select(x: Array, by: Operand | str, **options: Unpack[Options]) -> Selection:
    """Keeps, in order, the elements whose flags are not zero, or that the shader's function of this name chooses."""
    return _choose(x, by, False, options)


def partition(x: Array, by: Operand | str, **options: Unpack[Options]) -> Selection:
    """Does what `select` does, and puts the other elements after the chosen elements."""
    return _choose(x, by, True, options)


def unique(x: Array, *, key: str = "", **options: Unpack[Options]) -> Selection:
    """Keeps the first element of each run of equal neighbours."""
    call = _Call(x, options)
    firsts = Selection(call.like(x), call.words(1))
    call.native.unique(call.input, call.output(firsts.values), call.operand(firsts.count), None, key)
    return firsts


def run_length_encode(x: Array, *, key: str = "", **options: Unpack[Options]) -> tuple[Selection, Selection]:
    """Returns what `unique` does, and the length of each run."""
    call = _Call(x, options)
    firsts, lengths, count = call.like(x), call.words(len(x)), call.words(1)
    call.native.unique(call.input, call.output(firsts), call.operand(count), call.operand(lengths), key)
    return Selection(firsts, count), Selection(lengths, count)


def histogram(
    x: Array, bins: int, *, low: float = 0, width: float | None = None, key: str = "", **options: Unpack[Options]
) -> Array:
    """Counts the keys in each bin. Bin `i` starts at `low + i * width`. For integers the width is 1 by default."""
    call = _Call(x, options)
    if width is None and x.dtype.kind == "f":
        raise ArgumentError("a histogram of floats needs the width of its bins")
    out = call.words(bins)
    call.native.histogram(call.input, call.operand(out), number_of(low), number_of(1 if width is None else width), key)
    return out


def _ordering(descending: bool, key: str) -> _native.Ordering:
    return _native.Ordering(bool(descending), 0, None, key)


def sort(x: Array, *, descending: bool = False, key: str = "", **options: Unpack[Options]) -> Array:
    """Returns the elements in order. The sort is stable. `key` names a function of the shader."""
    call = _Call(x, options)
    out = call.like(x)
    call.native.sort(call.input, call.output(out), _ordering(descending, key), False)
    return out


def argsort(x: Array, *, descending: bool = False, key: str = "", **options: Unpack[Options]) -> Array:
    """Returns the indices of the elements, in the order of the elements."""
    call = _Call(x, options)
    out = call.words(len(x))
    call.native.sort(call.input, call.operand(out), _ordering(descending, key), True)
    return out


def sort_pairs(
    keys: Array, values: Operand, *, descending: bool = False, key: str = "", **options: Unpack[Options]
) -> tuple[Array, Array]:
    """Returns the keys in order, and the values in the same order. The values can be rows or structs."""
    call = _Call(keys, options)
    moved = call.device._operand(values)
    outs = call.like(keys), call.like(moved)
    ordering = _ordering(descending, key)
    call.native.sort_pairs(call.input, call.operand(moved), call.output(outs[0]), call.operand(outs[1]), ordering)
    return outs


def searchsorted(
    ordered: Array,
    keys: Operand,
    side: Literal["left", "right"] = "left",
    *,
    descending: bool = False,
    key: str = "",
    **options: Unpack[Options],
) -> Array:
    """Returns, for each key, how many elements come before it; on the right side, the equal elements too."""
    if side not in ("left", "right"):
        raise ArgumentError(f"side is 'left' or 'right', not {side!r}")
    call = _Call(ordered, options)
    if not key and not _exchange.is_array(keys) and np.can_cast(np.asarray(keys).dtype, ordered.dtype, "same_kind"):
        keys = _exchange.host_values(keys, ordered.dtype)
    sought = call.device._operand(keys)
    out = call.words(sought.size)
    ordering = _ordering(descending, key)
    call.native.search(call.input, call.operand(sought.reshape(-1)), call.operand(out), ordering, side == "right")
    return out.reshape(sought.shape)
