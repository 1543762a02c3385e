"""The machine that the bundle has come to."""

import importlib.metadata
import importlib.util
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from bench.gpu_bundle.parts import BUNDLE, ONNX_RUN, Deadline, ProgramError, Request, run_program

_PACKAGES = ("torch", "torchvision", "transformers", "onnx", "onnxruntime", "pytest", "nvidia-cudnn-cu13")

# For the two processes of a race, each with a context, weights and the activations of a large batch.
_MEBIBYTES_FOR_A_JOB = 4500


def show_libraries() -> None:
    """Lets other processes find the bundle's libraries, and those of CUDA that came with PyTorch.

    The provider should find the latter unaided. One check sees to that, so that no other depends on it.
    """
    folders = [BUNDLE / "lib", *(folder for package in nvidia_packages() for folder in sorted(package.glob("*/lib")))]
    search_path = [*map(str, folders), os.environ.get("LD_LIBRARY_PATH", "")]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, search_path))


def nvidia_packages() -> list[Path]:
    """The folders in which pip has put NVIDIA's libraries."""
    nvidia = importlib.util.find_spec("nvidia")
    return [Path(folder) for folder in nvidia.submodule_search_locations or []] if nvidia else []


def prepare_environment(request: Request) -> None:
    request.results.mkdir(parents=True, exist_ok=True)
    # Models with seeded weights must not take the place of published ones in the user's cache.
    os.environ["XDG_CACHE_HOME"] = str(request.work)
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(request.work / "inductor")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # Every network compiles at once already.
    os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
    os.environ.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)  # NVIDIA's containers set it.


def count_cores() -> int:
    return len(os.sched_getaffinity(0))


def affordable_jobs() -> int:
    try:
        mebibytes = min(map(int, _ask_nvidia_smi("memory.total", "nounits").split()))
    except (ProgramError, ValueError):
        return count_cores()
    return max(1, min(count_cores(), mebibytes // _MEBIBYTES_FOR_A_JOB))


def describe_machine(deadline: Deadline) -> str:
    lines = [f"{count_cores()} cores, Python {platform.python_version()}, {', '.join(map(_version, _PACKAGES))}"]
    probes: dict[str, Callable[[], str]] = {
        "nvidia-smi": lambda: _ask_nvidia_smi("name,memory.total,driver_version"),
        "onnx_run": lambda: run_program([ONNX_RUN, "providers"], deadline),
        "the Python package": lambda: run_program([sys.executable, "-P", "-c", "import sardonyx"], deadline),
    }
    for name, probe in probes.items():
        try:
            lines.append(probe().strip())
        except ProgramError as error:
            lines.append(f"{name}: {error}")
    return "\n".join(filter(None, lines))


def _version(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        return f"no {package}"


def _ask_nvidia_smi(fields: str, *formats: str) -> str:
    if not shutil.which("nvidia-smi"):
        raise ProgramError("not installed")
    command = ["nvidia-smi", f"--query-gpu={fields}", f"--format={','.join(['csv', 'noheader', *formats])}"]
    return run_program(command, Deadline(time.monotonic() + 15))
