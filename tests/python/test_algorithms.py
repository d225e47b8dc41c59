import ingot
import numpy as np
import pytest
from numpy.testing import assert_array_equal

SHADER = """struct Body { float3 position; uint id; };
uniform float3 eye;
bool is_even(Body body) { return body.id % 2 == 0; }
float depth(Body body) { return dot(body.position, eye); }"""
BODY = np.dtype([("position", "f4", 3), ("id", "u4")])


@pytest.fixture(params=[0, 5003])
def keys(request):
    return np.random.default_rng(0).integers(-50, 50, request.param, np.int32)


def test_sorts_and_searches(device, keys):
    array, order = device.array(keys), np.argsort(keys, kind="stable")
    assert_array_equal(ingot.sort(array), keys[order])
    assert_array_equal(ingot.sort(array[::-2], descending=True), np.sort(keys[::-2])[::-1])
    assert_array_equal(ingot.argsort(array), order)
    rows = np.arange(3 * len(keys), dtype=np.float32).reshape(-1, 3)
    assert_array_equal(ingot.sort_pairs(array, rows)[1], rows[order])
    for side in ("left", "right"):
        assert_array_equal(
            ingot.searchsorted(ingot.sort(array), [[-3, 7]], side), np.searchsorted(keys[order], [[-3, 7]], side)
        )


def test_scans_and_selections(device, keys):
    array = device.array(keys)
    assert_array_equal(ingot.scan(array), np.cumsum(keys))
    assert_array_equal(ingot.scan(array, exclusive=True), np.cumsum(keys) - keys)
    assert_array_equal(ingot.scan(array, "max"), np.maximum.accumulate(keys))
    assert ingot.reduce(array).item() == keys.sum()
    assert ingot.reduce(array, offsets=[0, 10, 10, 99]).tolist() == [keys[:10].sum(), 0, keys[10:99].sum()]
    assert_array_equal(ingot.select(array, array > 0).numpy(), keys[keys > 0])
    assert_array_equal(ingot.partition(array, keys > 0).values, np.concatenate([keys[keys > 0], keys[keys <= 0]]))
    firsts, lengths = ingot.run_length_encode(ingot.sort(array))
    assert_array_equal([firsts.numpy(), lengths.numpy()], np.unique(keys, return_counts=True))
    assert_array_equal(ingot.unique(ingot.sort(array)).numpy(), np.unique(keys))
    assert_array_equal(ingot.histogram(array, 10, low=-50, width=10), np.bincount((keys + 50) // 10, minlength=10))


def test_structs_with_a_count_on_the_gpu(device):
    bodies = np.zeros(300, BODY)
    bodies["position"], bodies["id"] = np.random.default_rng(1).random((300, 3)), np.arange(300)
    options = {"shader": SHADER, "element": "Body"}
    even = ingot.select(device.array(bodies), "is_even", **options)
    ordered = ingot.sort(even.values, key="depth", count=even.count, arguments={"eye": (0.0, 1.0, 0.0)}, **options)
    assert_array_equal(ordered[:150].numpy(), bodies[::2][np.argsort(bodies["position"][::2, 1])])


def test_narrow_and_wide_integers(device):
    assert ingot.sort(device.array([2**63, 5, 2**40], np.uint64)).tolist() == [5, 2**40, 2**63]
    assert ingot.unique(device.array([1, 1, -2], np.int16)).numpy().tolist() == [1, -2]


def test_mistakes(device):
    with pytest.raises(ingot.ArgumentError):
        ingot.sort(device.zeros((4, 2)))
    with pytest.raises(ingot.ArgumentError):
        ingot.sort(device.zeros((4, 2)), key="depth", shader=SHADER, element="Body", arguments={"eye": (0.0,) * 3})
    with pytest.raises(ingot.ArgumentError, match="float32|f32|float"):
        ingot.sort(device.zeros(4), count=device.zeros(1))
    with pytest.raises(ingot.ArgumentError, match="'cuont'"):
        ingot.sort(device.zeros(4), cuont=1)
