"""No provider turns NaN or an infinity into a plausible number, in a node by itself or in one that it fuses."""

import pytest

from tests.providers.against_cpu import needs, open_on
from tests.providers.non_finite import FUNCTIONS, PRODUCTS, check_non_finite


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize("provider", ["cpu", *(pytest.param(name, marks=needs(name)) for name in ("dnnl", "openvino"))])
def test_non_finite_numbers_stay(provider, function):
    for product in PRODUCTS:
        check_non_finite(function, product, lambda model: open_on([provider], model))
