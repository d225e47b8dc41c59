"""The exceptions, and the library's log."""

import builtins
import logging
import re


class Error(Exception):
    """The base of all of Ingot's exceptions. `code` is the name of the C++ error code."""

    code = "invalid_argument"


class ArgumentError(Error, ValueError, TypeError):
    """A call got something that it cannot take."""


class _InShader(Error):
    """`file` and `line` say where in a shader the cause is, if that is known."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        place = re.search(r"--> (.+?):(\d+):\d+", message) or re.search(r"([^\s\"(]+\.\w+):(\d+)", message)
        line = re.search(r"of an array at line (\d+)", message)
        self.file = place[1] if place else None
        self.line = int(place[2]) if place else int(line[1]) if line else None


class CompileError(_InShader):
    """A shader is wrong."""


class ShaderFault(_InShader):
    """Checked mode caught a bad index or handle. The device lives on."""


class UnsupportedError(_InShader):
    """The device, the machine or Ingot lacks something that was asked for."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or bindless slots ran out."""


class TimeoutError(Error, builtins.TimeoutError):
    """A wait ran out of time. The work goes on."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class DeviceError(Error):
    """The driver failed, or the device is lost."""


_BY_CODE: dict[str, type[Error]] = {
    "compile_failed": CompileError,
    "shader_fault": ShaderFault,
    "unsupported": UnsupportedError,
    "unavailable": UnsupportedError,
    "out_of_memory": OutOfMemoryError,
    "out_of_slots": OutOfMemoryError,
    "timeout": TimeoutError,
    "io_failed": FileError,
    "device_lost": DeviceError,
    "driver_failed": DeviceError,
}


def from_code(code: str, message: str) -> Error:
    error = _BY_CODE.get(code, ArgumentError)(message)
    error.code = code
    return error


def log(level: str, message: str) -> None:
    if level == "print":
        print(message)
    else:
        logging.getLogger("ingot").log(logging.ERROR if level == "error" else logging.WARNING, "%s", message)
