import ingot
import numpy as np
import pytest
from kernels import typed
from numpy.testing import assert_allclose, assert_array_equal

SHIFT = typed(
    "Interpolated<float4> source, Filter how, DirectSpatial<float4> target",
    "target[id.xy] = source.SampleLevel(how, (id.xy + float2(1.5, 0.5)) / float2(4, 2), 0);",
    size=4,
)


def test_sampling_now_and_in_a_scheme(device):
    host = np.random.default_rng(0).integers(0, 256, (2, 4, 4), np.uint8)
    shift, source, target = device.compile(SHIFT), device.texture(host), device.texture((2, 4), "rgba32_float")
    shift(source, ingot.Sampler("nearest", "repeat"), target, threads=(4, 2))
    assert_allclose(target.numpy() * 255, np.roll(host, -1, 1), atol=1e-3)
    with device.record() as frame:
        shift(device.texture(host), ingot.Sampler(wrap=("clamp", "mirror")), target, threads=(4, 2))
        result = target.array()
    host[:] = host[::-1]
    frame()
    assert_allclose(result * 255, host[:, [1, 2, 3, 3]], atol=0.51)
    with pytest.raises(ingot.ArgumentError, match='"source".*Texture'):
        shift(host, ingot.Sampler(), target, threads=1)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "format"),
    [
        ((3, 5), "f4", {}, "r32_float"),
        ((3, 5, 2), "f2", {}, "rg16_float"),
        ((3, 5, 4), "u2", {}, "rgba16_unorm"),
        ((7,), "u4", {"dimensions": 1}, "r32_uint"),
        ((2, 3, 5), "i4", {"dimensions": 3}, "r32_sint"),
        ((2, 3, 5, 4), "u1", {"layered": True}, "rgba8_unorm"),
        ((6, 4, 4), "u1", {"cube": True}, "r8_unorm"),
        ((2, 1, 8), "u1", {"format": "bc1_unorm"}, "bc1_unorm"),
        ((3, 5), "u4", {"format": "rgb10a2_unorm"}, "rgb10a2_unorm"),
    ],
)
def test_texels_come_back_and_show(device, shape, dtype, options, format):
    host = np.arange(np.prod(shape)).astype(dtype).reshape(shape)
    texture = device.texture(host, **options)
    assert texture.format == format
    assert_array_equal(texture.numpy(), host)
    assert texture._repr_png_().startswith(b"\x89PNG")


def test_levels_and_clears(device):
    texture = device.texture((4, 8), mip_levels=-1)
    texture.clear((1, 0, 0, 1))
    texture.mip(1).clear(0.2)
    assert (texture.mip_levels, texture.mip(1).shape) == (4, (2, 4))
    assert [texture.mip(level).numpy()[0, 0].tolist() for level in (0, 1)] == [[255, 0, 0, 255], [51] * 4]
    with pytest.raises(ingot.ArgumentError, match="uint8"):
        texture.write(np.zeros((4, 8, 4)))
    with pytest.raises(ingot.ArgumentError, match="channels"):
        device.texture(np.zeros((4, 8, 3), np.uint8))
    with pytest.raises(ingot.ArgumentError, match="rgba8_unorm"):
        device.texture((1, 1), "rgba8")


@pytest.mark.parametrize("srgb", [False, True])
def test_pictures_survive_a_file(device, tmp_path, srgb):
    host = np.arange(256, dtype=np.uint8).reshape(8, 8, 4)
    device.texture(host, "rgba8_srgb" if srgb else None).save(tmp_path / "a.PNG")
    assert_array_equal(device.load_texture(tmp_path / "a.PNG", srgb=srgb).numpy(), host)
