"""Tensors are used where they lie, and a run waits only where the host reads."""

import json

import numpy as np
import pytest

import sardonyx
from sardonyx import OrtValue
from tests.providers.cuda.device_checks import cpu_outputs, cuda_session
from tests.providers.cuda.families import CONTRIB, Network, bert
from tests.support import Graph, Sampler, Tolerance, assert_outputs_match, element_type, open_session

CLOSE = Tolerance(1e-4, 1e-4)
HEADS, SIZE, CAPACITY = 2, 16, 40


def start_counting(gpu):
    for name in ("waits", "uploaded_bytes", "downloaded_bytes", "copied_bytes", "replays", "green_captures"):
        setattr(gpu, name, 0)


def traffic_of_a_warm_run(gpu, model, session=None):
    """Waits, and bytes up and down."""
    session = session or cuda_session(model.data)
    for _ in range(2):
        assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model), CLOSE)
    start_counting(gpu)
    assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model), CLOSE)
    return gpu.waits, gpu.uploaded_bytes, gpu.downloaded_bytes


def decoder_step():
    net = Network("float32")
    graph, width = net.graph, HEADS * SIZE
    x = net.input(1, 1, width)
    caches = [graph.input(np.zeros((1, HEADS, CAPACITY, SIZE), np.float32)) for _ in range(2)]
    lengths = graph.input(np.int32([0])), graph.input(np.int32(1))
    projections = [net.linear(x, width, width) for _ in range(3)]
    attended, *present = graph.node(
        "GroupQueryAttention",
        *projections,
        *caches,
        *lengths,
        outputs=3,
        num_heads=HEADS,
        kv_num_heads=HEADS,
        **CONTRIB,
    )
    return graph.build(net.linear(attended, width, 10), *present)


def test_a_token_takes_one_replay_and_one_wait_and_no_copy_of_the_cache(gpu):
    model = decoder_step()
    session = cuda_session(model.data)
    token_name, *cache_names, last_name, total_name = model.feeds
    logits, *present = session.get_outputs()
    expected = [None, *(model.feeds[name] for name in cache_names)]
    caches = [OrtValue.ortvalue_from_numpy(cache, "cuda") for cache in expected[1:]]
    binding = session.io_binding()
    binding.bind_output(logits.name)
    for name, output, cache in zip(cache_names, present, caches, strict=True):
        binding.bind_ortvalue_input(name, cache)
        binding.bind_ortvalue_output(output.name, cache)

    for position in range(CAPACITY):
        step = model.with_inputs(
            Sampler(position)((1, 1, HEADS * SIZE)),
            *expected[1:],
            np.int32([position]),
            np.array(position + 1, np.int32),
        )
        expected = cpu_outputs(step)
        for name in (token_name, last_name, total_name):
            binding.bind_cpu_input(name, step.feeds[name])
        start_counting(gpu)
        session.run_with_iobinding(binding)
        if position > 3:
            assert (gpu.replays, gpu.green_captures, gpu.waits, gpu.copied_bytes) == (1, 0, 1, 0)
            assert gpu.uploaded_bytes + gpu.downloaded_bytes < 400
        assert_outputs_match([binding.get_outputs()[0].numpy()], expected[:1], CLOSE)
    assert_outputs_match([cache.numpy() for cache in caches], expected[1:], CLOSE)


def test_a_misaligned_tensor_of_the_callers_is_staged(gpu):
    graph = Graph()
    model = graph.build(graph.Tanh(graph.random_input(64)))
    session = cuda_session(model.data)
    [(name, elements)], [output] = model.feeds.items(), session.get_outputs()
    memory = OrtValue.ortvalue_from_numpy(np.float32([0, *elements, *np.zeros(66)]), "cuda")
    binding = session.io_binding()
    binding.bind_input(name, "cuda", 0, np.float32, [64], memory.data_ptr() + 4)
    binding.bind_output(output.name, "cuda", 0, np.float32, [64], memory.data_ptr() + 4 * 66)

    session.run_with_iobinding(binding)

    assert_outputs_match([memory.numpy()], [np.float32([0, *elements, 0, *np.tanh(elements), 0])], CLOSE)


def test_a_new_length_waits_only_for_its_results(gpu):
    model = bert(np.dtype("float32"))
    session = cuda_session(model.data)
    session.run(None, model.feeds)
    for tokens in (31, 17, 9):
        variant = model.with_inputs(Sampler().integers((1, tokens), 0, 99), np.ones((1, tokens), np.int64))
        start_counting(gpu)
        assert_outputs_match(session.run(None, variant.feeds), cpu_outputs(variant), CLOSE)
        assert gpu.waits == 1


@pytest.mark.parametrize("takes_first", [False, True])
def test_an_if_brings_only_its_condition_to_the_host(gpu, takes_first):
    graph = Graph()
    x = graph.Tanh(graph.random_input(1, 50, 8))
    first, second = graph.subgraph(), graph.subgraph()
    branches = {
        "then_branch": first.as_body(first.Squeeze(x, [0])),
        "else_branch": second.as_body(second.Sigmoid(second.Reshape(x, [50, 8]))),
    }
    condition = graph.Greater(graph.ReduceMax(x, keepdims=0), np.float32(0 if takes_first else 2))
    model = graph.build(graph.Exp(graph.Transpose(graph.If(condition, **branches))))
    assert traffic_of_a_warm_run(gpu, model) == (2, 1600, 1 + 1600)


@pytest.mark.parametrize("has_condition", [False, True])
def test_a_loop_keeps_its_data_on_the_device(gpu, has_condition):
    graph = Graph()
    start, captured = graph.random_input(4, 8), graph.random_input(4, 8)
    body = graph.subgraph()
    _, condition, x = body.input(np.int64(0)), body.input(np.bool_(True)), body.random_input(4, 8)
    x = body.Tanh(x @ body.weights(8, 8) + captured)
    if has_condition:
        condition = body.Less(body.ReduceMax(x, keepdims=0), np.float32(2))
    last, every = graph.node("Loop", np.int64(6), None, start, outputs=2, body=body.as_body(condition, x, -x))
    model = graph.build(graph.Exp(last), graph.ReduceSum(every, [0], keepdims=0))

    conditions = 5 if has_condition else 0
    assert traffic_of_a_warm_run(gpu, model) == (conditions + 1, 2 * 128, conditions + 2 * 128)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_scan_cuts_and_stacks_on_the_device(gpu, axis):
    graph = Graph()
    shape = [3, 8]
    state, rows = graph.random_input(*shape), graph.random_input(*shape[:axis], 5, *shape[axis:])
    body = graph.subgraph()
    total = body.Tanh(body.random_input(*shape) + body.random_input(*shape))
    along = {"scan_input_axes": [axis], "scan_output_axes": [2 - axis], "scan_output_directions": [1]}
    results = graph.node("Scan", state, rows, outputs=2, body=body.as_body(total, -total), num_scan_inputs=1, **along)
    assert traffic_of_a_warm_run(gpu, graph.build(*results)) == (1, 6 * 96, 6 * 96)


def test_bad_data_in_a_loop_names_its_node():
    graph = Graph()
    table, indices = graph.random_input(5, 4), graph.input(np.int64([0, 1]))
    body = graph.subgraph()
    _, condition, places = body.input(np.int64(0)), body.input(np.bool_(True)), body.input(np.int64([0, 1]))
    results = body.as_body(condition, places + np.int64(1), body.Gather(table, places))
    model = graph.build(graph.node("Loop", np.int64(4), None, indices, outputs=2, body=results)[1])
    session = cuda_session(model.data)

    with pytest.raises(sardonyx.InvalidArgumentError, match=r"Loop.*Gather.*index 5 is out of range"):
        session.run(None, model.with_inputs(np.ones((5, 4), np.float32), np.int64([0, 2])).feeds)
    assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model))


def test_a_node_on_the_host_costs_one_wait_for_all_its_inputs(gpu):
    graph = Graph()
    x = graph.random_input(6, 4)
    left, right = (graph.Cast(each, to=element_type("float64")) for each in (graph.Tanh(x), graph.Transpose(-x)))
    model = graph.build(graph.Exp(graph.Cast(left @ right, to=element_type("float32"))))
    assert traffic_of_a_warm_run(gpu, model, open_session(model)) == (2, 96 + 288, 2 * 192 + 144)


def test_a_profile_times_nodes_on_the_device_without_waiting_for_each(gpu, tmp_path):
    model = bert(np.dtype("float32"))
    session = open_session(model, enable_profiling=True, profile_file_prefix=str(tmp_path / "trace"))
    session.run(None, model.feeds)
    start_counting(gpu)
    session.run(None, model.feeds)
    assert gpu.waits <= 3

    events = json.loads((tmp_path / session.end_profiling()).read_text())["traceEvents"]
    nodes = [event for event in events if "provider" in event.get("args", {})]
    assert len(nodes) >= 2 * len(session.get_placement())
    assert [node["ts"] for node in nodes] == sorted(node["ts"] for node in nodes)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_the_results_of_an_if_reach_bound_tensors_with_one_wait(gpu, device):
    graph = Graph()
    x = graph.random_input(4, 8)
    first, second = graph.subgraph(), graph.subgraph()
    branches = {
        "then_branch": first.as_body(first.Tanh(x), first.Exp(x), first.Abs(x)),
        "else_branch": second.as_body(second.Exp(x), second.Abs(x), second.Tanh(x)),
    }
    model = graph.build(*graph.node("If", graph.input(np.bool_(True)), outputs=3, **branches))
    session = cuda_session(model.data)
    binding = session.io_binding()
    for name, array in model.feeds.items():
        binding.bind_cpu_input(name, array)
    bound = [OrtValue.ortvalue_from_numpy(np.zeros((4, 8), np.float32), device) for _ in range(3)]
    for output, value in zip(session.get_outputs(), bound, strict=True):
        binding.bind_ortvalue_output(output.name, value)

    start_counting(gpu)
    session.run_with_iobinding(binding)

    assert (gpu.waits, gpu.copied_bytes) == (1, 0)
    assert_outputs_match([value.numpy() for value in bound], cpu_outputs(model), CLOSE)


@pytest.mark.parametrize("takes_first", [False, True])
def test_tables_that_an_if_chooses_and_weights_that_it_captures_stay_on_the_device(gpu, takes_first):
    graph = Graph()
    x, condition, weights = graph.random_input(2, 32), graph.input(np.bool_(takes_first)), graph.weights(32, 32)
    first, second = graph.subgraph(), graph.subgraph()
    branches = {
        "then_branch": first.as_body(first.Constant(value=first.draw((32, 40))), first.MatMul(x, weights)),
        "else_branch": second.as_body(second.Constant(value=second.draw((32, 20))), second.MatMul(x, weights) + 1.0),
    }
    table, projected = graph.node("If", condition, outputs=2, **branches)
    assert traffic_of_a_warm_run(gpu, graph.build(projected @ table))[:2] == (1, 2 * 32 * 4)


def test_results_of_the_host_reach_the_device_with_one_wait(gpu):
    graph = Graph()
    x = graph.input(np.float64([[1, 2], [3, 4]]))
    model = graph.build(x @ x, x @ np.ones((2, 2)), np.ones((2, 2)) @ x)
    session = open_session(model)
    binding = session.io_binding()
    binding.bind_cpu_input(*next(iter(model.feeds.items())))
    for output in session.get_outputs():
        binding.bind_ortvalue_output(output.name, OrtValue.ortvalue_from_numpy(np.zeros((2, 2)), "cuda"))

    start_counting(gpu)
    session.run_with_iobinding(binding)

    assert (gpu.waits, gpu.copied_bytes) == (1, 0)
    assert_outputs_match(binding.copy_outputs_to_cpu(), cpu_outputs(model))
