"""The wheel, and pip straight from a repository."""

import importlib.util
import itertools
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

CLASSIFY = """
import numpy, sardonyx
session = sardonyx.InferenceSession("examples/shapes/shapes.onnx")
print(session.run(None, {"image": numpy.load("examples/shapes/triangle.npy")})[0][0, 2])
"""

ALIASED = """
import importlib.metadata, sardonyx
sardonyx.alias_onnxruntime()
import onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
"""

# This is where onnxruntime-genai looks.
C_LIBRARY = """
import ctypes, sardonyx
sardonyx.alias_onnxruntime()
import onnxruntime
assert ctypes.CDLL(onnxruntime.__path__[0] + "/capi/libonnxruntime.so.1").OrtGetApiBase()
"""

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


def test_the_wheel_carries_its_dependencies(run, source, venv, tmp_path):
    run(source / "dev", "wheel", tmp_path / "wheels")
    shutil.rmtree(source)
    run(venv / "bin" / "pip", "install", *(tmp_path / "wheels").glob("*.whl"))
    expect_working_package(run, venv)

    (package,) = venv.glob("lib/*/site-packages/sardonyx")
    linked = run("ldd", package / "libsardonyx.so", package / "onnx_run", *package.glob("_native*.so"))
    found = [line.split()[2] for line in linked.splitlines() if "=>" in line]
    from_the_system = {Path(path).name.partition(".")[0] for path in found if not path.startswith(str(venv))}
    assert from_the_system <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}
    assert sum(path.stat().st_size for path in package.with_suffix(".libs").iterdir()) < 10_000_000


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
