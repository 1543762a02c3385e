"""The node cases inside the installed `onnx` package that need only what Sardonyx implements."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support import ALL_TYPES, Model, Tolerance, assert_matches, element_type, open_session

CASE_ROOT = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
OPSETS = range(7, 28)
TYPES = {element_type(dtype) for dtype in ALL_TYPES}

OPERATOR_TABLE = """
    Abs Neg Sign Floor Ceil Round Reciprocal Sqrt Exp Log Sin Cos Tanh Erf Not IsNaN IsInf
    Sigmoid Relu LeakyRelu Elu Selu Softplus HardSigmoid HardSwish Gelu Clip PRelu
    Add Sub Mul Div Pow Mod Min Max Sum Mean And Or Xor Equal Less LessOrEqual Greater GreaterOrEqual Where
    Cast CastLike Identity Dropout Constant ConstantOfShape Shape Size Range
    Reshape Flatten Squeeze Unsqueeze Transpose Slice Split Expand Concat Tile Pad Trilu
    Gather GatherElements GatherND ScatterND NonZero
    ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ArgMax ArgMin CumSum
    Softmax LogSoftmax MatMul Gemm Einsum Conv MaxPool AveragePool GlobalAveragePool GlobalMaxPool
    BatchNormalization LayerNormalization RMSNormalization Attention
"""
OPERATORS = set(OPERATOR_TABLE.split())

# Later outputs are MaxPool's indices, the statistics of training, and Attention's scores.
MOST_OUTPUTS = {"MaxPool": 1, "BatchNormalization": 1, "Attention": 3}


def is_supported_node(node, opset):
    if node.domain or node.op_type not in OPERATORS or any(node.output[MOST_OUTPUTS.get(node.op_type, 99) :]):
        return False
    if node.op_type == "Attention":
        return opset == 23
    if node.op_type == "Dropout":
        return len(node.input) < 3  # The third input switches training on.
    return all(attribute.i in TYPES for attribute in node.attribute if attribute.name == "to")


def is_supported(model):
    graph = model.graph
    opset = next((entry.version for entry in model.opset_import if not entry.domain), None)
    return (
        opset in OPSETS
        and all(info.type.tensor_type.elem_type in TYPES for info in (*graph.input, *graph.output))
        and all(is_supported_node(node, opset) for node in graph.node)
    )


CASES = sorted(path.parent.name for path in CASE_ROOT.glob("*/model.onnx") if is_supported(onnx.load(path)))


def read_tensors(folder, prefix, count):
    return [numpy_helper.to_array(onnx.load_tensor(folder / f"{prefix}_{index}.pb")) for index in range(count)]


def test_the_cases_cover_every_operator():
    used = {node.op_type for case in CASES for node in onnx.load(CASE_ROOT / case / "model.onnx").graph.node}
    assert used == OPERATORS


@pytest.mark.parametrize("case", CASES)
def test_node_case(case):
    data = (CASE_ROOT / case / "model.onnx").read_bytes()
    graph = onnx.load_from_string(data).graph
    folder = CASE_ROOT / case / "test_data_set_0"
    inputs = read_tensors(folder, "input", len(graph.input))
    expected = read_tensors(folder, "output", len(graph.output))
    model = Model(data, {info.name: array for info, array in zip(graph.input, inputs, strict=True)})
    for level in ("disabled", "all"):
        outputs = open_session(model, level).run(None, model.feeds)
        for info, actual, wanted in zip(graph.output, outputs, expected, strict=True):
            # The float16 cases were computed in float16 throughout, so they carry a few roundings of their own.
            tolerance = None if wanted.dtype == np.float16 else Tolerance(1e-3, 1e-5)
            assert_matches(actual, wanted, tolerance, f"level {level}, {info.name}")
