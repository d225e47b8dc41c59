"""Other libraries' arrays. No test here calls `synchronize` between one library's work and the other's."""

import gc

import ingot
import numpy as np
import pytest
from kernels import ADD, BLEND, SCALE, SLOW_COPY, typed

COUNT = 1 << 14
# Some milliseconds on a GPU, which is long enough for the host to get ahead.
ROUNDS = 1_000_000


@pytest.fixture
def torch(need, cuda):
    return need("torch")


@pytest.fixture
def cupy(need, cuda):
    return need("cupy")


@pytest.fixture
def jax(need, cuda):
    return need("jax")


@pytest.fixture(params=["default", "side"])
def stream(torch, request):
    with torch.cuda.stream(torch.cuda.Stream() if request.param == "side" else None):
        yield
    torch.cuda.synchronize()


def late(torch, value):
    """Returns a tensor that gets its value only after a while."""
    tensor = torch.zeros(COUNT, device="cuda")
    torch.cuda._sleep(20_000_000)
    return tensor.fill_(value)


def test_numpy_takes_a_copy(device):
    assert np.from_dlpack(device.full(2, 3), device="cpu").tolist() == [3, 3]


def test_torch_and_ingot_take_turns(torch, cuda, stream):
    slow = cuda.compile(SLOW_COPY)
    for value in (1, 2, 3):
        target = torch.zeros(COUNT, device="cuda")
        slow(late(torch, value), target, ROUNDS, threads=COUNT)
        assert target.sum().item() == value * COUNT
        shared = cuda.asarray(late(torch, value))
        assert torch.from_dlpack(ingot.scan(shared + 1))[-1].item() == (value + 1) * COUNT


def test_the_host_does_not_wait(torch, cuda, stream):
    scale, own, tensor = cuda.compile(SCALE), cuda.full(4, 1), torch.ones(4, device="cuda")

    def work():
        scale(tensor, 2, 4, threads=4)
        return torch.from_dlpack(cuda.asarray(tensor) + own) + 1

    work()
    torch.cuda._sleep(1_000_000_000)
    result = work()
    assert not torch.cuda.current_stream().query()
    assert result.tolist() == [6] * 4


def test_shared_memory_stays_in_order(torch, cuda, stream):
    slow, own = cuda.compile(SLOW_COPY), cuda.zeros(COUNT)
    tensor = torch.from_dlpack(own)
    tensor += late(torch, 2)
    assert own.numpy().min() == 2
    slow(cuda.full(COUNT, 5), own, ROUNDS, threads=COUNT)
    assert tensor.min().item() == 5


def test_neither_allocator_reuses_memory_early(torch, cuda, stream):
    slow, target = cuda.compile(SLOW_COPY), cuda.zeros(COUNT)
    source = torch.full((COUNT,), 4.0, device="cuda")
    other = torch.cuda.Stream()
    other.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(other):
        slow(source, target, ROUNDS, threads=COUNT)
    del source
    spoilers = [torch.full((COUNT,), -1.0, device="cuda") for _ in range(8)]
    assert target.numpy().min() == 4

    tensor = torch.from_dlpack(cuda.full(COUNT, 6))
    torch.cuda._sleep(100_000_000)
    copied = tensor.clone()
    del tensor
    spoilers = [cuda.array(np.full(COUNT, -1, np.float32)) for _ in spoilers]
    assert copied.min().item() == 6


def test_each_side_gets_its_memory_back(torch, cuda):
    def in_use():
        gc.collect()
        cuda.synchronize()
        return torch.cuda.memory_allocated(), cuda.memory().live

    scale = cuda.compile(SCALE)
    before = in_use()
    tensor = torch.ones(1 << 22, device="cuda")
    scale(tensor, 2, 4, threads=4)
    shared, own = cuda.asarray(tensor), torch.from_dlpack(cuda.zeros(1 << 22))
    del tensor
    cuda.zeros(1 << 22).__dlpack__()
    assert [now - then for now, then in zip(in_use(), before)] == [1 << 24, 1 << 24]
    del shared, own
    assert in_use() == before


@pytest.mark.parametrize(
    "name",
    [
        "bool",
        "int8",
        "uint8",
        "int16",
        "uint16",
        "int32",
        "uint32",
        "int64",
        "uint64",
        "float16",
        "bfloat16",
        "float64",
    ],
)
def test_views_of_every_type_cross_with_no_copy(torch, cuda, name):
    view = torch.arange(42).reshape(6, 7).to(getattr(torch, name)).cuda()[1:, 1::2].T
    shared = cuda.asarray(view)
    assert (str(shared.dtype), shared.tolist()) == (name, view.cpu().tolist())
    back = torch.from_dlpack(shared)
    assert (back.data_ptr(), back.stride(), back.shape, back.dtype) == (
        view.data_ptr(),
        view.stride(),
        view.shape,
        view.dtype,
    )


def test_tensors_that_do_not_fit_are_refused(torch, device):
    kernel = device.compile(typed("Scattered<float4> points", "points[id.x] += 1;"))
    good = torch.zeros(8, 4, device="cuda")
    for wrong in (good.double(), good.int(), good.T, good[::2], good.reshape(4, 8), good.cfloat(), good.view(-1)[1:5]):
        with pytest.raises(ingot.ArgumentError, match='"points"'):
            kernel(wrong, threads=1)
    if device.backend == "vulkan":
        with pytest.raises(ingot.ArgumentError, match='"points".*cuda:0'):
            kernel(good, threads=1)
    else:
        kernel(good[:0], threads=1)
    assert not good.any()


def test_tensors_on_the_host_get_the_result(need, device):
    tensor = need("torch").ones(4)
    device.compile(SCALE)(tensor, 3, 4, threads=4)
    assert tensor.tolist() == [3] * 4


def test_a_scheme_follows_the_current_stream(torch, cuda, stream):
    source, target = torch.zeros(COUNT, device="cuda"), torch.zeros(COUNT, device="cuda")
    with cuda.record() as frame:
        cuda.compile(SLOW_COPY)(source, target, ROUNDS, threads=COUNT)
    torch.cuda.synchronize()
    for value, current in enumerate([None, torch.cuda.Stream(), None], 1):
        with torch.cuda.stream(current):
            source.copy_(late(torch, value))
            frame()
            assert target.min().item() == value


def test_a_capture_is_refused_and_not_spoiled(torch, cuda):
    scale, tensor, own = cuda.compile(SCALE), torch.ones(4, device="cuda"), cuda.zeros(4)
    with cuda.record() as frame:
        scale(tensor, 2, 4, threads=4)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        tensor += 1
        for call in (lambda: scale(tensor, 2, 4, threads=4), lambda: own + 1, own.numpy, frame):
            with pytest.raises(ingot.UnsupportedError, match=r"device\.record\(\)"):
                call()
    graph.replay()
    frame()
    assert tensor.tolist() == [4] * 4


def test_gradcheck(need, device):
    torch = need("torch")
    from ingot.torch import function

    if "llvmpipe" in device.adapter.name:
        real, dtype, tolerances = (
            "float",
            torch.float32,
            {"eps": 1e-2, "atol": 1e-2},
        )  # It has no atomic sum of doubles.
    else:
        real, dtype, tolerances = "double", torch.float64, {}
    blend = function(device.compile(BLEND, defines={"REAL": real}))
    assert issubclass(blend, torch.autograd.Function)
    place = "cuda" if device.backend == "cuda" else "cpu"
    x, weights = (torch.rand(count, dtype=dtype, device=place, requires_grad=True) for count in (20, 3))
    assert torch.autograd.gradcheck(
        lambda x, weights: blend.apply(x[::2], weights, gain=1.5, count=10, threads=10), (x, weights), **tolerances
    )
    blend.apply(x, weights, (4, 5), 1, 20, threads=20).sum().backward()
    assert weights.grad[0].item() == pytest.approx((x * x).sum().item())


@pytest.mark.parametrize("is_blocking", [None, True, False])
def test_cupy(cupy, cuda, is_blocking):
    slow = cuda.compile(SLOW_COPY)
    with cupy.cuda.Stream.null if is_blocking is None else cupy.cuda.Stream(non_blocking=not is_blocking):
        for value in (1, 2):
            source = cupy.ones((2048, 2048), cupy.float32)
            source = (source @ source).ravel()[:COUNT] * value
            target = cupy.zeros(COUNT, cupy.float32)
            slow(source, target, ROUNDS, threads=COUNT)
            del source
            cupy.full(COUNT, -1, cupy.float32)
            assert target.min().item() == 2048 * value
            own = cuda.zeros(COUNT)
            slow(target, own, ROUNDS, threads=COUNT)
            assert cupy.from_dlpack(own).min().item() == 2048 * value
    gc.collect()
    assert (own + 1).max().item() == 4097


def test_jax(jax, cuda):
    numpy = jax.numpy
    ones = numpy.ones((4096, 4096))
    source, target = (ones @ ones @ ones).ravel()[:COUNT], cuda.zeros(COUNT)
    cuda.compile(SLOW_COPY)(source, target, ROUNDS, threads=COUNT)
    assert numpy.from_dlpack(target).min() == 4096**2
    with pytest.raises(ingot.ArgumentError, match='"c".*read'):
        cuda.compile(ADD)(target, target, source, threads=COUNT)


def test_memory_outlasts_the_work_of_jax(jax, cuda):
    @jax.jit
    def read_late(shared, ones):
        index = jax.lax.fori_loop(0, 20, lambda _, each: each @ ones / 4096, ones)[0].astype(int)
        return shared[index]

    ones = jax.numpy.ones((4096, 4096))
    for value in (1, 2, 3):
        result = read_late(jax.numpy.from_dlpack(cuda.full(COUNT, value)), ones)
        spoilers = [cuda.array(np.full(COUNT, -1, np.float32)) for _ in range(8)]
        assert (result.min(), spoilers[0].max().item()) == (value, -1)
