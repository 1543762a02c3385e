"""Models of 16 bits are computed in float32 between their products, and keep large float16 weights as they are."""

import ml_dtypes
import numpy as np
import pytest

from bench.comparison import relative_l2
from tests.optimizer.conftest import NODE_LINE
from tests.support import Graph, element_type, open_session


def network(build, dtype, shape):
    """Every number is one that both types of 16 bits hold, so that the float32 twin has the same weights."""
    graph = Graph(22)

    def numbers(*sizes, scale=1):
        return (np.round(graph.draw(sizes) * 32) / 32 * scale).astype(dtype)

    return graph.build(build(graph, graph.input(numbers(*shape)), numbers, lambda value: np.asarray(value, dtype)))


def encoder_layer(g, x, numbers, scalar):
    hidden = x @ numbers(128, 256, scale=1 / 16) + numbers(256)
    hidden = hidden * (g.Erf(hidden / scalar(2**0.5)) + scalar(1)) * scalar(0.5)
    summed = hidden @ numbers(256, 128, scale=1 / 16) + x
    centered = summed - g.ReduceMean(summed, [-1])
    normalized = centered / g.Sqrt(g.ReduceMean(centered * centered, [-1]) + scalar(2**-10))
    return g.Softmax(normalized @ g.Transpose(normalized) * scalar(1 / 64)) @ normalized


def convolutions(g, x, numbers, scalar):
    hidden = g.Relu(g.Conv(x, numbers(64, 64, 3, 3, scale=1 / 32), numbers(64), pads=[1] * 4))
    hidden = g.Relu(g.Conv(hidden + x, numbers(96, 64, 3, 3, scale=1 / 32), strides=[2, 2]))
    return g.Conv(hidden, numbers(384, 96, 1, 1, scale=1 / 8)) * numbers(384, 1, 1)


def operators_and_result(model, capfd, level="all", without=()):
    capfd.readouterr()
    session = open_session(model, level, without, log_severity_level=0)
    operators = NODE_LINE.findall(capfd.readouterr().err)
    return [name for name in operators if name != "Transpose"], session.run(None, model.feeds)[0]


@pytest.mark.parametrize(
    ("build", "shape", "expected"),
    [
        (
            encoder_layer,
            (9, 128),
            ["MatMul[float16]+Bias+Gelu", "MatMul[float16]+Add", "LayerNormalization", "Attention"],
        ),
        (convolutions, (2, 64, 7, 7), ["Conv[float16]+Relu", "Add", "Conv[float16]+Relu", "Conv"]),
    ],
)
def test_float16_fuses_like_float32_and_is_cast_only_at_the_ends(build, shape, expected, capfd):
    exact = open_session(twin := network(build, np.float32, shape)).run(None, twin.feeds)[0]
    model = network(build, np.float16, shape)

    operators, result = operators_and_result(model, capfd)

    assert operators == ["Cast", *expected, "Cast"]
    assert result.dtype == np.float16
    assert relative_l2(result, exact) < 2**-11
    for level, without in [("disabled", ()), ("basic", ()), ("all", ["float16_widening"])]:
        assert relative_l2(operators_and_result(model, capfd, level, without)[1], exact) < 2e-3


def test_bfloat16_fuses_too(capfd):
    exact = open_session(twin := network(encoder_layer, np.float32, (9, 128))).run(None, twin.feeds)[0]
    model = network(encoder_layer, ml_dtypes.bfloat16, (9, 128))

    operators, result = operators_and_result(model, capfd)

    assert operators.count("Cast") == 2
    assert relative_l2(result, exact) < 2**-8


def test_outputs_comparisons_and_the_casts_of_the_file_still_round():
    g = Graph()
    one = np.ones((1, 1), np.float16)
    barely_more = g.input(np.array([[1, 2**-12]], np.float16)) @ np.ones((2, 1), np.float16)
    rounded = g.Cast(g.input(np.full((1, 1), 1 + 2**-12, np.float32)), to=element_type("float16"))
    model = g.build(barely_more, g.Equal(barely_more, one), rounded @ one - one)

    assert [output.item() for output in open_session(model).run(None, model.feeds)] == [1, True, 0]


def test_constant_data_is_multiplied_by_half_weights_at_load():
    g = Graph()
    data, weights = g.draw((2, 129), "float16"), g.draw((129, 257), "float16")
    model = g.build(g.MatMul(data, weights) + g.input(np.float16(0)))

    [result] = open_session(model).run(None, model.feeds)

    assert relative_l2(result, data.astype(np.float64) @ weights) < 2**-11
