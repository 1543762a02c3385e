"""Makes the bundle from the release build: `python -m bench.gpu_bundle.packing [DIR]`."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_BUILD = _ROOT / "build" / "release"

_SIZE_LIMIT = 50_000_000
_PROGRAMS = ("onnx_run", "environment_cycles")
_PYTHON_PACKAGES = ("bench/gpu_bundle", "bench/models", "bench/race", "tests/providers/harness")
_PYTHON_MODULES = (
    "bench/comparison.py",
    "tests/conformance/case_folders.py",
    "tests/support/builder.py",
    "tests/support/sampling.py",
)
_REVISION_FILE = "REVISION"

# The other machine's own: the C and C++ runtimes, which must match its loader and its driver, and CUDA.
_LEFT_BEHIND = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so|lib(cuda|cublas|cudnn|nvrtc|nvJitLink)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description="Make a folder to take to a GPU machine.")
    default = _ROOT / "build" / "gpu-bundle"
    parser.add_argument(
        "folder", nargs="?", type=Path, default=default, metavar="DIR", help="default: build/gpu-bundle"
    )
    folder = parser.parse_args().folder

    if _is_bundle(folder):
        shutil.rmtree(folder)
    elif folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        parser.error(f"{folder} exists and is not a bundle, so it is left alone")
    _pack(folder)

    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{folder}: {size / 1e6:.1f} MB. Copy it to the GPU machine, and start `run` in it.")
    if size >= _SIZE_LIMIT:
        print(f"error: a bundle must be under {_SIZE_LIMIT // 10**6} MB", file=sys.stderr)
    return int(size >= _SIZE_LIMIT)


def _is_bundle(folder: Path) -> bool:
    return (folder / _REVISION_FILE).is_file() and (folder / "python" / "bench" / "gpu_bundle").is_dir()


def _pack(folder: Path) -> None:
    _copy_python(folder / "python")
    shutil.copy(Path(__file__).with_name("run"), folder)
    (folder / _REVISION_FILE).write_text(_revision())

    programs = [_BUILD / "bin" / name for name in _PROGRAMS]
    providers = list((_BUILD / "lib").glob("libsardonyx_cuda.so"))
    if not providers:
        print("warning: the cuda provider was not built, so this bundle can only try `--provider cpu`", file=sys.stderr)
    libraries = {path.name: path for path in providers}
    for binary in [*programs, *providers]:
        libraries |= _needed_libraries(binary)
    _copy_stripped({path.name: path for path in programs}, folder / "bin")
    _copy_stripped(libraries, folder / "lib")


def _copy_python(destination: Path) -> None:
    modules = [path for package in _PYTHON_PACKAGES for path in (_ROOT / package).rglob("*.py")]
    for source in [*modules, *(_ROOT / module for module in _PYTHON_MODULES)]:
        copy = destination / source.relative_to(_ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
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
        return "unknown\n"
    describe = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=_ROOT, capture_output=True, text=True)
    return describe.stdout or "unknown\n"


def _copy_stripped(binaries: dict[str, Path], destination: Path) -> None:
    destination.mkdir()
    for name, source in binaries.items():
        subprocess.run(["strip", "--strip-unneeded", "-o", destination / name, source], check=True)


if __name__ == "__main__":
    sys.exit(main())
