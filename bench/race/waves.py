"""Runs many races of one heat each, where loading takes far longer than timing, as it does with `torch.compile`.

The engines of several races, a wave, load side by side. Then each race has its rounds while all else is stopped. So
the times of runs are as good as those of `heats`, and the times of first results mean nothing.
"""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence

from bench.race.contestant import REPLY_TIMEOUT_SECONDS
from bench.race.measurements import Measurements, make_entries
from bench.race.runner import Entrant, Runner

Race = Sequence[Entrant]

OUT_OF_TIME = "out of time"

_ROUNDS = 5
_WARM_UP_SECONDS = 0.5  # Enough for a GPU to raise its clock, and for an engine to finish planning in the background.
_LOADING_SHARE = 0.7  # Of the time that is left. An engine that hangs must leave some for the others.
_PATIENCE_SECONDS = 20


def race_in_waves(races: Sequence[Race], races_at_once: int, deadline: float) -> Iterator[list[Measurements]]:
    """Yields the measurements of each race in order, as soon as it has them. `deadline` is on the monotonic clock."""
    for start in range(0, len(races), races_at_once):
        wave = races[start : start + races_at_once]
        results = [make_entries([entrant.engine for entrant in race]) for race in wave]
        if time.monotonic() >= deadline:
            yield from map(_unreached, results)
            continue
        with contextlib.ExitStack() as processes:
            lineups = [
                [processes.enter_context(contextlib.closing(Runner(*pair))) for pair in zip(race, entries, strict=True)]
                for race, entries in zip(wave, results, strict=True)
            ]
            loaded_by = time.monotonic() + min(_LOADING_SHARE * _seconds_until(deadline), REPLY_TIMEOUT_SECONDS)
            for runner in itertools.chain.from_iterable(lineups):
                runner.check_first_result(_seconds_until(loaded_by))
            for runners, entries in zip(lineups, results, strict=True):
                if time.monotonic() >= deadline:
                    yield _unreached(entries)
                else:
                    _run_rounds(runners)
                    yield entries


def _run_rounds(runners: Sequence[Runner]) -> None:
    for runner in runners:
        runner.warm_up(_WARM_UP_SECONDS, _PATIENCE_SECONDS)
    for order in itertools.islice(itertools.cycle(itertools.permutations(runners)), _ROUNDS):
        for runner in order:
            runner.time_burst(_PATIENCE_SECONDS)
    for runner in runners:
        runner.check_warm_result(_PATIENCE_SECONDS)


def _unreached(entries: list[Measurements]) -> list[Measurements]:
    for entry in entries:
        entry.failure = entry.failure or OUT_OF_TIME
    return entries


def _seconds_until(moment: float) -> float:
    return max(0, moment - time.monotonic())
