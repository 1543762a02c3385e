"""`cuda` takes every node of every network of the catalogue. It needs the plugin in `gpu.py`, and the models."""

import pytest

from bench.behaviour.probes import in_new_process
from bench.models import cache, catalogue
from bench.models.inputs import InputSize
from tests.providers.cuda.device_checks import check_every_node_is_queued


@pytest.mark.parametrize("name", [name for name, each in catalogue.RECIPES.items() if each not in catalogue.PIPELINES])
def test_every_node_queues_work(gpu, name):
    gpu.computes = False
    recipe = catalogue.RECIPES[name]
    # An export imports PyTorch, which would register its own kernels with the stand-in.
    model = in_new_process(cache.fetch, recipe)
    check_every_node_is_queued(gpu, str(model), recipe.inputs.make(InputSize(batch=2, sequence=37)))
