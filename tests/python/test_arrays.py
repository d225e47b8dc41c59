import copy
import json

import ingot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

RECORD = np.dtype([("a", "f4"), ("b", "u1", 3)], align=True)
DTYPES = [*"?bBhHiIlLefd", ingot.bfloat16, RECORD]
KEYS = np.s_[
    1, -1, 1:, ::-1, 5:9, 2:0:-1, ..., None, (), (1, 2, 3), (..., 0), (None, 1, None, ...), (0, slice(None, None, -2))
]


def numbered(dtype, *shape):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_views_follow_numpy(device, dtype):
    host = numbered(dtype, 3, 4, 5)
    array = device.array(host)
    assert (array.shape, array.dtype, array.nbytes, len(array)) == (host.shape, host.dtype, host.nbytes, 3)
    for key in KEYS:
        assert array[key].shape == host[key].shape
        assert_array_equal(array[key].numpy(), host[key])
    assert_array_equal(array.T.reshape(-1, 6).numpy(), host.T.reshape(-1, 6))
    assert_array_equal(array.transpose(1, 0, -1).numpy(), host.transpose(1, 0, -1))
    assert_array_equal(array[[2, 0, -1]].numpy(), host[[2, 0, -1]])
    assert_array_equal(ingot.concatenate([array, array[:, :1]], -2).numpy(), np.concatenate([host, host[:, :1]], -2))
    for each in (host, array):
        each[1:] = each[:-1]
        each[0, ::2] = numbered(dtype, 5)
        each[[2]] = each[:1, ::-1]
    assert_array_equal(array.numpy(), host)


def test_arrays_as_users_have_them(device):
    host = numbered("f4", 3, 4)
    for given in (host.astype(">f4"), np.asfortranarray(host), host[::-1, ::2], host[0, 0], host[:0], host.tolist()):
        assert_array_equal(device.array(given), given)
    assert device.array([1, 2], np.float32).dtype == np.float32
    assert device.zeros(2, np.dtype((np.int16, 3))).shape == (2, 3)
    for wrong in (["a"], [1j], np.array([None])):
        with pytest.raises(ingot.ArgumentError, match="holds integers"):
            device.array(wrong)
    with pytest.raises(ingot.ArgumentError, match="shape"):
        device.zeros(-1)
    with pytest.raises((ingot.OutOfMemoryError, ingot.ArgumentError)):
        device.zeros(1 << 50)


def test_copies_are_apart_and_views_are_not(device):
    array = device.full(4, 1)
    view, others = array[1:3], [array.copy(), copy.copy(array), copy.deepcopy(array), device.array(array)]
    view += 1
    assert array.tolist() == [1, 2, 2, 1]
    assert all(each.tolist() == [1] * 4 for each in others)
    assert device.asarray(array) is array
    del array
    assert view.view(np.uint32).tolist() == [0x40000000] * 2
    assert view.view(np.uint16).tolist() == [0, 0x4000] * 2


def test_wrong_indices(device):
    array = device.zeros((2, 3))
    for key in (2, -3, (0, 0, 0), (..., ...), 1.0, True, "a", (0, [1])):
        with pytest.raises(IndexError):
            array[key]
    with pytest.raises(ingot.ArgumentError):
        array.reshape(4, -1)
    with pytest.raises(ingot.ArgumentError):
        bool(array)
    assert array.__eq__(None) is NotImplemented


def test_operators(device):
    a, b = (np.random.default_rng(seed).random((5, 5), np.float32) + 1 for seed in (1, 2))
    formulas = [
        lambda x, y: (x + y) * (2 - x) / y - 1 / -x + abs(y) * 0.5,
        lambda x, y: x @ y.T + b @ x + x[0] * a,
        lambda x, y: x.sum(0) + y.max(-1, keepdims=True) - x.min(),
        lambda x, y: (x < y).sum() + (x >= 1.5).sum() + (x == x[0]).sum() + x.argmax() + y.argmin(0),
        lambda x, y: x[x > y],
    ]
    for formula in formulas:
        result = formula(device.array(a), device.array(b))
        assert isinstance(result, ingot.Array)
        assert_allclose(result, formula(a, b), 2e-5, 1e-6)
    assert (device.array([1, 3]) / 2).tolist() == [0.5, 1.5]
    masked = device.array(a)
    masked[masked > 1.5] = 0
    assert_array_equal(masked, np.where(a > 1.5, 0, a))
    with pytest.raises(ingot.ArgumentError, match="int16"):
        device.zeros(2, np.int16) + 1
    with pytest.raises(ingot.ArgumentError, match="ingot.Array"):
        ingot.exp(a)
    with pytest.raises(ingot.ArgumentError, match="out"):
        ingot.exp(masked, out=a)


def test_functions_and_layers(device):
    x, w, g = (np.random.default_rng(seed).random((4, 8), np.float32) for seed in range(3))
    on_device = device.array(x)
    for name in ("sqrt", "exp", "log", "sin", "cos", "tanh", "floor", "ceil", "negative"):
        assert_allclose(getattr(ingot, name)(on_device), getattr(np, name)(x), 1e-3, 1e-5)
    assert_allclose(ingot.softmax(on_device), np.exp(x) / np.exp(x).sum(-1, keepdims=True), 1e-4)
    assert_allclose(ingot.einsum("ij,kj->k", on_device, w), np.einsum("ij,kj->k", x, w), 1e-5)
    assert_array_equal(ingot.where(on_device > 0.5, on_device, 0), np.where(x > 0.5, x, 0))
    assert_allclose(
        ingot.layer_norm(on_device), (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5), 1e-3, 1e-5
    )
    normal = x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * g[0]
    norm = ingot.Norm(device.array(g[0]))
    assert_allclose(ingot.rms_norm(on_device, norm), normal, 1e-4)
    fused = ingot.linear(on_device, w, rms_norm=norm, activation="relu", gated=g)
    assert_allclose(fused, (normal @ w.T) * (normal @ g.T), 1e-4)
    assert_array_equal(on_device.astype(ingot.bfloat16).numpy(), x.astype(ingot.bfloat16))


def test_safetensors(device, tmp_path):
    header = json.dumps({"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    (tmp_path / "model.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + b"\x80\x3f\x00\xc0")
    assert device.load_safetensors(tmp_path)["w"].tolist() == [1, -2]


def test_memory_goes_with_the_last_view(device):
    own = ingot.Device(device.backend, memory_budget=64 << 20)
    for _ in range(20):
        view = own.zeros(4 << 20)[:1]
        view += 1
    with pytest.raises(MemoryError):
        own.zeros(32 << 20)
    del view
    own.synchronize()
    assert own.memory().live < 1 << 20


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.uint8, np.bool_])
def test_means_and_truths_follow_numpy(device, dtype):
    host = (np.random.default_rng(1).integers(0, 200, (3, 700, 2)) * np.array([0, 1, 1])[:, None, None]).astype(dtype)
    host[2] = 100
    x = device.array(host)
    for axis in (None, 0, -1, (1, 2)):
        for keep in (False, True):
            mean = x.mean(axis, keepdims=keep).numpy()
            assert mean.dtype == (np.float16 if dtype == np.float16 else np.float32)
            np.testing.assert_allclose(mean, host.mean(axis, np.float64, keepdims=keep), rtol=1e-3, strict=False)
            assert x.any(axis, keepdims=keep).tolist() == host.any(axis, keepdims=keep).tolist()
            assert ingot.all(x, axis, keepdims=keep).tolist() == host.all(axis, keepdims=keep).tolist()
    for reduce in (np.any, np.all, np.max, np.mean):
        assert float(reduce(x)) == pytest.approx(float(reduce(host)), rel=1e-3)
    empty = device.zeros((0, 2), dtype)
    assert (bool(empty.any()), bool(empty.all()), empty.mean(1).shape) == (False, True, (0,))
    assert np.isnan(empty.mean().item())


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 7, 2.0, -1, -2, 0.5, 1.5, -0.25, np.float32(2.2)])
def test_powers_follow_numpy(device, exponent):
    host = np.array([-2.5, -0.0, 0, 0.3, 1, 9, np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose((device.array(host) ** exponent).numpy(), host**exponent, rtol=1e-5)


def test_powers_of_other_types(device):
    whole = device.array([-3, 0, 46341], np.int32)
    assert (whole**3).tolist() == (whole.numpy() ** 3).tolist()
    assert (device.array([4, 9], np.int32) ** 0.5).tolist() == pytest.approx([2, 3])
    half = device.array([1.5, -3], np.float16) ** 3
    assert (half.dtype, half.tolist()) == (np.float16, [3.375, -27])
    with pytest.raises(ingot.ArgumentError, match="float32, and cannot replace"):
        whole **= 0.5
    for exponent in (-1, whole, np.inf):
        with pytest.raises(ingot.ArgumentError, match="power|exponent"):
            whole**exponent


def test_masks_combine_and_elements_are_clipped(device):
    host = np.array([-2, 0.5, np.nan, 3, 1], np.float32)
    x = device.array(host)
    assert ((x > 0) & ~(x > 2) | (x < -1)).tolist() == ((host > 0) & ~(host > 2) | (host < -1)).tolist()
    mask = x > 0
    mask &= host < 2
    mask |= x == -2
    assert (True & mask).tolist() == [True, True, False, False, True]
    with pytest.raises(ingot.ArgumentError, match="takes bools, but got int32"):
        x.astype(np.int32) & 1
    for low, high in [(0, 1), (None, 1), (0, None), (host[::-1].copy(), 2)]:
        np.testing.assert_array_equal(x.clip(low, high).numpy(), host.clip(low, high))


def test_numpy_takes_an_array_on_either_side(device):
    host, x = np.array([1, 4], np.float32), device.array([2, 2], np.float32)
    for result, expected in [(host - x, [-1, 2]), (np.float64(8) / x, [4, 4]), (np.float64(1) < x, [True] * 2)]:
        assert (type(result), result.tolist()) == (ingot.Array, expected)
    assert ((host >= x).tolist(), (host @ x).item(), np.square(x).tolist()) == ([False, True], 10, [4, 4])
    total = host
    total += x
    assert host.tolist() == [3, 6]
    with pytest.raises(ingot.ArgumentError, match="cannot write"):
        np.add(host, host, out=x)
