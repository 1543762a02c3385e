"""Operators that draw random numbers. With seeds, the statistics below are the same in every run."""

import numpy as np
import pytest

import sardonyx
from tests.support import FLOATS, Graph, assert_matches, check_node, element_type, node_model, open_session

COUNT = 40_000


def run(model, **settings):
    return open_session(model, **settings).run(None, model.feeds)


def drawn(operator, operands, **attributes):
    return run(node_model(operator, operands, seed=1.0, **attributes))[0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform(dtype):
    x = drawn("RandomUniform", [], shape=[2, COUNT], dtype=element_type(dtype))
    assert (x.shape, x.dtype) == ((2, COUNT), dtype)
    assert 0 <= x.min() <= x.max() < 1
    x = drawn("RandomUniformLike", [x], low=-2.0, high=6.0)
    assert x.dtype == dtype
    assert np.quantile(x.astype(np.float64), [0, 0.25, 0.5, 1]) == pytest.approx([-2, 0, 2, 6], abs=0.06)


def test_normal():
    x = drawn("RandomNormalLike", [np.zeros(COUNT, np.int8)], mean=3.0, scale=2.0, dtype=element_type("float32"))
    assert np.quantile(x, [0.0228, 0.1587, 0.5, 0.8413, 0.9772]) == pytest.approx([-1, 1, 3, 5, 7], abs=0.1)
    assert abs(np.corrcoef(x[1:], x[:-1])[0, 1]) < 0.02


def test_bernoulli():
    x = drawn("Bernoulli", [np.tile(np.float32([0, 0.2, 1]), (COUNT, 1))], dtype=element_type("bool"))
    assert x.mean(0).tolist() == [0, pytest.approx(0.2, abs=0.01), 1]


def test_multinomial():
    chances = np.float32([[0.5, 0, 0.25, 0.25], [0, 0.9, 0.1, 0]])
    x = drawn("Multinomial", [np.log(chances) + 1000], sample_size=COUNT)
    assert (x.shape, x.dtype) == ((2, COUNT), np.int32)
    shares = np.array([np.bincount(row, minlength=4) for row in x]) / COUNT
    assert shares == pytest.approx(chances, abs=0.01)
    assert not shares[chances == 0].any()


@pytest.mark.parametrize("logits", [[[0, np.nan]], [[-np.inf, -np.inf]], [[]]])
def test_multinomial_without_a_distribution(logits):
    with pytest.raises(sardonyx.Error, match="Multinomial"):
        drawn("Multinomial", [np.float32(logits)])


def test_a_seed_fixes_the_stream_on_any_number_of_threads():
    model = node_model("RandomNormal", [], shape=[COUNT], seed=7.0)
    session = open_session(model, intra_op_num_threads=1)
    first, second = (session.run(None, {})[0] for _ in range(2))
    assert np.array_equal(first, run(model, intra_op_num_threads=3)[0])
    assert not np.array_equal(first, second)


def test_equal_nodes_without_a_seed_differ():
    graph = Graph()
    left, right = run(graph.build(graph.RandomUniform(shape=[16]), graph.RandomUniform(shape=[16])))
    assert not np.array_equal(left, right)


@pytest.mark.parametrize("dtype", FLOATS)
def test_dropout_follows_its_flag_at_run_time(dtype, draw):
    x = draw((COUNT,), dtype)
    model = node_model("Dropout", [x, 0.75, True], outputs=2, seed=3)
    result, mask = run(model)
    assert mask.mean() == pytest.approx(0.25, abs=0.01)
    assert_matches(result, np.where(mask, x * 4, 0).astype(dtype))
    check_node("Dropout", [x, 0.75, False], [x, np.ones(COUNT, bool)])
    with pytest.raises(sardonyx.Error, match="the ratio is 1"):
        run(model.with_inputs(x, 1.0, True))
