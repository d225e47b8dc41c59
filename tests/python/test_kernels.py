import dataclasses
import enum
import inspect
import pydoc

import ingot
import numpy as np
import pytest
from kernels import ADD, BLEND, PARTICLE, SCALE, typed
from numpy.testing import assert_allclose, assert_array_equal


def test_arguments_go_by_position_or_by_name(device):
    scale, data = device.compile(SCALE), device.array(np.arange(100, dtype=np.float32))
    scale(data, 2, 100, threads=100)
    scale(count=50, factor=np.float32(3), data=data, groups=(1, 1))
    scale(data[90:], **{"FACTOR".lower(): -1.0}, count=10, threads=[10])
    expected = 2 * np.arange(100.0)
    expected[:50] *= 3
    expected[90:] *= -1
    assert_array_equal(data, expected)


def test_a_numpy_array_gets_the_result(device):
    add, a = device.compile(ADD), np.arange(6, dtype=np.float32).reshape(2, 3)
    c = np.zeros((3, 3), np.float32)
    add(a, a, c[1:], threads=6)
    assert_array_equal(c, [[0, 0, 0], [0, 2, 4], [6, 8, 10]])
    add(a, a, a, threads=6)
    assert_array_equal(a, c[1:])
    add(a[:0], a[:0], c[:0], threads=0)
    with pytest.raises(ingot.ArgumentError, match='"c".*overlaps'):
        add(c[:2], a, c[1:], threads=6)
    c.flags.writeable = False
    add(c, c, a, threads=6)
    with pytest.raises(ingot.ArgumentError, match='"c".*read-only'):
        add(a, a, c, threads=6)


@pytest.mark.parametrize("place", ["host", "device"])
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda array: array(np.zeros((4, 3))), "float32, but got float64"),
        (lambda array: array(np.zeros((4, 3), np.int32)), "but got int32"),
        (lambda array: array(np.zeros((3, 4), np.float32)), r"ends in \(3,\)"),
        (lambda array: array(np.zeros(12, np.float32)), r"ends in \(3,\)"),
        (lambda array: array(np.zeros((3, 4), np.float32)).T, "contiguous"),
        (lambda array: array(np.zeros((4, 3), np.float32))[::2], "contiguous"),
        (lambda array: np.zeros((4, 3), ">f4"), ">f4"),
        (lambda array: [[1.0, 2.0, 3.0]], "got list"),
        (lambda array: 3, "got int"),
    ],
)
def test_an_array_that_does_not_fit_is_refused(device, place, make, cause):
    kernel = device.compile(typed("Scattered<float3> points", "points[id.x] += 1;"))
    with pytest.raises(ingot.ArgumentError, match=f'"points".*{cause}'):
        kernel(make(np.asarray if place == "host" else device.array), threads=4)


def test_an_array_of_another_device_is_refused(device):
    other = ingot.Device(device.backend).zeros(4)
    with pytest.raises(ingot.ArgumentError, match='"data"'):
        device.compile(SCALE)(other, 1, 4, threads=4)
    assert_array_equal(device.array(other), np.zeros(4))


@pytest.mark.parametrize(
    ("positional", "named", "cause"),
    [
        ((1,), {"threads": 1}, '"count".*nothing'),
        ((1, 1, 1), {"threads": 1}, "takes 3 arguments"),
        ((1, 1), {"threads": 1, "factor": 2}, '"factor" twice'),
        ((1, 1), {"threads": 1, "size": 2}, 'no parameter "size"'),
        ((1, 1), {}, "threads= or groups="),
        ((1, 1), {"threads": 1, "groups": 1}, "threads= or groups="),
        ((1, 1), {"threads": -1}, "whole number"),
        ((1, 1), {"threads": 1.5}, "whole number"),
        ((1, 1), {"threads": (1, 1, 1, 1)}, "one to three"),
        ((1, 1), {"threads": ()}, "one to three"),
        ((1, 1), {"groups": 1 << 40}, "limit"),
        ((1, -1), {"threads": 1}, '"count".*cannot hold -1'),
        ((1, 0.5), {"threads": 1}, '"count".*cannot hold 0.5'),
        ((1, 10**400), {"threads": 1}, '"count".*cannot hold'),
        ((1e300, 1), {"threads": 1}, '"factor".*cannot hold'),
        (("2", 1), {"threads": 1}, '"factor".*got str'),
    ],
)
def test_a_wrong_call_is_refused_and_does_nothing(device, positional, named, cause):
    data = device.full(4, 5)
    with pytest.raises(ingot.ArgumentError, match=cause):
        device.compile(SCALE)(data, *positional, **named)
    assert data.tolist() == [5] * 4


@pytest.mark.parametrize("layout", ["c", "std430"])
def test_a_struct_gives_its_dtype(device, layout):
    body = "p[id.x].position += p[id.x].mass; p[id.x].alive = !p[id.x].alive; p[id.x].kind += 1;"
    kernel = device.compile(typed("Scattered<Particle> p", body, PARTICLE), layout=layout)
    dtype = kernel.dtype("Particle")
    assert dtype == kernel.dtype("p")
    assert dtype.itemsize == {"c": 20, "std430": 48}[layout]
    host = np.zeros(5, dtype)
    host["mass"], host["kind"] = np.arange(5), 7
    data = device.array(host)
    kernel(data[1:], threads=4)
    kernel(host[1:], threads=4)
    assert_array_equal(data.numpy(), host)
    assert host[3]["position"].tolist() == [3, 3, 3]
    assert host["alive"].tolist() == [0, 1, 1, 1, 1]
    assert host["kind"].tolist() == [7, 8, 8, 8, 8]
    with pytest.raises(ingot.ArgumentError, match='"p"'):
        kernel(device.zeros((5, dtype.itemsize), np.uint8), threads=5)


def test_a_struct_takes_a_dict_or_a_dataclass(device):
    @dataclasses.dataclass
    class Light:
        colour: tuple
        mode: enum.Enum

    before = """enum Mode { dim, bright }; struct Light { float3 colour; Mode mode; };
        struct Scene { Light lights[2]; float2x3 rows; column_major float2x3 columns; bool on; };"""
    body = """o[0] = s.lights[1].colour.z; o[1] = int(s.lights[0].mode); o[2] = s.rows[0][2]; o[3] = s.columns[0][2];
        o[4] = s.on ? 1 : 0;"""
    kernel, out = device.compile(typed("Scene s, Scattered<float> o", body, before, 1)), device.zeros(5)
    matrix = np.arange(6).reshape(2, 3)
    lights = [Light((1, 2, 3), enum.Enum("Mode", ["bright"]).bright), {"colour": np.arange(4.0, 7), "mode": 0}]
    scene = {"lights": lights, "rows": matrix, "columns": matrix.tolist(), "on": True}
    kernel(scene, out, threads=1)
    assert out.tolist() == [6, 1, 2, 2, 1]
    for change, cause in [
        ({"off": 1}, "no field 'off'"),
        ({"rows": matrix.T}, '"s.rows".*2 elements'),
        ({"lights": [lights[0], {"mode": 0}]}, r'"s.lights\[1\].colour" was given nothing'),
    ]:
        with pytest.raises(ingot.ArgumentError, match=cause):
            kernel(scene | change, out, threads=1)


def test_globals_blocks_and_counters(device):
    kernel = device.compile("""
        struct Material { StructuredBuffer<float> weights; float gain; };
        RWStructuredBuffer<int> unused;
        cbuffer Frame { float shift; uint2 size; };
        ParameterBlock<Material> material;
        StructuredBuffer<float> levels[2];
        AppendStructuredBuffer<float> found;
        [shader("compute")] [numthreads(1, 1, 1)]
        void run(uniform uint threads, uniform float lambda, uniform RWByteAddressBuffer raw) {
            found.Append(material.weights[0] * material.gain + levels[1][0] + shift + size.y + lambda);
            raw.Store(0, threads);
        }""")
    found, counter, raw = device.zeros(2), device.zeros(1, np.uint32), np.zeros(2, np.uint16)
    one = device.full(1, 1)
    kernel(
        65537,
        lambda_=1000,
        raw=raw,
        material={"weights": one, "gain": 2},
        levels=[one, one * 10],
        shift=100,
        size=(0, 10000),
        found=(found, counter),
        threads_=1,
    )
    assert (found.tolist(), counter.item(), raw.tolist()) == ([11112, 0], 1, [1, 1])


@pytest.mark.parametrize(
    ("slang", "dtype"),
    [("int8_t", np.int8), ("uint16_t", np.uint16), ("uint64_t", np.uint64), ("half", np.float16), ("double", float)],
)
def test_every_width_of_number(device, slang, dtype):
    kernel = device.compile(typed(f"Scattered<{slang}> data, {slang} step", "data[id.x] += step;"))
    data = device.array(np.arange(9), dtype)
    kernel(data[1:], 100, threads=8)
    assert data.dtype == dtype
    assert data.tolist() == [0, *range(101, 109)]


def test_handles(device):
    before = "struct Mesh { Handle<float> heights; float scale; };"
    grow = device.compile(typed("BufRO<Mesh> meshes", "meshes[id.x].heights[1] *= meshes[id.x].scale;", before, 2))
    heights = [device.full(2, 1), device.full(2, 2)]
    grow(np.array([(heights[0].handle, 3), (heights[1].handle, 5)], grow.dtype("Mesh")), threads=2)
    one = device.compile(typed("Mesh mesh, HandleRO<float> by", "mesh.heights[0] += mesh.scale + by[1];", before, 1))
    one({"heights": heights[0], "scale": 100}, heights[1], threads=1)
    assert [each.tolist() for each in heights] == [[111, 3], [2, 10]]
    with pytest.raises(ingot.ArgumentError, match='"mesh.heights".*int32'):
        one({"heights": device.zeros(1, np.int32), "scale": 1}, heights[1], threads=1)


def test_the_gpu_gives_the_size(device):
    scale, data = device.compile(SCALE), device.full(200, 1)
    scale(data, 2, 200, threads=device.array([65], np.uint32))
    scale(data, 3, 200, groups=device.array([1, 1, 1], np.uint32))
    assert data.tolist() == [6] * 64 + [2] * 64 + [1] * 72


def test_help_shows_the_parameters(device):
    kernel = device.compile(SCALE)
    assert list(inspect.signature(kernel).parameters) == ["data", "factor", "count", "threads", "groups"]
    assert "data: an array of float32, read and written" in pydoc.render_doc(kernel)


def test_errors_have_the_file_and_the_line(device, tmp_path):
    path = tmp_path / "a bad shader.slang"
    path.write_text("\ufeff" + typed("Scattered<float> o", "o[0] = missing;"), newline="\r\n")
    with pytest.raises(ingot.CompileError, match="missing") as caught:
        device.load(path)
    assert (caught.value.file, caught.value.line, caught.value.code) == (str(path), 4, "compile_failed")
    with pytest.raises(ingot.FileError, match="absent"):
        device.load(tmp_path / "absent.slang")
    with pytest.raises(ingot.ArgumentError, match="'fast'.*'quick'"):
        device.compile(SCALE, float_mode="quick")
    with pytest.raises(ingot.ArgumentError, match="no option 'define'"):
        device.compile(SCALE, define={})


def test_checked_mode_reports_and_lives_on(device):
    checked = ingot.Device(device.backend, checked=True)
    scale, data = checked.compile(SCALE), checked.full(3, 1)
    scale(data, 2, 4, threads=4)
    with pytest.raises(ingot.ShaderFault, match='index 3 of parameter "data"'):
        data.numpy()
    assert data.tolist() == [2, 2, 2]
    local = typed("Scattered<float> o, uint at", "float v[2] = { o[0], o[1] }; o[2] = v[at];", size=1)
    checked.compile(local)(data, 2, threads=1)
    with pytest.raises(ingot.ShaderFault) as caught:
        checked.synchronize()
    assert caught.value.line == 4


def test_print_reaches_standard_output(device, capsys):
    device.compile(typed("float x", 'print("x is {:.1f}", x);', size=1))(2.5, threads=1)
    device.synchronize()
    assert capsys.readouterr().out == "x is 2.5\n"


def test_reload(device, tmp_path):
    device, path = ingot.Device(device.backend), tmp_path / "edited.slang"
    path.write_text(typed("Scattered<float> o", "o[id.x] = STEP;"))
    kernel, out = device.load(path, defines={"STEP": 4}), device.zeros(1)
    path.write_text(typed("Scattered<float> o", "o[id.x] = wrong;"))
    with pytest.raises(ingot.CompileError):
        device.reload()
    kernel(out, threads=1)
    path.write_text(typed("Scattered<int> o", "o[id.x] = STEP + 1;"))
    assert device.reload() == 1
    with pytest.raises(ingot.ArgumentError, match="int32"):
        kernel(out, threads=1)
    whole = device.zeros(1, np.int32)
    kernel(whole, threads=1)
    assert (out.item(), whole.item()) == (4, 5)


def test_the_backward_derivative(device):
    blend = device.compile(BLEND, defines={"REAL": "float"})
    x, weights, outer = (
        np.random.default_rng(seed).random(count, np.float32) for seed, count in enumerate((40, 3, 40))
    )
    y, dx, dw = np.zeros_like(x), np.zeros_like(x), np.zeros_like(weights)
    blend(x, weights, y, 2, 40, threads=40)
    rolled = np.stack([np.roll(x, -i) for i in range(3)])
    assert_allclose(y, 2 * x * (weights @ rolled), 1e-5)
    blend.backward((x, dx), (weights, dw), (y, outer.copy()), 2, 40, threads=40)
    assert_allclose(dw, 2 * rolled @ (x * outer), 1e-5)
    assert_allclose(
        dx, 2 * (outer * (weights @ rolled) + sum(weights[i] * np.roll(x * outer, i) for i in range(3))), 1e-5
    )
    with pytest.raises(ingot.ArgumentError, match='"x.gradients"'):
        blend.backward(x, weights, y, 2, 40, threads=40)
    with pytest.raises(ingot.ArgumentError, match=r"\[Differentiable\]"):
        _ = device.compile(SCALE).backward


def test_an_array_for_a_value_is_refused_with_what_to_do(device):
    data = device.full(4, 5)
    with pytest.raises(ingot.ArgumentError, match=r'"factor".*BufRO<float>.*item\(\)'):
        device.compile(SCALE)(data, data.max(), 4, threads=4)
