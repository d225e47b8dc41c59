"""NumPy's dtypes, and what they are to tensors and to shaders."""

import numbers
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._errors import ArgumentError

DType = np.dtype[Any]

bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
NUMBERS = (float, int, numbers.Real, np.bool_, bfloat16.type)

_NAMES: dict[str, DTypeLike] = {
    "boolean": np.bool_,
    "bf16": bfloat16,
    **{f"{kind}{8 * size}": f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)},
    **{f"f{8 * size}": f"f{size}" for size in (2, 4, 8)},
}
OF_SCALAR: dict[_native.ScalarType, DType] = {each: np.dtype(_NAMES[each.name]) for each in _native.ScalarType}
OF_TENSOR: dict[_native.DType, DType] = {each: np.dtype(_NAMES[each.name]) for each in _native.DType}
SCALARS = {dtype: scalar for scalar, dtype in OF_SCALAR.items()}
# An array of any other dtype is a tensor of bytes, with one more axis for the bytes of an element.
TENSOR_TYPES = {dtype: own for own, dtype in OF_TENSOR.items()}


def checked(given: DTypeLike) -> DType:
    """Returns the dtype in native byte order, if a shader can have it."""
    dtype: DType = np.dtype(given)
    dtype = dtype if dtype.isnative and dtype.names is None else dtype.newbyteorder("=")
    if dtype.base.names is not None and dtype.itemsize != 0:
        for name in dtype.base.names:
            checked(dtype.base[name])
    elif dtype.base not in SCALARS:
        raise ArgumentError(f"an array holds integers, real floats, bools or structs of those, but not {dtype}")
    return dtype


def stored(dtype: DType, shape: Sequence[int]) -> tuple[_native.DType, list[int]]:
    """Returns the type and the shape of the tensor that holds an array."""
    own = TENSOR_TYPES.get(dtype)
    return (own, list(shape)) if own is not None else (_native.DType.u8, [*shape, dtype.itemsize])


def dlpack_code(dtype: DType) -> int | None:
    return 4 if dtype == bfloat16 else {"i": 0, "u": 1, "f": 2, "b": 6}.get(dtype.kind)


def of_shader_type(types: Sequence[_native.DataType], position: int, stride: int = 0) -> DType:
    """A vector, a matrix or an array gives a dtype with a shape. Elements that are `stride` apart get their padding."""
    own = types[position]
    if own.kind == _native.TypeKind.structure:
        layout: Any = {
            "names": [field.name for field in own.fields],
            "formats": [of_shader_type(types, field.type) for field in own.fields],
            "offsets": [field.offset for field in own.fields],
            "itemsize": max(stride, own.size),
        }
        struct: DType = np.dtype(layout)
        return struct
    dtype = np.dtype(np.uint32) if own.kind == _native.TypeKind.handle else OF_SCALAR[own.scalar]
    if own.kind == _native.TypeKind.sequence:
        inner = of_shader_type(types, own.element, own.element_stride)
        dtype = np.dtype((inner.base, (own.count, *inner.shape)))
    if stride > dtype.itemsize and dtype.ndim <= 1:
        return np.dtype((dtype.base, (stride // dtype.base.itemsize,)))
    return dtype
