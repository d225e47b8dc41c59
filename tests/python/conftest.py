"""One suite over both backends. What is absent is skipped, unless INGOT_REQUIRE_BACKENDS or INGOT_REQUIRE_MODULES names
it. A warning or an error in Ingot's log fails the test."""

import importlib
import os
import subprocess
import sys
import textwrap

import ingot
import pytest

os.environ.setdefault("INGOT_VALIDATION", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def is_required(variable, name):
    return name in os.environ.get(variable, "").split(",")


def open_or_skip(backend):
    try:
        return ingot.Device(backend)
    except ingot.UnsupportedError as error:
        if is_required("INGOT_REQUIRE_BACKENDS", backend):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cuda", "vulkan"])
def device(request):
    return open_or_skip(request.param)


@pytest.fixture(scope="session")
def cuda():
    return open_or_skip("cuda")


@pytest.fixture(scope="session")
def need():
    def load(name):
        return (importlib.import_module if is_required("INGOT_REQUIRE_MODULES", name) else pytest.importorskip)(name)

    return load


@pytest.fixture(autouse=True)
def quiet_log(caplog):
    yield
    assert not [record.message for record in caplog.get_records("call") if record.name == "ingot"]


@pytest.fixture
def run_program(device, tmp_path):
    """Runs Python's source, or a list of its arguments, in an empty folder, and returns what it prints."""

    def run(program):
        arguments = ["-c", textwrap.dedent(program)] if isinstance(program, str) else program
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"INGOT_BACKEND": device.backend},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Traceback" not in done.stderr and "ingot" not in done.stderr.lower(), done.stderr
        return done.stdout

    return run
