"""Tells the library where NVIDIA's wheels are."""

import importlib.util
import os
from pathlib import Path


def find_nvidia_wheels() -> None:
    """Adds the folders that hold NVRTC, cuBLASLt and NCCL to INGOT_LIBRARY_PATH, after any that the user has named."""
    package = importlib.util.find_spec("nvidia")
    roots = package.submodule_search_locations or [] if package else []
    found = [Path(root, part, "lib") for root in roots for part in ("cu13", "cuda_nvrtc", "cublas", "nccl")]
    folders = os.environ.get("INGOT_LIBRARY_PATH", "").split(":") + [str(each) for each in found if each.is_dir()]
    if joined := ":".join(dict.fromkeys(filter(None, folders))):
        os.environ["INGOT_LIBRARY_PATH"] = joined
