"""Sources, and the options that they are compiled with."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, TypedDict

from . import _native
from ._errors import ArgumentError
from ._operations import number_of
from ._values import member_of

Path = str | os.PathLike[str]


class Options(TypedDict, total=False):
    defines: Mapping[str, object]
    constants: Mapping[str, float]
    include: Sequence[Path]
    layout: Literal["c", "std430"]
    matrix_layout: Literal["row", "column"]
    float_mode: Literal["standard", "unfused", "fast"]
    bounds_checks: bool
    resident_groups: int
    variant: str


def shader_options(options: Options) -> _native.ShaderOptions:
    if unknown := options.keys() - Options.__optional_keys__:
        raise ArgumentError(f"there is no option {unknown.pop()!r}; there are {', '.join(Options.__annotations__)}")
    include = options.get("include", [])
    return _native.shader_options(
        [include] if isinstance(include, (str, os.PathLike)) else list(include),
        {
            name: str(int(value) if isinstance(value, bool) else value)
            for name, value in options.get("defines", {}).items()
        },
        {str(name): number_of(value) for name, value in options.get("constants", {}).items()},
        member_of(_native.DataLayout, options.get("layout", "c"), "layout"),
        member_of(_native.MatrixLayout, options.get("matrix_layout", "row"), "matrix_layout"),
    )


def from_file(path: Path, options: Options | None = None) -> _native.Shader:
    return _native.read_shader(path, shader_options(options or {}))


def from_text(source: str | bytes, path: Path = "shader.slang", options: Options | None = None) -> _native.Shader:
    return _native.shader(
        source.encode() if isinstance(source, str) else bytes(source), path, shader_options(options or {})
    )


def pipeline_options(entry: str | None, options: Options) -> _native.PipelineOptions:
    made = _native.PipelineOptions()
    made.entry = entry or ""
    made.float_mode = member_of(_native.FloatMode, options.get("float_mode", "standard"), "float_mode")
    made.bounds_checks = bool(options.get("bounds_checks", True))
    made.resident_groups = options.get("resident_groups", 0)
    made.variant = options.get("variant", "")
    return made
