"""The flags and the report of `onnx_run quantize`."""

import numpy as np
import pytest

from tests.support import Graph


@pytest.fixture(autouse=True)
def _files(tmp_path):
    graph = Graph()
    hidden = graph.Relu(graph.random_input(1, 64, dims=["rows", 64]) @ graph.weights(64, 64))
    (tmp_path / "model.onnx").write_bytes(graph.build(hidden @ graph.weights(64, 32)).data)
    (tmp_path / "samples").mkdir()
    (tmp_path / "samples" / ".DS_Store").write_text("clutter")
    for index in range(3):
        np.save(tmp_path / "samples" / f"{index}.npy", graph.draw((1 + index, 64)))


def test_it_ends_with_size_speed_and_error(onnx_run):
    printed = onnx_run("quantize model.onnx small.onnx --to int4")
    assert [word for word in ("int4 blocks", "size", "times as fast", "on random inputs") if word not in printed] == []


def test_a_folder_of_samples_makes_int8_static(report, tmp_path):
    result = report("quantize model.onnx small.onnx --samples samples --max-error 0.5")
    assert (result["samples"], result["layers"], result["widened"]) == (3, {"static int8": 2}, [])
    assert result["after"]["bytes"] == (tmp_path / "small.onnx").stat().st_size
    assert 0 < result["relative_error"] < 0.05


def test_a_limit_that_cannot_be_met_is_a_failure(report, tmp_path):
    assert (
        "no quantised form"
        in report("quantize model.onnx small.onnx --samples samples --max-error 1e-7", status=1)["error"]
    )
    assert not (tmp_path / "small.onnx").exists()
