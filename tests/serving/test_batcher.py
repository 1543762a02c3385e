"""Whatever waits beside a request, it gets what it would have got alone."""

import contextlib
import threading

import numpy as np
import pytest

import sardonyx
from tests.support import Graph, assert_outputs_match
from tests.support.encoders import save_text_encoder

SEPARATE = {
    "layers": lambda graph, x: graph.Softmax(graph.Relu(x @ graph.weights(6, 5))),
    "convolution": lambda graph, x: graph.GlobalAveragePool(graph.Conv(x, graph.weights(8, 4, 3))),
    "batch in the middle": lambda graph, x: graph.Transpose(
        graph.Tanh(graph.Transpose(x, perm=[1, 0, 2])), perm=[1, 0, 2]
    ),
    "flattened": lambda graph, x: graph.Reshape(graph.Reshape(x, [-1, 6]) @ graph.weights(6, 3), [-1, 12]),
    "sums in a row": lambda graph, x: graph.CumSum(graph.ReduceMean(x, [1]), np.int64(2)),
    "own products": lambda graph, x: x @ graph.Transpose(x, perm=[0, 2, 1]),
    "looked up": lambda graph, x: graph.GatherElements(
        graph.Expand(graph.weights(1, 4, 6), graph.Shape(x)), graph.ArgMax(x, axis=2), axis=2
    ),
    "classes": lambda graph, x: graph.ArgMax(x, axis=2),
}

MIXED = {
    "softmax over the batch": lambda graph, x: graph.Softmax(x, axis=0),
    "centred": lambda graph, x: x - graph.ReduceMean(x, [0]),
    "faintly": lambda graph, x: x + np.float32(1e-20) * graph.ReduceMax(x),
    "only for large values": lambda graph, x: graph.Where(graph.Greater(graph.ReduceMax(x), np.float32(100)), -x, x),
    "a table for each place": lambda graph, x: graph.GatherElements(
        graph.weights(9, 4, 6), graph.ArgMax(x, axis=2), axis=2
    ),
    "running sum": lambda graph, x: graph.CumSum(x, np.int64(0)),
    "reversed": lambda graph, x: graph.Slice(x, [-1], [-1000], [0], [-1]),
    "one range for all": lambda graph, x: graph.DequantizeLinear(*graph.node("DynamicQuantizeLinear", x, outputs=3)),
    "pairs of rows": lambda graph, x: graph.Flatten(x) @ graph.Transpose(graph.Flatten(x)),
    "scaled by the batch's size": lambda graph, x: x * graph.Cast(graph.Gather(graph.Shape(x), np.int64(0)), to=1),
    "shuffled by a reshape": lambda graph, x: graph.Reshape(graph.Transpose(x, perm=[1, 0, 2]), [-1, 4, 6]),
    "batch second": lambda graph, x: graph.Transpose(x, perm=[1, 0, 2]),
}


def save(tmp_path, write):
    graph = Graph(opset=18)
    path = tmp_path / "model.onnx"
    path.write_bytes(graph.build(write(graph, graph.random_input(2, 4, 6, dims=["rows", 4, 6]))).data)
    return path


@contextlib.contextmanager
def stalled(batcher, feed):
    """Keeps the runner in a callback, so that requests pile up."""
    entered, released, caller = threading.Event(), threading.Event(), threading.current_thread()

    def wait(_):
        if threading.current_thread() is not caller:
            entered.set()
            released.wait()

    while not entered.wait(0.01):
        batcher.submit(None, feed).add_done_callback(wait)
    try:
        yield
    finally:
        released.set()


def check_like_alone(batcher, path, feeds):
    """Returns the number of runs that it took."""
    with stalled(batcher, feeds[0]):
        before = batcher.statistics.runs
        futures = [batcher.submit(None, feed) for feed in feeds]
    alone = sardonyx.InferenceSession(path)
    for future, feed in zip(futures, feeds, strict=True):
        assert_outputs_match(future.result(), alone.run(None, feed))
    return batcher.statistics.runs - before


def rows_of(*counts):
    return [
        {"input0": np.random.default_rng(count).normal(0, 20 * count, (count, 4, 6)).astype("f")} for count in counts
    ]


def texts_of(*lengths):
    tokens = [np.random.default_rng(length).integers(0, 300, (1 + length % 2, length)) for length in lengths]
    return [{"attention_mask": np.ones_like(ids), "input_ids": ids} for ids in tokens]


@pytest.mark.parametrize("name", SEPARATE)
def test_rows_that_stay_apart_are_batched(tmp_path, name):
    path = save(tmp_path, SEPARATE[name])
    batcher = sardonyx.Batcher(path)
    assert batcher.obstacle == ""
    assert check_like_alone(batcher, path, rows_of(1, 3, 2, 4)) < 4


@pytest.mark.parametrize("name", MIXED)
def test_rows_that_could_meet_take_turns(tmp_path, name):
    path = save(tmp_path, MIXED[name])
    batcher = sardonyx.Batcher(path)
    assert batcher.obstacle != ""
    assert check_like_alone(batcher, path, rows_of(1, 3, 2, 4)) >= 4


@pytest.mark.parametrize("masking", ["selected", "scaled", "causal"])
@pytest.mark.parametrize("is_pooled", [True, False])
def test_texts_of_any_lengths_get_their_own_results(tmp_path, masking, is_pooled):
    path = save_text_encoder(tmp_path / "model.onnx", is_pooled, masking)
    batcher, feeds = sardonyx.Batcher(path), texts_of(5, 12, 1, 8, 5)
    feeds[3]["attention_mask"][:] = 0
    feeds[1]["attention_mask"][:, :3] = 0
    assert (batcher.obstacle, batcher.pads) == ("", is_pooled)
    assert check_like_alone(batcher, path, feeds) < 5


def test_a_bad_request_fails_alone(tmp_path):
    path = save_text_encoder(tmp_path / "model.onnx", True)
    batcher, feeds = sardonyx.Batcher(path), texts_of(4, 6, 8, 10, 2)
    feeds[2]["input_ids"][0, 1] = 300
    with stalled(batcher, feeds[0]):
        futures = [batcher.submit(None, feed) for feed in feeds]
    with pytest.raises(sardonyx.InvalidArgumentError, match="300"):
        futures[2].result()
    for index in (0, 1, 3, 4):
        assert_outputs_match(futures[index].result(), sardonyx.InferenceSession(path).run(None, feeds[index]))


def test_nan_in_one_request_reaches_no_other(tmp_path):
    path, feeds = save(tmp_path, SEPARATE["convolution"]), rows_of(1, 2, 3)
    feeds[1]["input0"][:] = np.nan
    check_like_alone(sardonyx.Batcher(path), path, feeds)


@pytest.mark.parametrize("limit", [{"max_queue": 2}, {"max_queued_bytes": 200}])
def test_a_full_queue_refuses_until_a_request_is_cancelled(tmp_path, limit):
    batcher, (feed,) = sardonyx.Batcher(save(tmp_path, SEPARATE["layers"]), **limit), rows_of(1)
    with stalled(batcher, feed):
        waiting = [batcher.submit(None, feed) for _ in range(2)]
        with pytest.raises(sardonyx.QueueFullError):
            batcher.submit(None, feed)
        assert waiting[0].cancel()
        last = batcher.submit(None, feed)
    assert_outputs_match(last.result(), waiting[1].result())
