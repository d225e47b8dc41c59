"""Products, and the layers of a language model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from numpy.typing import DTypeLike

from . import _native
from ._operations import Call, Operand
from ._values import member_of

if TYPE_CHECKING:
    from ._array import Array


@dataclass(frozen=True, eq=False)
class Norm:
    """What follows a normalisation: each row is multiplied by `weight`, and `bias` is added."""

    weight: Array | None = None
    bias: Array | None = None
    epsilon: float = 1e-5

    def _native_for(self, call: Call) -> _native.Norm:
        return _native.Norm(call.maybe(self.weight), call.maybe(self.bias), self.epsilon)


def matmul(
    a: Operand, b: Operand, /, *, out: Array | None = None, dtype: DTypeLike | None = None, tf32: bool = False
) -> Array:
    """Returns `a @ b`. `tf32` lets cuBLASLt round inputs of float32."""
    call = Call([a, b], out, dtype, tf32)
    return call.result(call.native.matmul(call.tensor(a), call.tensor(b)))


def einsum(
    subscripts: str, *operands: Operand, out: Array | None = None, dtype: DTypeLike | None = None, tf32: bool = False
) -> Array:
    """Takes NumPy's subscripts, and operands of floats."""
    call = Call(operands, out, dtype, tf32)
    return call.result(call.native.einsum(subscripts, [call.tensor(each) for each in operands]))


def softmax(x: Array, /, axis: int = -1, *, out: Array | None = None) -> Array:
    call = Call([x], out)
    return call.result(call.native.softmax(call.tensor(x), axis))


def rms_norm(x: Array, /, norm: Norm | None = None, *, out: Array | None = None) -> Array:
    """Divides each row, along the last axis, by the root of its mean square."""
    call = Call([x], out)
    return call.result(call.native.normalize(call.tensor(x), (norm or Norm())._native_for(call), False))


def layer_norm(x: Array, /, norm: Norm | None = None, *, out: Array | None = None) -> Array:
    """Gives each row, along the last axis, a mean of 0 and a variance of 1."""
    call = Call([x], out)
    return call.result(call.native.normalize(call.tensor(x), (norm or Norm())._native_for(call), True))


def linear(
    x: Array,
    weights: Array,
    /,
    bias: Array | None = None,
    *,
    rms_norm: Norm | None = None,
    layer_norm: Norm | None = None,
    activation: Literal["none", "relu", "gelu", "silu", "sigmoid", "tanh"] = "none",
    gated: Array | None = None,
    residual: Array | None = None,
    out: Array | None = None,
    dtype: DTypeLike | None = None,
) -> Array:
    """Returns `activation(norm(x) @ weights.T + bias) * (norm(x) @ gated.T) + residual`, usually from one kernel."""
    call = Call([x, weights], out, dtype)
    steps = _native.Linear(
        rms_norm._native_for(call) if rms_norm else None,
        layer_norm._native_for(call) if layer_norm else None,
        call.maybe(bias),
        member_of(_native.Activation, activation, "activation"),
        call.maybe(gated),
        call.maybe(residual),
    )
    return call.result(call.native.linear(call.tensor(x), call.tensor(weights), steps))
