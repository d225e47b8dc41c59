"""Packs: compiled shaders in one file, which run with no compiler. `Device.load` takes one."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Unpack

from . import _native, _shaders
from ._errors import ArgumentError
from ._shaders import Path
from ._values import whole_number

Backend = Literal["cuda", "vulkan"]


def _architecture(given: int | str) -> int:
    number = given.removeprefix("sm_") if isinstance(given, str) else given
    return whole_number(int(number) if str(number).isdecimal() else given, "an architecture", 1 << 32)


def _targets(backend: Backend | None, architectures: Sequence[int | str], checked: bool) -> _native.PackTargets:
    if backend not in (None, "cuda", "vulkan"):
        raise ArgumentError(f"backend is 'cuda' or 'vulkan', not {backend!r}")
    listed = [architectures] if isinstance(architectures, (int, str)) else architectures
    return _native.PackTargets(backend != "cuda", backend != "vulkan", list(map(_architecture, listed)), bool(checked))


def pack(
    shaders: Path | Sequence[Path],
    output: Path,
    *,
    entry: str | None = None,
    architectures: Sequence[int | str] = (),
    variants: Mapping[str, _shaders.Options] | None = None,
    backend: Backend | None = None,
    checked: bool = False,
    backward: bool = False,
    **options: Unpack[_shaders.Options],
) -> None:
    """Packs every entry point of the files, or only `entry`. Each variant has its own `defines` and `constants`.

    `architectures`, such as 90 or "sm_90", get cubins. `checked` and `backward` add the code for checked mode and for
    derivatives.
    """
    paths = [shaders] if isinstance(shaders, (str, os.PathLike)) else list(shaders)
    if any(own.keys() - {"defines", "constants"} for own in (variants or {}).values()):
        raise ArgumentError("a variant has only defines and constants")
    pipeline = _shaders.pipeline_options(entry, options)
    pipeline.backward = bool(backward)
    _native.pack(
        [_shaders.from_file(each, options) for each in paths],
        _targets(backend, architectures, checked),
        {name: _shaders.shader_options(own) for name, own in (variants or {}).items()},
        pipeline,
        output,
    )


@contextlib.contextmanager
def record_pack(output: Path, *, architectures: Sequence[int | str] = (), checked: bool = False) -> Iterator[None]:
    """Packs all that the process compiles in a `with` block, Ingot's own kernels too. Open the device inside it."""
    targets, path = _targets(None, architectures, checked), os.path.join(os.getcwd(), output)
    recorder = _native.PackRecorder()
    yield
    recorder.save(targets, path)


def use_pack(path: Path) -> None:
    """From now on, a compile that finds no compiler takes its code from this pack, and CUDA opens without NVRTC."""
    _native.use_pack(_shaders.from_file(path))
