"""What the GPU bundle does on `cuda` without PyTorch, and the plugin through which it runs these tests."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from bench.gpu_bundle.neighbours import callers
from bench.gpu_bundle.neighbours.subject import Subject, make_input, make_network
from bench.race.engines import SessionEngine
from bench.race.job import Job
from tests.providers.cuda.gpu import FOLDER

TESTS = """
import numpy as np
from tests.providers.cuda.device_checks import check_on_device
from tests.support import node_model

def test_that_counts_launches(gpu):
    gpu.has_cudnn_engines = True
    check_on_device(node_model("Neg", [np.ones(3, np.float32)]))
    assert gpu.launches - 1 == 0

def test_that_cannot_do_without_the_count(gpu):
    assert not gpu.launches

def test_that_sets_a_fault(gpu):
    gpu.device_count = 0
    raise AssertionError

def test_that_is_wrong_after_counting(gpu):
    assert gpu.launches == 0
    assert np.float32(1) == 2
"""


def test_a_race_on_the_device_copies_nothing(gpu, tmp_path):
    (tmp_path / "model.onnx").write_bytes(make_network())
    x = make_input(3, 0)
    job = Job(tmp_path / "model.onnx", {"x": x}, threads=1, device="cuda")
    [run] = SessionEngine("sardonyx", "cuda").load_for_callers(job)
    run()
    gpu.uploaded_bytes = gpu.downloaded_bytes = 0

    [y] = run()

    assert gpu.uploaded_bytes < x.nbytes
    assert gpu.downloaded_bytes < 3 * 64 * 4
    assert Subject("cpu").is_answer(x, np.asarray(y))


@pytest.mark.parametrize("check", [callers.kept_outputs, callers.cache_in_place])
def test_a_check_of_the_bundle_passes(check):
    assert "takes" in check("cuda")


def test_on_a_real_gpu_only_results_count(tmp_path):
    (tmp_path / "test_kinds.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "-p", "tests.providers.cuda.real_gpu", tmp_path / "test_kinds.py"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    subprocess.run([*command, f"--outcomes={tmp_path / 'outcomes'}"], cwd=FOLDER, env=environment, capture_output=True)

    events = map(json.loads, (tmp_path / "outcomes").read_text().splitlines())
    outcomes = [event["outcome"] for event in events if event["outcome"] != "started"]
    assert outcomes == ["passed", "partly run", "skipped", "failed"]
