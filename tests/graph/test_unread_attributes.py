"""An attribute that nothing would read is refused, wherever its node is. `tests/conformance` covers every operator."""

import numpy as np
import pytest
from onnx import helper, load_from_string

import sardonyx
from tests.operators.test_functions import LEAK, X, model_of
from tests.support import LEVELS, Graph, Model, check_model, check_node, node_model, open_session, reference_outputs

SLIP = "LeakyRelu <Alpha = 0.5>"
NEVER = "flag = Constant <value = bool {0}> ()"
BRANCHES = f"then_branch = a () => (r) {{ r = {SLIP} (x) }}, else_branch = b () => (r) {{ r = Neg (x) }}"

# name: (main graph, functions)
PLACES = {
    "main graph": (f"y = {SLIP} (x)", []),
    "dead node": (f"unused = {SLIP} (x)  y = Neg (x)", []),
    "folded node": (f"one = Constant <value_float = 1.0> ()  c = {SLIP} (one)  y = Add (x, c)", []),
    "branch that is not taken": (f"{NEVER}  y = If (flag) <{BRANCHES}>", []),
    "function": ("y = local.Leak (x)", [f"Leak (a) => (b) {{ b = {SLIP} (a) }}"]),
    "reference that is not passed": ("y = local.Leak (x)", [LEAK.replace("<alpha:", "<Alpha:")]),
}


def check_refused(model, message):
    for level in LEVELS:
        with pytest.raises(sardonyx.Error, match=message):
            open_session(model, level)


def with_attributes(model, *attributes):
    changed = load_from_string(model.data)
    changed.graph.node[-1].attribute.extend(attributes)
    return Model(changed.SerializeToString(), model.feeds)


@pytest.mark.parametrize("place", PLACES)
def test_the_error_names_the_node_the_attribute_and_the_nearest_name(place):
    body, functions = PLACES[place]
    check_refused(
        model_of(body, *functions), "the LeakyRelu node .* no attribute 'Alpha'; the nearest known one is 'alpha'"
    )


@pytest.mark.parametrize(
    ("operator", "opset", "attributes", "message"),
    [
        ("Relu", 21, {"alpha": 0.5}, "Relu has no attribute 'alpha', nor any other"),
        ("Clip", 13, {"min": 0.0}, "'min' only before opset 11, but the opset is 13"),
        ("SpaceToDepth", 21, {"blocksize": 1, "mode": "CRD"}, "'mode' only from opset 28, but the opset is 21"),
        ("Relu", 21, {"body": Graph().as_body()}, "no attribute 'body'"),
        ("LeakyRelu", 21, {"alpha": Graph().as_body()}, "'alpha' cannot be a graph"),
        ("Softmax", 30, {"temperature": 2.0}, "no attribute 'temperature'"),
    ],
)
def test_an_attribute_of_another_operator_or_version(operator, opset, attributes, message):
    check_refused(node_model(operator, [X], opset, **attributes), message)


def test_an_attribute_that_another_would_hide():
    twice = with_attributes(node_model("LeakyRelu", [X], alpha=0.5), helper.make_attribute("alpha", 0.25))
    check_refused(twice, "'alpha' is given twice")
    check_refused(node_model("Constant", [], value_int=1, value_float=2.0), "only one attribute")


def test_a_reference_outside_any_function():
    check_refused(
        model_of("y = LeakyRelu <alpha: float = @slope> (x)"), "refers to 'slope', but the node is in no function"
    )


def test_a_call_may_pass_only_what_its_function_declares_or_refers_to():
    check_refused(
        model_of("y = local.Leak <slop = 0.5> (x)", LEAK),
        "Leak has no attribute 'slop'; the nearest known one is 'slope'",
    )
    halved = np.float32([-1, -0.5, 1, 4])
    check_model(model_of("y = local.Leak <slope = 0.5> (x)", LEAK.replace("<slope>", "")), halved)
    check_model(
        model_of("y = local.Leak <slope = 0.5, spare = 1> (x)", LEAK.replace("<slope>", "<slope, spare>")), halved
    )


@pytest.mark.parametrize("harmless", [{"consumed_inputs": [0]}, {"__source_line": 12}], ids=str)
def test_harmless_attributes_are_let_through(harmless):
    check_node("Relu", [X], np.maximum(X, 0), **harmless)
    check_model(node_model("Constant", [], value_float=2.0, **harmless), np.float32(2))


@pytest.mark.parametrize("across_channels", [0, 1])
@pytest.mark.parametrize("normalize_variance", [0, 1])
def test_the_experimental_form_of_mean_variance_normalization(across_channels, normalize_variance):
    image = np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2) ** 2
    flags = {"across_channels": across_channels, "normalize_variance": normalize_variance}
    model = node_model("MeanVarianceNormalization", [image], 8, **flags)
    check_model(model, reference_outputs(model))
