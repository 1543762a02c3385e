"""The bundle works away from the checkout. Its parts that need PyTorch are tried by hand, with `run speed --small`."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

import sardonyx
from bench.models.half_precision import save_as_float16

ROOT = Path(__file__).parents[2]


def pack(folder):
    command = [sys.executable, "-m", "bench.gpu_bundle.packing", folder]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    result = pack(folder)
    assert result.returncode == 0, result.stderr
    return folder.rename(folder.with_name("moved elsewhere"))


@pytest.fixture
def run(bundle, tmp_path):
    """Starts the bundle in an empty folder, with a `compute-sanitizer` that is this shell script."""

    def start(*arguments, sanitizer="", **variables):
        (tmp_path / "compute-sanitizer").write_text(f"#!/bin/sh\n{sanitizer}\n")
        (tmp_path / "compute-sanitizer").chmod(0o755)
        environment = {"PATH": f"{tmp_path}:{os.defpath}", "PYTHON": sys.executable, "TMPDIR": tmp_path, **variables}
        return subprocess.run(
            [bundle / "run", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return start


def test_onnx_run_takes_all_but_the_runtimes_from_the_bundle(run, bundle):
    log = run("onnx_run", "--version", LD_DEBUG="libs").stderr.rpartition("find library=libsardonyx.so")[2]

    loaded = [Path(line.partition("calling init: ")[2]) for line in log.splitlines() if "calling init: " in line]
    from_elsewhere = {path.name.partition(".")[0] for path in loaded if path.parent != bundle / "lib"}
    assert bundle / "lib" / "libsardonyx.so.0" in loaded
    assert from_elsewhere <= {"ld-linux-x86-64", "ld-linux-aarch64", "libc", "libm", "libgcc_s", "libstdc++"}


def test_a_finding_of_one_tool_is_reported_and_the_next_still_runs(run, tmp_path):
    sanitizer = """tool=$6; echo "$@" >>calls; while [ "${1##*/}" != onnx_run ]; do shift; done; "$@"
        if [ $tool = memcheck ]; then echo "Invalid write"; exit 9; fi"""

    result = run("sanitizer", "--provider=cpu", "-k", "logic", sanitizer=sanitizer)

    memcheck, racecheck = (tmp_path / "report.md").read_text().split("racecheck\n")
    assert result.returncode == 1
    assert "## sanitizer: FAILED" in memcheck
    assert "Invalid write" in memcheck
    assert racecheck.startswith("cpu operators: 1 passed;")
    calls = (tmp_path / "calls").read_text().splitlines()
    assert {("racecheck" in call, "--kernel-name kns=run_kernel" in call) for call in calls} == {
        (True,) * 2,
        (False,) * 2,
    }


def test_a_sanitizer_that_refuses_the_gpu_is_skipped(run):
    result = run("sanitizer", "--provider=cpu", sanitizer='echo "========= Error: Device not supported"; exit 9')

    assert (result.returncode, "- sanitizer: skipped" in result.stdout) == (0, True)


def test_the_python_package_comes_from_the_bundle(run, bundle):
    program = "import sardonyx; print(sardonyx.__file__, open('/proc/self/maps').read())"

    package, *mapped = run("python", "-c", program).stdout.replace(str(bundle), "BUNDLE").split()

    assert package == "BUNDLE/python/sardonyx/__init__.py"
    assert {name for name in mapped if "libsardonyx" in name} == {"BUNDLE/lib/libsardonyx.so.0"}


@pytest.fixture
def models(tmp_path):
    """The bundle exports nothing that is in this folder."""
    folder = tmp_path / "sardonyx-gpu-bundle" / "sardonyx" / "models"
    folder.mkdir(parents=True)
    return folder


def test_commands_add_to_one_report_and_a_failed_part_loses_no_other(run, models, tmp_path):
    (models / "mlp.onnx").write_text("not a model")

    assert run("neighbours", "--provider=cpu", "-k", "callers").returncode == 0
    assert run("callers", "int8", "--provider=cpu", "--model=mlp").returncode == 1

    report = (tmp_path / "report.md").read_text()
    assert "- neighbours: passed\n- callers: FAILED\n  - FAIL the part itself: " in report
    assert "- int8: skipped" in report
    assert "cache_in_place: passed" in report


def test_a_figure_reaches_its_row_of_the_goals(run, models, save_model):
    tokens = "int64[1, n] input_ids, int64[1, n] attention_mask, int64[1, n] token_type_ids"
    model = save_model(f"g ({tokens}) => (float[1, n, 2] y) {{ y = Gather(w, input_ids) }}", w=(30522, 2))
    model.rename(models / "bert_base.onnx")

    result = run("lengths", "--provider=cpu")

    assert re.search(r"\| BERT at a new length .* \| \d+\.\d\d \| 2.37 \| At most 1.2 \| (met|missed)", result.stdout)


def test_generation_is_timed_in_both_forms(run):
    result = run("generation", "--provider=cpu", "--small")

    assert result.returncode == 0, result.stdout
    assert re.search(r"\| A token of a 1.2B decoder .* \| \d+\.\d\d \| 8.15 \|", result.stdout)
    assert "| float16 | 64 |" in result.stdout


def test_the_slow_and_the_wrong_cases_of_a_race_are_explained(run, models, save_model, tmp_path):
    model = save_model("g (float[n, 32] features) => (float[n, 4] y) { y = MatMul(features, w) }", w=(32, 4))
    model.rename(models / "mlp.onnx")
    run("int8", "--provider=cpu", "--small")
    [results] = (tmp_path / "sardonyx-gpu-bundle" / "results").iterdir()
    trials = [{"batch": 5, "speed_up": 2}, {"batch": 7, "speed_up": 0.5}, {"failures": {"ours": "wrong output"}}]
    (results / "race.json").write_text(json.dumps([{"model": "mlp", **fields} for fields in trials]))

    result = run("profile", "--provider=cpu")

    assert result.returncode == 0, result.stdout
    assert re.search(r"batch 1 was wrong in the race. Against cpu:\n.*agree", result.stdout, re.DOTALL)
    assert re.findall(r"us: MatMul float\[(\d), 32\]", result.stdout) == ["7"]


def test_packing_replaces_a_bundle_and_nothing_else(tmp_path):
    assert pack(tmp_path / "bundle").returncode == 0
    assert pack(tmp_path / "bundle").returncode == 0

    assert "is not a bundle" in pack(tmp_path).stderr
    assert (tmp_path / "bundle" / "run").exists()


def test_a_mask_stays_finite_in_float16(save_model, tmp_path):
    source = save_model(
        """g (float[1, 2] x, int64[3] is_hidden) => (float[1, 3] y) {
            lowest = Constant<value = float {-3.4e38}>()
            hidden = Cast<to = 1>(is_hidden)
            mask = Mul(hidden, lowest)
            scores = MatMul(x, w)
            masked = Add(scores, mask)
            y = Softmax(masked)
        }""",
        w=(2, 3),
    )

    save_as_float16(source, tmp_path / "half.onnx")

    onnx.checker.check_model(tmp_path / "half.onnx", full_check=True)
    feeds = {"x": np.ones((1, 2), np.float16), "is_hidden": np.int64([0, 1, 0])}
    [y] = sardonyx.InferenceSession(tmp_path / "half.onnx").run(None, feeds)
    assert (y.dtype, y.tolist()) == (np.float16, [[0.5, 0, 0.5]])
