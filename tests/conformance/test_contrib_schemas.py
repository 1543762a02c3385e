"""The contrib operators that the manual lists, against the schemas of the installed ONNX Runtime.

Each attribute, input, output and type is either honoured or refused. A release that adds one fails here.
"""

import re
from pathlib import Path

import numpy as np
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as runtime

from tests.conformance.contrib_examples import EXAMPLES
from tests.conformance.node_probes import (
    attributes_that_take_any_text,
    check_extras_are_refused,
    copy_of,
    error_of,
    unread_attributes,
    with_attribute,
)
from tests.conformance.schema_models import element_of
from tests.support import Model, Tolerance, assert_matches, open_session, reference_outputs

MANUAL = (Path(__file__).parents[2] / "docs" / "operators.md").read_text()
CLAIMED = re.search(r"`com.microsoft` \| (.*) \|", MANUAL)[1].split(", ")
SCHEMAS = {
    schema.name: schema
    for schema in runtime.get_all_operator_schema()
    if schema.domain == "com.microsoft" or schema.name == "SimplifiedLayerNormalization"
}

pytestmark = pytest.mark.parametrize("name", CLAIMED)

# The attributes that are let through unread, because they cannot change a result.
HARMLESS = {
    "EmbedLayerNormalization": {"mask_index_type"},  # It tells whether there is a mask, as the inputs do.
    "GatedDeltaNet": {"chunk_size"},  # It only advises a kernel.
    "LinearAttention": {"chunk_size"},
    "MRotaryEmbedding": {"is_packed_batching"},
    "MatMulBnb4": {"training_mode"},  # It concerns the backward pass.
    "RotaryEmbedding": {"is_packed_batching"},  # It only permits more tokens than the tables have rows.
}

# Text that is data, and no choice among meanings.
FREE_TEXT = {"Tokenizer": {"pad_value", "separators", "tokenexp"}}

# The constraints of which some types are refused. The grid of GridSample shares its constraint with the image.
NARROWED = {
    "FusedGemm": {"T"},
    "GridSample": {"T1"},
    "GroupQueryAttention": {"T", "T_CACHE"},
    "QLinearConcat": {"T8"},
    "QMoE": {"T1", "T2"},
}

# Its last output is for captured updates, which are refused.
MISSING_OUTPUTS = {"CausalConvWithState": 1}

# ONNX Runtime quantises the hidden state too.
COARSE = {"DynamicQuantizeLSTM": Tolerance(0, 0.02)}


def model_of(schema, example):
    """The inputs are initializers, as some of ONNX Runtime's kernels need."""
    inputs, attributes, outputs, _ = example
    assert inputs.keys() <= {parameter.name for parameter in schema.inputs}
    values = []
    for parameter in schema.inputs:
        given = inputs.get(parameter.name)
        values += given if isinstance(given, list) else [given]
    while values[-1] is None:
        values.pop()
    names = ["" if value is None else f"input{index}" for index, value in enumerate(values)]
    constants = [
        numpy_helper.from_array(np.asarray(value), name) for name, value in zip(names, values, strict=True) if name
    ]
    results = [f"output{index}" for index in range(outputs)]
    node = helper.make_node(schema.name, names, results, domain=schema.domain, **attributes)
    graph = helper.make_graph([node], "audit", [], [*map(helper.make_empty_tensor_value_info, results)], constants)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def models_of(name):
    return [model_of(SCHEMAS[name], example) for example in EXAMPLES[name]]


def outputs_of(model):
    return open_session(Model(model.SerializeToString(), {}), "disabled").run(None, {})


def test_the_examples_agree_with_onnx_runtime(name):
    for model, example in zip(models_of(name), EXAMPLES[name], strict=True):
        actual = outputs_of(model)
        assert len(actual) == example.outputs
        if not example.has_peer:
            continue
        expected = reference_outputs(Model(model.SerializeToString(), {}))
        for index, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
            if wanted.dtype == np.uint8:
                assert_matches(np.float32(got), np.float32(wanted), Tolerance(0, 1), f"output {index}")
            else:
                assert_matches(got, wanted, COARSE.get(name, Tolerance(1e-3, 1e-4)), f"output {index}")


def test_each_attribute_is_read(name):
    unread = [unread_attributes(model, {}, SCHEMAS[name].attributes) for model in models_of(name)]
    assert set.intersection(*unread) == HARMLESS.get(name, set())


def test_an_unknown_choice_is_refused(name):
    unchecked = [attributes_that_take_any_text(model, {}, SCHEMAS[name].attributes) for model in models_of(name)]
    assert set.intersection(*unchecked) <= FREE_TEXT.get(name, set())


def test_the_defaults_may_be_spelled_out(name):
    """ONNX Runtime writes them all into the models that it saves."""
    for model in models_of(name):
        expected = outputs_of(model)
        given = {attribute.name for attribute in model.graph.node[0].attribute}
        for key in SCHEMAS[name].attributes.keys() - given:
            default = AttributeProto.FromString(SCHEMAS[name].attributes[key]._default_value)
            if default.type != AttributeProto.UNDEFINED:
                for got, wanted in zip(outputs_of(with_attribute(model, default)), expected, strict=True):
                    np.testing.assert_array_equal(got, wanted, key)


def with_sequence_at(position, model):
    changed = copy_of(model)
    inputs = changed.graph.node[0].input
    inputs.extend([""] * (position + 1 - len(inputs)))
    inputs[position] = "sequence"
    changed.graph.node.insert(0, helper.make_node("SequenceEmpty", [], ["sequence"], dtype=TensorProto.INT8))
    return changed


def test_each_input_is_read(name):
    """A sequence in its place is an error, in the examples that give the input, or in all of them if none does."""
    for position, parameter in enumerate(SCHEMAS[name].inputs):
        giving = [example for example in EXAMPLES[name] if parameter.name in example.inputs]
        for example in giving or EXAMPLES[name]:
            assert error_of(with_sequence_at(position, model_of(SCHEMAS[name], example)), {}), parameter.name


def test_the_examples_have_every_output(name):
    assert max(example.outputs for example in EXAMPLES[name]) == len(SCHEMAS[name].outputs) - MISSING_OUTPUTS.get(
        name, 0
    )


def retyped(schema, example, constraint, dtype):
    """The model with the same numbers, as far as the type holds them, in the inputs that the constraint covers."""
    covered = {parameter.name for parameter in schema.inputs if parameter.typeStr == constraint}
    inputs = {
        name: np.asarray(value).astype(dtype) if name in covered and not isinstance(value, list) else value
        for name, value in example.inputs.items()
    }
    return model_of(schema, example._replace(inputs=inputs))


def test_each_type_runs_or_is_refused_by_name(name):
    schema = SCHEMAS[name]
    narrowed = set()
    for constraint in schema.type_constraints:
        for allowed in set(constraint.allowed_type_strs) - {
            "tensor(complex64)",
            "tensor(complex128)",
            "tensor(string)",
        }:
            dtype = helper.tensor_dtype_to_np_dtype(element_of(allowed))
            models = [retyped(schema, example, constraint.type_param_str, dtype) for example in EXAMPLES[name][:2]]
            if all(errors := [error_of(model, {}) for model in models]):
                assert allowed.removeprefix("tensor(").removesuffix(")") in errors[0]
                narrowed.add(constraint.type_param_str)
    assert narrowed == NARROWED.get(name, set())


def test_anything_beyond_the_schema_is_refused(name):
    check_extras_are_refused(models_of(name)[0], {}, SCHEMAS[name])
