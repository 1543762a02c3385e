"""The harness notices each way in which a provider can go wrong. A wrapper around `onnx_run` plays that provider."""

import json
import shlex
import sys

import ml_dtypes
import numpy as np
import pytest

from tests.providers.harness.closeness import find_array_difference
from tests.providers.harness.suites import main

PADS = [f"pad.{mode}.{dtype}" for mode in ("constant", "reflect", "edge", "wrap") for dtype in ("float32", "float16")]
VICTIM = "pad.reflect.float32"

WRAPPER = f"""
import os, shutil, signal, subprocess, sys, time
from pathlib import Path

command = sys.argv[1:]
results = Path(command[command.index("--output-dir") + 1])
names = [Path(argument).name for argument in command[2 : command.index("--output-dir")]]
subprocess.run(command)
victim = results / "{VICTIM}"
has_victim = victim.name in names
later = [results / name for name in names[names.index(victim.name) + 1 :]] if has_victim else []

def stop_in_victim():
    (victim / "profile.json").unlink()
    for folder in later:
        shutil.rmtree(folder)
"""


@pytest.fixture
def run_harness(tmp_path):
    """Returns the exit status and the verdicts. `sabotage` is Python that runs after each `onnx_run`."""

    def run(*arguments, sabotage="", pattern="pad."):
        script, report = tmp_path / "wrapper.py", tmp_path / "report.json"
        script.write_text(WRAPPER + sabotage)
        common = ["--provider=cpu", "--suite=operators", "--jobs=1", "-k", pattern, f"--json={report}"]
        status = main([*common, f"--wrapper={shlex.join([sys.executable, str(script)])}", *arguments])
        verdicts = json.loads(report.read_text())["providers"]["cpu"]["operators"]
        return status, {verdict["case"]: verdict for verdict in verdicts}

    return run


def failures(verdicts):
    return {name: verdict["reason"] for name, verdict in verdicts.items() if verdict["outcome"] != "passed"}


def test_cases_with_too_much_arithmetic_are_skipped(run_harness):
    _, verdicts = run_harness(pattern="bert_layer.float32")
    operations = verdicts["bert_layer.float32"]["usage"]["all_operations"]

    for limit, outcome in ((operations * 2, "passed"), (operations / 2, "skipped")):
        status, verdicts = run_harness(f"--most-operations={limit}", pattern="bert_layer.float32")
        assert (status, verdicts["bert_layer.float32"]["outcome"]) == (0, outcome)


def test_a_sound_provider_passes_and_its_nodes_are_counted(run_harness):
    status, verdicts = run_harness()

    assert (status, list(verdicts), failures(verdicts)) == (0, PADS, {})
    assert verdicts[VICTIM]["usage"]["nodes"] == verdicts[VICTIM]["usage"]["all_nodes"] > 0


@pytest.mark.parametrize(
    ("sabotage", "reason"),
    [
        ("shutil.copy(victim / 'test_data_set_1/output_0.pb', victim / 'test_data_set_2')", "run 2, output"),
        ("(victim / 'test_data_set_5/output_0.pb').unlink()", "expected 1 outputs, got 0"),
        ("stop_in_victim(); os.kill(os.getpid(), signal.SIGKILL)", "crashed with SIGKILL"),
        ("stop_in_victim()", "stopped early"),
        ("[(each / 'test_data_set_0/error.txt').write_text('bad access') for each in [victim, *later]]", "bad access"),
    ],
    ids=["a stale replay", "a lost output", "a crash", "an early exit", "an error that spoils the process"],
)
def test_only_the_guilty_case_fails(run_harness, sabotage, reason):
    status, verdicts = run_harness(sabotage=f"if has_victim: {sabotage}")

    assert (status, list(verdicts), list(failures(verdicts))) == (1, PADS, [VICTIM])
    assert reason in verdicts[VICTIM]["reason"]


def test_a_hang_is_ended(run_harness):
    _, verdicts = run_harness("--patience=2", sabotage="stop_in_victim(); time.sleep(600)", pattern=VICTIM)

    assert "hung" in verdicts[VICTIM]["reason"]


def test_a_bad_exit_after_the_last_case_is_a_failure(run_harness):
    status, verdicts = run_harness(sabotage="print('invalid write'); sys.exit(9)")

    [(name, reason)] = failures(verdicts).items()
    assert (status, name) == (1, f"the process that ended with {PADS[-1]}")
    assert "status 9" in reason
    assert "invalid write" in reason


def test_a_bad_index_must_be_refused(run_harness):
    name = "bad_index_in_embedding.past_the_end.float32"

    _, verdicts = run_harness(sabotage="next(results.glob('*/*/error.txt')).unlink()", pattern=name)

    assert failures(verdicts) == {name: "run 3 has a bad value, but gave no error"}


def test_right_answers_do_not_excuse_leaving_the_arithmetic_to_another(run_harness):
    name = "resnet_stage.float32"
    hand_over_convolutions = """
import re
[profile] = results.glob('*/profile.json')
profile.write_text(re.sub('(?<="op":"Conv)([^"]*","provider":)"cpu"', lambda m: m[1] + '"other"', profile.read_text()))
"""

    _, verdicts = run_harness(sabotage=hand_over_convolutions, pattern=name)

    assert "must do 90%" in verdicts[name]["reason"]
    assert len(verdicts[name]["left_to_cpu"]) == 7


def test_cases_that_time_did_not_reach_do_not_pass(run_harness):
    status, verdicts = run_harness("--seconds=0")

    assert (status, {verdict["outcome"] for verdict in verdicts.values()}) == (1, {"unreached"})


@pytest.mark.parametrize(
    ("dtype", "rounding", "mistake"),
    [(np.float32, 1e-5, 1e-3), (np.float16, 2e-3, 3e-2), (ml_dtypes.bfloat16, 1e-2, 0.2)],
)
def test_one_wrong_element_shows_beside_a_huge_mask(dtype, rounding, mistake):
    expected = np.append(np.linspace(1, 2, 10_000), -60_000)
    wrong = expected.copy()
    wrong[77] *= 1 + mistake

    def difference(actual):
        return find_array_difference(actual.astype(dtype), expected.astype(dtype), "float64", slack=1)

    assert difference(expected * (1 + rounding)) is None
    assert difference(wrong).startswith("1 of 10001 elements differ, the first at [77]")
    assert difference(np.full_like(expected, np.nan)) is not None
