"""What is in a saved model: the rewritten graph, in the source's operators and with the source's interface."""

import numpy as np
import onnx
import pytest

import sardonyx
import tests.optimizer.attention_plants
import tests.optimizer.quantized_plants  # noqa: F401
from tests.custom_ops import test_libraries as custom_ops
from tests.operators.test_functions import CALLS, model_of
from tests.operators.test_random_graphs import RandomGraph
from tests.optimizer.plants import PLANTS
from tests.optimizer.test_planted_rewrites import planted_model
from tests.support import Graph, Model, assert_outputs_match, open_session, reference_outputs
from tests.support.saving import check_saved, operators_of, save

X = np.float32([[-2, -1, 0], [1, 4, 8]])


def parsed(text, opsets='"" : 18', ir_version=10, **feeds):
    model = onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{opsets}]> {text}")
    return Model(model.SerializeToString(), feeds or {"x": X})


def batch_norm(graph, x, channels):
    scale, bias, mean = (graph.weights(channels) for _ in range(3))
    return graph.BatchNormalization(x, scale, bias, mean, np.linspace(0.5, 2, channels, dtype=np.float32))


def initializer_shapes(model):
    return sorted(list(tensor.dims) for tensor in model.graph.initializer)


@pytest.mark.parametrize("opset", [7, 11, 15, 22])
@pytest.mark.parametrize("has_bias", [False, True])
def test_batch_norm_goes_into_a_convolution(opset, has_bias, tmp_path):
    graph = Graph(opset)
    bias = graph.weights(4) if has_bias else None
    y = graph.Conv(graph.random_input(1, 3, 6, 6), graph.weights(4, 3, 3, 3), bias, pads=[1, 0, 1, 0], name="stem")
    saved = check_saved(graph.build(graph.Relu(graph.Dropout(batch_norm(graph, y, 4)))), tmp_path)
    assert operators_of(saved.graph) == ["Conv", "Relu"]
    assert initializer_shapes(saved) == [[4], [4, 3, 3, 3]]
    assert saved.graph.node[0].name == "stem"
    assert saved.opset_import[0].version == opset


@pytest.mark.parametrize("opset", [7, 13])
@pytest.mark.parametrize("transposed", [0, 1])
def test_batch_norm_goes_into_a_gemm(opset, transposed, tmp_path):
    graph = Graph(opset)
    weights = graph.weights(5, 3) if transposed else graph.weights(3, 5)
    y = graph.Gemm(graph.random_input(2, 3), weights, graph.weights(5), transB=transposed, alpha=0.5)
    assert operators_of(check_saved(graph.build(batch_norm(graph, y, 5)), tmp_path).graph) == ["Gemm"]


# name: (the graph from float[N, 3] x, the operators that are left)
GRAPHS = {
    "constants are folded": (
        "(float[N, 3] y) { a = Constant <value_floats = [1.0, 4.0, 9.0]> ()  b = Sqrt (a)  y = Mul (x, b) }",
        ["Mul"],
    ),
    "a composite reads a folded constant and stays whole": (
        """(float[N, 1] y) <float[3, 1] w = {1, 2, 3}, float[1] c = {4}> {
            v = Neg (w)  b = Sqrt (c)  y = Gemm <alpha = 2.0, beta = 3.0> (x, v, b) }""",
        ["Gemm"],
    ),
    "identities, repeated nodes and dead nodes go": (
        """(float[N, 3] y) {
            same = Identity (x)  a = Tanh (same)  b = Tanh (x)  dead = Exp (a)  c = Add (a, b)  y = Identity (c) }""",
        ["Tanh", "Add"],
    ),
    "a shape chain becomes a constant": (
        """(float[N, 3, 1] y) <int64[2] rest = {3, 1}> {
            rows = Shape <end = 1> (x)  sizes = Concat <axis = 0> (rows, rest)  y = Reshape (x, sizes) }""",
        ["Reshape"],
    ),
    "transposes merge": (
        """(float[N, 3, 1] y) <int64[1] first = {0}> {
            a = Unsqueeze (x, first)  b = Transpose <perm = [0, 2, 1]> (a)  y = Transpose <perm = [2, 1, 0]> (b) }""",
        ["Unsqueeze", "Transpose"],
    ),
    "a value that is read for its type alone is not computed": (
        "(double[N, 3] y) { a = Cast <to = 11> (x)  b = Sqrt (a)  c = Neg (x)  y = CastLike (c, b) }",
        ["Neg", "Cast"],
    ),
    "outputs that are an input, a constant or each other keep their names": (
        """(float[N, 3] x, float[N, 3] copy, float[N, 3] a, float[N, 3] b, float c, float d) <float k = {2}> {
            copy = Identity (x)  a = Neg (x)  b = Neg (x)  c = Neg (k)  d = Neg (k) }""",
        ["Neg", "Identity", "Identity"],
    ),
    "a constant If leaves its branch, simplified": (
        """(float[N, 3] y) <int64[1] three = {3}, float k = {4}> {
            columns = Shape <start = 1> (x)  fits = Equal (columns, three)  root = Sqrt (k)  t = Abs (x)
            r = If (fits) <
                then_branch = a () => (float[N, 3] p) { minus = Neg (root)  s = Identity (t)  p = Mul (s, minus) },
                else_branch = b () => (float[N, 3] q) { q = Exp (t) }>
            y = Relu (r) }""",
        ["Abs", "Mul", "Relu"],
    ),
    "branches are simplified and keep their captures": (
        """(float[N, 3] y) <float k = {4}> {
            total = ReduceSum <keepdims = 0> (x)  large = Greater (total, k)  a = Abs (x)  t = Identity (a)
            y = If (large) <
                then_branch = a () => (float[N, 3] p) { root = Sqrt (k)  p = Mul (t, root) },
                else_branch = b () => (float[N, 3] p) { p = Identity (t) }> }""",
        ["ReduceSum", "Greater", "Abs", "If", "Mul", "Identity"],
    ),
    "a loop captures through two levels": (
        """(float[N, 3] y, float[3] steps) <int64 count = {3}, bool go = {1}, float k = {4}> {
            t = Abs (x)
            y, steps = Loop (count, go, x) <
              body = b (int64 i, bool c, float[N, 3] s) => (bool c, float[N, 3] n, float m) {
                m = Sqrt (k)
                n = If (c) <then_branch = p () => (float[N, 3] u) { u = Add (s, t) },
                            else_branch = q () => (float[N, 3] v) { v = Mul (s, k) }> }> }""",
        ["Abs", "Loop", "If", "Add", "Mul", "Identity"],
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_the_saved_graph_is_the_simplified_one(name, tmp_path):
    text, operators = GRAPHS[name]
    model = parsed(f"main (float[N, 3] x) => {text}")
    saved = check_saved(model, tmp_path)
    assert operators_of(saved.graph) == operators
    assert saved.graph.output == onnx.load_from_string(model.data).graph.output


def test_the_level_and_the_passes_apply(tmp_path):
    model = parsed("main (float[N, 3] x) => (float[N, 3] y) <float k = {4}> { a = Sqrt (k)  y = Mul (x, a) }")
    options = sardonyx.SessionOptions()
    options.graph_optimization_level = sardonyx.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert operators_of(check_saved(model, tmp_path, options=options).graph) == ["Sqrt", "Mul"]
    open_session(model, without=["constant_folding"], optimized_model_filepath=tmp_path / "unfolded.onnx")
    assert operators_of(onnx.load(tmp_path / "unfolded.onnx").graph) == ["Sqrt", "Mul"]


def test_a_weight_that_both_branches_read_is_stored_once(tmp_path):
    graph = Graph()
    x, weights = graph.random_input(2, 64), graph.weights(64, 64)
    left, right = graph.subgraph(), graph.subgraph()
    branches = {
        "then_branch": left.as_body(left.MatMul(x, weights)),
        "else_branch": right.as_body(right.Gemm(x, weights)),
    }
    saved = check_saved(graph.build(graph.If(graph.input(np.array(True)), **branches) @ weights), tmp_path)
    assert initializer_shapes(saved) == [[64, 64]]
    assert saved.ByteSize() < 1.1 * 64 * 64 * 4


@pytest.mark.parametrize("name", CALLS)
def test_functions_are_inlined(name, tmp_path):
    body, functions, expected = CALLS[name]
    saved = check_saved(model_of(body, *functions), tmp_path, np.float32(expected))
    assert not saved.functions


def test_a_function_in_another_opset_stays_a_function(tmp_path):
    function = '<domain: "local", opset_import: ["" : 17]> Twice (a) => (b) { b = Add (a, a) }'
    saved = check_saved(model_of("t = Identity (x)  y = local.Twice (t)", function), tmp_path)
    assert operators_of(saved.graph) == [function.name for function in saved.functions] == ["Twice"]


def test_custom_operators_stay_as_they_are(tmp_path):
    library = custom_ops.BUILD / "lib" / "libcustom_ops_example.so"
    path = tmp_path / "saved.onnx"
    save(custom_ops.MODEL, path, custom_ops.options_with(library))
    onnx.checker.check_model(path, full_check=True)
    assert onnx.load(path).graph.node == onnx.load(custom_ops.MODEL).graph.node
    custom_ops.check_example(sardonyx.InferenceSession(path, custom_ops.options_with(library)))


def test_metadata_and_names_are_kept(tmp_path):
    source = onnx.load_from_string(
        parsed(
            "main (float[N, 3] x, int8 unread) => (float[N, 3] y) <float k = {4}> { t = Mul (x, k)  y = Erf (t) }"
        ).data
    )
    source.producer_name, source.producer_version, source.domain = "maker", "1.2", "com.example"
    source.model_version, source.doc_string, source.graph.doc_string = 7, "A model", "A graph"
    source.graph.input[0].doc_string = "An input"
    for holder in (source, source.graph, *source.graph.node):
        holder.metadata_props.add(key="labels", value="cat,dog")
    for node in source.graph.node:
        node.name, node.doc_string = f"/layer/{node.op_type}", "A node"
    saved = check_saved(Model(source.SerializeToString(), {"x": X, "unread": np.zeros((), np.int8)}), tmp_path)
    assert [tensor.name for tensor in saved.graph.initializer] == ["k"]
    for model in (source, saved):
        model.graph.ClearField("initializer")
    assert saved == source


def test_a_default_stays_overridable_and_a_supplied_initializer_is_saved(tmp_path):
    model = parsed(
        """main (float[N, 3] x, float gain) => (float[N, 3] y) <float gain = {4}, float shift = {1}> {
            root = Sqrt (gain)  t = Mul (x, root)  y = Add (t, shift) }"""
    )
    options = sardonyx.SessionOptions()
    options.add_initializer("shift", np.array(10, np.float32))
    saved = check_saved(model, tmp_path, X * 2 + 10, options)
    overridden = Model(saved.SerializeToString(), {"x": X, "gain": np.array(9, np.float32)})
    assert_outputs_match(reference_outputs(overridden), X * 3 + 10)
    assert_outputs_match(open_session(overridden).run(None, overridden.feeds), X * 3 + 10)


def test_the_listed_constants_of_an_old_file_do_not_become_inputs(tmp_path):
    text = "main (float k, float[N, 3] x) => (float[N, 3] y) <float k = {4}> { y = Mul (x, k) }"
    saved = check_saved(parsed(text, '"" : 8', ir_version=3), tmp_path)
    assert [declared.name for declared in saved.graph.input] == ["x"]


def test_an_overridden_dimension_is_fixed_and_folded(tmp_path):
    model = parsed("main (float[N, 3] x) => (float[N, 3] y) { n = Size (x)  f = Cast <to = 1> (n)  y = Div (x, f) }")
    options = sardonyx.SessionOptions()
    options.add_free_dimension_override_by_name("N", 2)
    saved = check_saved(model, tmp_path, options=options)
    assert operators_of(saved.graph) == ["Div"]
    for declared in (saved.graph.input[0], saved.graph.output[0]):
        assert [axis.dim_value for axis in declared.type.tensor_type.shape.dim] == [2, 3]


def test_stale_annotations_do_not_reach_the_checker(tmp_path):
    check_saved(
        parsed("main (float[2, 3] x) => (float[2, 7] y) <float[9] t> { t = Neg (x)  y = Abs (t) }"), tmp_path, abs(X)
    )


def test_sparse_string_and_packed_initializers(tmp_path):
    source = onnx.load_from_string(
        parsed(
            """main (int64[2] at, float scale) => (float[2] a, string[2] b, float[3] c)
                <string[3] words = {"p", "", "é"}> {
                a = Gather (sparse, at)  b = Gather (words, at)  c = DequantizeLinear (packed, scale) }""",
            '"" : 21',
        ).data
    )
    values, positions = (
        onnx.numpy_helper.from_array(np.float32([5]), "sparse"),
        onnx.numpy_helper.from_array(np.int64([2])),
    )
    source.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, positions, [3]))
    source.graph.initializer.append(onnx.helper.make_tensor("packed", onnx.TensorProto.INT4, [3], [-8, 7, 1]))
    model = Model(source.SerializeToString(), {"at": np.int64([2, 0]), "scale": np.array(2, np.float32)})
    check_saved(model, tmp_path, [np.float32([5, 0]), np.array(["é", "p"], object), np.float32([-16, 14, 2])])


def test_a_model_without_the_default_domain_gets_it_for_an_identity(tmp_path):
    nodes = "a = ai.onnx.ml.Binarizer (x)  b = ai.onnx.ml.Binarizer (x)"
    check_saved(
        parsed(f"main (float[2, 3] x) => (float[2, 3] a, float[2, 3] b) {{ {nodes} }}", '"ai.onnx.ml" : 1'), tmp_path
    )


def test_equal_sequences_stay_apart_where_identity_does_not_take_them(tmp_path):
    outputs = "seq(float[2, 3]) a, seq(float[2, 3]) b"
    model = parsed(
        f"main (float[2, 3] x) => ({outputs}) {{ a = SequenceConstruct (x)  b = SequenceConstruct (x) }}", '"" : 11'
    )
    save(model.data, tmp_path / "saved.onnx")
    onnx.checker.check_model(tmp_path / "saved.onnx", full_check=True)


@pytest.mark.parametrize("name", PLANTS)
def test_planted_rewrites_and_their_near_misses(name, tmp_path):
    for seed, miss in enumerate([None] * 4 + list(PLANTS[name].misses)):
        model = planted_model(name, miss, seed, batch=2)
        expected = open_session(model, "disabled").run(None, model.feeds)
        if miss == "another type":  # ONNX Runtime lacks many float64 kernels.
            save(model.data, tmp_path / "saved.onnx")
            saved = Model((tmp_path / "saved.onnx").read_bytes(), model.feeds)
            assert_outputs_match(open_session(saved).run(None, model.feeds), expected)
        else:
            check_saved(model, tmp_path, expected)


@pytest.mark.parametrize("seed", range(40))
def test_random_graph(seed, tmp_path):
    model, expected = RandomGraph(seed, shift=0).finish()
    check_saved(model, tmp_path, expected)
