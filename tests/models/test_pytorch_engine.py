"""PyTorch races on the network that a file was exported from."""

import contextlib

import pytest

from bench.comparison import relative_l2
from bench.models import cache, catalogue
from bench.models.inputs import InputSize
from bench.models.reference import FLOAT32_TOLERANCE, reference_session
from bench.race.contestant import Contestant, EngineError
from bench.race.job import Job

MLP = catalogue.RECIPES["mlp"]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", FLOAT32_TOLERANCE), ("float16", 5e-3)])
def test_it_gives_the_result_of_the_exported_file(dtype, tolerance):
    feeds = MLP.inputs.make(InputSize(batch=4))
    [expected] = reference_session(cache.fetch(MLP)).run(None, feeds)
    typed_feeds = {name: array.astype(dtype) for name, array in feeds.items()}
    job = Job(cache.fetch(MLP), typed_feeds, threads=1, source=MLP.source, precision=dtype)

    with contextlib.closing(Contestant("torch", job)) as contestant:
        [actual] = contestant.first_result().outputs
        assert contestant.burst(seconds=0).latencies

    assert actual.dtype == dtype
    assert relative_l2(actual, expected) < tolerance


def test_it_refuses_a_model_that_has_no_network():
    job = Job(cache.fetch(MLP), {}, threads=1)
    with contextlib.closing(Contestant("torch", job)) as contestant, pytest.raises(EngineError, match="not exported"):
        contestant.first_result()
