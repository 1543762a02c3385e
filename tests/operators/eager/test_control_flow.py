"""If, Loop, Scan and SequenceMap, and the sequences that they pass around."""

import ml_dtypes
import numpy as np
import onnx
import pytest

import sardonyx
from tests.support import Graph, Model, check_model, check_rejected, check_reruns, element_type, open_session

TRUE = np.array(True)
FLOAT = element_type("float32")


def choose(graph, condition, when_true, when_false):
    first, second = graph.subgraph(), graph.subgraph()
    return graph.If(
        condition, then_branch=first.as_body(when_true(first)), else_branch=second.as_body(when_false(second))
    )


def loop_body(graph, *carried):
    """The body, its iteration number, its condition and its carried values."""
    body = graph.subgraph()
    return body, body.input(0), body.input(TRUE), *(body.input(np.float32(example), [None]) for example in carried)


def test_branches_capture_values_and_weights():
    graph = Graph()
    x, weights = graph.random_input(2, 4, dims=["batch", 4]), graph.weights(4, 4)
    hidden = graph.Relu(x)
    y = choose(
        graph, graph.input(TRUE), lambda g: g.MatMul(hidden, weights), lambda g: g.Sub(g.MatMul(x, weights), hidden)
    )
    draw = graph.draw
    check_reruns(graph.build(graph.Neg(y)), [(draw((2, 4)), TRUE), (draw((3, 4)), ~TRUE), (draw((2, 4)), ~TRUE)])


def test_branches_may_differ_in_rank():
    graph = Graph()
    x = graph.random_input(2, 3)
    y = choose(graph, graph.input(TRUE), lambda g: g.Reshape(x, [6]), lambda g: g.Transpose(x))
    check_reruns(graph.build(graph.Shape(y), graph.Abs(y)), [(graph.draw((2, 3)), flag) for flag in (TRUE, ~TRUE)])


def test_a_branch_that_is_not_taken_may_be_wrong_for_the_shapes():
    graph = Graph()
    x = graph.random_input(2, 3, dims=[None, None])
    y = choose(graph, graph.input(TRUE), lambda g: g.Abs(x), lambda g: g.Reshape(x, [5]))
    check_rejected(graph.build(y), graph.draw((2, 3)), ~TRUE, mentioning="If.*Reshape")


def test_nested_branches_capture_from_every_level():
    graph = Graph()
    x, outer, inner = graph.random_input(3), graph.input(TRUE), graph.input(TRUE)

    def nested(g):
        local = g.Sin(x)
        return choose(g, inner, lambda h: h.Add(local, x), lambda h: h.Mul(local, x))

    model = graph.build(choose(graph, outer, nested, lambda g: g.Neg(x)))
    check_reruns(model, [(graph.draw((3,)), first, second) for first in (TRUE, ~TRUE) for second in (TRUE, ~TRUE)])


def test_a_captured_value_may_be_listed_after_its_reader():
    graph = Graph()
    hidden = graph.Abs(graph.random_input(3))
    model = graph.build(choose(graph, graph.input(TRUE), lambda g: g.Sqrt(hidden), lambda g: g.Neg(hidden)))
    proto = onnx.load_from_string(model.data)
    proto.graph.node.reverse()
    check_model(Model(proto.SerializeToString(), model.feeds), np.sqrt(np.abs(model.feeds["input0"])))


def test_what_a_branch_passes_through_is_new_memory():
    graph = Graph()
    x, weights = graph.random_input(3), graph.weights(3)
    model = graph.build(choose(graph, graph.input(TRUE), lambda g: g.Identity(x), lambda g: g.Identity(weights)))
    session = open_session(model)
    for flag in (TRUE, ~TRUE):
        feeds = model.with_inputs(graph.draw((3,)), flag).feeds
        first = session.run(None, feeds)[0]
        before = first.copy()
        first += 1
        np.testing.assert_array_equal(session.run(None, feeds)[0], before)


def test_a_scan_output_records_each_iteration_number():
    graph = Graph()
    body, iteration, condition = loop_body(graph)
    numbers = graph.Loop(graph.input(4), TRUE, body=body.as_body(condition, iteration))
    check_model(graph.build(numbers), np.arange(4))


def test_a_loop_stops_at_its_count_or_its_condition():
    graph = Graph()
    step = graph.random_input(1)
    body, iteration, _, total = loop_body(graph, [0])
    grown = body.Concat(total, body.Mul(step, body.Cast(iteration, to=FLOAT)), axis=0)
    proto = body.as_body(body.Less(iteration, 3), grown, body.ReduceSum(grown))
    outputs = graph.node("Loop", graph.input(1), graph.input(TRUE), graph.weights(2), outputs=2, body=proto)
    check_reruns(graph.build(*outputs), [(graph.draw((1,)), count, TRUE) for count in (1, 3, 9)])


@pytest.mark.parametrize(("count", "condition"), [(0, TRUE), (-2, TRUE), (5, ~TRUE)])
def test_a_loop_that_never_runs_gives_its_initial_values_and_empty_stacks(count, condition):
    graph = Graph()
    row = graph.random_input(3)
    body, _, keep_going, state = loop_body(graph, [0])
    proto = body.as_body(keep_going, body.Neg(state), body.Abs(row))
    outputs = graph.node("Loop", graph.input(count), graph.input(condition), np.float32([7]), outputs=2, body=proto)
    check_model(graph.build(*outputs), [np.float32([7]), np.zeros((0, 3), "float32")])


def test_carried_values_may_swap_places():
    graph = Graph()
    body, _, condition, first, second = loop_body(graph, [0], [0])
    proto = body.as_body(condition, second, body.Add(first, second))
    outputs = graph.node("Loop", graph.input(10), None, np.float32([0]), np.float32([1]), outputs=2, body=proto)
    check_model(graph.build(*outputs), [np.float32([55]), np.float32([89])])


def test_stacked_parts_must_keep_their_shape():
    graph = Graph()
    body, iteration, condition = loop_body(graph)
    ramps = graph.Loop(graph.input(3), TRUE, body=body.as_body(condition, body.Range(0, iteration, 1)))
    model = graph.build(ramps)
    with pytest.raises(sardonyx.Error, match=r"Loop.*\[0\] and \[1\]"):
        open_session(model).run(None, model.feeds)


@pytest.mark.parametrize("input_axis", [0, -1])
@pytest.mark.parametrize("output_axis", [0, 1])
@pytest.mark.parametrize("directions", [(0, 0), (1, 0), (0, 1)])
def test_scan_axes_and_directions(input_axis, output_axis, directions):
    graph = Graph()
    gain = graph.random_input(3)
    body = graph.subgraph()
    state = body.Add(body.Mul(body.random_input(3), gain), body.random_input(3))
    outputs = graph.node(
        "Scan",
        graph.weights(3),
        graph.random_input(3, 3),
        outputs=2,
        body=body.as_body(state, body.Tanh(state)),
        num_scan_inputs=1,
        scan_input_axes=[input_axis],
        scan_output_axes=[output_axis],
        scan_input_directions=[directions[0]],
        scan_output_directions=[directions[1]],
    )
    check_model(graph.build(*outputs))


def test_scan_over_elements_smaller_than_a_byte():
    graph = Graph(21)
    data = np.arange(-8, 7).reshape(3, 5)
    body = graph.subgraph()
    proto = body.as_body(body.Identity(body.input(data[0].astype(ml_dtypes.int4))))
    packed = graph.input(data.astype(ml_dtypes.int4))
    columns = graph.Scan(packed, body=proto, num_scan_inputs=1, scan_output_axes=[1])
    check_model(graph.build(graph.Cast(columns, to=element_type("int64"))), data.T)


def test_sequence_map_mixes_sequences_tensors_and_captures():
    graph = Graph()
    x, shift, gain = graph.random_input(5, 2), graph.random_input(2), graph.random_input(2)
    body = graph.subgraph()
    result = body.Mul(body.Add(body.random_input(1, 2, dims=[None, 2]), body.random_input(2)), gain)
    mapped = graph.SequenceMap(graph.SplitToSequence(x, 2), shift, body=body.as_body(result))
    model = graph.build(graph.ConcatFromSequence(mapped, axis=0), graph.SequenceLength(mapped))
    rows, added, factor = model.feeds.values()
    check_model(model, [(rows + added) * factor, np.array(3)])


def test_sizes_of_parts_that_add_up_only_by_overflowing_are_refused():
    graph = Graph()
    whole = graph.input(np.zeros((2**60, 0), "float32"), [None, None])
    model = graph.build(graph.SequenceLength(graph.SplitToSequence(whole, graph.input([2**60] * 17))))
    with pytest.raises(sardonyx.InvalidArgumentError, match="do not add up"):
        open_session(model).run(None, model.feeds)


@pytest.mark.parametrize("position", [0, 1, -1, -2])
def test_sequence_positions_count_from_either_end(position):
    graph = Graph()
    members = graph.SequenceConstruct(graph.random_input(2), graph.random_input(3))
    longer = graph.SequenceInsert(members, graph.random_input(1), position)
    joined = [graph.ConcatFromSequence(each, axis=0) for each in (longer, graph.SequenceErase(longer, position))]
    check_model(graph.build(*joined, graph.SequenceAt(members, position)))


@pytest.mark.parametrize("position", [2, -3])
def test_a_position_out_of_range_is_an_error(position):
    graph = Graph()
    members = graph.SequenceConstruct(graph.weights(2), graph.weights(3))
    check_rejected(graph.build(graph.SequenceAt(members, graph.input(0))), position, mentioning=f"position {position}")
