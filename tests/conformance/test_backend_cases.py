"""The backend tests that come with the installed `onnx` package, run by `onnx_run test`."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import onnx
import pytest

from tests.conformance.case_folders import SUITES, suite_folder

# The variable may name another build, behind an emulator.
BUILT_ONNX_RUN = Path(__file__).parents[2] / "build" / "release" / "bin" / "onnx_run"
ONNX_RUN = shlex.split(os.environ.get("SARDONYX_TESTED_ONNX_RUN", "")) or [BUILT_ONNX_RUN]
FAILURE = re.compile(r"^FAIL \S*/([\w-]+): (.*)$", re.MULTILINE)


def known_failures(fused=True):
    lines = (Path(__file__).parent / "known_failures.txt").read_text().splitlines()
    entries = [line.split() for line in lines if not line.startswith("#")]
    return {name for name, first_word, *_ in entries if not fused or first_word != "unfused:"}


def gives_bfloat16(case):
    outputs = onnx.load(case / "model.onnx").graph.output
    return any(output.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for output in outputs)


def failures_among(cases, *flags):
    """The cause of each failure, by the name of its case."""
    # The expected values of bfloat16 are rounded at every step, so the package's own runner allows them this much.
    coarse = {case for case in cases if gives_bfloat16(case)}
    failures = {}
    for group, tolerance in ((set(cases) - coarse, []), (coarse, ["--rtol", str(2**-6)])):
        if group:
            command = [*ONNX_RUN, "test", *flags, *tolerance, *sorted(group)]
            report = subprocess.run(command, capture_output=True, text=True, check=False).stdout
            failed = dict(FAILURE.findall(report))
            assert report.splitlines()[-1] == f"{len(group) - len(failed)} passed, {len(failed)} failed"
            failures |= failed
    return failures


@pytest.mark.parametrize("level", ["disabled", "all"])
@pytest.mark.parametrize("suite", SUITES)
def test_exactly_the_listed_cases_fail(suite, level):
    cases = [folder for folder in suite_folder(suite).iterdir() if folder.is_dir()]
    failures = failures_among(cases, "--optimization-level", level)
    expected = known_failures(fused=level == "all") & {case.name for case in cases}

    assert {name: cause for name, cause in failures.items() if name not in expected} == {}
    # Ten unseeded draws can match by chance.
    assert {name for name in expected - failures.keys() if "bernoulli" not in name} == set()
