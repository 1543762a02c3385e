"""Runs on the GPU the tests that were written for its stand-in. `tests/providers/cuda/real_gpu.py` adapts them."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.gpu_bundle.parts import BUNDLE, Deadline, ProgramError, Request, Section, python_module, run_program

# Apart from the harness's packages, which must work even where the Python module does not.
_ROOT = BUNDLE / "kernel_tests"
_STAND_IN_TESTS = _ROOT / "tests/providers/cuda/with_stand_in"

# These test no kernel, and pass made-up streams or addresses, which would crash a real driver.
_NOT_FOR_A_GPU = ("test_bundle.py", "test_device.py", "test_neighbours.py", "test_starting.py")

_LISTED_FAILURES = 12
_TESTS_FAILED, _NO_TESTS = "exited with status 1", "exited with status 5"


def run_kernel_tests(request: Request, deadline: Deadline) -> Iterator[Section]:
    if request.device == "cuda":
        yield Section.of_lines(run_test_files(request, deadline))
    else:
        yield Section("skipped", "these tests ask for cuda")


def run_test_files(request: Request, deadline: Deadline, wrapper: Sequence[str] = ()) -> list[str]:
    """Each file has a process, because one bad access spoils a GPU for all that follows."""
    paths = [_ROOT / path for path in request.tests] or [_STAND_IN_TESTS]
    files = [file for path in paths for file in ([path] if path.is_file() else sorted(path.rglob("test_*.py")))]
    files = [file for file in files if file.parent != _STAND_IN_TESTS or file.name not in _NOT_FOR_A_GPU]
    with ThreadPoolExecutor(request.jobs) as pool:
        lines = [line for own in pool.map(lambda file: _run(file, request, wrapper, deadline), files) for line in own]
    return lines if files else [f"FAIL there is no test in {', '.join(request.tests)}"]


def _run(file: Path, request: Request, wrapper: Sequence[str], deadline: Deadline) -> list[str]:
    environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OMP_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(_ROOT), os.environ["PYTHONPATH"]])
    with tempfile.NamedTemporaryFile("r") as log:
        command = python_module("pytest", file, "-c", _ROOT / "pytest.ini", "-k", request.pattern)
        command += ["-p", "tests.providers.cuda.real_gpu", f"--outcomes={log.name}"]
        ending = None
        try:
            run_program([*wrapper, *command], deadline, environment)
        except ProgramError as error:
            ending = error
        return summarize(file.name, [json.loads(line) for line in log], ending)


def summarize(name: str, events: Sequence[dict[str, str]], ending: ProgramError | None) -> list[str]:
    """A test's last event is its outcome. That is `started` if its process ended in it."""
    latest = {event["test"]: event for event in events}
    counts = Counter(event["outcome"] for event in latest.values())
    failures = [f"FAIL {test}: {event['reason']}" for test, event in latest.items() if event["outcome"] == "failed"]
    lines = [f"{name}: {', '.join(f'{count} {outcome}' for outcome, count in counts.items())}"] if counts else []
    lines += [f"  {failure}" for failure in failures[:_LISTED_FAILURES]]
    if ending is not None and ending.ending != _NO_TESTS and not (failures and ending.ending == _TESTS_FAILED):
        culprit = next((test for test, event in latest.items() if event["outcome"] == "started"), name)
        findings = [line for line in ending.output.splitlines() if "========= " in line]
        lines.append(f"  FAIL {culprit}: {ending.ending if findings else ending}")
        lines += [f"      {finding[:240]}" for finding in findings[:_LISTED_FAILURES]]
    return lines
