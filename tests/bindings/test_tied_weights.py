"""An embedding that is also the output layer takes the memory of two copies at most, however the file says so."""

import numpy as np
import onnx
import pytest

from tests.bindings.process import output_of
from tests.support import Graph, check_model, element_type
from tests.support.saving import check_saved

PRINT_GROWTH = """
    import pathlib, sys
    import sardonyx

    def kilobytes(field):
        return int(pathlib.Path("/proc/self/status").read_text().partition(field)[2].split()[0])

    before = kilobytes("VmRSS:")
    session = sardonyx.InferenceSession(sys.argv[1])
    print((kilobytes("VmHWM:") - before) * 1024)
"""
FLOAT = element_type("float32")


def transposed(graph, table, tokens):
    return graph.MatMul(graph.Gather(table, tokens), graph.Transpose(table))


def gemm(graph, table, tokens):
    return graph.Gemm(graph.Flatten(graph.Gather(table, tokens), axis=2), table, transB=1)


def scaled(graph, table, tokens):
    return transposed(graph, table, tokens) * np.float32(0.125)


def scaled_table(graph, table, tokens):
    return graph.Gather(table, tokens) @ graph.Transpose(table * np.float32(0.125))


def widened_first(graph, table, tokens):
    return graph.Cast(graph.Gather(table, tokens), to=FLOAT) @ graph.Transpose(graph.Cast(table, to=FLOAT))


def product_first(graph, table, tokens):
    state = graph.Cast(graph.Expand(graph.Unsqueeze(tokens, [2]), graph.Gather(graph.Shape(table), [1])), to=FLOAT)
    return graph.ReduceMax(state @ graph.Transpose(table), axes=[2]) + graph.Gather(table, graph.Abs(tokens))


def in_branches(graph, table, tokens):
    taken, other = graph.subgraph(), graph.subgraph()
    branches = {
        "then_branch": taken.as_body(transposed(taken, table, tokens)),
        "else_branch": other.as_body(other.Neg(transposed(other, table, tokens))),
    }
    return graph.If(graph.input(np.True_), **branches)


def integers(graph, table, tokens):
    return graph.MatMulInteger(graph.Gather(table, tokens), graph.Transpose(table))


FORMS = [
    *((form, "float32") for form in (transposed, gemm, scaled, scaled_table, product_first, in_branches)),
    *((form, "float16") for form in (transposed, gemm, widened_first, in_branches)),
    (integers, "int8"),
]


def tied_model(form, dtype, size):
    graph, width = Graph(), 256
    rows = np.random.default_rng(0).integers(-3, 4, (509, width)).astype(dtype)
    table = graph.constant(np.resize(rows, (size // rows[0].nbytes, width)))
    return graph.build(form(graph, table, graph.input([[5]])))


@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize(("form", "dtype"), FORMS)
def test_loading_holds_two_copies_at_most(form, dtype, external, tmp_path):
    size, path = 48 << 20, tmp_path / "model.onnx"
    onnx.save(onnx.load_from_string(tied_model(form, dtype, size).data), path, save_as_external_data=external)
    assert int(output_of(PRINT_GROWTH, path)) < 2.3 * size


@pytest.mark.parametrize(("form", "dtype"), FORMS)
def test_results_are_right(form, dtype):
    check_model(tied_model(form, dtype, 1 << 18))


@pytest.mark.parametrize("form", [transposed, gemm, in_branches])
def test_a_saved_model_stays_tied(form, tmp_path):
    size = 1 << 18
    assert check_saved(tied_model(form, "float32", size), tmp_path).ByteSize() < 1.1 * size
