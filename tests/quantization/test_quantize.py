"""Quantised models, as both engines run them."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import sardonyx
from bench.models.decoder_steps import Stepper
from bench.models.seeded_decoder import SeededDecoder
from sardonyx.generation import Generator
from tests.generation.checks import ids, prompt_of, save_byte_tokenizer
from tests.support import Graph

# The most error, and the largest share of the size.
BOUNDS = {"float16": (0.004, 0.55), "int8": (0.05, 0.36), "int4": (0.2, 0.36)}


def perceptron(graph):
    rows = graph.Relu(graph.random_input(5, 100, dims=["rows", 100]) @ graph.weights(100, 256) + graph.weights(256))
    rows = graph.Relu(graph.Gemm(rows, graph.weights(192, 256), graph.weights(192), transB=1))
    return rows @ graph.weights(192, 24)


def convolutions(graph):
    stem = graph.Relu(graph.Conv(graph.random_input(1, 3, 12, 12), graph.weights(64, 3, 3, 3), graph.weights(64)))
    block = graph.Relu(graph.Conv(stem, graph.weights(64, 64, 3, 3), graph.weights(64), pads=[1] * 4) + stem)
    block = graph.Conv(graph.MaxPool(block, kernel_shape=[2, 2]), graph.weights(64, 1, 3, 3), group=64)
    return graph.Flatten(graph.GlobalAveragePool(graph.Relu(block))) @ graph.weights(64, 200)


def shared_weights(graph):
    table, shared = graph.weights(300, 128), graph.weights(128, 128)
    rows = graph.Gather(table, graph.input(np.arange(-3, 21).reshape(2, 12)))
    return graph.Relu(graph.Relu(rows @ shared) @ shared) @ graph.weights(128, 16)


def branches(graph):
    rows, weights = graph.random_input(4, 256), graph.weights(256, 128)
    first, second = graph.subgraph(), graph.subgraph()
    bodies = {
        "then_branch": first.as_body(first.MatMul(rows, weights)),
        "else_branch": second.as_body(second.MatMul(rows, second.weights(256, 128))),
    }
    return graph.If(graph.input(np.array(True)), **bodies) @ graph.weights(128, 32)


def save(folder, write, opset=17):
    graph = Graph(opset)
    model = graph.build(write(graph))
    (folder / "model.onnx").write_bytes(model.data)
    return folder / "model.onnx", model.feeds


def error_of(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def errors_on_both_engines(original, quantized, feeds):
    (expected,) = onnxruntime.InferenceSession(original).run(None, feeds)
    sessions = [sardonyx.InferenceSession(quantized), onnxruntime.InferenceSession(quantized)]
    errors = [error_of(session.run(None, feeds)[0], expected) for session in sessions]
    # Without VNNI, ONNX Runtime's integer sums saturate. It must still run the model.
    return errors if "vnni" in Path("/proc/cpuinfo").read_text() else errors[:1]


@pytest.mark.parametrize("write", [perceptron, convolutions, shared_weights, branches])
@pytest.mark.parametrize("to", BOUNDS)
@pytest.mark.parametrize("has_samples", [False, True])
@pytest.mark.parametrize("opset", [7, 11, 21])
def test_the_result_is_smaller_and_close_on_both_engines(tmp_path, write, to, has_samples, opset):
    (model, feeds), output = save(tmp_path, write, opset), tmp_path / "small.onnx"
    report = sardonyx.quantize(model, output, to, samples=[feeds] * has_samples)
    errors = errors_on_both_engines(model, output, feeds)

    assert max(errors) < BOUNDS[to][0]
    assert (report.written, report.bytes_before, report.bytes_after) == (
        [output],
        model.stat().st_size,
        output.stat().st_size,
    )
    assert report.bytes_after < BOUNDS[to][1] * report.bytes_before
    assert not has_samples or report.error == pytest.approx(errors[0], rel=0.01, abs=1e-5)


OLD_FORMS = {
    "softmax over three axes": (11, lambda graph, x: graph.Softmax(x) * 50.0),
    "softmax over the last": (11, lambda graph, x: graph.LogSoftmax(x, axis=3)),
    "axes": (12, lambda graph, x: graph.Squeeze(graph.Unsqueeze(graph.ReduceSum(x, axes=[1]), axes=[0]), axes=[0, 2])),
    "split": (11, lambda graph, x: graph.node("Split", x, outputs=2, axis=2, split=[1, 4])[1]),
    "clip": (10, lambda graph, x: graph.Clip(graph.Clip(x, max=0.5), min=-0.25)),
    "pad": (10, lambda graph, x: graph.Pad(x, pads=[0, 0, 1, 0, 0, 0, 2, 1], value=3.0)),
    "slice": (9, lambda graph, x: graph.Slice(x, starts=[1], ends=[-1], axes=[2])),
    "largest": (9, lambda graph, x: graph.node("TopK", x, outputs=2, k=3)[0]),
    "upsample": (7, lambda graph, x: graph.Upsample(x, scales=[1.0, 1.0, 1.5, 2.0])),
    "linear upsample": (9, lambda graph, x: graph.Upsample(x, [1.0, 1.0, 2.0, 2.5], mode="linear")),
    "resize both ways": (10, lambda graph, x: graph.Resize(x, [1.0, 1.0, 1.7, 0.7])),
    "resize to sizes": (11, lambda graph, x: graph.Resize(x, np.float32([]), np.float32([]), [2, 3, 7, 9])),
    "scatter": (10, lambda graph, x: graph.Scatter(x, [[[[2]]]], [[[[9.0]]]], axis=3)),
    "normalisation": (7, lambda graph, x: graph.BatchNormalization(graph.Tanh(x), *[[1.0, 2.0, 3.0]] * 4, spatial=1)),
    "dropout": (11, lambda graph, x: graph.Dropout(x, ratio=0.3)),
}


@pytest.mark.parametrize("name", OLD_FORMS)
def test_an_old_opset_keeps_its_meaning(tmp_path, name):
    opset, write = OLD_FORMS[name]
    model, feeds = save(
        tmp_path, lambda graph: write(graph, graph.random_input(2, 3, 5, 32) @ graph.weights(32, 32)), opset
    )
    sardonyx.quantize(model, tmp_path / "small.onnx", "float16")
    assert max(errors_on_both_engines(model, tmp_path / "small.onnx", feeds)) < 0.004


@pytest.mark.parametrize(("has_samples", "expected"), [(False, "DynamicQuantizeLinear"), (True, "QuantizeLinear")])
def test_int8_is_static_exactly_with_samples(tmp_path, has_samples, expected):
    model, feeds = save(tmp_path, convolutions)
    sardonyx.quantize(model, tmp_path / "small.onnx", samples=[feeds] * has_samples)
    operators = {node.op_type for node in onnx.load(tmp_path / "small.onnx").graph.node}
    assert operators & {"DynamicQuantizeLinear", "QuantizeLinear"} == {expected}


@pytest.mark.parametrize("is_spelled_out", [False, True])
def test_the_outliers_of_a_normalisation_do_not_spoil_the_rest(tmp_path, is_spelled_out):
    scale, bias = np.float32([60] + [1] * 127), np.zeros(128, "f")

    def write(graph):
        rows = graph.random_input(8, 128)
        normalized = (
            graph.Tanh(rows) * scale + (bias + 0.1) if is_spelled_out else graph.LayerNormalization(rows, scale, bias)
        )
        first, second = (normalized @ (graph.draw((128, 64)) / scale[:, None]) for _ in range(2))
        return first + second

    model, feeds = save(tmp_path, write)
    sardonyx.quantize(model, tmp_path / "small.onnx")
    assert max(errors_on_both_engines(model, tmp_path / "small.onnx", feeds)) < 0.04


@pytest.mark.parametrize("to", ["int8", "int4"])
def test_a_tighter_limit_widens_more_until_none_can_be_met(tmp_path, to):
    (model, feeds), output = save(tmp_path, perceptron), tmp_path / "small.onnx"
    free = sardonyx.quantize(model, output, to, samples=[feeds], max_error=1)
    tight = sardonyx.quantize(model, output, to, samples=[feeds], max_error=0.8 * free.error)
    assert (free.widened, 0 < len(tight.widened) <= 3) == ({}, True)
    assert errors_on_both_engines(model, output, feeds)[0] <= 0.8 * free.error

    kept = output.read_bytes()
    with pytest.raises(sardonyx.InvalidArgumentError, match="no quantised form stays within"):
        sardonyx.quantize(model, output, to, samples=[feeds], max_error=1e-6)
    assert output.read_bytes() == kept


def test_values_beyond_float16_stay_in_float32(tmp_path):
    def write(graph):
        large = graph.random_input(2, 64) @ graph.constant(graph.draw((64, 64)) * np.float32(3e4))
        return (large * np.float32(1e-5)) @ graph.weights(64, 64)

    model, feeds = save(tmp_path, write)
    sardonyx.quantize(model, tmp_path / "small.onnx", "float16", samples=[feeds])
    assert max(errors_on_both_engines(model, tmp_path / "small.onnx", feeds)) < 0.004


@pytest.mark.parametrize("to", BOUNDS)
def test_a_decoders_folder_stays_one(tmp_path, to):
    folder, output, prompt = SeededDecoder().save(tmp_path / "decoder"), tmp_path / "small", prompt_of(30)
    save_byte_tokenizer(folder)
    sardonyx.quantize(folder, output, to, samples=[{"input_ids": np.array([prompt])}])

    logits = [Stepper(onnxruntime.InferenceSession(each / "model.onnx"), each)(prompt) for each in (output, folder)]
    assert error_of(*logits) < 2 * BOUNDS[to][0]
    assert len(ids(Generator(output).start(prompt, max_tokens=3, stop_tokens=[]))) == 3
    assert json.loads((output / "tokenizer.json").read_text()) == json.loads((folder / "tokenizer.json").read_text())


@pytest.mark.parametrize(
    ("write", "settings", "message"),
    [
        (lambda graph: graph.Relu(graph.random_input(2)), {}, "nothing to quantise"),
        (lambda graph: graph.random_input(1, 32) @ np.full((32, 32), np.inf, "f"), {}, "NaN or an infinity"),
        (perceptron, {"to": "int3"}, "must be one of"),
        (perceptron, {"max_error": 0.1}, "needs samples"),
        (perceptron, {"samples": [{"input0": np.ones((1, 7), "f")}]}, "input0"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(tmp_path, write, settings, message):
    model, _ = save(tmp_path, write)
    with pytest.raises(sardonyx.InvalidArgumentError, match=message):
        sardonyx.quantize(model, tmp_path / "small.onnx", **settings)
    assert list(tmp_path.iterdir()) == [model]


def test_the_original_and_its_data_are_never_replaced(tmp_path):
    model, _ = save(tmp_path, perceptron)
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="small.onnx.data")
    (tmp_path / "link.onnx").symlink_to(model)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name in ("model.onnx", "link.onnx", "small.onnx.data"):
        with pytest.raises(sardonyx.InvalidArgumentError, match="would be lost"):
            sardonyx.quantize(model, tmp_path / name)
    sardonyx.quantize(model, tmp_path / "small.onnx")
    assert {path: path.read_bytes() for path in before} == before
