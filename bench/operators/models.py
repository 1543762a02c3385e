"""Makes a model of one node from a case."""

from onnx import helper, numpy_helper

from bench.operators.cases import Array, Case

OPSET = 20
IR_VERSION = 9


def make_model(case: Case) -> tuple[bytes, dict[str, Array]]:
    names = ["" if operand is None else f"operand{index}" for index, operand in enumerate(case.operands)]
    given = [(name, operand) for name, operand in zip(names, case.operands, strict=True) if operand is not None]
    feeds = dict(given[: case.fed])
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    constants = [numpy_helper.from_array(array, name) for name, array in given[case.fed :]]
    results = [f"result{index}" for index in range(case.outputs)]
    node = helper.make_node(case.operator, names, results, **case.attributes)
    outputs = [helper.make_empty_tensor_value_info(name) for name in results]
    graph = helper.make_graph([node], case.operator, inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return model.SerializeToString(), feeds
