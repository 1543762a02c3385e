"""In every version of every operator, each attribute of the schema is read, and anything beyond it is refused."""

import pytest
from onnx import AttributeProto, helper

from tests.conformance.node_probes import (
    attributes_that_take_any_text,
    check_extras_are_refused,
    error_of,
    unread_attributes,
    with_attribute,
)
from tests.conformance.schema_models import NodeModel, usual_types
from tests.conformance.test_schemas import SCHEMAS

pytestmark = pytest.mark.parametrize("schema", SCHEMAS, ids=lambda schema: f"{schema.name}-{schema.since_version}")

# The attributes that are let through unread, because they cannot change a result.
HARMLESS = {
    "broadcast": "Gemm",  # It only permits what is always done.
    "chunk_size": "LinearAttention",  # A hint for implementations.
    "consumed_inputs": None,
    "multi_class": "LinearClassifier",  # It tells how the model was trained.
    "nodes_hitrates": "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor",
    "nodes_hitrates_as_tensor": "TreeEnsembleClassifier TreeEnsembleRegressor",
    "output_sequence": "GRU LSTM RNN",  # The node's outputs say the same.
    "sorted": "TopK",  # Zero permits any order.
    "stash_type": "GroupNormalization LayerNormalization RMSNormalization Range",  # They work in float32 at least.
}

# These matter only beside an attribute, an input or a type that the example lacks. `tests/operators` covers them.
IDLE_IN_THE_EXAMPLE = {
    "activation_alpha": "GRU LSTM RNN",
    "activation_beta": "GRU LSTM RNN",
    "axis": "Add And Div Equal Greater Less Mul Or Pow Sub Xor",
    "cats_strings": "OneHotEncoder",
    "class_weights_as_tensor": "TreeEnsembleClassifier",
    "default_int64": "CategoryMapper LabelEncoder",
    "default_string": "LabelEncoder",
    "imputed_value_int64s": "Imputer",
    "kernel_params": "SVMClassifier SVMRegressor",
    "kernel_type": "SVMClassifier SVMRegressor",
    "kv_num_heads": "Attention",
    "max_map": "CastMap",
    "momentum": "BatchNormalization",
    "pool_strings": "TfIdfVectorizer",
    "prob_a": "SVMClassifier",
    "prob_b": "SVMClassifier",
    "q_num_heads": "Attention",
    "ratio": "Dropout",
    "replaced_value_int64": "Imputer",
    "seed": "Dropout",
    "support_vectors": "SVMClassifier SVMRegressor",
    "target_weights_as_tensor": "TreeEnsembleRegressor",
    "type": "Optional",
    "weights": "TfIdfVectorizer",
}

# Text that is data, and no choice among meanings.
FREE_TEXT = {
    "cats_strings": "CategoryMapper",
    "classes_strings": "LabelEncoder",
    "default_string": "CategoryMapper",
    "delimiter": "StringSplit",
    "locale": "StringNormalizer",
    "pattern": "RegexFullMatch",
    "stopwords": "StringNormalizer",
    "values_strings": "LabelEncoder",
}


def example_of(schema):
    maker = NodeModel(schema, *next(iter(usual_types(schema).items()), ("", "tensor(string)")))
    return maker.build(), maker.feeds


def listed_for(schema, table):
    return {name for name, operators in table.items() if operators is None or schema.name in operators.split()}


def test_each_attribute_is_read(schema):
    unread = unread_attributes(*example_of(schema), schema.attributes)
    assert unread - listed_for(schema, HARMLESS) - listed_for(schema, IDLE_IN_THE_EXAMPLE) == set()


def test_an_unknown_choice_is_refused(schema):
    unchecked = attributes_that_take_any_text(*example_of(schema), schema.attributes)
    assert unchecked - listed_for(schema, FREE_TEXT) - listed_for(schema, IDLE_IN_THE_EXAMPLE) == set()


def test_no_attribute_of_the_schema_is_unknown(schema):
    model, feeds = example_of(schema)
    given = {attribute.name for attribute in model.graph.node[-1].attribute}
    for name in schema.attributes.keys() - given:
        default = schema.attributes[name].default_value
        # The first GRU misspells its own default.
        if default.type != AttributeProto.UNDEFINED and default.s != b"foward":
            assert error_of(with_attribute(model, default), feeds) is None
        else:
            message = error_of(with_attribute(model, helper.make_attribute(name, 1)), feeds) or ""
            assert "has no attribute" not in message
            assert "but the opset is" not in message


def test_anything_beyond_the_schema_is_refused(schema):
    versions = [other for other in SCHEMAS if (other.domain, other.name) == (schema.domain, schema.name)]
    names = {name for version in versions for name in version.attributes} - {"consumed_inputs"}
    check_extras_are_refused(*example_of(schema), schema, names)
