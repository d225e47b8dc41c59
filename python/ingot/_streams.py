"""What the native module asks about other libraries' CUDA streams."""

import sys
from collections.abc import Callable
from typing import Any


def getter_of(library: str) -> Callable[[int], tuple[int, object]] | type | bool | None:
    """Says how to find an imported library's current stream.

    The result is a function from a GPU's number to the stream and its owner, or a type whose DLPack functions tell the
    stream. It is None if the library has no CUDA, and False while the library is still being imported.
    """
    module = sys.modules.get(library)
    if module is None or getattr(module.__spec__, "_initializing", False):
        return False
    if library == "cupy":
        return lambda gpu: _with_pointer(module.cuda.get_current_stream(gpu))
    if not module.cuda.is_available():
        return None
    if hasattr(module.Tensor, "__dlpack_c_exchange_api__"):
        tensor: type = module.Tensor
        return tensor
    return lambda gpu: (module.cuda.current_stream(gpu).cuda_stream, None)


def _with_pointer(stream: Any) -> tuple[int, object]:
    return stream.ptr, stream


def note_use(array: Any) -> None:
    """Keeps PyTorch's allocator from reusing a tensor's memory before the current stream is done with it."""
    if hasattr(array, "record_stream"):
        array.record_stream(sys.modules["torch"].cuda.current_stream(array.device))
