"""A C++ program that is compiled and linked against ONNX Runtime, and then given our library."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def run_client(onnx_runtime, models):
    headers = onnx_runtime / "include" / "onnxruntime" / "core"
    # One unit, because the headers take most of the time.
    source = "".join(f'#include "{path}"\n' for path in sorted(Path(__file__).with_name("client").glob("*.cc")))
    command = ["c++", "-std=c++20", f"-I{headers}/session", f"-I{headers}/providers/cpu", "-xc++", "-", "-xnone"]
    command += [onnx_runtime / "lib" / "libonnxruntime.so", "-Wl,--allow-shlib-undefined"]
    # An RPATH goes before LD_LIBRARY_PATH.
    command += [f"-Wl,--disable-new-dtags,-rpath,{onnx_runtime}/lib"]
    command += ["-lgmock", "-lgtest", "-lgtest_main", "-o", models / "client"]
    subprocess.run(command, input=source, text=True, check=True)

    def run(suites, **variables):
        environment = os.environ | variables
        command = [models / "client", f"--gtest_filter={suites}", "--gtest_brief=1"]
        result = subprocess.run(command, cwd=models, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "[  PASSED  ] 0 tests" not in result.stdout
        return result.stderr

    return run


def test_the_client_passes_on_sardonyx_and_nothing_warns(run_client, library):
    assert run_client("*", LD_PRELOAD=str(library)) == ""


def test_the_shared_suite_passes_on_onnx_runtime_too(run_client):
    run_client("Shared.*")
