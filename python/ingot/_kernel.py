"""Compiled entry points, which are called as functions."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from . import _dtypes, _native
from ._arguments import Arguments
from ._array import Array
from ._errors import ArgumentError
from ._exchange import HostCopies
from ._interface import Interface

if TYPE_CHECKING:
    from ._device import Device


class Kernel(_native.Launcher):
    """A shader's entry point. `Device.load` and `Device.compile` make one, and `help` on it lists its parameters.

    A call takes the arguments by position or by name, and the size as `threads` or `groups`. It does not wait, unless
    the kernel writes an array that is on the host.
    """

    def __init__(self, device: Device, shader: _native.Shader, options: _native.PipelineOptions) -> None:
        self._pipeline = device._now.compile(shader, options)
        super().__init__(device._now, self._pipeline, Array)
        self.device = device
        self._shader = shader
        self._options = options
        self._reflect()

    def _reflect(self) -> None:
        self._known = interface = Interface(self._pipeline.reflection())
        self.__name__ = interface.entry
        self.__doc__ = interface.documentation()
        self.__signature__ = interface.signature()
        self._describe(interface.slots(), interface.threads, interface.groups)

    @property
    def _interface(self) -> Interface:
        if not self._is_current():
            self._reflect()
        return self._known

    if TYPE_CHECKING:

        def __call__(self, /, *positional: Any, **named: Any) -> None: ...

    def _call(self, /, *positional: Any, **named: Any) -> None:
        """Takes each call that the native module does not take by itself."""
        interface, scheme = self._interface, self.device._recording.scheme
        copies = HostCopies(self.device) if scheme is None else scheme._copies
        arguments = Arguments(self.device, interface, interface.sort(positional, named), copies)
        self.device._executor.dispatch(self._pipeline, arguments.bound, arguments.size, arguments.in_groups)
        if scheme is None:
            copies.download()

    @property
    def group_size(self) -> tuple[int, ...]:
        return self._interface.group_size

    def dtype(self, name: str) -> _dtypes.DType:
        """Returns NumPy's dtype for a struct that the kernel takes, or for the elements of a buffer parameter."""
        interface = self._interface
        structs = {each.name: position for position, each in enumerate(interface.types) if each.fields}
        # A struct can have another layout in a constant buffer.
        buffers = [each for each in interface.parameters if each.kind == _native.ParameterKind.buffer]
        known = structs | {
            interface.types[each.type].name: each.type for each in buffers if interface.types[each.type].fields
        }
        known |= {each.name: each.type for each in buffers}
        if name not in known:
            raise ArgumentError(
                f"{interface.entry} has no struct or buffer {name!r}; it has {', '.join(known) or 'none'}"
            )
        return interface.element_dtype(known[name])

    @functools.cached_property
    def backward(self) -> Kernel:
        """The derivative of a `[Differentiable]` kernel.

        It takes the same arguments, with a pair of values and gradients for each `DiffInput` and `DiffOutput`. It adds
        to the inputs' gradients, zeroes the outputs' gradients, and writes the outputs again.
        """
        options = _native.PipelineOptions(self._options)
        options.backward = True
        return Kernel(self.device, self._shader, options)

    def __repr__(self) -> str:
        return f"<Kernel {self.__name__}{self.__signature__}>"
