"""Each function of one operand after each kind of product, whether or not the kernel takes it into its epilogue."""

import numpy as np
import pytest

from tests.operators.math import test_rare_functions, test_unary
from tests.support import Graph, check_model

OPERATORS = sorted({name.split()[0] for name in (*test_unary.FUNCTIONS, *test_rare_functions.FUNCTIONS)})

# name: (operator, input shape, weight shape, attributes)
PRODUCTS = {
    "matrices": ("MatMul", (5, 8), (8, 19), {}),
    "one column": ("MatMul", (19, 8), (8, 1), {}),
    "dense convolution": ("Conv", (1, 8, 5, 5), (19, 8, 1, 1), {}),
    "depthwise": ("Conv", (1, 19, 5, 5), (19, 1, 3, 3), {"group": 19}),
    "small groups": ("Conv", (1, 32, 5, 5), (32, 4, 3, 3), {"group": 8}),
    "one filter": ("Conv", (1, 2, 40), (1, 2, 3), {}),
}


@pytest.mark.parametrize("has_residual", [False, True], ids=["alone", "after a residual"])
@pytest.mark.parametrize("product", PRODUCTS)
def test_every_function_follows_a_product(product, has_residual, draw):
    operator, input_shape, weight_shape, attributes = PRODUCTS[product]
    # Sums of quarters are exact in any order, so that functions with steps and poles can be compared too.
    x, weights = (np.float32(draw.integers(shape, -2, 3)) / 4 for shape in (input_shape, weight_shape))
    for function in OPERATORS:
        graph = Graph(22)
        sums = graph.node(operator, graph.input(x), weights, **attributes)[0]
        if has_residual:
            sums = graph.Add(sums, graph.node(operator, graph.input(x[..., ::-1].copy()), weights, **attributes)[0])
        check_model(graph.build(*graph.node(function, sums)), levels=["all"])
