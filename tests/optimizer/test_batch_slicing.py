"""A large batch goes through a convolutional network in slices, unless its images meet."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import Graph, assert_outputs_match, open_session, reference_outputs

# So large that no cache of one core holds many.
CHANNELS, SIDE = 8, 160


def network(images, ending):
    graph = Graph()
    x = graph.random_input(images, CHANNELS, SIDE, SIDE, dims=["batch", CHANNELS, SIDE, SIDE])
    features = graph.Relu(graph.Conv(x, graph.weights(CHANNELS, CHANNELS, 3, 3), pads=[1] * 4)) + x
    return graph.build(*ending(graph, features, graph.Flatten(graph.GlobalAveragePool(features))))


def convolved_images(model, tmp_path, **settings):
    """The images of each call of the convolution, and the outputs."""
    session = open_session(model, enable_profiling=True, profile_file_prefix=str(tmp_path / "profile"), **settings)
    outputs = session.run(None, model.feeds)
    with Path(session.end_profiling()).open() as file:
        calls = [event["args"] for event in json.load(file)["traceEvents"] if event["name"].startswith("Conv")]
    return [json.loads(call["inputs"][0].removeprefix("float"))[0] for call in calls], outputs


def classified(graph, features, pooled):
    return graph.Softmax(pooled @ graph.weights(CHANNELS, 5)), features


MEETINGS = {
    "softmax": lambda g, features, pooled: [g.Softmax(pooled, axis=0)],
    "mean": lambda g, features, pooled: [pooled - g.ReduceMean(pooled, axes=[0])],
    "running sum": lambda g, features, pooled: [g.CumSum(pooled, np.int64(0))],
    "reversal": lambda g, features, pooled: [g.Slice(pooled, [-1], [-(2**62)], [0], [-1])],
    "shift": lambda g, features, pooled: [g.Pad(pooled, [1, 0, -1, 0])],
    "product": lambda g, features, pooled: [pooled @ pooled],
    "broadcast": lambda g, features, pooled: [pooled + g.ReduceMax(pooled, axes=[1], keepdims=0)],
    "filters": lambda g, features, pooled: [g.ConvTranspose(features, g.GlobalAveragePool(features))],
    "normalisation": lambda g, features, pooled: [g.LayerNormalization(pooled, g.weights(CHANNELS), axis=0)],
}


@pytest.mark.parametrize("images", [8, 11])
def test_slices_give_the_answers_of_the_whole_batch_on_any_number_of_threads(images, tmp_path):
    model = network(images, classified)
    counts, outputs = convolved_images(model, tmp_path, intra_op_num_threads=1)

    assert len(counts) > 1
    assert sum(counts) == images
    assert_outputs_match(outputs, reference_outputs(model))
    for threads in (2, 3, 16):
        for own, first in zip(
            open_session(model, intra_op_num_threads=threads).run(None, model.feeds), outputs, strict=True
        ):
            np.testing.assert_array_equal(own, first)


@pytest.mark.parametrize("name", MEETINGS)
def test_images_that_meet_stay_together(name, tmp_path):
    model = network(CHANNELS, MEETINGS[name])
    counts, outputs = convolved_images(model, tmp_path)

    assert set(counts) == {CHANNELS}
    assert_outputs_match(outputs, open_session(model, "disabled").run(None, model.feeds))


def test_the_pass_can_be_switched_off(tmp_path):
    assert convolved_images(network(8, classified), tmp_path, without=["batch_slicing"])[0] == [8]


def test_one_output_may_be_asked_for_and_bound_to_the_input():
    model = network(8, classified)
    expected = reference_outputs(model)[1]
    session = open_session(model)
    ((name, images),) = model.feeds.items()

    for memory in (np.empty_like(images), images):
        binding = session.io_binding()
        binding.bind_cpu_input(name, images)
        binding.bind_output(session.get_outputs()[1].name, "cpu", 0, np.float32, memory.shape, memory.ctypes.data)
        session.run_with_iobinding(binding)
        assert_outputs_match([memory], [expected])
