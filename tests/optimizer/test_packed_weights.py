"""Weights in a GGUF format are decoded once for a session, and stay packed in the model that it saves."""

import numpy as np
import onnx

from tests.optimizer.conftest import NODE_LINE
from tests.support import Graph, Sampler, assert_matches, open_session
from tests.support.saving import operators_of, save


def test_large_weights_are_decoded_at_load(capfd, tmp_path):
    side = 1024
    codes = Sampler().integers((side * side // 32, 32), -9, 9, "int8")
    scales = np.full((len(codes), 1), 2**-6, np.float16)
    blocks = np.hstack([scales.view(np.uint8), codes.view(np.uint8)]).ravel()
    graph = Graph(29)
    weights = graph.DequantizePacked(blocks, format="gguf:q8_0", shape=[side, side])
    model = graph.build(graph.random_input(2, side) @ weights)

    session = open_session(model, log_severity_level=0)
    assert NODE_LINE.findall(capfd.readouterr().err) == ["MatMul"]
    expected = np.float64(model.feeds["input0"]) @ codes.reshape(side, side) / 64
    assert_matches(session.run(None, model.feeds)[0], np.float32(expected))

    save(model.data, tmp_path / "saved.onnx")
    assert operators_of(onnx.load(tmp_path / "saved.onnx").graph) == ["DequantizePacked", "MatMul"]
