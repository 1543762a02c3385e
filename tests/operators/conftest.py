from collections.abc import Iterator

import numpy as np
import pytest

from tests.support import Sampler


@pytest.fixture
def draw() -> Sampler:
    """Random arrays that are the same whichever tests ran before."""
    return Sampler()


@pytest.fixture(autouse=True)
def _quiet_floating_point() -> Iterator[None]:
    """Expected values overflow and turn into NaN on purpose."""
    with np.errstate(all="ignore"):
        yield
