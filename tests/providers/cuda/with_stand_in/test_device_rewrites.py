"""The rewrites that only `cuda` asks for, planted as those in tests/optimizer are, and compared with `cpu`."""

import numpy as np
import pytest

from tests.optimizer.plants import SHARED, SIZE, plant
from tests.optimizer.test_planted_rewrites import TALLY_ENTRY, planted_model
from tests.providers.cuda.device_checks import check_on_device, cpu_outputs, cuda_session
from tests.support import Graph, assert_outputs_match, element_type, open_session

PLANTS = {}
PASSES = {
    "narrow_product": "product_narrowing",
    "sibling_products": "sibling_fusion",
    "merged_rotations": "rotary_merging",
    "transposed_rows": "transpose_sinking",
    "norm_residual": "residual_fusion",
}
COLUMNS = 8


def weights_of(g, miss, *shape):
    return g.input_with_default(g.draw(shape)) if miss == "overridable" else g.weights(*shape)


@plant(*SHARED, "wide weights", "wide data", "overridable", among=PLANTS)
def narrow_product(g, x, miss):
    # The one element that needs float32 lies beyond the first block that is checked.
    weights = np.float32(g.draw((SIZE, 1040), "float16"))
    weights[-1, -1] = 0.1 if miss == "wide weights" else 0.5
    rows = g.Slice(x, [0, 0], [1, 1], [1, 2])
    rounded = g.Cast(g.Cast(rows, to=element_type("float16")), to=element_type("float32"))
    factor = g.input_with_default(weights) if miss == "overridable" else weights
    inner = (rows if miss == "wide data" else rounded) @ factor
    return g.Cast(inner, to=element_type("float16")), inner


@plant("graph output", "overridable", "another input", "residual", among=PLANTS)
def sibling_products(g, x, miss):
    inner = (g.Abs(x) if miss == "another input" else x) @ weights_of(g, miss, SIZE, COLUMNS)
    early_reader = inner + g.ReduceMax(x, axes=[3]) if miss == "residual" else g.Sin(inner)
    return g.Concat(early_reader, x @ g.weights(SIZE, 2 * COLUMNS) + g.weights(2 * COLUMNS), axis=3), inner


@plant("graph output", "another axis", "a table for each head", among=PLANTS)
def merged_rotations(g, x, miss):
    shape = (SIZE // 2, 1, SIZE) if miss == "a table for each head" else (SIZE,)
    cosines, sines = g.random_input(*shape), g.random_input(*shape)

    def rotated(heads):
        first, second = (g.Slice(heads, [start], [start + SIZE // 2], [3]) for start in (0, SIZE // 2))
        return heads * cosines + g.Concat(-second, first, axis=3) * sines

    queries, keys = map(rotated, g.node("Split", x, outputs=2, axis=2 if miss == "another axis" else 1))
    return g.Concat(keys, queries, axis=3), queries


@plant(*SHARED, "another axis", "merged rows", among=PLANTS)
def transposed_rows(g, x, miss):
    swapped = g.Transpose(x, perm=[0, 1, 3, 2] if miss == "another axis" else [2, 0, 1, 3])
    inner = swapped @ g.weights(SIZE, COLUMNS) + g.weights(COLUMNS)
    return g.Reshape(inner, [-1, 2, COLUMNS // 2] if miss == "merged rows" else [0, 0, 0, 2, COLUMNS // 2]), inner


@plant("another operator", "overridable", among=PLANTS)
def norm_residual(g, x, miss):
    residual = g.draw.choice([lambda: g.ReduceMax(x, axes=[2]), lambda: g.Unsqueeze(x, [1])])()
    inner = x - residual if miss == "another operator" else x + residual
    return g.LayerNormalization(inner, weights_of(g, miss, SIZE), epsilon=0.01), inner


@pytest.fixture
def count_rewrites(capfd):
    def count(name, miss, seed=0, batch=2, without=()):
        model = planted_model(name, miss, seed, batch, PLANTS)
        capfd.readouterr()
        session = open_session(model, "all", without, log_severity_level=0)
        tally = next(line for line in capfd.readouterr().err.splitlines() if "rewrites:" in line)
        assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model), context=f"{miss}, seed {seed}")
        return int(dict(TALLY_ENTRY.findall(tally)).get(name, 0))

    return count


@pytest.mark.parametrize("name", PLANTS)
def test_a_rewrite_fires_on_its_pattern_and_refuses_near_misses(name, count_rewrites):
    misses = PLANTS[name].misses
    # A shared value that is no near miss must still reach its other readers.
    for miss in dict.fromkeys([None, *SHARED, *misses]):
        for seed in range(3):
            assert count_rewrites(name, miss, seed, batch=seed) == (miss not in misses), miss


@pytest.mark.parametrize("name", PLANTS)
def test_switching_a_pass_off_stops_it(name, count_rewrites):
    assert count_rewrites(name, None, without=[PASSES[name]]) == 0


def test_no_other_pass_fuses_a_bias():
    graph = Graph()
    model = graph.build(graph.random_input(3, SIZE) @ graph.weights(SIZE, COLUMNS) + graph.weights(COLUMNS))
    assert [node.op for node in open_session(model, without=["epilogue_fusion"]).get_placement()] == ["MatMul", "Add"]


def test_the_projections_of_many_layers_are_not_all_alive_at_once():
    graph = Graph()
    x = graph.random_input(3, SIZE)
    model = graph.build(graph.Concat(*(graph.Sin(x @ graph.weights(SIZE, COLUMNS)) for _ in range(13)), axis=1))
    check_on_device(model)
    assert [node.op for node in cuda_session(model.data).get_placement()].count("MatMul") == 3
