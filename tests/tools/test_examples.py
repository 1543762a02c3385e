"""The example programs, and the library as another project finds it."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"

CLIENT_PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(Client CXX)
find_package(Sardonyx 0.1 REQUIRED)
add_executable(client "{ROOT}/examples/minimal.cc")
target_link_libraries(client PRIVATE Sardonyx::sardonyx)
"""


def output_of(*command):
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_the_classifier_sees_a_triangle(run_program):
    output = run_program("classify", "shapes.onnx", "labels.txt", "triangle.npy", folder=ROOT / "examples" / "shapes")
    percentage, label = output.splitlines()[1].split()
    assert label == "triangle"
    assert float(percentage.rstrip("%")) > 90


def test_the_minimal_example_builds_and_runs_against_an_installed_copy(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    (tmp_path / "CMakeLists.txt").write_text(CLIENT_PROJECT)
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    output_of("cmake", "-G", "Ninja", "-S", tmp_path, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)

    assert float(output_of(build / "client").removeprefix("triangle: ")) > 0.9
    assert output_of(prefix / "bin" / "onnx_run", "--version").startswith("onnx_run ")


def test_the_library_exports_nothing_of_other_libraries():
    listing = output_of(
        "nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", BUILD / "lib" / "libsardonyx.so"
    )
    prefixes = (
        "sardonyx::",
        "typeinfo for sardonyx::",
        "typeinfo name for sardonyx::",
        "vtable for sardonyx::",
        "SARDONYX_",
    )
    assert [symbol for symbol in listing.splitlines() if not symbol.startswith(prefixes)] == []
