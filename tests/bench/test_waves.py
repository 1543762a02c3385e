"""Races in waves, with real ONNX Runtime processes. Nothing here depends on how fast they are."""

import dataclasses
import math
import multiprocessing

import numpy as np
import pytest

from bench.race import waves
from bench.race.job import Job
from bench.race.runner import Entrant

EXPECTED = [np.full((1, 3), 2, np.float32)]


@pytest.fixture(autouse=True)
def _short_bursts(monkeypatch):
    monkeypatch.setattr(waves, "_WARM_UP_SECONDS", 0)
    monkeypatch.setattr("bench.race.runner.BURST_SECONDS", 0)


@pytest.fixture
def entrant(save_model):
    model = save_model("g (float[1, 2] x) => (float[1, 3] y) { y = MatMul(x, w) }", w=(2, 3))
    return Entrant("onnxruntime", Job(model, {"x": np.ones((1, 2), np.float32)}, threads=1), EXPECTED, 1e-4)


def test_a_wrong_engine_drops_out_and_the_others_go_on(entrant):
    wrong = dataclasses.replace(entrant, expected=[EXPECTED[0] * 2])
    unchecked = dataclasses.replace(entrant, expected=None)

    first, second, third = waves.race_in_waves([[wrong, entrant], [entrant], [unchecked]], 2, math.inf)

    assert first[0].failure.startswith("wrong output: relative error 5.0e-01")
    assert [len(entry.round_times) for entry in (*first, *second, *third)] == [0, 5, 5, 5]
    np.testing.assert_array_equal(third[0].outputs, EXPECTED)
    assert multiprocessing.active_children() == []


def test_a_result_that_goes_wrong_once_warm_is_caught(entrant, save_model):
    save_model("g (float[1, 2] x) => (float[1, 2] y) { y = RandomUniformLike<seed = 1.0>(x) }", opset=21)
    [[first]] = waves.race_in_waves([[dataclasses.replace(entrant, expected=None)]], 1, math.inf)

    [[again]] = waves.race_in_waves([[dataclasses.replace(entrant, expected=first.outputs)]], 1, math.inf)

    assert again.failure.startswith("wrong output once warm")


def test_float16_outputs_are_judged_against_float32(entrant, save_model):
    save_model("g (float16[1, 3] x) => (float16[1, 3] y) { y = Neg(x) }")
    job = dataclasses.replace(entrant.job, feeds={"x": np.full((1, 3), -2, np.float16)}, precision="float16")

    [[entry]] = waves.race_in_waves([[dataclasses.replace(entrant, job=job)]], 1, math.inf)

    assert (entry.failure, entry.error) == (None, 0)


def test_races_beyond_the_deadline_are_reported_and_not_started(entrant):
    results = waves.race_in_waves([[entrant], [entrant, entrant]], 1, deadline=0)

    assert [[entry.failure for entry in entries] for entries in results] == [["out of time"], ["out of time"] * 2]
