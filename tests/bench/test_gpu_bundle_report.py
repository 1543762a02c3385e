"""The figures and verdicts of the bundle's report."""

import itertools

import pytest

from bench.gpu_bundle.command_line import PARTS, parse_options
from bench.gpu_bundle.explaining import slowest_of_each_model
from bench.gpu_bundle.goals import GOALS, format_goals
from bench.gpu_bundle.kernel_tests import summarize
from bench.gpu_bundle.parts import BATCHES, PRECISIONS, ProgramError
from bench.gpu_bundle.racing import score
from bench.gpu_bundle.trials import Trial
from bench.models import catalogue
from bench.race.measurements import Measurements

# Milliseconds of 876d611 and of compiled PyTorch on an H100: float32 at batch 1 and 32, and then float16.
H100 = {
    "resnet50": [(1.53, 2.23), (9.55, 12.47), (0.336, 0.591), (1.36, 1.74)],
    "mobilenet_v2": [(0.467, 0.747), (3.60, 3.28), (0.383, 0.447), (3.15, 1.13)],
    "efficientnet_b0": [(1.00, 1.38), (5.72, 4.47), (0.940, 0.700), (5.15, 1.80)],
    "convnext_tiny": [(1.53, 1.13), (16.8, 10.5), (1.17, 0.717), (11.2, 2.48)],
    "minilm": [(0.603, 0.746), (3.07, 3.04), (0.369, 0.350), (0.948, 0.659)],
    "bert_base": [(1.66, 2.33), (18.3, 17.7), (0.861, 0.719), (3.36, 2.09)],
    "vit_b_16": [(2.26, 2.20), (32.9, 29.1), (1.20, 0.803), (9.44, 3.59)],
    "whisper_tiny_encoder": [(2.44, 2.02), (44.5, 33.0), (1.07, 0.478), (16.1, 4.78)],
}


@pytest.fixture
def trials():
    trials = []
    for model, times in H100.items():
        for setting, pair in zip(itertools.product(PRECISIONS, BATCHES), times, strict=True):
            trials.append(Trial(model, *setting))
            trials[-1].note_race("compiled", [Measurements("", "", round_times=[time / 1e3]) for time in pair])
    return trials


def test_the_earlier_figures_follow_from_the_earlier_times(trials):
    figures = score(trials, catalogue.FLOAT)

    earlier = {name.removeprefix("race "): goal.earlier for name, goal in GOALS.items() if name.startswith("race ")}
    assert {name: round(figures[name], 2) for name in earlier} == earlier


def test_a_figure_that_lacks_a_case_is_left_out(trials):
    whole = score(trials, catalogue.FLOAT)
    trials[3].speed_up = None

    assert whole.keys() - score(trials, catalogue.FLOAT).keys() == {"worst", "float16", "float16 32"}


def test_the_worst_cases_are_of_different_models(trials):
    worst = [str(trial) for trial in slowest_of_each_model(trials)]

    assert worst[:2] == ["convnext_tiny, float16, batch 32", "whisper_tiny_encoder, float16, batch 32"]
    assert len(worst) == len(H100)


@pytest.mark.parametrize(
    ("name", "figure", "ending"),
    [
        ("race float32", 1.6, "| At least 1.6 | met |"),
        ("race float32", 1.5, "| At least 1.6 | missed |"),
        ("lengths bert_base", 1.1, "| At most 1.2 | met |"),
        ("lengths bert_base", 1.3, "| At most 1.2 | missed |"),
    ],
)
def test_a_goal_is_a_floor_or_a_ceiling(name, figure, ending):
    [row] = [row for row in format_goals({name: figure}).splitlines()[2:] if "| - |" not in row]

    assert row.endswith(ending)


def test_five_commands_run_every_part():
    commands = [[], ["speed"], ["untuned", "profile"], ["generation"], ["cores"]]

    assert {part for command in commands for part in parse_options(command).parts} == PARTS.keys()


def event(test, outcome, reason=""):
    return {"test": test, "outcome": outcome, "reason": reason}


def test_a_crash_is_laid_on_the_test_that_was_running():
    events = [event("a", "started"), event("a", "passed"), event("b", "started")]

    lines = summarize("file", events, ProgramError("crashed with SIGSEGV"))

    assert lines == ["file: 1 passed, 1 started", "  FAIL b: crashed with SIGSEGV"]


def test_a_sanitizers_finding_fails_a_file_whose_tests_pass():
    ending = ProgramError("exited with status 9", "1 passed\n========= Race reported in run_kernel<Softmax>\n")

    lines = summarize("file", [event("a", "passed")], ending)

    assert lines[1:] == ["  FAIL file: exited with status 9", "      ========= Race reported in run_kernel<Softmax>"]


def test_a_failed_test_is_reported_once():
    lines = summarize("file", [event("a", "failed", "3 elements differ")], ProgramError("exited with status 1"))

    assert lines == ["file: 1 failed", "  FAIL a: 3 elements differ"]
