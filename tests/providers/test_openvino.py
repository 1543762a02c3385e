"""What is particular to the openvino provider, and the grouping of nodes for it."""

import numpy as np
import pytest

import sardonyx
from tests.providers.against_cpu import check_concurrent_runs, checked_steps, needs, open_on, ops_run_by
from tests.support import Graph, Sampler, node_model

pytestmark = needs("openvino")


def steps_of(model, level="all"):
    return checked_steps(open_on(["openvino"], model, level), model)


def layer(graph, x):
    return graph.Tanh(graph.MatMul(x, graph.weights(8, 8)))


def split_model():
    """Softsign has no translation, and a residual passes around it."""
    graph = Graph()
    first = layer(graph, graph.random_input(3, 8, dims=["rows", 8]))
    return graph.build(layer(graph, graph.Softsign(first)) + first, first)


def test_a_connected_model_is_one_group_that_reports_its_arithmetic():
    graph = Graph()
    x = graph.random_input(2, 4, 6, 6, dims=["batch", 4, 6, 6])
    features = graph.Conv(x, graph.weights(5, 4, 3, 3))
    rows = graph.Reshape(features, graph.Concat(graph.Shape(features, end=1), [-1], axis=0))
    (step,) = steps_of(graph.build(graph.Relu(rows)), level="disabled")
    assert step[:2] == ("Group", "openvino")
    outputs = 2 * 5 * 4 * 4
    assert step.operations == pytest.approx(outputs * 2 * 4 * 3 * 3 + outputs, abs=5)


@pytest.mark.parametrize("is_causal", [0, 1])
def test_attention_is_spelled_out_so_that_it_can_take_the_products(is_causal):
    draw = Sampler()
    model = node_model("Attention", [draw((2, 4, 5, 8)), *draw((2, 2, 2, 7, 8))], opset=23, is_causal=is_causal)
    steps = steps_of(model)
    assert ops_run_by("openvino", steps)
    assert not any(op.startswith(("Attention", "MatMul")) for op in ops_run_by("cpu", steps))


def test_a_model_is_split_around_a_node_for_cpu_without_a_cycle():
    model = split_model()
    session = open_on(["openvino"], model)
    for rows in (3, 1, 50):
        steps = checked_steps(session, model.with_inputs(Sampler()((rows, 8))))
        assert [step[:2] for step in steps] == [("Group", "openvino"), ("Softsign", "cpu"), ("Group", "openvino")]
    report = session.get_placement()
    assert sorted(node.op for node in report if not node.reason) == ["Add", "MatMul", "MatMul", "Tanh", "Tanh"]
    assert [node.reason for node in report if node.reason] == ["openvino: it has no translation of Softsign"]


def test_unconnected_nodes_form_separate_groups():
    graph = Graph()
    model = graph.build(layer(graph, graph.random_input(2, 8)), layer(graph, graph.random_input(2, 8)))
    assert ops_run_by("openvino", steps_of(model)) == ["Group", "Group"]


def test_a_lone_view_is_no_group():
    graph = Graph()
    model = graph.build(graph.Softsign(graph.Transpose(graph.Softsign(graph.random_input(2, 8)))))
    assert ops_run_by("openvino", steps_of(model)) == []


@pytest.mark.parametrize("seed", range(12))
def test_any_mixture_of_taken_and_refused_nodes_runs(seed):
    graph = Graph(seed=seed)
    values = [graph.random_input(2, 8), graph.weights(2, 8)]
    for _ in range(20):
        left, right = graph.draw.choice(values), graph.draw.choice(values)
        values.append(graph.Softsign(left) if graph.draw.chance(0.3) else graph.Tanh(left - right))
    model = graph.build(*values[-3:])
    assert ops_run_by("openvino", steps_of(model, level="disabled"))


def test_a_branch_has_groups():
    graph = Graph()
    x = graph.random_input(2, 8)
    taken, other = graph.subgraph(), graph.subgraph()
    branches = {"then_branch": taken.as_body(layer(taken, x)), "else_branch": other.as_body(other.Softsign(x))}
    model = graph.build(graph.If(graph.input(np.array(True)), **branches))
    assert ops_run_by("openvino", steps_of(model)) == ["Group"]


def test_large_integers_stay_exact():
    operands = [np.array([2**40 + 1, -(2**50)]), np.array([3, 2**33])]
    assert ops_run_by("openvino", steps_of(node_model("Add", operands))) == []


@pytest.mark.parametrize(("op", "infinity"), [("ReduceMax", -np.inf), ("ReduceMin", np.inf)])
def test_the_extreme_of_infinities_is_infinite(op, infinity):
    model = node_model(op, [np.full((2, 24), infinity, np.float32)])
    assert open_on(["openvino"], model).run(None, model.feeds)[0].item() == infinity


def test_a_slice_may_have_any_number_of_axes():
    graph = Graph()
    starts, ends = graph.input([0, 1], ["axes"]), graph.input([2, 3], ["axes"])
    x = graph.input(np.arange(16, dtype="float32").reshape(4, 4))
    model = graph.build(graph.Relu(graph.Slice(x, starts, ends)))
    assert open_on(["openvino"], model).run(None, model.feeds)[0].tolist() == [[1, 2], [5, 6]]


def test_an_index_out_of_range_is_still_an_error():
    graph = Graph()
    model = graph.build(layer(graph, graph.Gather(graph.weights(5, 8), graph.input([1, 4]))))
    with pytest.raises(sardonyx.InvalidArgumentError, match="range"):
        open_on(["openvino"], model).run(None, model.with_inputs([1, 5]).feeds)


def test_shapes_that_do_not_fit_are_an_error_that_leaves_the_session_usable():
    graph = Graph()
    model = graph.build(graph.random_input(3, 8, dims=["a", 8]) + graph.random_input(3, 8, dims=["b", 8]))
    session = open_on(["openvino"], model)
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"Add\(float\[3, 8\], float\[2, 8\]\)"):
        session.run(None, model.with_inputs(Sampler()((3, 8)), Sampler()((2, 8))).feeds)
    assert ops_run_by("openvino", checked_steps(session, model)) == ["Group"]


def test_concurrent_runs_do_not_disturb_each_other():
    model = split_model()
    variants = [model.with_inputs(Sampler(rows)((rows, 8))) for rows in range(1, 5)]
    check_concurrent_runs(open_on(["openvino"], model), variants)


DEVICE_TYPES = ["CPU_FP32", "AUTO", "AUTO:GPU,CPU", "HETERO:CPU", "HETERO:GPU_FP16,CPU_FP32", "MULTI:NPU,CPU"]


@pytest.mark.parametrize(
    "options",
    [{"device_id": "CPU"}, {"device_type": "CPU", "device_id": 0}, *({"device_type": name} for name in DEVICE_TYPES)],
)
def test_the_device_is_an_option(options):
    model = split_model()
    assert ops_run_by("openvino", checked_steps(open_on([("OpenVINOExecutionProvider", options)], model), model))


@pytest.mark.parametrize(
    ("options", "name"),
    [({"device_id": "TPU"}, "TPU"), ({"device_id": 7}, "CPU.7"), ({"device_type": "AUTO:TPU"}, "AUTO:TPU")],
)
def test_a_missing_device_is_named_with_those_that_exist(options, name):
    with pytest.raises(sardonyx.ProviderUnavailableError, match=f"no device '{name}'.*'device_id' to one of: CPU"):
        open_on([("OpenVINOExecutionProvider", options)], split_model())
