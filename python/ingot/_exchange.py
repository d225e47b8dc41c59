"""Arrays of other libraries, on the host and through DLPack."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _dtypes
from ._errors import ArgumentError, Error

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

_CPU, _CUDA, _PINNED, _VULKAN = 1, 2, 3, 7


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.generic)


def bytes_of(host: NDArray[Any]) -> NDArray[np.uint8]:
    """Returns a view of a contiguous array."""
    return host.reshape(-1).view(np.uint8)


def host_values(values: Any, dtype: _dtypes.DType) -> NDArray[Any]:
    try:
        return np.asarray(values, dtype)
    except (OverflowError, TypeError, ValueError) as error:
        raise ArgumentError(f"the values do not fit {dtype}: {error}") from error


def dlpack_device(device: Device) -> tuple[int, int]:
    return (_CUDA, device._now.ordinal) if device._now.ordinal >= 0 else (_VULKAN, device.adapter.index)


def on_host(array: Any) -> NDArray[Any] | None:
    """Returns NumPy's view of another library's array, or None if the array is on a GPU."""
    if isinstance(array, np.ndarray):
        return np.asarray(array)
    if array.__dlpack_device__()[0] not in (_CPU, _PINNED):
        return None
    try:
        return np.from_dlpack(array.detach() if getattr(array, "requires_grad", False) else array)
    except (BufferError, RuntimeError) as error:
        raise ArgumentError(f"NumPy cannot read the array: {error}") from error


def take(device: Device, array: Any) -> Array:
    """Shares the memory of another library's array on a GPU."""
    kind, number = array.__dlpack_device__()
    if kind != _CUDA or (kind, number) != dlpack_device(device):
        place = f"cuda:{number}" if kind == _CUDA else f"DLPack's device {number} of type {int(kind)}"
        raise ArgumentError(f"the array is on {place}, but the device is {device.name}")
    try:
        taken = device._now.take_directly(array) or device._now.take_capsule(_capsule_of(array, device._now.stream()))
    except (BufferError, RuntimeError) as error:
        raise ArgumentError(f"the array cannot be shared: {error}") from error
    tensor, is_read_only, integers = taken
    # JAX's arrays never change, but do not say so.
    is_read_only = is_read_only or type(array).__module__.startswith("jax")
    return device._wrap(tensor, np.dtype(integers) if integers else None, is_read_only)


def _capsule_of(array: Any, stream: int) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The producer is from before DLPack 1.0.
        return array.__dlpack__(stream=stream)


def give(
    array: Array,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    """Is `Array.__dlpack__`."""
    device = array.device
    if dl_device is not None and dl_device[0] == _CPU and copy is not False:
        return array.numpy().__dlpack__(max_version=max_version)
    own = dlpack_device(device)
    if own[0] != _CUDA or tuple(dl_device or own) != own:
        raise BufferError(f"an array on {device.name} is shared only on CUDA, and on its own GPU; numpy() copies it")
    if array.dtype.names is not None:
        raise BufferError("DLPack has no structs; view() gives the array another dtype")
    integers = None if array.dtype in _dtypes.TENSOR_TYPES else _dtypes.dlpack_code(array.dtype)
    # No stream, and the thread's own, are ordered by the default stream. -1 asks for no order.
    handle = 1 if stream in (None, 0, 2) else max(stream or 0, 0)
    is_versioned = max_version is not None and max_version[0] >= 1
    try:
        return device._now.give((array.copy() if copy else array)._tensor, handle, is_versioned, integers)
    except Error as error:
        raise BufferError(str(error)) from error


@dataclass
class _HostCopy:
    host: NDArray[Any]
    array: Array
    is_written: bool
    # Of the host's bytes when a recording took them.
    digest: int | None = None


class HostCopies:
    """The copies on a device that stand for arrays on the host, during a call or in a scheme."""

    def __init__(self, device: Device, watches: bool = False) -> None:
        self._device = device
        self._watches = watches
        self._copies: dict[tuple[object, ...], _HostCopy] = {}

    def add(self, host: NDArray[Any], writes: bool) -> Array:
        if writes and not host.flags.writeable:
            raise ArgumentError("the array is written, but it is read-only")
        key = (host.ctypes.data, host.shape, host.strides, host.dtype)
        copy = self._copies.get(key)
        if copy is None or (writes and not copy.is_written):
            for other in self._copies.values():
                if other is not copy and (writes or other.is_written) and np.may_share_memory(host, other.host):
                    raise ArgumentError("the array overlaps another array on the host, and one of the two is written")
        if copy is None:
            copy = self._copies[key] = _HostCopy(host, self._device._upload(host), writes)
            copy.digest = hash(host.tobytes()) if self._watches else None
        if writes:
            copy.host, copy.is_written = host, True
        return copy.array

    def have_changed(self) -> bool:
        """Whether an array has changed on the host since it was added. Only the first call looks at each array."""
        changed = [each.digest not in (None, hash(each.host.tobytes())) for each in self._copies.values()]
        for copy in self._copies.values():
            copy.digest = None
        return any(changed)

    def upload(self) -> None:
        for copy in self._copies.values():
            copy.array[...] = copy.host

    def download(self) -> None:
        for copy in self._copies.values():
            if copy.is_written:
                copy.array._read(copy.host)
