"""The operators of onnxruntime-extensions, which are built for ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import onnxruntime_extensions
import pytest
from onnx import TensorProto, helper

import sardonyx

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "moving", "cost", "##s", "one", "line", ".", "cafe"]


def model_of(op, inputs, outputs, **attributes):
    node = helper.make_node(op, list(inputs), list(outputs), domain="ai.onnx.contrib", **attributes)
    declared = [
        [helper.make_tensor_value_info(name, type, None) for name, type in values.items()]
        for values in (inputs, outputs)
    ]
    opsets = [helper.make_opsetid("", 19), helper.make_opsetid("ai.onnx.contrib", 1)]
    return helper.make_model(helper.make_graph([node], op, *declared), opset_imports=opsets, ir_version=9)


def run_on(engine, model, feeds):
    options = engine.SessionOptions()
    options.register_custom_ops_library(onnxruntime_extensions.get_library_path())
    return engine.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def agreed_results(model, feeds):
    ours = run_on(sardonyx, model, feeds)
    for actual, expected in zip(ours, run_on(onnxruntime, model, feeds), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)
    return ours


def tokenizer(**attributes):
    outputs = dict.fromkeys(["ids", "types", "mask"], TensorProto.INT64)
    return model_of("BertTokenizer", {"text": TensorProto.STRING}, outputs, **attributes)


def test_a_tokenizer_feeds_the_nodes_behind_it():
    model = tokenizer(vocab_file="\n".join(VOCABULARY), do_lower_case=1, strip_accents=1)
    model.graph.node.append(helper.make_node("ReduceSum", ["mask"], ["length"]))
    model.graph.output.append(helper.make_tensor_value_info("length", TensorProto.INT64, None))
    ids, _, _, length = agreed_results(model, {"text": np.array(["Moving costs one line. Café?"])})
    assert ids.tolist() == [2, 5, 6, 7, 8, 9, 10, 11, 1, 3]
    assert length == 10


def test_strings_go_in_and_come_out():
    inputs = {"text": TensorProto.STRING, "separator": TensorProto.STRING, "axis": TensorProto.INT64}
    model = model_of("StringJoin", inputs, {"joined": TensorProto.STRING})
    feeds = {"text": np.array([["a", "é"], ["", "d"]]), "separator": np.array(["-"]), "axis": np.array([1])}
    assert agreed_results(model, feeds)[0].tolist() == ["a-é", "-d"]


def test_a_node_that_its_kernel_cannot_take_is_named():
    with pytest.raises(sardonyx.Error, match=r"BertTokenizer.*vocab_file"):
        run_on(sardonyx, tokenizer(), {})
    model = tokenizer(vocab_file="a")
    model.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    with pytest.raises(sardonyx.Error, match=r"BertTokenizer.*no kernel with the inputs \(float\)"):
        run_on(sardonyx, model, {})
