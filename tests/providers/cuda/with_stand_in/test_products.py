"""Products of floats: buckets of rows, merged siblings, and Gemm in 16 bits."""

import numpy as np
import onnx
import pytest

from tests.providers.cuda.device_checks import cpu_outputs, cuda_session
from tests.support import Graph, Tolerance, assert_outputs_match


def operators_of(session):
    return [node.op for node in session.get_placement()]


def check(model, tolerance=None):
    session = cuda_session(model.data)
    assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model), tolerance)
    return session


def mlp_of_any_length():
    graph = Graph()
    x = graph.Abs(graph.random_input(1, 16, dims=["rows", 16]))
    hidden = graph.Relu(x @ graph.weights(16, 24) + graph.weights(24))
    return graph, graph.build(graph.Sin(hidden @ graph.weights(24, 16) + graph.weights(16) + x))


@pytest.mark.parametrize("split", ["never", "always"])
def test_the_heuristic_is_asked_once_for_a_bucket_of_rows(gpu, split):
    graph, model = mlp_of_any_length()
    session = cuda_session(model.data, split_float32=split)
    for rows in (129, 144, 130, 137):
        sized = model.with_inputs(graph.draw((rows, 16)))
        assert_outputs_match(session.run(None, sized.feeds), cpu_outputs(sized))
        assert gpu.algorithm_searches == 2


@pytest.mark.parametrize("split", ["never", "always"])
def test_one_graph_serves_a_bucket_of_rows(gpu, split):
    graph, model = mlp_of_any_length()
    session = cuda_session(model.data, split_float32=split)

    def run(rows, factor=1):
        sized = model.with_inputs(graph.draw((rows, 16)) * np.float32(factor))
        assert_outputs_match(session.run(None, sized.feeds), cpu_outputs(sized))

    # It leaves NaN in the rows that the shorter runs multiply in vain.
    run(70, np.nan)
    for rows in (35, 34, 33):
        run(rows)
    assert gpu.product_rows == 48
    gpu.products = gpu.green_captures = 0
    for rows in (47, 36, 48, 41):
        run(rows)
    assert (gpu.products, gpu.green_captures) == (0, 0)


@pytest.mark.parametrize("is_strict", [False, True])
def test_a_product_without_room_keeps_its_own_rows(gpu, is_strict):
    gpu.has_strict_algorithms = is_strict
    graph = Graph()
    # The product lies in scratch memory, because the output is broadcast from it.
    product = graph.random_input(33, 16) @ graph.weights(16, 8)
    check(graph.build(product + graph.random_input(2, 33, 8)))
    assert (gpu.product_rows, gpu.algorithm_searches) == (33, 2 if is_strict else 1)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_products_of_the_same_data_are_merged(gpu, is_transposed):
    graph = Graph()
    x = graph.random_input(5, 12)

    def linear(columns, has_bias):
        bias = graph.weights(columns) if has_bias else None
        if is_transposed:
            return graph.Gemm(x, graph.weights(columns, 12), bias, transB=1)
        product = x @ graph.weights(12, columns)
        return product + bias if has_bias else product

    first = graph.Tanh(linear(8, False))
    check(graph.build(first, graph.Sin(linear(24, True)), graph.Cos(linear(16, True))))
    assert gpu.products == 1


@pytest.mark.parametrize("miss", ["ragged columns", "fed weights", "shared weights", "other data"])
def test_products_that_would_lose_by_merging_stay_apart(gpu, miss):
    graph = Graph()
    x = graph.random_input(5, 12)
    shape = (12, 7 if miss == "ragged columns" else 8)
    weights = graph.random_input(*shape) if miss == "fed weights" else graph.weights(*shape)
    outputs = [x @ graph.weights(12, 8), (graph.Abs(x) if miss == "other data" else x) @ weights]
    if miss == "shared weights":
        outputs.append(graph.Abs(x) @ weights)
    check(graph.build(*map(graph.Sin, outputs)))
    assert gpu.products == len(outputs)


@pytest.mark.parametrize("projections", [1, 2])
@pytest.mark.parametrize(("shape", "copies"), [([5, 3, 2, 4], 0), ([15, 2, 4], 1)])
def test_rows_in_another_order_are_not_copied_to_be_cut_into_heads(gpu, projections, shape, copies):
    graph = Graph()
    x = graph.Transpose(graph.random_input(3, 5, 12), perm=[1, 0, 2])
    heads = [graph.Reshape(x @ graph.weights(12, 8) + graph.weights(8), shape) for _ in range(projections)]
    check(graph.build(graph.ReduceMax(graph.Max(*heads), axes=[-1])))
    assert (gpu.products, gpu.launches) == (1, projections + copies)


@pytest.mark.parametrize("depth", [24, 520])
@pytest.mark.parametrize("transposes", [0, 1])
def test_a_gemm_of_float16_is_one_call(gpu, depth, transposes):
    graph = Graph()
    x = graph.input(graph.draw((depth, 5) if transposes else (5, depth), "float16"))
    weights = graph.draw((64, depth), "float16") / np.float16(16)
    product = graph.Gemm(x, weights, graph.draw((64,), "float16"), transA=transposes, transB=1)
    session = check(graph.build(product + graph.input(graph.draw((5, 64), "float16"))), Tolerance(4e-3, 4e-3))
    assert (len(operators_of(session)), gpu.products, gpu.launches) == (1, 1, 0)


def test_weights_that_need_float32_keep_it(gpu):
    graph = Graph()
    x = graph.Cast(graph.input(graph.draw((5, 8), "float16")), to=onnx.TensorProto.FLOAT)
    session = check(graph.build(graph.Cast(x @ graph.weights(8, 8), to=onnx.TensorProto.FLOAT16)))
    assert len(operators_of(session)) == 3
