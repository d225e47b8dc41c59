"""Functions of NumPy's that are made of several operations."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from . import _operations as ops
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._array import Array
    from ._operations import Axes, Operand


def _array_of(x: Array) -> Array:
    return ops.device_of([x])._operand(x)


def _widened(x: Array) -> Array:
    return x if x.dtype in (np.float32, np.float64) else x.astype(np.float32)


def _is_integral(x: Array) -> bool:
    return x.dtype.kind in "iub"


def mean(x: Array, /, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
    """Returns the mean along the axes, by default all of them. Integers and bools are taken as float32."""
    total = ops.sum(_widened(_array_of(x)), axis, keepdims=keepdims)
    count = x.size // total.size if total.size != 0 else 1
    return ops.divide(total, count, out=out, dtype=None if _is_integral(x) else x.dtype)


def _count(mask: Array, axis: Axes, keepdims: bool) -> Array:
    return ops.sum(mask.astype(np.float32), axis, keepdims=keepdims)


def any(x: Array, /, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
    """Returns whether an element along the axes is not zero."""
    return ops.not_equal(_count(ops.not_equal(x, 0), axis, keepdims), 0, out=out)


def all(x: Array, /, axis: Axes = None, *, keepdims: bool = False, out: Array | None = None) -> Array:
    """Returns whether no element along the axes is zero."""
    return ops.equal(_count(ops.equal(x, 0), axis, keepdims), 0, out=out)


def clip(x: Array, low: Operand = None, high: Operand = None) -> Array:
    """Returns each element, or the bound that the element is past. A bound can be None."""
    raised = _array_of(x).copy() if low is None else ops.maximum(x, low)
    return raised if high is None else ops.minimum(raised, high)


def power(x: Array, exponent: float) -> Array:
    """A whole exponent multiplies. Any other but 0.5 goes through the logarithm, as a shader's `pow` does."""
    if not ops.is_number(exponent) or not math.isfinite(exponent):
        raise ArgumentError(f"** takes a finite number as its exponent, not {exponent!r}; write exp(y * log(x))")
    number = ops.number_of(exponent)
    if _is_integral(x) and isinstance(number, int):
        if number < 0 or x.dtype == np.bool_:
            raise ArgumentError(f"an array of {x.dtype} has no power of {number}; astype() makes floats of it")
        return _whole_power(x, number)
    base = _widened(x)
    if number == int(number):
        result = _whole_power(base if number >= 0 else 1 / base, abs(int(number)))
    else:
        result = ops.sqrt(base) if number == 0.5 else ops.exp(number * ops.log(base))
    return result if base is x or _is_integral(x) else result.astype(x.dtype)


def _whole_power(x: Array, exponent: int) -> Array:
    if exponent <= 1:
        return x.copy() if exponent == 1 else x.device.full(x.shape, 1, x.dtype)
    result = x
    for bit in f"{exponent:b}"[1:]:
        result = result * result * x if bit == "1" else result * result
    return result


def _masks(symbol: str, *operands: Operand) -> list[Array]:
    device = ops.device_of(operands)
    masks = [device._operand(each) for each in operands]
    for mask in masks:
        if mask.dtype != np.bool_:
            raise ArgumentError(f"{symbol} takes bools, but got {mask.dtype}; a kernel can work on an integer's bits")
    return masks


def logical_not(x: Array) -> Array:
    return ops.equal(_masks("~", x)[0], False)


def logical_and(a: Operand, b: Operand, out: Array | None = None) -> Array:
    first, second = _masks("&", a, b)
    return ops.where(first, second, False, out=out)


def logical_or(a: Operand, b: Operand, out: Array | None = None) -> Array:
    first, second = _masks("|", a, b)
    return ops.where(first, True, second, out=out)
