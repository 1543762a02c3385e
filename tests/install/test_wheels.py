"""The wheels, in a root that has glibc 2.28, GCC 8's libraries, a Python, and nothing of the build."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.install.programs import ALIASED, C_LIBRARY, CLASSIFY, SERVED

ROOT = Path(__file__).parents[2]
TAGS = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 29))]

# A C++ exception crosses from each library to the next, and each has a libstdc++ of its own.
REFUSED = """
import sardonyx
try:
    sardonyx.InferenceSession("examples/shapes/labels.txt")
except sardonyx.InvalidModelError as error:
    print(error)
"""


def create_prefix(run, prefix, *packages):
    channel = ["--override-channels", "--channel", "conda-forge"]
    run("micromamba", "create", "--yes", "--quiet", "--prefix", prefix, *channel, *packages)
    return prefix


@pytest.fixture(scope="module")
def wheels(run, tmp_path_factory):
    if shutil.which("micromamba") is None:
        pytest.skip("the wheels' compiler comes from conda-forge, through micromamba")
    if given := os.environ.get("SARDONYX_TESTED_WHEELS"):
        return Path(given).absolute()
    folder = tmp_path_factory.mktemp("wheels")
    run("git", "clone", "--quiet", ROOT, folder / "source")
    run(folder / "source" / "dev", "wheel", folder)
    shutil.rmtree(folder / "source")
    return folder


@pytest.fixture(scope="module")
def old_system(run, tmp_path_factory):
    """A folder with the libraries that manylinux_2_28 lets a wheel expect."""
    folder = tmp_path_factory.mktemp("old")
    glibc = create_prefix(run, folder / "glibc", "sysroot_linux-64=2.28")
    others = create_prefix(run, folder / "others", "libstdcxx-ng=8.5", "libgcc-ng=8.5", "zlib=1.2.11")
    libraries = shutil.copytree(glibc / "x86_64-conda-linux-gnu/sysroot/lib64", folder / "lib64", symlinks=True)
    for name in ("libstdc++.so.6", "libgcc_s.so.1", "libz.so.1"):
        shutil.copy(others / "lib" / name, libraries)
    return libraries


@pytest.fixture
def install(run, wheels, old_system, tmp_path):
    """Returns a function that runs one of the Python's programs in the root."""

    def install_for(version, extras):
        python = create_prefix(run, tmp_path / "python", f"python={version}", "pip")
        platforms = [f"--platform={tag}_x86_64" for tag in TAGS]
        download = ["download", "--only-binary=:all:", *platforms, "--find-links", wheels, "--dest", python / "wheels"]
        (wheel,) = wheels.glob(f"sardonyx-*-cp3{min(int(version[2:]), 12)}-*.whl")
        run(python / "bin" / "pip", *download, f"{wheel}[{extras}]")
        run(python / "bin" / "pip", "install", "--no-index", "--find-links", python / "wheels", f"{wheel}[{extras}]")
        mounts = ["--ro-bind", old_system, "/lib64", "--ro-bind", python, python, "--ro-bind", "examples", "/examples"]
        system = ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys", "--dir", "/tmp", "--chdir", "/"]
        return lambda name, *arguments: run("bwrap", "--clearenv", *mounts, *system, python / "bin" / name, *arguments)

    return install_for


def test_one_wheel_is_on_the_stable_abi_and_each_older_python_has_its_own(wheels):
    tags = sorted(path.stem.split("-", 2)[2] for path in wheels.glob("*.whl"))
    assert tags == [f"{abi}-manylinux_2_28_x86_64" for abi in ("cp310-cp310", "cp311-cp311", "cp312-abi3")]


@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12", "3.14"])
def test_every_part_of_the_package_runs(install, version):
    run = install(version, "serve")
    assert run("python", "-c", "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))") == "glibc 2.28\n"
    assert float(run("python", "-c", CLASSIFY)) > 0.9
    assert "labels.txt" in run("python", "-c", REFUSED)
    assert "probabilities" in run("onnx_run", "examples/shapes/shapes.onnx")
    assert "times as fast" in run("onnx_run", "quantize", "examples/shapes/shapes.onnx", "/tmp/small.onnx")
    assert "probabilities" in run("python", "-c", SERVED)
    run("python", "-c", ALIASED)
    run("python", "-c", C_LIBRARY)


def test_the_extra_of_openvino_brings_its_library(install):
    run = install("3.13", "openvino")
    assert (
        "openvino"
        in json.loads(run("onnx_run", "examples/shapes/shapes.onnx", "--provider=openvino", "--json"))["providers"]
    )


def test_the_extra_of_cuda_leaves_only_the_driver_to_be_found(install):
    run = install("3.13", "cuda")
    cuda, *_ = json.loads(run("onnx_run", "providers", "--json"))["providers"]
    assert "driver" in cuda["reason"]
    assert "libcu" not in cuda["reason"]
