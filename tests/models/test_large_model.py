"""A model beyond the 2 GB that one protobuf message can hold."""

import numpy as np
import onnx
from onnx import TensorProto, helper

import sardonyx

ROWS, WIDTH = 600_000, 1024


def test_external_data_beyond_two_gigabytes(tmp_path):
    # The file is sparse, so only the rows that are written take room on the disk.
    table = np.memmap(tmp_path / "table.bin", "float32", "w+", shape=(ROWS, WIDTH))
    rows = np.array([0, ROWS // 2, ROWS - 1])
    table[rows] = np.random.default_rng(0).standard_normal((len(rows), WIDTH))
    table.flush()

    stored = TensorProto(
        name="table", data_type=TensorProto.FLOAT, dims=table.shape, data_location=TensorProto.EXTERNAL
    )
    stored.external_data.add(key="location", value="table.bin")
    inputs = [helper.make_tensor_value_info("rows", TensorProto.INT64, [None])]
    outputs = [helper.make_tensor_value_info("picked", TensorProto.FLOAT, None)]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "rows"], ["picked"])], "large", inputs, outputs, [stored]
    )
    onnx.save(helper.make_model(graph), tmp_path / "model.onnx")

    assert table.nbytes > 2**31
    picked = sardonyx.InferenceSession(tmp_path / "model.onnx").run(None, {"rows": rows})[0]
    np.testing.assert_array_equal(picked, table[rows])
