"""One plan serves all the sizes that pass its guards, and no others."""

import numpy as np
import pytest

import sardonyx
from tests.support import Graph, assert_outputs_match, open_session, reference_outputs


@pytest.fixture
def count_plans(capfd):
    def count(model, runs):
        session = open_session(model, log_severity_level=0, log_verbosity_level=1)
        for inputs in runs:
            variant = model.with_inputs(*inputs)
            assert_outputs_match(session.run(None, variant.feeds), reference_outputs(variant))
        return capfd.readouterr().err.count("a new plan")

    return count


def test_windows_serve_any_image(count_plans):
    graph = Graph()
    x = graph.random_input(2, 3, 20, 30, dims=["batch", 3, "height", "width"])
    small = graph.Conv(x, graph.weights(8, 3, 3, 3), strides=[2, 2], pads=[1, 1, 1, 1])
    pooled = graph.MaxPool(graph.Relu(small), kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1)
    model = graph.build(graph.ConvTranspose(pooled, graph.weights(8, 4, 2, 2), strides=[2, 2]))
    shapes = [(2, 3, 20, 30), (3, 3, 33, 17), (2, 3, 64, 64), (5, 3, 18, 99)]
    assert count_plans(model, [[graph.draw(shape)] for shape in shapes]) == 1


def test_resizing_by_a_whole_number_or_to_a_shape_serves_any_image(count_plans):
    graph = Graph()
    x = graph.random_input(1, 3, 5, 6, dims=[1, 3, "height", "width"])
    doubled = graph.Resize(x, None, np.float32([1, 1, 2, 2]))
    model = graph.build(graph.Resize(doubled, None, None, graph.Shape(x), mode="linear") + x)
    assert count_plans(model, [[graph.draw((1, 3, *sides))] for sides in [(5, 6), (9, 4), (20, 33)]]) == 1


def test_an_exporters_expand_serves_any_length(count_plans):
    graph = Graph()
    x = graph.random_input(2, 5, dims=["batch", "length"])
    sizes = graph.Concat(graph.Shape(x), [-1], axis=0)
    wanted = graph.Where(graph.Equal(sizes, [-1, -1, -1]), [1, 1, 1], sizes)
    model = graph.build(graph.Expand(graph.weights(4), wanted) * graph.Unsqueeze(x, [2]))
    assert count_plans(model, [[graph.draw(shape)] for shape in [(2, 5), (3, 70), (9, 9), (4, 2)]]) == 1


def test_bounds_that_are_inputs_are_symbols_too(count_plans):
    graph = Graph()
    x = graph.random_input(40, 3)
    model = graph.build(graph.Exp(graph.Slice(x, graph.input([2]), graph.input([7]))))
    bounds = [(2, 7), (5, 30), (38, 1000), (3, 9)]
    assert count_plans(model, [[graph.draw((40, 3)), np.int64([a]), np.int64([b])] for a, b in bounds]) == 1


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_sums_of_counts_that_are_inputs_cut_no_plan_in_two(count_plans, dtype):
    graph = Graph()
    x, count = graph.Exp(graph.random_input(40, 3)), graph.input(np.array(2, dtype))
    start = graph.Unsqueeze(graph.Cast(count, to=7), [0])
    end = start + np.int64([5])
    model = graph.build(graph.Slice(x, start, end), graph.Gather(x, count), end)
    assert count_plans(model, [[graph.draw((40, 3)), np.array(count, dtype)] for count in range(2, 38)]) == 1


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_counts_may_be_negative_or_wrap_around(count_plans, dtype):
    graph = Graph()
    x, count = graph.Exp(graph.random_input(40)), graph.input(np.array([2], dtype))
    start = graph.Cast(count, to=6) - np.int32([4])
    end = start + np.int32([9])
    model = graph.build(graph.Slice(x, start, end), start, end)
    counts = [7, 0, 1, 4, 3, -5, 2**31 - 1, 30, -(2**31), 2**32 + 7, 2**63 - 1, -(2**63), 8]
    count_plans(model, [[graph.draw((40,)), np.int64([count]).astype(dtype)] for count in counts])


def test_a_loop_that_slices_by_its_iteration_is_not_planned_for_each(count_plans):
    graph = Graph()
    x = graph.random_input(50, 3)
    body = graph.subgraph()
    iteration, condition = body.input(np.int64(0)), body.input(np.bool_(True))
    start = body.Unsqueeze(iteration, [0])
    row = body.Slice(body.Exp(x), start, start + np.int64([1])) - body.Gather(x, iteration)
    model = graph.build(graph.Loop(np.int64(50), np.bool_(True), body=body.as_body(condition, row)))
    # Zero and one are never symbols.
    assert count_plans(model, [[graph.draw((50, 3))]]) == 3


def test_sizes_that_were_equal_by_chance_may_part(count_plans):
    graph = Graph()
    model = graph.build(graph.Exp(graph.Transpose(graph.random_input(4, 4, dims=["rows", "columns"]))))
    assert count_plans(model, [[graph.draw(shape)] for shape in [(4, 4), (6, 6), (4, 6), (9, 2), (3, 3)]]) == 2


def test_sizes_that_are_computed_in_floats_are_planned_from_numbers(count_plans):
    graph = Graph()
    x = graph.random_input(9, dims=["length"])
    root = graph.Cast(graph.Sqrt(graph.Cast(graph.Shape(x), to=1)), to=7)
    model = graph.build(graph.Neg(graph.Slice(x, [0], root)))
    assert count_plans(model, [[graph.draw((length,))] for length in (9, 16, 30)]) == 3


def test_sizes_that_fail_a_guard_get_the_error_of_a_fresh_session():
    graph = Graph()
    left, right = (graph.random_input(6, dims=[name]) for name in ("left", "right"))
    model = graph.build(graph.Reshape(left + right, [-1, 3]))
    session = open_session(model)
    for sizes, error in [((6, 6), None), ((6, 9), "do not broadcast"), ((8, 8), "cannot reshape"), ((9, 9), None)]:
        variant = model.with_inputs(*(graph.draw((size,)) for size in sizes))
        if error:
            with pytest.raises(sardonyx.Error, match=error):
                session.run(None, variant.feeds)
        else:
            assert_outputs_match(session.run(None, variant.feeds), reference_outputs(variant))
