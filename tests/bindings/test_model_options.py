"""The options that change what a session makes of its model, and the copy that it takes of them."""

import json
from dataclasses import asdict
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest

import sardonyx
from sardonyx import GraphOptimizationLevel
from tests.bindings import sample_models
from tests.support import Graph

LAYERS = sample_models.layers(rows=4, width=8, depth=1)


def operators(events):
    return [event["args"]["op"] for event in events]


def test_the_level_and_disabled_passes_decide_what_is_fused(read_profile):
    def steps(level, *disabled):
        options = sardonyx.SessionOptions(graph_optimization_level=level)
        session = sardonyx.InferenceSession(LAYERS.data, options, disabled_optimizers=disabled)
        return len(read_profile(session, LAYERS.feeds))

    assert steps(GraphOptimizationLevel.ORT_ENABLE_BASIC) == 2
    assert steps(GraphOptimizationLevel.ORT_ENABLE_ALL) == steps(GraphOptimizationLevel.ORT_ENABLE_LAYOUT) == 1
    assert steps(GraphOptimizationLevel.ORT_ENABLE_ALL, "epilogue_fusion") == 2


def test_a_config_entry_disables_the_passes_that_exist_and_warns_of_the_others(read_profile):
    log = []
    options = sardonyx.SessionOptions(log_callback=log.append)
    options.add_session_config_entry("optimization.disable_specified_optimizers", "NchwcTransformer;epilogue_fusion")
    session = sardonyx.InferenceSession(LAYERS.data, options)
    assert operators(read_profile(session, LAYERS.feeds)) == ["MatMul", "Tanh"]
    [warning] = log
    assert "no optimiser pass 'NchwcTransformer'" in warning.message


def test_eigen_products_are_not_fused_and_give_the_same_result(read_profile):
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("cpu.float32_product", "eigen")
    eigen, packed = sardonyx.InferenceSession(LAYERS.data, options), sardonyx.InferenceSession(LAYERS.data)
    assert operators(read_profile(eigen, LAYERS.feeds)) == ["MatMul", "Tanh"]
    np.testing.assert_allclose(eigen.run(None, LAYERS.feeds), packed.run(None, LAYERS.feeds), atol=1e-5)


def run_with_product(product, model):
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("cpu.float32_product", product)
    return sardonyx.InferenceSession(model.data, options).run(None, model.feeds)[0]


@pytest.mark.parametrize(("depth", "is_rounded"), [(24, True), (21, False)])
def test_bfloat16_products_round_both_operands_and_sum_in_float32(depth, is_rounded):
    graph = Graph()
    data, weights = graph.draw((5, depth)), graph.draw((depth, 19))
    model = graph.build(graph.input(data) @ weights)
    left, right = (
        (operand.astype(ml_dtypes.bfloat16) if is_rounded else operand).astype(np.float64)
        for operand in (data, weights)
    )
    np.testing.assert_allclose(run_with_product("forced_bfloat16", model), left @ right, atol=1e-5)


def test_bfloat16_is_used_where_the_processor_has_it_and_else_declined_aloud(capfd):
    result = run_with_product("bfloat16", LAYERS)
    is_declined = "products stay in float32" in capfd.readouterr().err
    assert is_declined or "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    np.testing.assert_array_equal(result, run_with_product("packed" if is_declined else "forced_bfloat16", LAYERS))


@pytest.mark.parametrize(("method", "key"), [("name", "batch"), ("denotation", "DATA_BATCH")])
def test_an_overridden_dimension_is_fixed(method, key):
    proto = onnx.load_from_string(LAYERS.data)
    proto.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options = sardonyx.SessionOptions()
    getattr(options, f"add_free_dimension_override_by_{method}")(key, 4)
    session = sardonyx.InferenceSession(proto.SerializeToString(), options)

    assert session.get_inputs()[0].shape == [4, 8]
    assert session.run(None, LAYERS.feeds)[0].shape == (4, 8)
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"expects \[4, 8\]"):
        session.run(None, {"input0": LAYERS.feeds["input0"][:3]})


def test_config_entries_are_read_back():
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(sardonyx.InvalidArgumentError, match="absent"):
        options.get_session_config_entry("absent")
    with pytest.raises(TypeError, match="strings"):
        options.add_session_config_entry("session.intra_op.allow_spinning", 0)


def test_a_bad_value_of_a_config_entry_is_refused_with_the_choices():
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("cpu.float32_product", "blas")
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"packed or eigen.*blas"):
        sardonyx.InferenceSession(LAYERS.data, options)


def test_later_changes_to_the_options_never_reach_the_session(capfd):
    options = sardonyx.SessionOptions()
    session = sardonyx.InferenceSession(LAYERS.data, options)
    for changed in (options, session.get_session_options()):
        changed.log_severity_level = 0
        changed.add_free_dimension_override_by_name("batch", 1)
        changed.add_provider("CPUExecutionProvider", {"memory_limit": 1})

    session.set_providers(["CPUExecutionProvider"])
    assert session.run(None, LAYERS.feeds)[0].shape == (4, 8)
    assert asdict(session.get_session_options()) == asdict(sardonyx.SessionOptions())
    assert capfd.readouterr().err == ""


def test_profiling_writes_a_trace_at_the_prefix(tmp_path):
    options = sardonyx.SessionOptions(enable_profiling=True, profile_file_prefix=tmp_path / "trace")
    session = sardonyx.InferenceSession(LAYERS.data, options)
    session.run(None, LAYERS.feeds)
    path = Path(session.end_profiling())

    assert list(tmp_path.glob("trace_*.json")) == [path]
    (node,) = (event for event in json.loads(path.read_text())["traceEvents"] if event.get("cat") == "node")
    assert (node["ph"], node["args"]["provider"]) == ("X", "cpu")
    assert "[4, 8]" in str(node["args"]["inputs"])
    assert session.end_profiling() == ""


def test_each_destroyed_session_writes_a_profile_of_its_own(tmp_path):
    options = sardonyx.SessionOptions(enable_profiling=True, profile_file_prefix=str(tmp_path / "trace"))
    for _ in range(3):
        sardonyx.InferenceSession(LAYERS.data, options).run(None, LAYERS.feeds)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_profile_in_a_missing_folder_is_refused_at_load(tmp_path):
    options = sardonyx.SessionOptions(enable_profiling=True, profile_file_prefix=tmp_path / "absent" / "trace")
    with pytest.raises(sardonyx.FileError, match="absent"):
        sardonyx.InferenceSession(LAYERS.data, options)


def test_metadata_comes_from_the_file():
    proto = onnx.load_from_string(LAYERS.data)
    proto.producer_name, proto.model_version, proto.doc_string = "exporter", 7, "MARK"
    onnx.helper.set_model_props(proto, {"labels": "été\nhiver"})
    metadata = sardonyx.InferenceSession(proto.SerializeToString().replace(b"MARK", b"bad\xff")).get_modelmeta()
    assert (metadata.producer_name, metadata.version, metadata.graph_name) == ("exporter", 7, "test")
    assert (metadata.description, metadata.custom_metadata_map) == ("bad\\xff", {"labels": "été\nhiver"})
