"""Packs: compiled shaders in one file, which run with no compiler. `Device.load` takes one."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, Unpack

from . import _native, _shaders
from ._errors import ArgumentError
from ._shaders import Path

Backend = Literal["cuda", "vulkan"]


def _targets(backend: Backend | None, architectures: Sequence[int], checked: bool) -> _native.PackTargets:
    if backend not in (None, "cuda", "vulkan"):
        raise ArgumentError(f"backend is 'cuda' or 'vulkan', not {backend!r}")
    return _native.PackTargets(backend != "cuda", backend != "vulkan", list(architectures), bool(checked))


def pack(
    shaders: Path | Sequence[Path],
    output: Path,
    *,
    architectures: Sequence[int] = (),
    variants: Mapping[str, _shaders.Options] | None = None,
    backend: Backend | None = None,
    checked: bool = False,
    backward: bool = False,
    **options: Unpack[_shaders.Options],
) -> None:
    """Packs every entry point of the files. Each variant has its own `defines` and `constants`.

    `architectures`, such as 90, get cubins. `checked` and `backward` add the code for checked mode and for derivatives.
    """
    paths = [shaders] if isinstance(shaders, (str, os.PathLike)) else list(shaders)
    if os.path.exists(output) and any(os.path.exists(each) and os.path.samefile(each, output) for each in paths):
        raise ArgumentError(f"writing {output} would overwrite a shader")
    if any(own.keys() - {"defines", "constants"} for own in (variants or {}).values()):
        raise ArgumentError("a variant has only defines and constants")
    pipeline = _shaders.pipeline_options(None, options)
    pipeline.backward = bool(backward)
    _native.pack(
        [_shaders.from_file(each, options) for each in paths],
        _targets(backend, architectures, checked),
        {name: _shaders.shader_options(own) for name, own in (variants or {}).items()},
        pipeline,
        output,
    )


@contextlib.contextmanager
def record_pack(output: Path, *, architectures: Sequence[int] = (), checked: bool = False) -> Iterator[None]:
    """Packs all that the process compiles in a `with` block, Ingot's own kernels too. Open the device inside it."""
    recorder = _native.PackRecorder()
    yield
    recorder.save(_targets(None, architectures, checked), output)


def use_pack(path: Path) -> None:
    """From now on, a compile that finds no compiler takes its code from this pack, and CUDA opens without NVRTC."""
    _native.use_pack(_shaders.from_file(path))
