"""The work in a model, and the time that it takes at the machine's limits."""

import numpy as np
import pytest

from bench.race.machine import Floor, Limits, cpu_name
from bench.race.workload import Workload, run_reference


@pytest.mark.parametrize(
    ("node", "input_shape", "weight_shape", "multiply_adds"),
    [
        ("MatMul(x, w)", (2, 3, 5), (5, 7), 2 * 3 * 5 * 7),
        ("Gemm<transB = 1>(x, w)", (3, 5), (7, 5), 3 * 5 * 7),
        ("Gemm<transA = 1>(x, w)", (5, 3), (5, 7), 3 * 5 * 7),
        ("Conv<group = 2, strides = [2, 2]>(x, w)", (1, 4, 11, 11), (6, 2, 3, 3), 6 * 5 * 5 * 2 * 3 * 3),
        ("ConvTranspose(x, w)", (1, 4, 5, 5), (4, 6, 3, 3), 4 * 5 * 5 * 6 * 3 * 3),
        ("Attention(x, w, w)", (1, 2, 3, 8), (1, 2, 5, 8), 2 * (2 * 3 * 5 * 8)),
        ("Add(x, w)", (3, 5), (5,), 0),
    ],
)
def test_counts_matrix_arithmetic(save_model, node, input_shape, weight_shape, multiply_adds):
    model = save_model(f"g (float[] x) => (float[] y) {{ y = {node} }}", w=weight_shape)

    _, workload = run_reference(model, {"x": np.ones(input_shape, np.float32)})

    assert workload.flops == 2 * multiply_adds


def test_counts_weights_but_not_embedding_tables(save_model):
    graph = "g (int64[3] ids) => (float[3, 7] y) { rows = Gather(table, ids) y = MatMul(rows, w) }"
    model = save_model(graph, table=(1000, 5), w=(5, 7))

    _, workload = run_reference(model, {"ids": np.arange(3)})

    assert workload.weight_bytes == 5 * 7 * 4


def test_the_slower_limit_sets_the_floor():
    limits = Limits("avx2", float32_flops=100, read_bytes_per_second=10)

    assert limits.floor(Workload(flops=300, weight_bytes=20)) == Floor(3, "arithmetic")
    assert limits.floor(Workload(flops=300, weight_bytes=40)) == Floor(4, "bandwidth")


def test_the_cpu_is_named_with_its_generation():
    cpuinfo = "processor\t: 0\ncpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\nprocessor\t: 1\n"

    assert cpu_name(cpuinfo) == "AMD EPYC (family 25, model 1)"
