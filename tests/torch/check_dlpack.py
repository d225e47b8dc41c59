"""Checks Ingot's DLPack exchange against PyTorch, on the host and on CUDA.

Usage: python3 tests/torch/check_dlpack.py build/lib/libingot-dlpack-bridge.so
"""

import ctypes
import itertools
import sys

import torch

NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
# A capsule keeps a pointer to its name, so these must last.
USED_NAMES = {versioned: b"used_" + name for versioned, name in NAMES.items()}
FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
OTHERS = [torch.int32, torch.int64, torch.uint32, torch.uint8, torch.bool]


def declare(function, result, *arguments):
    function.restype = result
    function.argtypes = arguments
    return function


pointer, flag, text, capsule = ctypes.c_void_p, ctypes.c_bool, ctypes.c_char_p, ctypes.py_object
get_pointer = declare(ctypes.pythonapi.PyCapsule_GetPointer, pointer, capsule, text)
set_name = declare(ctypes.pythonapi.PyCapsule_SetName, ctypes.c_int, capsule, text)
new_capsule = declare(ctypes.pythonapi.PyCapsule_New, capsule, pointer, text, pointer)
bridge = ctypes.CDLL(sys.argv[1])
mark = declare(bridge.bridge_mark, pointer, pointer, flag, flag)
matmul = declare(bridge.bridge_matmul, pointer, pointer, pointer, flag, flag)
live_bytes = declare(bridge.bridge_live_bytes, ctypes.c_uint64)


def through(function, versioned, *tensors):
    torch.cuda.synchronize()
    managed = []
    for tensor in tensors:
        given = tensor.__dlpack__(max_version=(1, 0)) if versioned else tensor.__dlpack__()
        managed.append(get_pointer(given, NAMES[versioned]))
        set_name(given, USED_NAMES[versioned])
    return torch.from_dlpack(new_capsule(function(*managed, tensors[0].is_cuda, versioned), NAMES[versioned], None))


def check_sharing(device, versioned, dtype):
    whole = torch.zeros(6, 7).to(dtype).to(device)
    view = whole[1:, 1::2].T
    back = through(mark, versioned, view)
    assert (back.data_ptr(), back.stride(), back.shape) == (view.data_ptr(), view.stride(), view.shape)
    assert (back.dtype, back.device) == (dtype, view.device)
    expected = torch.zeros(6, 7)
    expected[1:, 1] = 1
    assert torch.equal(whole.cpu().float(), expected)


def check_product(device, versioned, dtype):
    a = torch.randn(3, 41, 66, device=device).to(dtype)[:, :, 1:].transpose(1, 2)
    b = torch.randn(41, 29, device=device).to(dtype)
    product = through(matmul, versioned, a, b)
    assert (live_bytes() > 0) == (device == "cuda")
    tolerance = 100 * torch.finfo(dtype).eps if dtype.itemsize > 2 else torch.finfo(dtype).eps
    torch.testing.assert_close(product.double(), a.double() @ b.double(), rtol=tolerance, atol=tolerance)


def main():
    torch.manual_seed(0)
    cases = list(itertools.product(["cpu", "cuda"], [True, False]))
    for (device, versioned), dtype in itertools.product(cases, FLOATS + OTHERS):
        check_sharing(device, versioned, dtype)
    assert live_bytes() == 0
    assert torch.cuda.memory_allocated() == 0, "Ingot has not called all of PyTorch's deleters"
    for (device, versioned), dtype in itertools.product(cases, FLOATS):
        check_product(device, versioned, dtype)
    assert live_bytes() == 0, "PyTorch has dropped the products, but Ingot still has them"
    print(f"DLPack agrees with PyTorch {torch.__version__} on {torch.cuda.get_device_name()}")


main()
