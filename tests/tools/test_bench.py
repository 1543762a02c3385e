"""`onnx_run bench`."""

import json

import numpy as np
import onnx
import pytest

from bench.models.seeded_decoder import SeededDecoder


@pytest.fixture(autouse=True)
def _model(write_model):
    write_model("graph (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }")


@pytest.mark.parametrize(("flags", "callers"), [("", 1), ("--device cpu", 1), ("--callers 3 --device cpu", 3)])
def test_makes_the_runs_that_were_asked_for(report, tmp_path, flags, callers):
    result = report(f"bench model.onnx --shape 16x16 --warmup 4 --runs 25 --profile trace.json {flags}")
    runs = [
        event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["cat"] == "run"
    ]
    assert (len(runs), result["runs"], result["callers"]) == (1 + 4 + 25, 25, callers)

    latency = result["latency_ms"]
    assert 0 < latency["min"] <= latency["p50"] <= latency["p90"] <= latency["p99"] == latency["max"]
    assert latency["min"] <= latency["mean"] <= callers * 1000 / result["runs_per_second"]
    assert result["first_result_ms"] == pytest.approx(result["load_ms"] + result["first_run_ms"])


def test_a_time_budget_is_spent_and_always_allows_one_run(report):
    result = report("bench model.onnx --seconds 0.05")
    assert result["runs"] / result["runs_per_second"] >= 0.05
    assert report("bench model.onnx --seconds 0")["runs"] == 1


def test_inputs_come_from_a_data_set(onnx_run, tmp_path):
    onnx.save_tensor(onnx.numpy_helper.from_array(np.eye(5, dtype=np.float32)), tmp_path / "input_0.pb")
    assert "input x: float [5, 5]\n" in onnx_run("bench model.onnx --data-set . --runs 1")


def test_a_wrong_device_is_named(onnx_run):
    assert "'gpu' is not a device" in onnx_run("bench model.onnx --device gpu", status=1)


def test_tuning_tries_providers_threads_and_modes_and_gives_flags_that_work(report):
    result = report("bench model.onnx --tune --threads 4 --runs 3")
    trials = {trial["flags"]: trial for trial in result["trials"]}
    providers, threads, modes = ({flags.split()[position] for flags in trials} for position in (1, 3, 5))
    assert providers == {each["name"] for each in report("providers")["providers"] if each["available"]}
    assert (threads, modes) == ({"1", "2", "4"}, {"sequential", "parallel", "auto"})
    assert trials[result["best"]]["p50_ms"] <= 1.03 * min(trial["p50_ms"] for trial in trials.values())
    assert report(f"bench model.onnx --runs 1 {result['best']}")["runs"] == 1


def test_tuning_excludes_a_profile(onnx_run):
    assert "excludes" in onnx_run("bench model.onnx --tune --profile trace.json", status=2)


def test_a_decoder_needs_only_its_lengths(report, onnx_run, tmp_path):
    SeededDecoder().save(tmp_path / "decoder")
    result = report("bench decoder --prompt 9 --context 70 --conversations 3 --warmup 0 --runs 5 --profile trace.json")
    assert (result["prompt"], result["context"], result["conversations"]) == (9, 70, 3)
    assert min(result["prompt_ms"], result["step_ms"]) > 0
    assert (tmp_path / "trace.json").read_text().count('"cat":"run"') == 1 + 1 + 5
    assert "the model's context has 1024" in onnx_run("bench decoder --context 1020", status=1)
    for flag in ("--prompt", "--context"):
        assert "PagedAttention" in onnx_run(f"profile decoder {flag} 40 --peak-gflops 1 --peak-gbps 1")
