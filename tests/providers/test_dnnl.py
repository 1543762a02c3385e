"""What is particular to the dnnl provider. The harness compares it with cpu on all operators."""

import os
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from tests.providers.against_cpu import check_concurrent_runs, checked_steps, needs, open_on, ops_run_by
from tests.support import Graph, Sampler, Tolerance, node_model

pytestmark = needs("dnnl")

CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
HAS_VNNI = bool(CPU_FLAGS & {"avx512_vnni", "avx_vnni"})
HAS_BFLOAT16 = bool(CPU_FLAGS & {"avx512_bf16", "avx_ne_convert"})


def ops_on_dnnl(model, tolerance=None):
    return ops_run_by("dnnl", checked_steps(open_on(["dnnl"], model), model, tolerance))


def residual_block(dims=None):
    graph = Graph()
    x = graph.random_input(2, 16, 9, 9, dims=dims)
    inner = graph.Relu(graph.Conv(x, graph.draw.weights((24, 16, 3, 3), 144), graph.weights(24), pads=[1] * 4))
    return graph.build(graph.Relu(graph.Conv(inner, graph.weights(16, 24, 1, 1)) + x))


@pytest.mark.parametrize(
    ("activation", "bounds", "attributes"),
    [
        ("Relu", [], {}),
        ("LeakyRelu", [], {"alpha": 0.3}),
        ("Sigmoid", [], {}),
        ("Tanh", [], {}),
        ("HardSwish", [], {}),
        ("Gelu", [], {}),
        ("Gelu", [], {"approximate": "tanh"}),
    ],
)
@pytest.mark.parametrize("residual_shape", [(3, 5, 20), (5, 20), (3, 1, 1)])
def test_an_epilogue_becomes_post_ops(activation, bounds, attributes, residual_shape):
    graph = Graph(opset=20)
    total = graph.random_input(3, 5, 12) @ graph.weights(12, 20) + graph.weights(20)
    result = graph.node(activation, total + graph.random_input(*residual_shape), *bounds, **attributes)
    model = graph.build(*result)
    fused = "MatMul+Bias+Add+" + ("FastGelu" if "approximate" in attributes else activation)
    assert [step[:2] for step in checked_steps(open_on(["dnnl"], model), model)] == [(fused, "dnnl")]


def test_spelled_out_gelu_is_a_post_op_and_attention_stays_fused():
    graph = Graph()
    hidden = graph.random_input(1, 2, 6, 8) @ graph.weights(8, 8)
    hidden = hidden * (graph.Erf(hidden / 2**0.5) + 1.0) * 0.5
    scores = hidden @ graph.random_input(1, 2, 8, 6) * 0.35
    model = graph.build(graph.Softmax(scores, axis=-1) @ hidden)
    steps = checked_steps(open_on(["dnnl"], model), model)
    assert [step[:2] for step in steps] == [("MatMul+Gelu", "dnnl"), ("Attention", "cpu")]


@pytest.mark.parametrize(
    ("operator", "shapes", "attributes"),
    [
        ("Conv", [(1, 8, 7, 7), (16, 8, 3, 3), (16,)], {"strides": [2, 1], "pads": [1, 0, 1, 1]}),
        ("Conv", [(2, 16, 7, 7), (16, 1, 3, 3)], {"group": 16, "auto_pad": "SAME_UPPER"}),
        ("Conv", [(2, 8, 11), (8, 8, 3)], {"dilations": [2]}),
        ("ConvTranspose", [(1, 8, 5, 5), (8, 16, 2, 2), (16,)], {"strides": [2, 2]}),
        ("MatMul", [(2, 1, 5, 8), (3, 8, 4)], {}),
        ("MatMul", [(5, 8), (8, 3)], {}),
        ("AveragePool", [(1, 16, 8, 8)], {"kernel_shape": [3, 3], "strides": [2, 2], "ceil_mode": 1}),
        ("AveragePool", [(1, 16, 8, 8)], {"kernel_shape": [3, 3], "pads": [1] * 4, "count_include_pad": 1}),
        ("GlobalAveragePool", [(2, 16, 7, 7)], {}),
        ("LayerNormalization", [(3, 5, 24), (24,), (24,)], {}),
        ("RMSNormalization", [(3, 5, 24), (24,)], {}),
        ("InstanceNormalization", [(2, 16, 5, 5), (16,), (16,)], {}),
    ],
)
@pytest.mark.parametrize("form", ["inputs", "constant weights"])
def test_takes_its_operators(operator, shapes, attributes, form):
    draw = Sampler()
    model = node_model(operator, [draw(shape) for shape in shapes], 23, form, **attributes)
    assert len(ops_on_dnnl(model)) == 1


def test_weights_that_were_packed_once_serve_every_shape():
    model = residual_block(dims=["batch", 16, "height", "width"])
    session = open_on(["dnnl"], model)
    for shape in [(1, 16, 2, 3), (3, 16, 40, 7), (2, 16, 9, 9)]:
        steps = checked_steps(session, model.with_inputs(Sampler()(shape)))
        assert ops_run_by("dnnl", steps) == ["Conv+Relu", "Conv+Add+Relu"]


def test_reference_code_is_left_to_cpu_and_reported():
    model = node_model("LRN", [Sampler()((1, 8, 4, 4))], size=3, beta=0.6)
    session = open_on(["dnnl"], model)
    assert ops_run_by("dnnl", checked_steps(session, model)) == []
    assert "reference code" in session.get_placement()[0].reason


def test_a_shape_that_it_declines_runs_on_cpu_with_the_weights_unpacked():
    graph = Graph()
    product = graph.Gemm(graph.random_input(4, 70, dims=["rows", 70]), graph.weights(33, 70), transB=1)
    model = graph.build(product + graph.random_input(4, 33, dims=["more_rows", 33]))
    session = open_on(["dnnl"], model)
    draw = Sampler()
    enlarged = model.with_inputs(draw((1, 70)), draw((4, 33)))
    for variant, provider in [(model, "dnnl"), (enlarged, "cpu"), (model, "dnnl")]:
        assert [step[:2] for step in checked_steps(session, variant)] == [("MatMul+Add", provider)]


@pytest.mark.parametrize(
    ("operator", "shapes", "attributes"),
    [
        ("MatMulInteger", [(9, 64), (64, 32)], {}),
        ("ConvInteger", [(1, 16, 6, 6), (16, 16, 3, 3)], {"pads": [1] * 4}),
    ],
)
def test_int8_is_exact_and_taken_only_with_vnni(operator, shapes, attributes):
    draw = Sampler()
    operands = [draw.integers(shapes[0], 0, 255, "uint8"), draw.integers(shapes[1], -128, 127, "int8"), np.uint8(7)]
    model = node_model(operator, operands, form="constant weights", **attributes)
    assert len(ops_on_dnnl(model)) == int(HAS_VNNI)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_are_widened_unless_the_processor_has_them(dtype):
    graph = Graph(opset=22)
    x = graph.input(graph.draw((8, 32)).astype(dtype))
    model = graph.build(graph.Cast(x @ graph.draw.weights((32, 16), 32).astype(dtype), to=1))
    steps = checked_steps(open_on(["dnnl"], model), model, Tolerance(1e-2, 1e-2))
    assert ops_run_by("dnnl", steps) == ["MatMul"]
    assert (steps[0].op == "MatMul") == (dtype is ml_dtypes.bfloat16 and HAS_BFLOAT16)


def test_concurrent_runs_do_not_disturb_each_other():
    model = residual_block()
    variants = [model.with_inputs(Sampler(seed)((2, 16, 9, 9))) for seed in range(4)]
    check_concurrent_runs(open_on(["dnnl"], model), variants)


def test_another_build_of_onednn_is_named_with_the_cure(tmp_path):
    source = tmp_path / "other_onednn.c"
    source.write_text(
        "struct { int major, minor, patch; const char* hash; unsigned cpu, gpu; } version = {3, 1, 0, 0, 2, 0};"
        "void* dnnl_version(void) { return &version; }"
    )
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "other.so"], check=True)
    (tmp_path / "model.onnx").write_bytes(residual_block().data)
    program = "import sys, sardonyx; sardonyx.InferenceSession(sys.argv[1], providers=['DnnlExecutionProvider'])"
    environment = os.environ | {"LD_PRELOAD": str(tmp_path / "other.so"), "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program, tmp_path / "model.onnx"]
    errors = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert "ProviderUnavailableError" in errors
    assert "version 3.1 without thread pool support" in errors
