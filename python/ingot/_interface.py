"""What a kernel takes, as Python sees it."""

from __future__ import annotations

import inspect
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _dtypes, _native
from ._errors import ArgumentError

Kind = _native.ParameterKind


@dataclass
class Part:
    """An argument, or a member of one. Reflection splits a struct or an array that holds resources into such parts."""

    name: str
    parameter: _native.Parameter | None = None
    position: int | None = None
    # That of a buffer's element.
    dtype: _dtypes.DType | None = None
    members: dict[str, Part] = field(default_factory=dict)

    @property
    def is_required(self) -> bool:
        own = self.parameter is not None and self.parameter.used
        return own or any(member.is_required for member in self.members.values())

    @property
    def has_gradients(self) -> bool:
        """Whether it is a `DiffInput` or a `DiffOutput`."""
        return list(self.members) == ["values", "gradients"]


class Interface:
    def __init__(self, reflection: _native.Reflection) -> None:
        self.entry = reflection.entry
        self.group_size = tuple(reflection.group_size)
        self.types = reflection.types
        self.parameters = reflection.parameters
        # The entry point's own arguments come first.
        self.parts: dict[str, Part] = {}
        for position, parameter in sorted(enumerate(self.parameters), key=lambda each: each[1].is_global):
            if "[]" not in parameter.name:
                self._add(position, parameter)
        self.threads, self.groups = (self._free_name(name) for name in ("threads", "groups"))

    def _add(self, position: int, parameter: _native.Parameter) -> None:
        members = self.parts
        for step in re.finditer(r"([^.\[\]]+)\]?", parameter.name):
            key = step[1] + "_" if members is self.parts and keyword.iskeyword(step[1]) else step[1]
            part = members.setdefault(key, Part(parameter.name[: step.end()]))
            members = part.members
        part.parameter, part.position = parameter, position
        if parameter.kind == Kind.buffer:
            part.dtype = self.element_dtype(parameter.type)

    def _free_name(self, name: str) -> str:
        return self._free_name(name + "_") if name in self.parts else name

    def element_dtype(self, position: int) -> _dtypes.DType:
        return _dtypes.of_shader_type(self.types, position, self.types[position].stride)

    def sort(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the arguments by name. The fields of a constant buffer can be named by themselves."""
        if len(positional) > len(self.parts):
            raise ArgumentError(f"{self.entry} takes {len(self.parts)} arguments, but got {len(positional)}")
        given = dict(zip(self.parts, positional))
        blocks: dict[str, dict[str, Any]] = {}
        for name, value in named.items():
            if name in given:
                raise ArgumentError(f'{self.entry} got parameter "{name}" twice')
            if name in self.parts or name in (self.threads, self.groups):
                given[name] = value
            else:
                blocks.setdefault(self._block_with(name), {})[name] = value
        if twice := blocks.keys() & given.keys():
            raise ArgumentError(f'{self.entry} got parameter "{twice.pop()}" both whole and by its fields')
        return given | blocks

    def _block_with(self, name: str) -> str:
        for key, part in self.parts.items():
            own = part.parameter
            is_block = own and own.kind == Kind.broadcast and own.is_global
            if own and is_block and any(each.name == name for each in self.types[own.type].fields):
                return key
        raise ArgumentError(f'{self.entry} has no parameter "{name}"; it has {", ".join(self.parts) or "none"}')

    def slots(self) -> list[_native.Slot]:
        """Returns what the native module needs to take the simple calls by itself."""
        slots = []
        for name, part in self.parts.items():
            position = None if part.members else part.position
            if part.dtype is None:
                slots.append(_native.Slot(name, position, part.is_required, None, [], None, 0))
                continue
            base = part.dtype.base
            code = _dtypes.dlpack_code(base) if base in _dtypes.TENSOR_TYPES else None
            tail = _dtypes.stored(base, part.dtype.shape)[1]
            slots.append(_native.Slot(name, position, part.is_required, base, tail, code, 8 * base.itemsize % 256))
        return slots

    def describe(self, part: Part) -> str:
        own = part.parameter
        if own is None:
            return "{" + ", ".join(f"{key}: {self.describe(each)}" for key, each in part.members.items()) + "}"
        name, use = self.types[own.type].name, "read and written" if own.writes else "read"
        if part.dtype is not None:
            shape = f" of shape (..., {', '.join(map(str, part.dtype.shape))})" if part.dtype.shape else ""
            return f"an array of {name if part.dtype.base.names else part.dtype.base}{shape}, {use}"
        if fields := self.types[own.type].fields:
            name += " {" + ", ".join(f"{each.name}: {self.types[each.type].name}" for each in fields) + "}"
        others = {
            Kind.byte_buffer: f"any array, {use} as bytes",
            Kind.texture: f"a Texture of {name}, {use}",
            Kind.sampler: "a Sampler",
        }
        return ("a list, each " if own.table_length else "") + others.get(own.kind, name)

    def documentation(self) -> str:
        lines = [
            f"{self.entry}{self.signature()}",
            "",
            f"A kernel with groups of {' x '.join(map(str, self.group_size))} threads.",
            "",
        ]
        lines += [
            f"{name}: {self.describe(part)}{'' if part.is_required else ' (unused)'}"
            for name, part in self.parts.items()
        ]
        lines.append(f"{self.threads} or {self.groups}: one to three numbers, or an array of uint32 that holds them")
        return "\n".join(lines)

    def signature(self) -> inspect.Signature:
        Argument = inspect.Parameter
        names = [name for name in self.parts if name.isidentifier()]
        last_required = max((index for index, name in enumerate(names) if self.parts[name].is_required), default=-1)
        arguments = [
            Argument(name, Argument.POSITIONAL_OR_KEYWORD, default=Argument.empty if index <= last_required else None)
            for index, name in enumerate(names)
        ]
        sizes = [Argument(name, Argument.KEYWORD_ONLY, default=None) for name in (self.threads, self.groups)]
        return inspect.Signature(arguments + sizes)
