"""From Parquet to Parquet on a real cluster."""

import contextlib
import gc
import itertools
import json
import os
import re
import signal
from pathlib import Path

import numpy as np
import onnx.parser
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray

import sardonyx
from sardonyx.ray import predict
from tests.bindings import sample_models

LAYERS = sample_models.layers(rows=1, width=8)
BATCH, BLOCKS = 100, 6
MANUAL = Path(__file__).parents[2] / "docs" / "ray.md"


def write_rows(folder, count):
    """Writes three files. Returns the features, whose row number is in the column `id`."""
    features = np.random.default_rng(0).normal(size=(count, 8))
    folder.mkdir()
    for index, ids in enumerate(np.array_split(np.arange(count), 3)):
        pq.write_table(pa.table({"id": ids, "features": features[ids].tolist()}), folder / f"{index:02}.parquet")
    return features


def fatal_at_third_call(run, mark):
    calls = itertools.count(1)

    def counted(*arguments):
        if next(calls) == 3:
            # Two workers may get here at once, and only one can make the file.
            with contextlib.suppress(FileExistsError):
                mark.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
        return run(*arguments)

    return counted


def spy(folder):
    """A log callback that notes each worker's loads and plans, and kills the first worker to reach its fourth batch."""

    def log(record):
        context = ray.get_runtime_context()
        if context.get_actor_id() is None:
            return
        process = folder / f"{os.getpid()}.json"
        notes = json.loads(process.read_text()) if process.exists() else {"loads": 0, "plans": 0}
        notes["node"] = context.get_node_id()
        if "the optimised graph" in record.message:
            notes["loads"] += 1
        elif notes["loads"]:
            notes["plans"] += 1
            (session,) = (item for item in gc.get_objects() if type(item) is sardonyx.InferenceSession)
            notes["threads"] = session.get_session_options().intra_op_num_threads
            session.run = fatal_at_third_call(session.run, folder / "killed")
        process.write_text(json.dumps(notes))

    return log


def test_every_row_comes_out_once_although_a_worker_is_killed_midway(cluster, tmp_path):
    # A block has six batches, so the worker dies in the middle of a task.
    features = write_rows(tmp_path / "in", BLOCKS * (5 * BATCH + 50))
    options = sardonyx.SessionOptions(log_severity_level=0, log_verbosity_level=1, log_callback=spy(tmp_path))
    options.intra_op_num_threads = 3
    session = sardonyx.InferenceSession(LAYERS.data, options)

    rows = ray.data.read_parquet(tmp_path / "in").repartition(BLOCKS)
    predictions = predict(rows, session, input_columns={"input0": "features"}, batch_size=BATCH, workers=2)
    predictions.write_parquet(tmp_path / "out")

    table = pq.read_table(tmp_path / "out").sort_by("id")
    (expected,) = session.run(None, {"input0": features.astype(np.float32)})
    assert table["id"].to_pylist() == list(range(len(features)))
    np.testing.assert_array_equal(table["features"].to_pylist(), features)
    np.testing.assert_allclose(table[session.get_outputs()[0].name].to_pylist(), expected, atol=1e-6)

    workers = [json.loads(path.read_text()) for path in tmp_path.glob("*.json")]
    assert (tmp_path / "killed").exists()
    assert [worker["loads"] for worker in workers] == [1] * 3
    assert len({worker["node"] for worker in workers}) == 2
    assert {worker["threads"] for worker in workers if worker["plans"]} == {1}


def test_the_sample_of_the_manual_runs(cluster, tmp_path):
    write_rows(tmp_path / "candidates", 30)
    header = '<ir_version: 10, opset_import: ["": 21]>'
    ranker = onnx.parser.parse_model(header + "graph (float[N, 8] x) => (float[N, 8] score) { score = Neg(x) }")
    onnx.save(ranker, tmp_path / "ranker.onnx")
    (sample,) = re.findall(r"^```python\n(.*?)^```$", MANUAL.read_text(), re.MULTILINE | re.DOTALL)
    exec(sample.replace("/shared", str(tmp_path)).replace("workers=8", "workers=1"), {})
    assert pq.read_table(tmp_path / "scores", columns=["score"]).num_rows == 30


def test_a_worker_refuses_another_model_at_the_path(cluster, tmp_path):
    write_rows(tmp_path / "in", 30)
    (tmp_path / "model.onnx").write_bytes(LAYERS.data)
    session = sardonyx.InferenceSession(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_bytes(sample_models.layers(rows=1, width=8, depth=2).data)
    rows = ray.data.read_parquet(tmp_path / "in")
    with pytest.raises(Exception, match="has changed since"):
        predict(rows, session, input_columns={"input0": "features"}, workers=1).take_all()


def test_a_missing_column_is_named(cluster):
    with pytest.raises(Exception, match="'input0' has no column 'input0' among id"):
        predict(ray.data.range(3), sardonyx.InferenceSession(LAYERS.data), workers=1).take_all()


@pytest.mark.parametrize("keywords", [{"input_columns": {"image": "x"}}, {"output_names": ["image"]}])
def test_a_name_that_the_model_lacks_is_refused_before_any_work(cluster, keywords):
    with pytest.raises(sardonyx.InvalidArgumentError, match="image"):
        predict(ray.data.range(3), sardonyx.InferenceSession(LAYERS.data), **keywords)
