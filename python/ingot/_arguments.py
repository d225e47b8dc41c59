"""Checks the arguments of one call of a kernel, and converts them for the native module."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _dtypes, _exchange, _native, _values
from ._array import Array
from ._errors import ArgumentError
from ._interface import Interface, Kind, Part
from ._texture import Sampler, Texture

if TYPE_CHECKING:
    from ._device import Device


class Arguments:
    def __init__(
        self, device: Device, interface: Interface, given: Mapping[str, Any], copies: _exchange.HostCopies
    ) -> None:
        self._device = device
        self._interface = interface
        self._copies = copies
        self.bound: list[tuple[str, Any]] = []
        for name, part in interface.parts.items():
            self._add(part, given.get(name))
        threads, groups = given.get(interface.threads), given.get(interface.groups)
        if (threads is None) == (groups is None):
            raise ArgumentError(
                f"{interface.entry} needs its size, as either {interface.threads}= or {interface.groups}="
            )
        self.in_groups = threads is None
        self.size = self._size(interface.groups, groups) if self.in_groups else self._size(interface.threads, threads)

    def _size(self, name: str, size: Any) -> Any:
        if _exchange.is_array(size) and (isinstance(size, Array) or _exchange.on_host(size) is None):
            counts = self._array(name, size, np.dtype(np.uint32), False)
            if counts.size not in ((3,) if self.in_groups else (1, 2, 3)):
                raise ArgumentError(f"an array for {name} holds {'three' if self.in_groups else 'one to three'} counts")
            return counts._tensor
        size = size.tolist() if hasattr(size, "tolist") else size
        axes = list(size) if isinstance(size, (tuple, list)) else [size]
        if not 1 <= len(axes) <= 3:
            raise ArgumentError(f"{name} takes one to three numbers, but got {len(axes)}")
        return [_values.whole_number(each, name) for each in axes] + [1] * (3 - len(axes))

    def _add(self, part: Part, value: Any) -> None:
        own = part.parameter
        if value is None:
            if part.is_required:
                raise ArgumentError(f'parameter "{part.name}" of {self._interface.entry} was given nothing')
        elif own is None:
            self._add_members(part, value)
        elif own.table_length:
            for index, element in enumerate(self._listed(part.name, value)):
                first, sampler = element if isinstance(element, tuple) else (element, None)
                self._add_resource(f"{part.name}[{index}]", own.kind, first)
                if sampler is not None:
                    self._add_resource(f"{part.name}[{index}].sampler", Kind.sampler, sampler)
        elif part.members:
            # A combined sampler, or a buffer with a counter.
            first, second = self._pair(part.name, value)
            self._add_whole(part, own, first)
            self._add(next(iter(part.members.values())), second)
        else:
            self._add_whole(part, own, value)

    @staticmethod
    def _listed(name: str, value: Any) -> list[Any]:
        if not isinstance(value, (list, tuple)):
            raise ArgumentError(f'parameter "{name}" takes a list, but got {type(value).__name__}')
        return list(value)

    @staticmethod
    def _pair(name: str, value: Any) -> tuple[Any, Any]:
        if isinstance(value, tuple) and len(value) != 2:
            raise ArgumentError(f'parameter "{name}" takes a pair, but got {len(value)} elements')
        return value if isinstance(value, tuple) else (value, None)

    def _add_members(self, part: Part, value: Any) -> None:
        if part.has_gradients and (isinstance(value, tuple) or _exchange.is_array(value)):
            value = dict(zip(part.members, self._pair(part.name, value)))
        elif "0" in part.members:
            if len(self._listed(part.name, value)) != len(part.members):
                raise ArgumentError(f'parameter "{part.name}" takes {len(part.members)} elements, but got {len(value)}')
            value = dict(zip(part.members, value))
        fields = _values.fields_of(value, part.name, list(part.members))
        for name, member in part.members.items():
            self._add(member, fields.get(name))

    def _add_whole(self, part: Part, own: _native.Parameter, value: Any) -> None:
        if own.kind in (Kind.texture, Kind.sampler):
            self._add_resource(part.name, own.kind, value)
        elif own.kind in (Kind.buffer, Kind.byte_buffer):
            self.bound.append((part.name, self._array(part.name, value, part.dtype, own.writes and own.used)._tensor))
        elif own.kind == Kind.broadcast and _exchange.is_array(value) and not isinstance(value, np.ndarray):
            dtype = self._interface.element_dtype(own.type)
            self.bound.append((part.name, self._array(part.name, value, dtype, False)._tensor))
        else:
            # The bytes go first, and then the parts that replace some of them.
            position = len(self.bound)
            data = _values.encode(self._interface.types, own.type, value, part.name, self._add_inner)
            if all(name != part.name for name, _ in self.bound[position:]):
                self.bound.insert(position, (part.name, _native.Encoded(data)))

    def _add_inner(self, name: str, position: int, value: Any) -> None:
        own = self._interface.types[position]
        if isinstance(value, _values.Parameter):
            self.bound.append((name, value._for(self._interface.types, position, name)))
        elif isinstance(value, _native.Iteration):
            self.bound.append((name, value))
        elif own.dimensions:
            self._add_resource(name, Kind.texture, value)
        else:
            dtype = self._interface.element_dtype(own.element)
            self.bound.append((name, self._array(name, value, dtype, own.writes)._tensor))

    def _add_resource(self, name: str, kind: _native.ParameterKind, value: Any) -> None:
        wanted = Texture if kind == Kind.texture else Sampler
        if not isinstance(value, (Texture, Sampler)) or not isinstance(value, wanted):
            raise ArgumentError(f'parameter "{name}" takes an ingot.{wanted.__name__}, but got {type(value).__name__}')
        if isinstance(value, Texture) and value.device is not self._device:
            raise ArgumentError(f'parameter "{name}": the texture belongs to another Device')
        self.bound.append((name, value._handle))

    def _array(self, name: str, value: Any, element: _dtypes.DType | None, writes: bool) -> Array:
        try:
            if not _exchange.is_array(value):
                raise ArgumentError(f"it takes an array, but got {type(value).__name__}")
            host = None if isinstance(value, Array) else _exchange.on_host(value)
            if host is not None:
                _check_fit(host.dtype, host.shape, host.flags.c_contiguous, element)
                self._device._note_use(value)
                return self._copies.add(host, writes)
            array = self._device._operand(value)
            _check_fit(array.dtype, array.shape, array.is_contiguous, element)
            if writes:
                array._check_writable()
            return array
        except ArgumentError as error:
            error.args = (f'parameter "{name}" of {self._interface.entry}: {error}',)
            raise


def _check_fit(
    dtype: _dtypes.DType, shape: tuple[int, ...], is_contiguous: bool, element: _dtypes.DType | None
) -> None:
    if (element is not None and dtype != element.base) or not dtype.isnative:
        raise ArgumentError(
            f"it takes an array of {'native byte order' if element is None else element.base}, but got {dtype}"
        )
    if element is not None and element.shape and shape[-element.ndim :] != element.shape:
        raise ArgumentError(f"it takes an array whose shape ends in {element.shape}, but got the shape {shape}")
    if not is_contiguous:
        raise ArgumentError("it takes a contiguous array, in row-major order; copy the view first")
