"""One line of the table, and what measuring it is given."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass

TIMED_ROUNDS = 3
_PACKAGES = ("sardonyx", "onnxruntime")


@dataclass(frozen=True)
class Settings:
    threads: int
    seconds: int  # The budget of each race.


@dataclass(frozen=True)
class Row:
    measure: str
    ours: float
    theirs: float | None  # ONNX Runtime's, if it has the feature.
    details: Sequence[str] = ()
    style: str = ".2f"


def medians_in_turn(measure: Callable[[str], float], rounds: int) -> tuple[float, float]:
    """Ours and ONNX Runtime's. The engines take turns, in alternating order."""
    figures: dict[str, list[float]] = {package: [] for package in _PACKAGES}
    for index in range(rounds):
        for package in reversed(_PACKAGES) if index % 2 else _PACKAGES:
            figures[package].append(measure(package))
    ours, theirs = (statistics.median(figures[package]) for package in _PACKAGES)
    return ours, theirs


def side_by_side(title: str, measure: Callable[[str], float], rounds: int = 1, style: str = ".2f") -> Row:
    ours, theirs = medians_in_turn(measure, rounds)
    return Row(title, ours, theirs, style=style)
