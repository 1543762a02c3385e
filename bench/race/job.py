"""What every engine in a race is given, and what it makes of that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from bench.models.inputs import Feeds
from bench.models.recipe import Export

# One inference. Its outputs may be overwritten by the next.
Run = Callable[[], Sequence[ArrayLike]]


@dataclass(frozen=True)
class Job:
    model: Path
    feeds: Feeds
    threads: int
    callers: int = 1
    source: Export | None = None  # The PyTorch network that the file was exported from.
