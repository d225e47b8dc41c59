"""Devices."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _dtypes, _exchange, _indexing, _native, _shaders, _texture
from ._array import Array
from ._errors import ArgumentError, Error, UnsupportedError
from ._indexing import ShapeLike
from ._kernel import Kernel
from ._scheme import Scheme
from ._texture import Texture
from ._values import Parameter, whole_number

_devices: weakref.WeakSet[Device] = weakref.WeakSet()


@atexit.register
def _close() -> None:
    # A device that is never destroyed must not be at work while its driver is unloaded.
    _native.close()
    for device in list(_devices):
        with contextlib.suppress(UnsupportedError):  # A forked child has no use of it.
            device._now.wait_idle()


@functools.cache
def _prepare_for_drivers() -> None:
    os.register_at_fork(after_in_child=_native.skip_exit_handlers)


def adapters() -> list[_native.Adapter]:
    """Lists the GPUs of every backend that opens."""
    _prepare_for_drivers()
    found = []
    for backend in _native.backend_names():
        with contextlib.suppress(Error):
            found += _native.adapters(backend)
    return found


class _Recording(threading.local):
    scheme: Scheme | None = None
    # The scheme, or the group in it, that calls go to.
    body: _native.Executor | None = None


class Device:
    """A GPU, on the backend that is named, or that INGOT_BACKEND names; otherwise on CUDA, else on Vulkan.

    Calls take effect in the order in which they are made. `checked` reports shaders' bad indices and handles.
    """

    def __init__(
        self, backend: str | None = None, index: int = 0, *, checked: bool = False, memory_budget: int = 0
    ) -> None:
        _prepare_for_drivers()
        index, memory_budget = whole_number(index, "index", 1 << 32), whole_number(memory_budget, "memory_budget")
        self._start(_native.open_device(backend or "", index, bool(checked), memory_budget))

    @classmethod
    def _around(cls, executor: _native.Executor) -> Device:
        device = cls.__new__(cls)
        device._start(executor)
        return device

    def _start(self, executor: _native.Executor) -> None:
        self._now = executor
        self._recording = _Recording()
        self.adapter = self._now.adapter
        self.backend = self.adapter.backend
        self.name = f"{self.backend}:{self.adapter.index}"
        _devices.add(self)

    def __repr__(self) -> str:
        return f"<Device {self.name} {self.adapter.name}>"

    @property
    def _executor(self) -> _native.Executor:
        return self._recording.body or self._now

    def _refuse_in_recording(self, what: str) -> None:
        if self._recording.scheme is not None:
            raise ArgumentError(f"{what} cannot be recorded; do it outside the `with device.record()` block")

    # Kernels

    def load(self, path: _shaders.Path, entry: str | None = None, **options: Unpack[_shaders.Options]) -> Kernel:
        """Compiles an entry point of a Slang file, or takes it from a pack. A file with several needs the name of one."""
        return Kernel(self, _shaders.from_file(path, options), _shaders.pipeline_options(entry, options))

    def compile(
        self,
        source: str | bytes,
        entry: str | None = None,
        *,
        path: _shaders.Path = "shader.slang",
        **options: Unpack[_shaders.Options],
    ) -> Kernel:
        """Does the same for source, or a pack's bytes. `path` names them in errors, and imports start beside it."""
        if isinstance(source, os.PathLike) or (
            isinstance(source, str) and source.endswith((".slang", ".ingot")) and "(" not in source
        ):
            raise ArgumentError(f"compile takes a shader's text, and {source!r} is a file's name; load takes a file")
        return Kernel(self, _shaders.from_text(source, path, options), _shaders.pipeline_options(entry, options))

    def reload(self) -> int:
        """Compiles the kernels whose files have changed, and returns how many. A bad edit leaves the old code."""
        return self._now.reload()

    def record(self, name: str = "", *, timing: bool = False, fusion: bool = True) -> Scheme:
        """Returns a scheme. In its `with` block, this thread's calls on the device are recorded and do not run."""
        return Scheme(self, name, bool(timing), bool(fusion))

    # Arrays

    def _wrap(self, tensor: _native.Tensor, dtype: _dtypes.DType | None = None, is_read_only: bool = False) -> Array:
        return Array(self, tensor, dtype, is_read_only)

    def _result(self, tensor: _native.Tensor, dtype: _dtypes.DType | None = None) -> Array:
        return self._as_result(Array(self, tensor, dtype))

    def _as_result(self, array: Array) -> Array:
        """Notes that a new array gets its values from the call that is being made."""
        if (scheme := self._recording.scheme) is not None:
            array._computed = scheme._has_run
        return array

    def _note_use(self, array: Any) -> None:
        if (scheme := self._recording.scheme) is not None:
            for block in scheme._open_blocks:
                block.note_use(array)

    def _note_input(self, array: Any) -> None:
        if self._recording.scheme is not None:
            self._note_use(array)
        elif isinstance(array, Array):
            array._check_computed()

    def _allocate(
        self, shape: ShapeLike, dtype: DTypeLike, make: Callable[[_native.DType, list[int]], _native.Tensor]
    ) -> Array:
        own = _dtypes.checked(dtype)
        return Array(self, make(*_dtypes.stored(own.base, [*_indexing.checked_shape(shape), *own.shape])), own.base)

    def _upload(self, host: NDArray[Any]) -> Array:
        packed = np.asarray(host, _dtypes.checked(host.dtype), order="C")
        return self._allocate(
            packed.shape,
            packed.dtype,
            lambda kind, extents: self._now.upload(kind, extents, _exchange.bytes_of(packed)),
        )

    def _on_gpu(self, data: Any) -> Array | NDArray[Any]:
        """Returns the data as an array of this device if it is on the GPU, and otherwise as NumPy's array."""
        if isinstance(data, Array):
            if data.device is not self:
                raise ArgumentError(
                    f"the array belongs to another Device, on {data.device.name}; device.array() copies it"
                )
            return data
        if isinstance(data, Parameter):
            raise ArgumentError("only a kernel takes a scheme's parameter; operations take an array of one element")
        host = _exchange.on_host(data) if _exchange.is_array(data) else np.asarray(data)
        return _exchange.take(self, data) if host is None else host

    def _operand(self, data: Any) -> Array:
        """A scheme reads an array on the host again at each replay."""
        self._note_input(data)
        if type(data) is Array and data._device is self:
            return data
        found, scheme = self._on_gpu(data), self._recording.scheme
        if isinstance(found, Array):
            return found
        return scheme._copies.add(found, False) if scheme and _exchange.is_array(data) else self._upload(found)

    def _output(self, data: Any, name: str = "out") -> Array:
        found = self._on_gpu(data)
        if not isinstance(found, Array):
            raise ArgumentError(f"{name} is written, and so must be an array on the device")
        found._check_writable(name)
        self._note_use(data)
        return found

    def array(self, data: Any, dtype: DTypeLike | None = None) -> Array:
        """Returns a copy of an array of any library, or of anything that NumPy makes an array of."""
        if isinstance(data, Array) and data.device is not self:
            data = data.numpy()
        if dtype is not None and not _exchange.is_array(data):
            listed = self._upload(_exchange.host_values(data, _dtypes.checked(dtype).base))
            return listed if self._recording.scheme is None else listed.copy()
        found = self._on_gpu(data)
        if not isinstance(found, Array) and self._recording.scheme is None:
            return self._upload(found if dtype is None else _exchange.host_values(found, _dtypes.checked(dtype).base))
        source = found if isinstance(found, Array) else self._operand(data)
        return source.copy() if dtype is None or source.dtype == np.dtype(dtype).base else source.astype(dtype)

    def asarray(self, data: Any) -> Array:
        """Shares the memory of another library's array on this GPU. Anything on the host is copied."""
        found = self._on_gpu(data)
        return found if isinstance(found, Array) else self.array(data)

    def empty(self, shape: ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        return self._allocate(shape, dtype, lambda kind, extents: self._now.allocate(kind, extents, False))

    def zeros(self, shape: ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        array = self._allocate(shape, dtype, lambda kind, extents: self._now.allocate(kind, extents, True))
        if self._recording.scheme is not None:
            self._executor.operation().fill(array._tensor, 0)
        return array

    def full(self, shape: ShapeLike, value: Any, dtype: DTypeLike = np.float32) -> Array:
        array = self.empty(shape, dtype)
        array.fill(value)
        return self._as_result(array)

    def load_safetensors(self, path: _shaders.Path) -> dict[str, Array]:
        """Loads a .safetensors file, the shards that an index names, or a folder that has either."""
        return {name: Array(self, tensor) for name, tensor in self._now.load_safetensors(path).items()}

    # Textures

    def texture(
        self,
        source: Any,
        format: str | None = None,
        *,
        dimensions: int | None = None,
        mip_levels: int = 1,
        layered: bool = False,
        cube: bool = False,
    ) -> Texture:
        """Returns a texture of zeros for a shape, such as `(height, width)`, or a copy of an array of texels.

        An array has two dimensions unless `dimensions` says otherwise, and its channels on one more axis. Layers and
        the faces of cubes come first in a shape. -1 levels go down to one texel.
        """
        return _texture.create(self, source, format, dimensions, mip_levels, bool(layered), bool(cube))

    def load_texture(self, path: _shaders.Path, *, srgb: bool = False) -> Texture:
        """Loads a PNG, JPEG or Radiance file. With `srgb`, shaders read linear values."""
        return _texture.load(self, path, srgb)

    # Waiting, and memory

    def synchronize(self, timeout: float | None = None) -> None:
        """Waits for all work so far, and raises any error that the GPU found. Reading an array waits by itself."""
        self._refuse_in_recording("waiting")
        self._now.synchronize(timeout)

    def memory(self) -> _native.MemoryUsage:
        return self._now.memory()

    def trim(self) -> None:
        """Gives the memory that is kept for later arrays and operations back to the driver."""
        self._now.trim()
