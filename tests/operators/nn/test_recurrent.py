"""RNN, GRU and LSTM."""

import numpy as np
import pytest

from tests.support import EXACT, assert_outputs_match, open_session
from tests.support.layers import Layer

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
LENGTHS = 4


def draw_operands(draw, cell, direction="forward", steps=5, batch=3, width=4, hidden=6, dtype="float32"):
    directions, columns = 2 if direction == "bidirectional" else 1, GATES[cell] * hidden
    operands = [
        draw((steps, batch, width), dtype),
        draw.weights((directions, columns, width), width, dtype),
        draw.weights((directions, columns, hidden), hidden, dtype),
        draw((directions, 2 * columns), dtype),
        None,
        draw((directions, batch, hidden), dtype),
    ]
    if cell == "LSTM":
        operands += [draw((directions, batch, hidden), dtype), draw((directions, 3 * hidden), dtype)]
    return operands


def layer(cell, operands, **attributes):
    attributes.setdefault("hidden_size", operands[2].shape[2])
    return Layer(cell, operands, 3 if cell == "LSTM" else 2, domain="", **attributes)


@pytest.mark.parametrize("lengths", [None, [5, 2, 1], [3, 0, 4]], ids=str)
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("cell", GATES)
def test_directions_and_lengths(cell, direction, lengths, draw):
    operands = draw_operands(draw, cell, direction)
    operands[LENGTHS] = lengths and np.int32(lengths)
    layer(cell, operands, direction=direction).check()


@pytest.mark.parametrize(("batch", "hidden"), [(1, 1), (1, 130), (13, 67)])
@pytest.mark.parametrize("cell", GATES)
def test_sizes_without_optional_inputs(cell, batch, hidden, draw):
    layer(cell, draw_operands(draw, cell, batch=batch, hidden=hidden)[:3]).check()


@pytest.mark.parametrize(
    ("cell", "attributes"),
    [
        *((cell, {"clip": 0.4}) for cell in GATES),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
        ("LSTM", {"opset": 7}),
        ("RNN", {"activations": ["Relu", "Relu"]}),
    ],
    ids=str,
)
def test_attributes(cell, attributes, draw):
    layer(cell, draw_operands(draw, cell), **attributes).check()


@pytest.mark.parametrize(
    "name",
    [
        "Relu",
        "Tanh",
        "Sigmoid",
        "Affine",
        "LeakyRelu",
        "ThresholdedRelu",
        "ScaledTanh",
        "HardSigmoid",
        "Elu",
        "Softsign",
        "Softplus",
    ],
)
def test_activations_take_their_parameters_in_turn(name, draw):
    attributes = {"activation_alpha": [0.3, 0.7, 0.2, 0.6], "activation_beta": [0.5, 0.4, 0.1, 0.9]}
    activations = ["Sigmoid", name, "HardSigmoid", name]
    operands = draw_operands(draw, "GRU", "bidirectional")
    layer("GRU", operands, direction="bidirectional", activations=activations, **attributes).check()


@pytest.mark.parametrize("cell", GATES)
def test_batch_first(cell, draw):
    operands = draw_operands(draw, cell, "bidirectional")
    history, *states = layer(cell, operands, direction="bidirectional").from_onnx_runtime()
    swapped = [each.swapaxes(0, 1) if index in (0, 5, 6) else each for index, each in enumerate(operands)]
    expected = [history.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    layer(cell, swapped, direction="bidirectional", layout=1).check(expected)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("cell", GATES)
def test_types(cell, dtype, draw):
    operands = draw_operands(draw, cell, dtype=dtype)
    wide = [each if each is None else each.astype("float64") for each in operands]
    expected = Layer(cell, wide, 2, domain="", hidden_size=6).from_onnx_reference()
    Layer(cell, operands, 2, domain="").check([each.astype(dtype) for each in expected])


def test_an_empty_batch(draw):
    state = np.zeros((1, 0, 6), np.float32)
    layer("LSTM", draw_operands(draw, "LSTM", batch=0)).check([np.zeros((5, 1, 0, 6), np.float32), state, state])


@pytest.mark.parametrize(
    ("position", "operand", "message"),
    [
        (2, np.zeros((1, 23, 6), np.float32), "R must have the shape"),
        (LENGTHS, np.int32([1, 6, 1]), "cannot have the length 6"),
        (LENGTHS, np.int32([1, -1, 1]), "cannot have the length -1"),
        (LENGTHS, np.int32([1, 1]), "sequence_lens must have the shape"),
        (5, np.zeros((1, 2, 6), np.float32), "initial_h must have the shape"),
        (7, np.zeros((1, 6), np.float32), "P must have the shape"),
    ],
)
def test_bad_operands(position, operand, message, draw):
    operands = draw_operands(draw, "LSTM")
    operands[position] = operand
    layer("LSTM", operands).check_refused(message)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"direction": "sideways"}, "sideways"),
        ({"activations": ["Sigmoid", "Cosine"]}, "Cosine"),
        ({"activations": ["Sigmoid"]}, "2 activations"),
        ({"clip": -1.0}, "clip"),
        ({"hidden_size": 7}, "R must have the shape"),
    ],
)
def test_bad_attributes(attributes, message, draw):
    layer("GRU", draw_operands(draw, "GRU"), **attributes).check_refused(message)


@pytest.mark.parametrize("cell", GATES)
def test_a_batch_that_threads_share(cell, draw):
    operands = draw_operands(draw, cell, "bidirectional", batch=29, hidden=40)
    operands[LENGTHS] = draw.integers((29,), 0, 5, "int32")
    shared = layer(cell, operands, direction="bidirectional")
    model = shared.model("constant weights")
    alone, together = (open_session(model, intra_op_num_threads=count).run(None, model.feeds) for count in (1, 4))
    assert_outputs_match(together, shared.from_onnx_runtime())
    assert_outputs_match(together, alone, EXACT)


@pytest.mark.parametrize("hidden", [3, 32, 41])
@pytest.mark.parametrize("cell", GATES)
def test_a_single_sequence(cell, hidden, draw):
    operands = draw_operands(draw, cell, "bidirectional", batch=1, hidden=hidden)
    layer(cell, operands, direction="bidirectional").check()


@pytest.mark.parametrize("cell", GATES)
def test_an_input_of_no_steps_keeps_the_initial_state(cell, draw):
    operands = draw_operands(draw, cell, steps=0)
    layer(cell, operands).check([np.zeros((0, 1, 3, 6), "float32"), *operands[5:7]])
