"""Seeded random graphs, each with one rewrite's pattern or a near miss of it, give the same results at every level."""

import re
from collections import Counter

import numpy as np
import pytest

import tests.optimizer.attention_plants
import tests.optimizer.quantized_plants
import tests.optimizer.sparing_plants  # noqa: F401
from tests.optimizer.plants import PLANTS, SIZE
from tests.support import Graph, assert_outputs_match, open_session

REQUIRED = 100
TALLY_ENTRY = re.compile(r'"(\w+)": (\d+)')

# No rewrite starts from or ends in these, so they do not disturb the count.
SURROUNDINGS = ("Abs", "Neg", "Sin", "Cos")


def surround(graph, value):
    for _ in range(graph.draw.integer(0, 2)):
        value = graph.node(graph.draw.choice(SURROUNDINGS), value)[0]
    return value


def captured(graph, value):
    branches = [graph.subgraph(), graph.subgraph()]
    then_branch, else_branch = (branch.as_body(branch.Neg(value)) for branch in branches)
    return graph.If(graph.input(np.array(True)), then_branch=then_branch, else_branch=else_branch)


def planted_model(name, miss, seed, batch, plants=PLANTS):
    graph = Graph(21 if miss == "16 bits" else 17, seed)
    data = graph.draw((batch, SIZE, SIZE, SIZE), "float64" if miss == "another type" else "float32")
    x = graph.input(data, ["batch", SIZE, SIZE, SIZE])
    if graph.draw.chance(0.5):
        x = graph.Elu(x)
    result, inner = plants[name].build(graph, x, miss)
    outputs = [surround(graph, result)]
    if miss == "extra reader":
        outputs.append(graph.Neg(inner))
    elif miss == "graph output":
        outputs.append(inner)
    elif miss == "capture":
        outputs.append(captured(graph, inner))
    return graph.build(*outputs)


def tally_of(model, capfd):
    """Checks every level against `disabled`, and returns how often each rewrite applied."""
    expected = open_session(model, "disabled", intra_op_num_threads=1).run(None, model.feeds)
    capfd.readouterr()
    for level in ("basic", "extended", "all"):
        session = open_session(model, level, intra_op_num_threads=1, log_severity_level=0 if level == "all" else 2)
        assert_outputs_match(session.run(None, model.feeds), expected, context=f"level {level}")
    tally = next(line for line in capfd.readouterr().err.splitlines() if "rewrites:" in line)
    return {name: int(count) for name, count in TALLY_ENTRY.findall(tally)}


def test_every_rewrite_has_a_plant(capfd):
    assert set(tally_of(planted_model("identity", None, 0, 1), capfd)) == set(PLANTS)


@pytest.mark.parametrize("name", PLANTS)
def test_a_rewrite_fires_on_its_pattern_and_refuses_near_misses(name, capfd):
    misses = PLANTS[name].misses
    outcomes = Counter()
    for seed in range(REQUIRED):
        batch = 1 + seed % 3
        outcomes["fired"] += tally_of(planted_model(name, None, seed, batch), capfd)[name] > 0
        miss = misses[seed % len(misses)]
        refused = tally_of(planted_model(name, miss, seed, batch), capfd)[name] == 0
        outcomes["refused" if refused else f"fired on {miss}"] += 1
    assert outcomes == {"fired": REQUIRED, "refused": REQUIRED}


@pytest.mark.parametrize("name", PLANTS)
def test_a_rewrite_keeps_the_result_for_an_empty_batch(name, capfd):
    for seed, miss in enumerate([None, *PLANTS[name].misses]):
        assert name in tally_of(planted_model(name, miss, seed, batch=0), capfd)
