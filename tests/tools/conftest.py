import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parents[2] / "build" / "release" / "bin"


@pytest.fixture
def run_program():
    """Runs one of the built programs, checks its exit status, and returns all that it printed."""

    def run(name, *arguments, status=0, folder=None):
        command = [PROGRAMS / name, *map(str, arguments)]
        result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert result.returncode == status, result.stdout
        return result.stdout

    return run


@pytest.fixture
def onnx_run(run_program, tmp_path):
    """Takes the arguments as one string, and runs in the test's own folder."""
    return lambda arguments, status=0: run_program("onnx_run", *arguments.split(), status=status, folder=tmp_path)
