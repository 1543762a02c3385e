"""The work that the basic level removes: constant, dead, repeated and needless nodes, and arithmetic on shapes."""

import numpy as np
import pytest

from tests.support import Graph, element_type

FLOAT32 = element_type("float32")
MAX = 2**63 - 1


def size_of(g, x, axis):
    """One size as a vector, the way exporters write it."""
    return g.Unsqueeze(g.Gather(g.Shape(x), axis), [0])


def with_dead_branch(g, x):
    g.Exp(g.Sin(x))
    return g.Abs(x)


# name: (a graph of `x`, whose shape is [batch, 3, 4]; the operators left)
SIMPLIFICATIONS = {
    "constant arithmetic": (lambda g, x: x - g.Sqrt(g.Abs(g.weights(4)) + 1.0), ["Sub"]),
    "constant views": (lambda g, x: x - g.Transpose(g.Slice(g.weights(9, 3), [1], [5])), ["Sub"]),
    "constant with two outputs": (lambda g, x: g.Max(x, *g.node("Split", g.weights(8), outputs=2)), ["Max", "Max"]),
    "constant whose size depends on its values": (
        lambda g, x: g.Gather(x, g.Reshape(g.NonZero([1, 0, 1]), [-1]), axis=1),
        ["Gather"],
    ),
    "dead branch": (with_dead_branch, ["Abs"]),
    "repeated chain": (lambda g, x: g.Max(g.Cos(g.Abs(x)), g.Cos(g.Abs(x))), ["Abs", "Cos", "Max"]),
    "repeated with equal constants": (lambda g, x: g.Max(x - 2.0, x - 2.0), ["Sub", "Max"]),
    "Identity": (lambda g, x: g.Abs(g.Identity(g.Identity(x))), ["Abs"]),
    "Dropout": (lambda g, x: g.Abs(g.Dropout(x, 0.5)), ["Abs"]),
    "Cast to the same type": (lambda g, x: g.Abs(g.Cast(x, to=FLOAT32)), ["Abs"]),
    "Reshape to the same shape": (lambda g, x: g.Abs(g.Reshape(x, [0, 3, 4])), ["Abs"]),
    "Transpose in the same order": (lambda g, x: g.Abs(g.Transpose(x, perm=[0, 1, 2])), ["Abs"]),
    "Transposes that cancel": (
        lambda g, x: g.Abs(g.Transpose(g.Transpose(x, perm=[1, 2, 0]), perm=[2, 0, 1])),
        ["Abs"],
    ),
    "Slice of everything": (lambda g, x: g.Abs(g.Slice(x, [0], [MAX], [1])), ["Abs"]),
    "Expand to the same shape": (lambda g, x: g.Abs(g.Expand(x, [1, 3, 4])), ["Abs"]),
    "times one": (lambda g, x: g.Abs(1.0 * x), ["Abs"]),
    "a known size of a partly known shape": (lambda g, x: x - g.Cast(size_of(g, x, 2), to=FLOAT32), ["Sub"]),
    "Reshape to its own shape": (lambda g, x: g.Abs(g.Reshape(x, g.Shape(x))), ["Abs"]),
    "Reshape that keeps the batch": (
        lambda g, x: g.Reshape(x, g.Concat(size_of(g, x, 0), size_of(g, x, 1) * size_of(g, x, 2), axis=0)),
        ["Reshape"],
    ),
}


@pytest.mark.parametrize("name", SIMPLIFICATIONS)
def test_what_is_left(name, optimize):
    expression, expected = SIMPLIFICATIONS[name]
    graph = Graph()
    model = graph.build(expression(graph, graph.random_input(2, 3, 4, dims=["batch", 3, 4])))
    assert optimize(model, "basic") == expected


def test_a_huge_constant_is_not_folded(optimize):
    graph = Graph()
    # Folded, this would hold 64 MB for the life of the session.
    huge = graph.Expand(graph.weights(1, 4096), [4096, 4096])
    assert "Expand" in optimize(graph.build(graph.Gather(huge, graph.input([5]))), "basic")


def test_constant_nodes_become_constants_even_with_the_optimiser_off(optimize):
    graph = Graph()
    y = graph.random_input(3) - graph.Constant(value=np.float32([1, 2, 3]))
    assert optimize(graph.build(y), "disabled") == ["Sub"]


def test_gemm_is_lowered_even_with_the_optimiser_off(optimize):
    graph = Graph()
    y = graph.Gemm(graph.random_input(3, 2), graph.weights(4, 3), graph.weights(4), transA=1, transB=1, alpha=2.0)
    assert set(optimize(graph.build(y), "disabled")) == {"Transpose", "MatMul", "Mul", "Add"}
