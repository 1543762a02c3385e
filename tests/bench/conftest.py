import numpy as np
import onnx
import pytest


@pytest.fixture
def save_model(tmp_path):
    """Saves a graph in ONNX's text syntax, with weights of the given shapes, and returns its path."""

    def save(graph_text, opset=23, **weight_shapes):
        model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {graph_text}')
        for name, shape in weight_shapes.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(shape, np.float32), name))
        path = tmp_path / "model.onnx"
        onnx.save(model, path)
        return path

    return save
