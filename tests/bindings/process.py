"""What the system says about this process, and programs in processes of their own."""

import contextlib
import ctypes
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import sardonyx

PATIENCE = 120
"""Seconds after which something that should happen at once is taken never to happen."""

ENVIRONMENT = os.environ | {
    "PYTHONPATH": os.pathsep.join([str(Path(sardonyx.__file__).parents[1]), str(Path(__file__).parents[2])]),
    "OPENBLAS_NUM_THREADS": "1",
}


def thread_ids():
    return {int(task.name) for task in Path("/proc/self/task").iterdir()}


def is_asleep(thread_id):
    return Path(f"/proc/self/task/{thread_id}/stat").read_text().rpartition(")")[2].split()[0] == "S"


def status_megabytes(field):
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1024


def anonymous_megabytes():
    """The resident memory that no file backs."""
    return status_megabytes("RssAnon")


def trim_heap():
    """Free memory that the C library keeps would hide what takes its place."""
    ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def peak_growth_in_megabytes():
    """Gives a function that says how far the resident memory has been above what it was at the start."""
    trim_heap()
    Path("/proc/self/clear_refs").write_text("5")
    start = status_megabytes("VmHWM")
    yield lambda: status_megabytes("VmHWM") - start


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.001)


def run_python(*arguments, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE)


def output_of(program, *arguments):
    """What a program prints. It must end well, and leave standard error empty."""
    result = run_python("-c", textwrap.dedent(program), *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()
