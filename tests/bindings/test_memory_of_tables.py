"""The memory that operators need besides their tensors: tables in plans, text, and widened copies."""

import numpy as np
import pytest

import sardonyx
from tests.bindings.process import anonymous_megabytes, peak_growth_in_megabytes, trim_heap
from tests.bindings.sample_models import MEGABYTE
from tests.support import Graph, node_model, open_session

MINUTE = 960_000


def resampler(mode):
    graph = Graph(opset=19)
    return graph.build(graph.Resize(graph.random_input(1, 8, dims=[1, "samples"]), None, [1.0, 2.75625], mode=mode))


def spectrum():
    graph = Graph(opset=20)
    return graph.build(graph.DFT(graph.Unsqueeze(graph.random_input(1, 8, dims=[1, "samples"]), [2])))


@pytest.mark.parametrize(
    ("model", "samples"),
    [(resampler("linear"), MINUTE), (resampler("nearest"), MINUTE), (spectrum(), MINUTE // 8)],
    ids=["linear", "nearest", "DFT"],
)
def test_the_tables_of_many_lengths_are_bounded_and_released(model, samples):
    clip = np.ones((1, samples + 16), np.float32)
    session = open_session(model)
    trim_heap()
    start = anonymous_megabytes()
    for extra in range(16):
        session.run(None, {"input0": clip[:, : samples + extra]})
    trim_heap()
    assert anonymous_megabytes() - start < 100
    session.release_memory()
    trim_heap()
    assert anonymous_megabytes() - start < 4
    assert session.run(None, {"input0": clip})[0].flat[0] >= 1


def test_tables_that_earlier_runs_left_do_not_count_against_a_later_one():
    session = open_session(resampler("nearest"), memory_limit=8 * MEGABYTE)
    for samples in [*range(40_000, 40_020), 240_000]:
        assert session.run(None, {"input0": np.ones((1, samples), np.float32)})[0].all()


def test_text_that_doubles_meets_the_limit():
    graph = Graph(opset=20)
    body = graph.subgraph()
    body.input(0)
    keep_going, text = body.input(np.True_), body.input(np.array(["ab"], object))
    loop = body.as_body(keep_going, body.StringConcat(text, text))
    model = graph.build(graph.Loop(graph.input(28), None, np.array(["ab"], object), body=loop))
    session = open_session(model, memory_limit=8 * MEGABYTE)
    with peak_growth_in_megabytes() as growth, pytest.raises(sardonyx.OutOfMemoryError, match="memory limit"):
        session.run(None, model.feeds)
    assert growth() < 12
    assert session.run(None, {"input0": 2})[0] == ["ab" * 4]


@pytest.mark.parametrize("operator", ["Tile", "Expand"])
def test_text_that_is_repeated_meets_the_limit(operator):
    model = node_model(operator, [np.array(["a" * 100_000], object), [1000]])
    with pytest.raises(sardonyx.OutOfMemoryError, match="memory limit"):
        open_session(model, memory_limit=8 * MEGABYTE).run(None, model.feeds)


@pytest.mark.parametrize(
    ("operator", "shape", "others", "attributes"),
    [
        ("TopK", (16 * MEGABYTE,), [[5]], {"outputs": 2}),
        ("MaxPool", (1, 1, 4096, 4096), [], {"kernel_shape": [4, 4], "strides": [4, 4]}),
        ("MaxPool", (1, 1, 4096, 4096), [], {"kernel_shape": [8, 8], "strides": [8, 8], "outputs": 2}),
        ("Resize", (1, 4, 2048, 2048), [None, [1.0, 1.0, 0.5, 0.5]], {"mode": "linear"}),
        ("Resize", (2, 3, 1000, 800), [None, [1.5, 1.0, 1.0, 1.0]], {"mode": "linear"}),
        ("Resize", (1, 2048, 2048, 4), [None, [1.0, 0.5, 0.5, 1.0]], {"mode": "cubic", "antialias": 1}),
    ],
)
def test_bytes_are_widened_in_blocks(operator, shape, others, attributes):
    model = node_model(operator, [np.full(shape, 7, np.uint8), *others], **attributes)
    results = open_session(model, memory_limit=8 * MEGABYTE).run(None, model.feeds)
    assert (results[0] == 7).all()
