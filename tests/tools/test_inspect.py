"""`onnx_run inspect` and `onnx_run optimize`."""

import re
import resource

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support import Graph

LAYER = """graph (float[batch, 2] x) => (float[batch, 3] y)
<float[2, 3] weights = {1, 2, 3, 4, 5, 6}, float[3] half = {1, -9, 3}> {
    bias = Add(half, half)
    product = MatMul(x, weights)
    same = Identity(product)
    sum = Add(same, bias)
    rectified = Relu(sum)
    y = local.Normalize(rectified)
}
<domain: "local", opset_import: ["": 21]>
Normalize (a) => (b) { b = Softmax<axis = 1>(a) }"""

BRANCH = """graph (bool choice, float[2] x) => (float[2] y) {
    y = If(choice) <then_branch = a () => (float[2] up) { up = Exp(x) },
                    else_branch = b () => (float[2] down) { down = Log(x) }>
}"""


def test_shows_what_the_file_holds(onnx_run, report, tmp_path, write_model):
    model = write_model(LAYER)
    onnx.helper.set_model_props(model, {"licence": "MIT"})
    onnx.save(model, tmp_path / "model.onnx")

    result = report("inspect model.onnx")
    assert (result["ir_version"], result["opsets"]["ai.onnx"]) == (10, 21)
    assert (result["metadata"]["producer_name"], result["metadata"]["properties"]) == ("tests", {"licence": "MIT"})
    assert result["inputs"] == [{"name": "x", "type": "tensor(float)", "shape": ["batch", 2]}]
    assert result["outputs"] == [{"name": "y", "type": "tensor(float)", "shape": ["batch", 3]}]
    assert [(each["name"], each["shape"]) for each in result["initializers"]] == [("weights", [2, 3]), ("half", [3])]
    assert result["initializer_bytes"] == 36
    assert result["functions"] == [{"name": "local.Normalize", "operators": {"Softmax": 1}}]
    assert result["operators"] == {"Add": 2, "Identity": 1, "MatMul": 1, "Relu": 1, "local.Normalize": 1}
    assert result["optimized_operators"] == {"MatMul+Bias+Relu": 1, "Softmax": 1}
    assert (result["providers"], result["unsupported"]) == ({"cpu": 2}, [])

    text = " ".join(onnx_run("inspect model.onnx").split())
    for words in ("licence MIT", "x tensor(float) [batch, 2]", "9 elements in 36 B", "all 6 2", "placement: cpu 2"):
        assert words in text


def test_arithmetic_and_memory_follow_the_shapes(report, write_model):
    write_model(LAYER)
    result = report("inspect model.onnx --shape 4096x2")
    assert result["operations"] == 4096 * (2 * 2 * 3 + 3)
    write_model("graph (float[N, N] x) => (float y) { e = Exp(x)  y = ReduceMax<keepdims = 0>(e) }")
    assert report("inspect model.onnx --shape 100x100")["working_memory_bytes"] == pytest.approx(4 * 100**2, rel=0.2)
    assert "operations" not in report("inspect model.onnx --no-run")


def test_a_model_that_cannot_run_on_noise_is_still_shown(onnx_run, write_passthrough):
    write_passthrough("string[N] words")
    output = onnx_run("inspect model.onnx")
    assert "tensor(string)" in output
    assert "unknown without --input" in output


def test_lists_everything_unsupported(onnx_run, report, write_model):
    write_model("graph (float[2] x) => (float[2] y) { a = com.example.Warp(x)  b = Relu(a)  y = Bend(b) }")
    result = report("inspect model.onnx", status=1)
    assert [name.split()[0] for name in result["unsupported"]] == ["Bend", "Warp"]
    assert result["operators"] == {"Bend": 1, "Relu": 1, "com.example.Warp": 1}
    assert "a = com.example.Warp(x)" in onnx_run("inspect model.onnx --graph before")


def test_the_graph_is_shown_before_and_after(onnx_run, report, write_model):
    write_model(LAYER)
    assert "  same = Identity(product)\n" in onnx_run("inspect model.onnx --graph before")
    assert re.search(
        r"rectified = MatMul\+Bias\+Relu\(x, weights, .* on cpu", onnx_run("inspect model.onnx --graph after")
    )
    nodes = report("inspect model.onnx --graph after --optimization-level basic")["graph"]["nodes"]
    assert [node["op"] for node in nodes] == ["MatMul", "Add", "Relu", "Softmax"]


@pytest.mark.parametrize("stage", ["before", "after"])
def test_dot_follows_values_into_subgraphs(onnx_run, write_model, stage):
    write_model(BRANCH)
    dot = onnx_run(f"inspect model.onnx --graph {stage} --format dot")
    labels = dict(re.findall(r'^  (v\d+) \[label="(\w+)', dot, re.MULTILINE))
    edges = {(labels[source], labels[target]) for source, target in re.findall(r"(v\d+) -> (v\d+)", dot)}
    assert edges >= {("choice", "If"), ("x", "Exp"), ("x", "Log"), ("Exp", "up"), ("up", "If"), ("If", "y")}
    assert dot.count("subgraph cluster") == 2


def test_dot_of_thousands_of_subgraphs_takes_little_time(onnx_run, write_model):
    count = 20_000
    branch = "{0}_branch = {0} () => (float[2] u) {{ u = Neg(v{1}) }}".format
    nodes = " ".join(f"v{n + 1} = If(c) <{branch('then', n)}, {branch('else', n)}>" for n in range(count))
    write_model(f"graph (bool c, float[2] v0) => (float[2] v{count}) {{ {nodes} }}")
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    dot = onnx_run("inspect model.onnx --graph before --format dot")
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 10
    assert dot.count(" -> ") == count * (1 + 2 * 3) + 1


def test_names_stay_text_in_dot(onnx_run, tmp_path, write_passthrough):
    model = write_passthrough("float[1] x")
    model.graph.input[0].name = model.graph.output[0].name = 'a"]\\N&lt;'
    onnx.save(model, tmp_path / "model.onnx")
    assert r'label="a\"]\\N&amp;lt;"' in onnx_run("inspect model.onnx --graph before --format dot")


def test_optimize_writes_a_plain_model_and_says_what_changed(onnx_run, report, tmp_path, write_model):
    write_model(LAYER)
    result = report("optimize model.onnx out.onnx")
    onnx.checker.check_model(tmp_path / "out.onnx")
    saved = sorted(node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node)
    assert saved == list(result["after"]["operators"]) == ["Add", "MatMul", "Relu", "Softmax"]
    assert (result["before"]["nodes"], result["after"]["nodes"], result["files"]) == (6, 4, ["out.onnx"])
    assert (result["rewrites"]["constant_node"], sum(result["rewrites"].values())) == (1, 2)

    feeds = {"x": np.array([[0.5, -1]], np.float32)}
    sessions = (onnxruntime.InferenceSession(tmp_path / name) for name in ("model.onnx", "out.onnx"))
    np.testing.assert_allclose(*(session.run(None, feeds)[0] for session in sessions), rtol=1e-6)
    assert "Identity 1 0" in " ".join(onnx_run("optimize model.onnx model.onnx").split())


def test_optimize_leaves_and_names_the_data_of_the_model_that_it_replaces(onnx_run, report, tmp_path):
    for seed in (0, 1):
        graph = Graph(seed=seed)
        model = onnx.load_from_string(graph.build(graph.random_input(1, 100) @ graph.weights(100, 100)).data)
        onnx.save(model, tmp_path / f"{seed}.onnx", save_as_external_data=True, location=f"{seed}.bin")
    first, second = (report(f"optimize {seed}.onnx out.onnx") for seed in (0, 1))
    assert (first["unused_files"], second["unused_files"]) == ([], first["files"][1:])
    assert (tmp_path / first["files"][1]).exists()
    assert f"left {second['files'][1]}, which is now unused" in onnx_run("optimize 0.onnx out.onnx")
