"""Graphs: where they are captured, and how they follow new addresses and lengths."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from sardonyx import OrtValue
from tests.providers.cuda.device_checks import cpu_outputs, cuda_session
from tests.providers.cuda.families import Network, bert
from tests.support import Sampler, Tolerance, assert_outputs_match

CLOSE = Tolerance(1e-4, 1e-4)


@pytest.fixture
def model():
    return bert(np.dtype("float32"))


def at_length(model, tokens, seed=0):
    return model.with_inputs(Sampler(seed).integers((1, tokens), 0, 99), np.ones((1, tokens), np.int64))


def check_runs(session, model, lengths):
    for seed, tokens in enumerate(lengths):
        variant = at_length(model, tokens, seed)
        assert_outputs_match(session.run(None, variant.feeds), cpu_outputs(variant), CLOSE)


def captures(gpu):
    return gpu.green_captures + gpu.primary_captures


@pytest.mark.parametrize(
    ("has_green_contexts", "options", "expected"),
    [
        (True, {}, (1, 0)),
        (True, {"enable_cuda_graph": 1}, (1, 0)),
        (True, {"enable_cuda_graph": 0}, (0, 0)),
        (False, {}, (0, 0)),
        (False, {"enable_cuda_graph": 1}, (0, 1)),
    ],
)
def test_a_capture_that_would_disturb_others_needs_asking_for(gpu, model, has_green_contexts, options, expected):
    gpu.has_green_contexts = has_green_contexts
    check_runs(cuda_session(model.data, **options), model, [9] * 4)
    assert (gpu.green_captures, gpu.primary_captures) == expected
    assert gpu.replays == 3 * sum(expected)


def perceptron(ends_in_a_product):
    net = Network("float32")
    x = net.input(3, 16)
    for _ in range(3):
        x = net.layer_norm(net.linear(x, 16, 16), 16)
    return net.graph.build(net.linear(x, 16, 8) if ends_in_a_product else net.graph.ReduceSum(x, [0]))


@pytest.mark.parametrize("breaks_patches", [False, True])
@pytest.mark.parametrize("ends_in_a_product", [False, True])
def test_a_caller_who_keeps_inputs_and_outputs_still_gets_a_graph(gpu, ends_in_a_product, breaks_patches):
    gpu.breaks_patches = breaks_patches
    model = perceptron(ends_in_a_product)
    session = cuda_session(model.data)
    [input_name], [output] = model.feeds, session.get_outputs()
    kept = []
    for turn in range(12):
        if turn == 8:
            gpu.green_captures = gpu.replays = gpu.products = gpu.copied_bytes = 0
        variant = model.with_inputs(Sampler(turn)((3, 16)))
        given = OrtValue.ortvalue_from_numpy(variant.feeds[input_name], "cuda")
        binding = session.io_binding()
        binding.bind_ortvalue_input(input_name, given)
        binding.bind_output(output.name, "cuda")
        session.run_with_iobinding(binding)
        kept.append((variant, given, binding.get_outputs()[0]))

    assert (captures(gpu), gpu.replays, gpu.copied_bytes) == (0, 4, 0)
    assert gpu.products == 4 * (2 if ends_in_a_product else 1)
    for variant, _, result in kept:
        assert_outputs_match([result.numpy()], cpu_outputs(variant), CLOSE)


@pytest.mark.parametrize("breaks_patches", [False, True])
def test_any_order_of_lengths_gives_the_right_results(gpu, model, breaks_patches):
    gpu.breaks_patches = breaks_patches
    lengths = Sampler().integers((40,), 1, 24).tolist()
    check_runs(cuda_session(model.data), model, lengths)
    assert gpu.replays > 0


def test_concurrent_callers_each_capture_once(gpu, model):
    session = cuda_session(model.data)
    with ThreadPoolExecutor(4) as callers:
        for caller in [callers.submit(check_runs, session, model, [9] * 8) for _ in range(4)]:
            caller.result()
    # While a caller plans, it may borrow a second stream.
    assert 1 <= captures(gpu) <= 8
    assert gpu.replays >= 4 * 8 - 8
