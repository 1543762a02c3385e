"""Networks of common families run wholly on the device."""

import numpy as np
import pytest

from tests.providers.cuda.device_checks import check_every_node_is_queued, check_on_device
from tests.providers.cuda.families import FAMILIES
from tests.support import Tolerance

TOLERANCES = {"float32": Tolerance(1e-4, 1e-4), "float16": Tolerance(2e-2, 2e-2)}


@pytest.fixture(params=FAMILIES)
def family(request):
    return FAMILIES[request.param]


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_every_node_queues_work(gpu, family, dtype):
    model = family(np.dtype(dtype))
    check_every_node_is_queued(gpu, model.data, model.feeds)


@pytest.mark.parametrize("level", ["disabled", "all"])
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_results_match_cpu(family, dtype, level):
    check_on_device(family(np.dtype(dtype)), TOLERANCES[dtype], level)


def test_epilogues_that_the_library_lacks_take_another_pass(gpu, family):
    gpu.has_epilogues = False
    check_on_device(family(np.dtype("float32")), TOLERANCES["float32"])
