"""Runs the Python of the manual, and the examples."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()]


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_up_to_pytorch(run_program, tmp_path, page):
    (tmp_path / "page.py").write_text("".join(blocks_of(page)).partition("import torch")[0])
    output = run_program(["page.py"])
    if page.name == "README.md":
        assert output.split() == ["6.0", "12.0", "24.0"]
    for picture in re.findall(r'\.save\("(.+)"\)', page.read_text()):
        assert (tmp_path / picture).stat().st_size > 1000


def test_the_pages_run_with_pytorch(cuda, need, tmp_path, monkeypatch):
    need("torch")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("INGOT_BACKEND", "cuda")
    programs = [text for text in ("".join(blocks_of(page)) for page in PAGES) if "import torch" in text]
    assert programs
    for program in programs:
        exec(program, {})  # noqa: S102


def test_the_image_is_fitted(run_program, tmp_path):
    output = run_program([ROOT / "examples/python/fit_image.py", "--side=32", "--blobs=16", "--steps=100"])
    before, after = map(float, re.findall(r"\d\.\d+", output))
    assert after < before / 5
    assert (tmp_path / "fit.png").exists()


def test_the_chat_has_the_model_of_the_llama_example(device, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "examples/python"), str(ROOT / "tests/llama"), *sys.path])
    import chat
    import check_llama

    check_llama.make_model(
        tmp_path / "model",
        "BF16",
        1,
        hidden_size=64,
        intermediate_size=96,
        num_attention_heads=4,
        num_key_value_heads=2,
        tie_word_embeddings=True,
    )
    model, tokens, logits = chat.Model(device, tmp_path / "model", 16), [5, 77, 3], []
    model.read(tokens)
    for _, token in zip(range(4), model.continuation()):
        tokens.append(token)
        logits.append(model.logits.numpy()[0])
    np.testing.assert_allclose(logits, check_llama.reference_logits(tmp_path / "model", tokens[:-1], 4), atol=2e-3)
