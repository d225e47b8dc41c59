"""NumPy's basic indexing, as arithmetic on shapes and strides."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from ._errors import ArgumentError

ShapeLike = SupportsIndex | Sequence[SupportsIndex]


def extents_of(shape: ShapeLike) -> list[int]:
    if isinstance(shape, Sequence) or getattr(shape, "ndim", 0) == 1:
        return [operator.index(each) for each in shape]  # type: ignore[union-attr]
    return [operator.index(shape)]


def checked_shape(shape: ShapeLike) -> list[int]:
    extents = extents_of(shape)
    if any(not 0 <= each < 1 << 63 for each in extents):
        raise ArgumentError(f"no array has the shape {tuple(extents)}")
    return extents


def axis_index(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ArgumentError(f"an array of {rank} axes has no axis {axis}")
    return axis % rank


def apply_key(key: Any, shape: Sequence[int], strides: Sequence[int]) -> tuple[list[int], list[int], int]:
    """Returns the shape and the strides of the view, and how far its first element is from the array's."""
    parts = list(key) if isinstance(key, tuple) else [key]
    spare = len(shape) - sum(part is not None and part is not ... for part in parts)
    gaps = [position for position, part in enumerate(parts) if part is ...]
    if spare < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of {len(shape)} axes")
    gap = gaps[0] if gaps else len(parts)
    parts[gap : gap + 1] = [slice(None)] * spare

    new_shape, new_strides, offset = [], [], 0
    axes = iter(zip(shape, strides))
    for part in parts:
        if part is None:
            new_shape.append(1)
            new_strides.append(1)
            continue
        extent, stride = next(axes)
        if isinstance(part, slice):
            taken = range(extent)[part]
            new_shape.append(len(taken))
            new_strides.append(stride * taken.step if len(taken) > 1 else stride)
            offset += stride * taken.start
        elif isinstance(part, bool) or not isinstance(part, SupportsIndex) or getattr(part, "ndim", 0) != 0:
            raise IndexError("an index is made of integers, slices, None and ..., or is a single array")
        elif -extent <= (index := operator.index(part)) < extent:
            offset += stride * (index % extent)
        else:
            raise IndexError(f"index {index} is outside an axis of {extent}")
    return new_shape, new_strides, offset
