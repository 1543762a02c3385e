"""What every engine in a race is given, and what it makes of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench.models.inputs import Feeds
from bench.models.recipe import Export

# One inference, which is finished when this returns. Its outputs may be overwritten by the next.
Run = Callable[[], Sequence[ArrayLike]]


@dataclass(frozen=True)
class Job:
    model: Path
    feeds: Feeds
    threads: int
    callers: int = 1
    source: Export | None = None  # The PyTorch network that the file was exported from.
    device: str = "cpu"  # Where the inputs lie before a run, and the outputs after it.
    precision: str = "float32"  # Of the file's floats. PyTorch converts its network to it.


@dataclass(frozen=True)
class DeviceOutput:
    """Stays on its device until it is read, so that a timed run copies nothing."""

    fetch: Callable[[], ArrayLike]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.fetch(), dtype)
