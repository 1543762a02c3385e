"""Elementwise nodes on float64 are joined, as those on float32 are."""

import numpy as np

from tests.support import Graph, open_session


def test_a_chain_of_float64_keeps_its_precision():
    graph = Graph()
    table, means, scales = (graph.draw(shape, "float64") for shape in [(3000, 20), (20,), (3000, 1)])
    model = graph.build(graph.Sqrt(graph.Exp((graph.input(table) - graph.constant(means)) * graph.input(scales))))
    session = open_session(model)

    assert [node.op for node in session.get_placement()] == ["ElementwiseChain"]
    np.testing.assert_allclose(session.run(None, model.feeds)[0], np.sqrt(np.exp((table - means) * scales)), rtol=1e-14)
