import numpy as np
import pytest

from bench.behaviour import probes


@pytest.mark.parametrize(("operator", "has_differences"), [("Tanh", False), ("RandomUniformLike", True)])
def test_results_that_vary_are_noticed(save_model, operator, has_differences):
    model = save_model(f"g (float[64] x) => (float[64] y) {{ y = {operator}(x) }}")

    bits = probes.differing_bits("sardonyx", model, {"x": np.ones(64, np.float32)}, ["parallel", "auto"], [1, 2])

    assert (bits > 0) == has_differences
