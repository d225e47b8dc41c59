import ingot
import pytest
from kernels import BLEND, typed


def test_a_pack_loads_as_a_source_does(device, tmp_path):
    (tmp_path / "add.slang").write_text(typed("Scattered<float> o", "o[id.x] += STEP;"))
    (tmp_path / "blend.slang").write_text(BLEND)
    path, variants = tmp_path / "all.ingot", {"one": {"defines": {"STEP": 1}}, "ten": {"defines": {"STEP": 10}}}
    ingot.pack(
        sorted(tmp_path.glob("*.slang")),
        path,
        variants=variants,
        backend=device.backend,
        backward=True,
        defines={"REAL": "float"},
    )
    out = device.zeros(1)
    device.load(path, "run", variant="one")(out, threads=1)
    device.compile(path.read_bytes(), "add.slang:run", variant="ten")(out, threads=1)
    assert out.item() == 11
    gradient = device.zeros(1)
    pairs = (out, gradient), (device.full(3, 1), device.zeros(3)), (device.zeros(1), device.full(1, 1))
    device.load(path, "blend", variant="one").backward(*pairs, 1, 1, threads=1)
    assert gradient.item() == 66
    with pytest.raises(ingot.ArgumentError, match="add.slang:run"):
        device.load(path)
    with pytest.raises(ingot.ArgumentError, match="add.slang, which is no pack"):
        ingot.pack(tmp_path / "blend.slang", tmp_path / "add.slang", backend="vulkan", defines={"REAL": "float"})
    with pytest.raises(ingot.ArgumentError, match="an architecture"):
        ingot.pack(tmp_path / "add.slang", path, architectures=["sm_90", "hopper"])
    with pytest.raises(ingot.ArgumentError, match="an algorithm needs source"):
        ingot.sort(out, key="key", shader=path)
    with pytest.raises(ingot.ArgumentError, match="load"):
        device.compile("add.slang")


def test_a_recorded_program_needs_no_compiler(run_program, monkeypatch):
    work = "print(ingot.sort(ingot.Device().array([2, 1], 'f4') * 2).tolist())"
    assert run_program(f"import ingot\nwith ingot.record_pack('run.ingot'): {work}") == "[2.0, 4.0]\n"
    monkeypatch.setenv("INGOT_SLANG_LIBRARY", "/absent")
    assert run_program(f"import ingot\ningot.use_pack('run.ingot')\n{work}") == "[2.0, 4.0]\n"
