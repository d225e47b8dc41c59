"""Python's values as the bytes of a shader's values."""

import dataclasses
import enum
import numbers
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import numpy as np

from . import _dtypes, _native
from ._errors import ArgumentError

Member = TypeVar("Member", bound=enum.Enum)
Types = Sequence[_native.DataType]
# Takes the name, the type and the value of a part that has no bytes of its own, such as an array for a handle.
Defer = Callable[[str, int, Any], None]


def member_of(choices: type[Member], name: str, what: str) -> Member:
    if name not in choices.__members__:
        raise ArgumentError(f"{what} is one of {', '.join(map(repr, choices.__members__))}, not {name!r}")
    return choices[name]


def whole_number(value: Any, what: str, limit: int = 1 << 64) -> int:
    if not isinstance(value, numbers.Integral) or not 0 <= operator.index(value) < limit:
        raise ArgumentError(f"{what} must be a whole number from 0 to {limit - 1}, not {value!r}")
    return operator.index(value)


def fields_of(value: Any, name: str, expected: Sequence[str]) -> Mapping[str, Any]:
    """Returns the members of a dict, a dataclass, a named tuple or one of NumPy's records."""
    if isinstance(value, Mapping):
        fields = value
    elif dataclasses.is_dataclass(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, tuple) and hasattr(value, "_asdict"):
        fields = value._asdict()
    elif isinstance(value, (np.void, np.ndarray)) and value.dtype.names is not None and value.ndim == 0:
        fields = {each: np.asarray(value)[each] for each in value.dtype.names}
    else:
        raise ArgumentError(
            f'parameter "{name}" takes a dict or a dataclass of {", ".join(expected)}, but got {type(value).__name__}'
        )
    for each in fields:
        if each not in expected:
            raise ArgumentError(f'parameter "{name}" has no field {each!r}; it has {", ".join(expected)}')
    return fields


class Parameter:
    """A value that a scheme's kernels take, and that can change between replays. `Scheme.parameter` makes one."""

    def __init__(self, value: Any) -> None:
        self._value = value
        # For each type that takes the value: the types of its shader, its position there, a name and its bytes.
        self._uses: dict[tuple[int, int], tuple[Types, int, str, _native.SchemeParameter]] = {}

    def _refuse_test(self, *other: object) -> NoReturn:
        raise ArgumentError(
            "a parameter has no value while Python records; test it in a kernel, or use a flag and when()"
        )

    __bool__ = __eq__ = __ne__ = _refuse_test
    __hash__ = object.__hash__

    def _for(self, types: Types, position: int, name: str) -> _native.SchemeParameter:
        key = id(types), position
        if key not in self._uses:
            self._uses[key] = types, position, name, _native.SchemeParameter(encode(types, position, self._value, name))
        return self._uses[key][3]

    def _prepare(self, value: Any) -> Callable[[], None]:
        """Returns a function that sets the value, if every use can take the value."""
        encoded = [(use, encode(types, position, value, name)) for types, position, name, use in self._uses.values()]

        def apply() -> None:
            self._value = value
            for use, data in encoded:
                use.set(data)

        return apply


def encode(types: Types, position: int, value: Any, name: str, defer: Defer | None = None) -> bytes:
    data = bytearray(types[position].size)

    def store(position: int, value: Any, name: str, offset: int) -> None:
        own = types[position]
        is_resource = own.kind == _native.TypeKind.handle and not isinstance(value, (numbers.Integral, type(None)))
        if defer and (is_resource or isinstance(value, (Parameter, _native.Iteration))):
            defer(name, position, value)
        elif own.kind == _native.TypeKind.structure:
            fields = fields_of(value, name, [field.name for field in own.fields])
            for field in own.fields:
                if field.name not in fields:
                    raise ArgumentError(f'parameter "{name}.{field.name}" was given nothing')
                store(field.type, fields[field.name], f"{name}.{field.name}", offset + field.offset)
        elif own.kind == _native.TypeKind.sequence:
            for index, element in enumerate(_elements_of(types, own, value, name)):
                store(own.element, element, f"{name}[{index}]", offset + index * own.element_stride)
        else:
            data[offset : offset + own.size] = _number_bytes(own, value, name)

    store(position, value, name, 0)
    return bytes(data)


def _elements_of(types: Types, own: _native.DataType, value: Any, name: str) -> list[Any]:
    def listed(given: Any, count: int) -> list[Any]:
        is_sequence = isinstance(given, (list, tuple, range)) or (isinstance(given, np.ndarray) and given.ndim != 0)
        if not is_sequence or len(given) != count:
            got = f"{len(given)} elements" if is_sequence else type(given).__name__
            raise ArgumentError(f'parameter "{name}" is a {own.name}, and takes {count} elements, but got {got}')
        return list(given)

    if not own.is_column_major:
        return listed(value, own.count)
    return list(zip(*(listed(row, own.count) for row in listed(value, types[own.element].count))))


def _number_bytes(own: _native.DataType, value: Any, name: str) -> bytes:
    is_handle = own.kind == _native.TypeKind.handle
    number = value.value if isinstance(value, enum.Enum) else 0 if is_handle and value is None else value
    if isinstance(number, np.ndarray) and number.ndim == 0:
        number = number[()]
    if hasattr(number, "__dlpack__") and not isinstance(number, (np.ndarray, np.generic)):
        raise ArgumentError(
            f'parameter "{name}" is a {own.name}, which the host passes, but got an array; declare it as a '
            f"BufRO<{own.name}> to read it on the GPU, or wait for its value with item()"
        )
    if not isinstance(number, _dtypes.NUMBERS):
        raise ArgumentError(f'parameter "{name}" is a {own.name}, but got {type(value).__name__}')
    number = int(number) if isinstance(number, (numbers.Integral, np.bool_)) else float(number)
    bits = None
    if abs(number) < 1 << 1023 or isinstance(number, float):
        fitting = number if -(1 << 63) <= number < 1 << 64 else float(number)
        bits = _native.encode_number(fitting, _native.ScalarType.u32 if is_handle else own.scalar)
    if bits is None:
        raise ArgumentError(f'parameter "{name}" is a {own.name}, which cannot hold {value!r}')
    return bits.to_bytes(8, "little")[: own.size]
