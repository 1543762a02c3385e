"""pip straight from a repository, and the package beside its neighbours."""

import importlib.util
import itertools
import shutil
import sys
from pathlib import Path

import pytest

from tests.install.programs import ALIASED, C_LIBRARY, CLASSIFY

ROOT = Path(__file__).parents[2]

# What each neighbour does in the same process, so that its own protobuf and threads are really used.
NEIGHBOURS = {
    "onnx": "onnx.checker.check_model('examples/shapes/shapes.onnx')",
    "onnxruntime": "assert 'sardonyx' not in onnxruntime.InferenceSession('examples/shapes/shapes.onnx').__module__",
    "torch": "torch.ones(300, 300) @ torch.ones(300, 300)",
}


def expect_working_package(run, venv):
    assert float(run(venv / "bin" / "python", "-c", CLASSIFY)) > 0.9
    assert "probabilities" in run(venv / "bin" / "onnx_run", "examples/shapes/shapes.onnx")
    assert list(venv.glob("lib/*/site-packages/onnxruntime*")) == []
    run(venv / "bin" / "python", "-c", ALIASED)
    run(venv / "bin" / "python", "-c", C_LIBRARY)
    assert "--temperature" in run(venv / "bin" / "onnx_run", "chat", "--help")

    (package,) = venv.glob("lib/*/site-packages/sardonyx")
    sources = run("git", "-C", ROOT / "bindings" / "python" / "sardonyx", "ls-files").split()
    assert [name for name in sources if not (package / name).exists()] == []


def test_pip_installs_from_a_repository(run, source, venv):
    run(venv / "bin" / "pip", "install", f"git+file://{source}")
    shutil.rmtree(source)
    expect_working_package(run, venv)


@pytest.mark.parametrize("order", list(itertools.permutations([*NEIGHBOURS, "sardonyx"])), ids="-".join)
def test_any_order_of_imports(run, order):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("PyTorch is not installed")
    script = "\n".join([f"import {', '.join(order)}", *NEIGHBOURS.values(), CLASSIFY])
    built = ROOT / "build" / "release" / "python"
    assert float(run(sys.executable, "-c", script, PYTHONPATH=str(built))) > 0.9
