"""Races with real ONNX Runtime processes. Nothing here depends on how fast they are."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from bench.race import heats
from bench.race.contestant import Contestant, EngineError
from bench.race.job import Job

EXPECTED = [np.full((1, 3), 2, np.float32)]


@pytest.fixture
def job(save_model):
    model = save_model("g (float[1, 2] x) => (float[1, 3] y) { y = MatMul(x, w) }", w=(2, 3))
    return Job(model, {"x": np.ones((1, 2), np.float32)}, threads=2)


@pytest.fixture
def contestant(job):
    with contextlib.closing(Contestant("onnxruntime", job)) as started:
        started.first_result()
        yield started


def thread_states(pid):
    return {stat.read_text().rpartition(")")[2].split()[0] for stat in Path(f"/proc/{pid}/task").glob("*/stat")}


def test_every_thread_of_a_waiting_engine_is_stopped(contestant):
    assert thread_states(contestant.pid) == {"T"}

    contestant.burst(seconds=0)

    assert thread_states(contestant.pid) == {"T"}


def test_a_crash_is_reported_with_its_signal(contestant):
    os.kill(contestant.pid, signal.SIGKILL)

    with pytest.raises(EngineError, match="SIGKILL"):
        contestant.burst(seconds=0)


def test_even_the_shortest_race_has_paired_rounds_from_several_processes(job):
    first, second = heats.race(["onnxruntime", "onnxruntime"], job, EXPECTED, budget_seconds=0)

    assert (first.label, second.label) == ("onnxruntime", "onnxruntime#2")
    assert len(first.round_times) == len(second.round_times) == 9
    assert len(first.first_result_times) == len(first.peak_bytes) == 3
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize(
    ("expected", "reason"),
    [(EXPECTED[0] * 1.001, "relative error 1.0e-03"), (EXPECTED[0][0], "expected float32[3], got float32[1, 3]")],
)
def test_a_wrong_answer_is_never_timed(job, expected, reason):
    [entry] = heats.race(["onnxruntime"], job, [expected], budget_seconds=0)

    assert reason in entry.failure
    assert entry.round_times == []


def test_a_refused_model_fails_with_the_message_of_the_engine(job):
    job.model.write_text("not a model")

    [entry] = heats.race(["onnxruntime"], job, EXPECTED, budget_seconds=0)

    assert str(job.model) in entry.failure


@pytest.mark.parametrize(
    ("provider", "reason"), [("tensorrt", "not in this build"), ("cpu:arena=0,memory_limit=lots", "memory_limit")]
)
def test_a_provider_and_its_options_reach_the_engine(job, provider, reason):
    [entry] = heats.race([f"sardonyx/{provider}"], job, EXPECTED, budget_seconds=0)

    assert reason in entry.failure


@pytest.mark.parametrize("engine", ["sardonyx/bfloat16", "openvino/bfloat16"])
def test_several_callers_give_one_figure_for_each_burst(job, engine):
    with contextlib.closing(Contestant(engine, dataclasses.replace(job, callers=2))) as contestant:
        np.testing.assert_array_equal(contestant.first_result().outputs, EXPECTED)

        assert len(contestant.burst(seconds=0.01).latencies) == 1


def test_an_engine_that_is_still_loading_is_given_up_on(job):
    with contextlib.closing(Contestant("onnxruntime", job)) as slow, pytest.raises(EngineError, match="no answer"):
        slow.first_result(patience=0)
