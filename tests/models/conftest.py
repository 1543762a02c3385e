"""Fixtures that run a model of the catalogue in Sardonyx and in the reference. A missing file is exported first."""

import pytest

import sardonyx
from bench.models import cache
from bench.models.reference import reference_session

LEVELS = {
    "disabled": sardonyx.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": sardonyx.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": sardonyx.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": sardonyx.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


@pytest.fixture(params=LEVELS)
def level(request):
    return request.param


@pytest.fixture(scope="module")
def reference(recipe):
    return reference_session(cache.fetch(recipe))


@pytest.fixture
def open_session(recipe):
    def open_with(level, threads):
        options = sardonyx.SessionOptions()
        options.graph_optimization_level = LEVELS[level]
        options.intra_op_num_threads = threads
        return sardonyx.InferenceSession(str(cache.fetch(recipe)), options, providers=["CPUExecutionProvider"])

    return open_with
