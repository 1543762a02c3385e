"""What the black-box tests share: building small models, running them, and comparing the results."""

from tests.support.builder import Graph, Model, Value, as_array, element_type
from tests.support.checks import check_model, check_node, check_rejected, check_reruns, node_model
from tests.support.comparison import EXACT, Tolerance, assert_matches, assert_outputs_match
from tests.support.sampling import ALL_TYPES, FLOATS, INTEGERS, NUMBERS, SIGNED, UNSIGNED, Sampler
from tests.support.sessions import LEVELS, open_session, reference_outputs

__all__ = [
    "ALL_TYPES",
    "EXACT",
    "FLOATS",
    "INTEGERS",
    "LEVELS",
    "NUMBERS",
    "SIGNED",
    "UNSIGNED",
    "Graph",
    "Model",
    "Sampler",
    "Tolerance",
    "Value",
    "as_array",
    "assert_matches",
    "assert_outputs_match",
    "check_model",
    "check_node",
    "check_rejected",
    "check_reruns",
    "element_type",
    "node_model",
    "open_session",
    "reference_outputs",
]
