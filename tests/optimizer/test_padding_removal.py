"""An encoder that runs on the real tokens alone gives the answers of the padded one, whatever the mask."""

import json
from pathlib import Path

import numpy as np
import pytest

import sardonyx
from tests.support import Graph, assert_outputs_match, open_session, reference_outputs
from tests.support.encoders import WIDTH, bias_of, layer, pooled

LENGTH = 9

MASKS = {
    "right padding": ["111111111", "111000000", "100000000"],
    "left padding": ["000011111", "111111111", "000000001"],
    "holes": ["101101001", "110000011", "111110111"],
    "empty rows": ["000000000", "111100000", "000000000"],
    "no padding": ["111111111"] * 3,
    "one text": ["111110000"],
    "one token": ["1", "0"],
}


def mask_of(name):
    return np.array([[int(digit) for digit in row] for row in MASKS[name]], np.int64)


def encoder(mask_array, masking="selected", pooling="first", normalizes_first=False, texts=None):
    graph = Graph()
    rows = graph.input(graph.draw((texts or len(mask_array), mask_array.shape[1], WIDTH)), ["batch", "sequence", WIDTH])
    mask = graph.input(mask_array, ["batch", "sequence"])
    bias = bias_of(graph, mask, masking)
    for _ in range(2):
        rows = layer(graph, rows, bias, normalizes_first)
    return graph.build(pooled(graph, rows, mask, pooling))


def multiplied_rows(session, model):
    """The most rows that any product of a profiled session is given."""
    session.run(None, model.feeds)
    with Path(session.end_profiling()).open() as file:
        steps = [event["args"] for event in json.load(file)["traceEvents"] if event["name"].startswith("MatMul")]
    return max(np.prod(json.loads(step["inputs"][0].removeprefix("float"))[:-1]) for step in steps)


@pytest.mark.parametrize("masking", ["selected", "scaled", "causal", "local"])
@pytest.mark.parametrize("pooling", ["first", "last", "mean", "largest", "other weights"])
@pytest.mark.parametrize("normalizes_first", [False, True])
def test_every_mask_gives_the_padded_answers(masking, pooling, normalizes_first, optimize):
    assert "ListLiveRows" in optimize(encoder(mask_of("holes"), masking, pooling, normalizes_first))
    for name in MASKS:
        model = encoder(mask_of(name), masking, pooling, normalizes_first)
        padded = open_session(model, without=["padding_removal", "row_selection"]).run(None, model.feeds)
        assert_outputs_match(open_session(model).run(None, model.feeds), padded, context=name)


@pytest.mark.parametrize("pooling", ["first", "mean"])
def test_products_get_only_the_real_tokens(pooling, tmp_path):
    model = encoder(mask_of("right padding"), pooling=pooling)
    session = open_session(model, enable_profiling=True, profile_file_prefix=str(tmp_path / "profile"))

    assert multiplied_rows(session, model) == mask_of("right padding").sum()


@pytest.mark.parametrize(("masks", "texts"), [("one text", 3), ("right padding", 1)])
def test_a_mask_and_its_texts_may_broadcast(masks, texts):
    model = encoder(mask_of(masks), pooling="mean", texts=texts)
    expected = open_session(model, "disabled").run(None, model.feeds)

    assert_outputs_match(open_session(model).run(None, model.feeds), expected)


def test_a_broken_text_does_not_reach_the_others():
    model = encoder(mask_of("holes"), pooling="mean")
    (expected,) = reference_outputs(model)
    model.feeds["input0"][0] = np.nan

    assert_outputs_match([open_session(model).run(None, model.feeds)[0][1:]], [expected[1:]])


def session_with(model, padding, **settings):
    options = sardonyx.SessionOptions(**settings)
    options.add_session_config_entry("session.padding", padding)
    return sardonyx.InferenceSession(model.data, options, ["CPUExecutionProvider"])


@pytest.mark.parametrize("name", MASKS)
def test_a_result_for_each_token_keeps_its_padding_unless_zeros_are_asked_for(name):
    model = encoder(mask_of(name), pooling="none")
    (expected,) = reference_outputs(model)

    for padding in ("auto", "skip"):
        assert_outputs_match(session_with(model, padding).run(None, model.feeds), [expected])
    assert_outputs_match(
        session_with(model, "zeros").run(None, model.feeds), [expected * (mask_of(name)[..., None] != 0)]
    )


def test_an_unknown_setting_is_explained():
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"session\.padding.*auto"):
        session_with(encoder(mask_of("holes")), "none")


def test_a_pooled_layer_multiplies_one_row_of_each_text(tmp_path):
    graph = Graph()
    rows = graph.random_input(3, LENGTH, WIDTH, dims=["batch", "sequence", WIDTH])
    model = graph.build(
        graph.Slice(graph.Tanh(rows @ graph.weights(WIDTH, 48)) @ graph.weights(48, 5), [-1], [2**62], [1])
    )
    session = open_session(model, enable_profiling=True, profile_file_prefix=str(tmp_path / "profile"))

    assert multiplied_rows(session, model) == 3


def test_a_position_beyond_the_sequence_is_still_refused():
    graph = Graph()
    rows = graph.random_input(3, 2, WIDTH, dims=["batch", "sequence", WIDTH])
    model = graph.build(graph.Gather(rows @ graph.weights(WIDTH, 5), np.int64(2), axis=1))

    with pytest.raises(sardonyx.InvalidArgumentError, match="out of range"):
        open_session(model).run(None, model.feeds)
