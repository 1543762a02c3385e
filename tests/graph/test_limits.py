"""A small file that asks for too much is refused by name, within 4 GB and 10 seconds of processor time."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.bindings.process import output_of

CAPPED_RUN = """
    import resource, sys
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    import numpy as np, sardonyx
    try:
        options = sardonyx.SessionOptions(intra_op_num_threads=1, memory_limit=256 << 20)
        session = sardonyx.InferenceSession(sys.argv[1], options)
        print("loaded", session.run(None, {"x": np.float32([1])})[0].sum())
    except sardonyx.Error as error:
        print(error)
"""
OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1), helper.make_opsetid("ai.onnx.ml", 1)]


@pytest.fixture
def outcome(tmp_path):
    def run(contents):
        (tmp_path / "model.onnx").write_bytes(contents)
        return output_of(CAPPED_RUN, tmp_path / "model.onnx")

    return run


def model_of(nodes, functions=(), **tensors):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    graph = helper.make_graph(nodes, "graph", [x], [y], **tensors)
    return helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=10).SerializeToString()


def field(number, contents):
    """Protobuf's own writer stops at the depth that its reader does."""
    size, header = len(contents), bytearray([number << 3 | 2])
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + contents


def nested_branches(depth):
    """Each If holds the next in the branch that it takes. A message that follows another adds to it."""
    output = onnx.GraphProto(output=[helper.make_empty_tensor_value_info("y")]).SerializeToString()
    leaf = field(1, helper.make_node("Neg", ["x"], ["y"]).SerializeToString())
    nodes = leaf
    for _ in range(depth):
        choice = helper.make_node("If", ["condition"], ["y"]).SerializeToString()
        for name, body in (("then_branch", nodes), ("else_branch", leaf)):
            attribute = onnx.AttributeProto(name=name, type=onnx.AttributeProto.GRAPH).SerializeToString()
            choice += field(5, attribute + field(6, body + output))
        nodes = field(1, choice)
    return model_of([helper.make_node("Cast", ["x"], ["condition"], to=TensorProto.BOOL)]) + field(7, nodes)


def call(level, argument, result):
    return helper.make_node(f"Level{level}", [argument], [result], domain="local")


def nested_calls(depth, twice=False, innermost=None):
    """Each function calls the one below it, once or twice."""
    bodies = [innermost or [helper.make_node("Neg", ["a"], ["b"])]]
    for level in range(depth - 1):
        bodies.append([call(level, "a", "half"), call(level, "half", "b")] if twice else [call(level, "a", "b")])
    functions = [
        helper.make_function("local", f"Level{level}", ["a"], ["b"], body, OPSETS) for level, body in enumerate(bodies)
    ]
    return model_of([call(depth - 1, "x", "y")], functions)


def test_subgraphs_nest_up_to_the_limit(outcome):
    assert outcome(nested_branches(30)) == "loaded -1.0"


@pytest.mark.parametrize("depth", [31, 34, 3000])
def test_subgraphs_nested_too_deeply(outcome, depth):
    assert "nested deeper than the limit of 30" in outcome(nested_branches(depth))


def test_calls_nest_up_to_the_limit(outcome):
    assert outcome(nested_calls(100)) == "loaded -1.0"


@pytest.mark.parametrize("depth", [101, 20000])
def test_calls_nested_too_deeply(outcome, depth):
    assert "nested deeper than the limit of 100" in outcome(nested_calls(depth))


def test_functions_that_unfold_into_too_many_nodes(outcome):
    assert "limit of 1000000 nodes" in outcome(nested_calls(80, twice=True))


def test_too_many_nodes(outcome):
    nodes = field(1, helper.make_node("Neg", ["x"], [""]).SerializeToString()) * 1_000_000
    assert "limit of 1000000 nodes" in outcome(model_of([helper.make_node("Neg", ["x"], ["y"])]) + field(7, nodes))


def test_functions_that_repeat_a_large_tensor(outcome):
    constant = helper.make_node("Constant", [], ["table"], value=numpy_helper.from_array(np.ones(1 << 18, np.float32)))
    body = [constant, helper.make_node("Add", ["a", "table"], ["b"])]
    assert "limit for a file of this size" in outcome(nested_calls(16, twice=True, innermost=body))


def test_functions_that_repeat_a_large_attribute(outcome):
    body = [helper.make_node("Neg", ["a"], ["b"], __remark=[0] * (1 << 17))]
    assert "attributes of inlined nodes exceed the limit" in outcome(nested_calls(16, twice=True, innermost=body))


@pytest.mark.parametrize(("count", "size"), [(1, 1 << 40), (100, 1 << 26)])
def test_sparse_tensors_that_are_too_large_when_dense(outcome, count, size):
    index = numpy_helper.from_array(np.int64([0]))
    values = [numpy_helper.from_array(np.float32([1]), f"sparse{number}") for number in range(count)]
    tensors = [helper.make_sparse_tensor(value, index, [size]) for value in values]
    model = model_of([helper.make_node("Neg", ["x"], ["y"])], sparse_initializer=tensors)
    assert "limit for a file of this size" in outcome(model)


@pytest.fixture
def expanded(outcome):
    def run(shape, count=1):
        nodes, tensors = [], [numpy_helper.from_array(np.int64(shape), "shape")]
        for number in range(count):
            one = numpy_helper.from_array(np.float32([number + 1]))
            nodes.append(helper.make_node("ConstantOfShape", ["shape"], [f"part{number}"], value=one))
            nodes.append(
                helper.make_node("Add", [f"sum{number - 1}" if number else "x", f"part{number}"], [f"sum{number}"])
            )
        return outcome(model_of([*nodes, helper.make_node("Sign", [f"sum{count - 1}"], ["y"])], initializer=tensors))

    return run


def test_too_many_axes(expanded):
    assert expanded([1] * 12) == "loaded 1.0"
    assert "at most 12 axes" in expanded([1] * 13)


def test_a_huge_constant_is_not_folded_and_its_run_meets_the_memory_limit(expanded):
    assert "the memory limit is" in expanded([1 << 20, 1 << 16])


def test_a_tensor_beyond_a_tebibyte(expanded):
    assert f"too large: {1 << 41} bytes" in expanded([1 << 20, 1 << 19])


def test_a_size_that_overflows(expanded):
    assert "too large" in expanded([1 << 40, 1 << 40])


def test_many_constants_are_not_all_folded(expanded):
    assert expanded([1 << 17], count=10_000) == f"loaded {float(1 << 17)}"
