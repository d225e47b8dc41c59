"""Textures and samplers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _dtypes, _exchange, _native, _shaders
from ._errors import ArgumentError
from ._values import member_of, whole_number

if TYPE_CHECKING:
    from ._array import Array
    from ._device import Device

Filter = Literal["nearest", "linear"]
Wrap = Literal["repeat", "mirror", "clamp", "border"]

# Reads the first layer as floats. A shader sees every format, also the packed and the compressed formats.
_PICTURE_SOURCE = """
[shader("compute")] [numthreads(8, 8, 1)]
void picture(uniform TEXTURE<TEXEL> source, uniform RWStructuredBuffer<float4> pixels, uniform uint2 size,
             uint3 id : SV_DispatchThreadID) {
    if (all(id.xy < size)) pixels[id.y * size.x + id.x] = float4(source.Load(POSITION));
}
"""


@dataclass(frozen=True)
class Sampler:
    """How a shader samples a texture. `wrap` is one mode for every axis, or one for each."""

    filter: Filter = "linear"
    wrap: Wrap | tuple[Wrap, ...] = "clamp"
    mip_filter: Filter | None = None
    border: Literal["transparent_black", "opaque_black", "opaque_white"] = "transparent_black"
    compare: Literal["never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"] = (
        "less_equal"
    )
    _handle: _native.Sampler = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        modes = [self.wrap] * 3 if isinstance(self.wrap, str) else [*self.wrap, "clamp", "clamp", "clamp"][:3]
        handle = _native.Sampler(
            member_of(_native.Filter, self.filter, "filter"),
            member_of(_native.Filter, self.mip_filter or self.filter, "mip_filter"),
            [member_of(_native.Wrap, mode, "wrap") for mode in modes],
            member_of(_native.BorderColor, self.border, "border"),
            member_of(_native.Compare, self.compare, "compare"),
        )
        object.__setattr__(self, "_handle", handle)


def texel_dtype(format: str) -> _dtypes.DType:
    """A packed texel is one uint32, and a compressed block is its bytes."""
    size, channels, block = _native.describe_format(format)
    if block != 1:
        return np.dtype((np.uint8, (size,)))
    if format.startswith(("rgb10", "rg11")):
        return np.dtype(np.uint32)
    kind = "f" if format.endswith("float") else "i" if format.endswith(("snorm", "sint")) else "u"
    return np.dtype((f"{kind}{size // channels}", (channels,) if channels != 1 else ()))


def format_for(array: Array, axes: int) -> str:
    """Returns the format whose texels the array holds. Small integers stand for fractions."""
    channels = {(): "r", (1,): "r", (2,): "rg", (4,): "rgba"}.get(array.shape[axes:])
    size, kind = array.dtype.itemsize, array.dtype.kind
    names = {"f": "float", "u": "uint" if size == 4 else "unorm", "i": "sint" if size == 4 else "snorm"}
    if channels is None or kind not in names or size == 8 or array.dtype == _dtypes.bfloat16:
        raise ArgumentError(
            f"a texture has 1, 2 or 4 channels of up to 32 bits, but the array is {array.shape} of {array.dtype}"
        )
    return f"{channels}{8 * size}_{names[kind]}"


class Texture:
    """A texture, or a view of one level. `Device.texture` makes one. Shapes end in the height and the width."""

    def __init__(self, device: Device, handle: _native.Texture) -> None:
        self.device = device
        self._handle = handle
        self._size, self.format, self._dimensions, self.mip_levels, self._layered, self._cube = handle.describe()
        width, height, depth = self._size
        own = (depth, height, width)[3 - self._dimensions :]
        self.shape: tuple[int, ...] = (depth, *own) if self._layered or self._cube else own

    def __repr__(self) -> str:
        return f"<Texture {self.shape} of {self.format} on {self.device.name}>"

    @property
    def handle(self) -> int:
        """What a shader's `BindlessTexture<T>` holds. It is good for as long as this very object lives."""
        return self._handle.handle()

    def mip(self, level: int) -> Texture:
        return Texture(self.device, self._handle.mip(whole_number(level, "the level", 1 << 32)))

    def _layout(self) -> tuple[tuple[int, ...], _dtypes.DType]:
        texel, block = texel_dtype(self.format), _native.describe_format(self.format)[2]
        blocks = (*self.shape[:-2], *(-(-each // block) for each in self.shape[-2:]))
        return (*blocks, *texel.shape), texel.base

    def write(self, texels: Any) -> None:
        """Replaces the first level with an array that has the shape and the dtype that `array` gives."""
        source = self.device._operand(texels)
        shape, dtype = self._layout()
        if source.dtype != dtype or source.shape not in (shape, (*shape, 1)):
            raise ArgumentError(f"{self!r} takes an array {shape} of {dtype}, but got {source.shape} of {source.dtype}")
        # A copy has to start at a whole texel.
        source = source if source.is_contiguous and source._tensor.offset == 0 else source.copy()
        self.device._executor.copy_texels(self._handle, source._tensor, True)

    def array(self) -> Array:
        """Returns a copy of the first level's texels, unconverted. Several channels are one more axis."""
        texels = self.device.empty(*self._layout())
        self.device._executor.copy_texels(self._handle, texels._tensor, False)
        return self.device._as_result(texels)

    def numpy(self) -> NDArray[Any]:
        return self.array().numpy()

    def clear(self, color: float | Sequence[float] = 0) -> None:
        """Sets every level to red, green, blue and alpha, as a shader would read them."""
        channels = np.atleast_1d(color).astype(float).tolist()
        if len(channels) not in (1, 4):
            raise ArgumentError(f"a colour is one number or four, not {len(channels)}")
        self.device._executor.clear_texture(self._handle, (channels * 4)[:4])

    def _picture(self, path: _shaders.Path | None) -> bytes:
        width, height, _ = self._size
        has_layers = self._layered or self._cube
        kind = "uint" if self.format.endswith("uint") else "int" if self.format.endswith("sint") else "float"
        position = ["id.x", "id.y", "0"][: self._dimensions] + ["0"] * (1 + has_layers)
        defines = {
            "TEXTURE": f"Texture{self._dimensions}D{'Array' if has_layers else ''}",
            "TEXEL": f"{kind}4",
            "POSITION": f"int{len(position)}({', '.join(position)})",
        }
        pixels = np.empty((height, width, 4), np.float32)
        self.device._refuse_in_recording("making a picture")
        self.device.compile(_PICTURE_SOURCE, defines=defines)(self, pixels, (width, height), threads=(width, height))
        channels = _native.describe_format(self.format)[1]
        pixels = pixels[..., : 3 if channels == 2 else channels].copy()
        if kind != "float":
            pixels /= 255 if "8_" in self.format else max(float(pixels.max()), 1)
        is_linear_file = path is not None and str(path).lower().endswith(".hdr")
        to_srgb = self.format.endswith("srgb") and not is_linear_file
        return _native.write_picture(_exchange.bytes_of(pixels), pixels.shape, to_srgb, path)

    def save(self, path: _shaders.Path) -> None:
        """Writes the first layer of the first level to a PNG, JPEG or Radiance file."""
        self._picture(path)

    def _repr_png_(self) -> bytes:
        return self._picture(None)


def create(
    device: Device, source: Any, format: str | None, dimensions: int | None, mip_levels: int, layered: bool, cube: bool
) -> Texture:
    """Is `Device.texture`."""
    has_layers = layered or cube
    texels = None
    if _exchange.is_array(source):
        axes = (dimensions or 2) + has_layers
        texels = device._operand(source)
        if texels.ndim not in (axes, axes + 1):
            raise ArgumentError(
                f"the texels need {axes} axes, and one more for channels, but have the shape {texels.shape}"
            )
        format = format or format_for(texels, axes)
        block = _native.describe_format(format)[2]
        shape = [*texels.shape[:axes][:-2], *(block * each for each in texels.shape[:axes][-2:])]
    else:
        shape = [whole_number(each, "a texture's size", 1 << 32) for each in np.atleast_1d(source).tolist()]
    own = shape[1:] if has_layers else shape
    if not 1 <= len(own) <= 3 - has_layers or len(own) != (dimensions or len(own)):
        raise ArgumentError(f"no such texture has the shape {tuple(shape)}")
    size = [*reversed(own), 1, 1][:3]
    size[2] = shape[0] if has_layers else size[2]
    levels = 0xFFFFFFFF if mip_levels == -1 else whole_number(mip_levels, "mip_levels", 1 << 32)
    texture = Texture(device, device._now.texture(size, format or "rgba8_unorm", len(own), levels, layered, cube))
    if texels is not None:
        texture.write(texels)
    elif device._recording.scheme is not None:
        texture.clear()
    return texture


def load(device: Device, path: _shaders.Path, srgb: bool) -> Texture:
    data, height, width, size = _native.read_picture(path)
    texels = np.frombuffer(data, {1: "u1", 2: "u2", 4: "f4"}[size]).reshape(height, width, 4)
    if srgb and size != 1:
        raise ArgumentError(f"{path} does not have 8 bits for each channel, as an sRGB texture does")
    return device.texture(texels, "rgba8_srgb" if srgb else None)
