"""Makes the bundle from the release build: `python -m bench.gpu_bundle.packing [DIR] [--python PROGRAM]`."""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_BUILD = _ROOT / "build" / "release"

# With the sources beside it, a bundle stays under 64 MiB.
_SIZE_LIMIT = 58_000_000
_PROGRAMS = ("onnx_run", "environment_cycles")
_PYTHON_PACKAGES = ("bench/gpu_bundle", "bench/models", "bench/race", "tests/providers/harness")
_PYTHON_MODULES = (
    "bench/comparison.py",
    "tests/conformance/case_folders.py",
    "tests/support/builder.py",
    "tests/support/sampling.py",
)
_TEST_PACKAGES = ("tests/generation", "tests/operators", "tests/optimizer", "tests/providers", "tests/support")
_PYTEST_SETTINGS = "[pytest]\naddopts = -q --tb=short --import-mode=importlib -p no:cacheprovider\n"
_REVISION_FILE = "REVISION"

# The other machine's own: the C and C++ runtimes, which must match its loader and its driver, and CUDA.
_LEFT_BEHIND = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|lib(cuda|cublas|cudnn|nvrtc|nvJitLink)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description="Make a folder to take to a GPU machine.")
    default = _ROOT / "build" / "gpu-bundle"
    parser.add_argument(
        "folder", nargs="?", type=Path, default=default, metavar="DIR", help="default: build/gpu-bundle"
    )
    parser.add_argument(
        "--python", action="append", default=[], metavar="PROGRAM", help="build the Python module for this one too"
    )
    options = parser.parse_args()
    folder = options.folder

    if _is_bundle(folder):
        shutil.rmtree(folder)
    elif folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        parser.error(f"{folder} exists and is not a bundle, so it is left alone")
    _pack(folder, [_BUILD, *map(_build_native_module, options.python)])

    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{folder}: {size / 1e6:.1f} MB. Copy it to the GPU machine, and see `run --help` in it.")
    if size >= _SIZE_LIMIT:
        print(f"error: a bundle must be under {_SIZE_LIMIT // 10**6} MB", file=sys.stderr)
    return int(size >= _SIZE_LIMIT)


def _is_bundle(folder: Path) -> bool:
    return (folder / _REVISION_FILE).is_file() and (folder / "python" / "bench" / "gpu_bundle").is_dir()


def _build_native_module(python: str) -> Path:
    """Returns its build folder. The interpreter needs its headers, nanobind and NumPy."""
    tag = subprocess.check_output([python, "-c", "import sys; print(sys.implementation.cache_tag)"], text=True)
    build = _ROOT / "build" / f"native-module-{tag.strip()}"
    settings = [f"-DPython_EXECUTABLE={shutil.which(python)}", f"-DSARDONYX_LIBRARY={_BUILD / 'lib/libsardonyx.so'}"]
    configure = ["cmake", "--log-level=WARNING", "-GNinja", "-DCMAKE_BUILD_TYPE=Release", *settings]
    subprocess.run([*configure, "-S", str(Path(__file__).with_name("native_module")), "-B", str(build)], check=True)
    subprocess.run(["cmake", "--build", build], check=True)
    return build


def _pack(folder: Path, builds: Iterable[Path]) -> None:
    """Each build has the Python module for one version of Python."""
    _copy_python(folder / "python")
    _copy_sources(_sources_of(_TEST_PACKAGES), _ROOT, folder / "kernel_tests")
    (folder / "kernel_tests" / "tests" / "__init__.py").touch()
    (folder / "kernel_tests" / "pytest.ini").write_text(_PYTEST_SETTINGS)
    _copy_sources(_sources_of(["bindings/python/sardonyx"]), _ROOT / "bindings" / "python", folder / "python")
    shutil.copy(Path(__file__).with_name("run"), folder)
    packed = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
    (folder / _REVISION_FILE).write_text(f"{_revision()}, packed {packed}\n")

    modules = [path for build in builds for path in build.glob("python/sardonyx/_native.*.so")]
    _copy_stripped({path.name: path for path in modules}, folder / "python" / "sardonyx")
    programs = [_BUILD / "bin" / name for name in _PROGRAMS]
    providers = list((_BUILD / "lib").glob("libsardonyx_cuda.so"))
    if not providers:
        print("warning: the cuda provider was not built, so this bundle can only try `--provider cpu`", file=sys.stderr)
    libraries = {path.name: path for path in providers}
    for binary in [*programs, *providers]:
        libraries |= _needed_libraries(binary)
    _copy_stripped({path.name: path for path in programs}, folder / "bin")
    _copy_stripped(libraries, folder / "lib")


def _sources_of(packages: Iterable[str]) -> list[Path]:
    return [path for package in packages for path in (_ROOT / package).rglob("*.py")]


def _copy_sources(sources: Iterable[Path], root: Path, destination: Path) -> None:
    for source in sources:
        copy = destination / source.relative_to(root)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)


def _copy_python(destination: Path) -> None:
    _copy_sources([*_sources_of(_PYTHON_PACKAGES), *(_ROOT / each for each in _PYTHON_MODULES)], _ROOT, destination)
    # The outer packages stay empty, because ours import pytest and the Python module. Without any such file, a stray
    # `tests` package of the other machine would come first.
    for package in [path for path in destination.rglob("*") if path.is_dir()]:
        (package / "__init__.py").touch()


def _needed_libraries(binary: Path) -> dict[str, Path]:
    """By the name under which the loader asks for each."""
    listing = subprocess.check_output(["ldd", binary], text=True)
    found = re.findall(r"^\s*(lib\S+) => (.+) \(0x", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not _LEFT_BEHIND.match(name)}


def _revision() -> str:
    """A tree from an archive has none, and its machine may lack git."""
    if not shutil.which("git"):
        return "unknown"
    describe = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=_ROOT, capture_output=True, text=True)
    return describe.stdout.strip() or "unknown"


def _copy_stripped(binaries: dict[str, Path], destination: Path) -> None:
    destination.mkdir(exist_ok=True)
    for name, source in binaries.items():
        subprocess.run(["strip", "--strip-unneeded", "-o", destination / name, source], check=True)


if __name__ == "__main__":
    sys.exit(main())
