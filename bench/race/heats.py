"""Runs the race on one case.

A race is several heats. Each starts a fresh process for every engine, which gives another sample of the load and of
memory placement. A heat is a series of rounds, in which the engines take turns to run for one short burst.
"""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Sequence

from bench.comparison import Outputs
from bench.models.reference import BFLOAT16_TOLERANCE, FLOAT32_TOLERANCE
from bench.race.engines import BFLOAT16
from bench.race.job import Job
from bench.race.measurements import Measurements, make_entries
from bench.race.paired_ratios import paired_ratio
from bench.race.runner import Entrant, Runner

_MIN_HEATS = 3
_MIN_ROUNDS_PER_HEAT = 3  # With the minimum of heats, enough pairs for an interval.
_HEAT_SHARE_OF_BUDGET = 0.1


def race(
    engines: Sequence[str], job: Job, expected: Outputs, budget_seconds: float, quantized_tolerance: float | None = None
) -> list[Measurements]:
    """Races the first engine against the others, until the ratios settle or one more heat would overrun the budget.

    A quantised model's tolerance holds for the first engine. The errors of the others are only reported.
    """
    tolerances = [BFLOAT16_TOLERANCE if engine.endswith(f"/{BFLOAT16}") else FLOAT32_TOLERANCE for engine in engines]
    if quantized_tolerance is not None:
        tolerances = [quantized_tolerance] + [math.inf] * (len(engines) - 1)
    entrants = [Entrant(engine, job, expected, limit) for engine, limit in zip(engines, tolerances, strict=True)]
    entries = make_entries(engines)
    # Every order of turns comes up equally often, so that no engine always follows the same one.
    orders = itertools.cycle(itertools.permutations(range(len(entries))))
    start = time.monotonic()
    for heats in itertools.count(1):
        _run_heat(entrants, entries, orders, budget_seconds * _HEAT_SHARE_OF_BUDGET)
        elapsed = time.monotonic() - start
        is_out_of_time = elapsed + elapsed / heats > budget_seconds
        if entries[0].failure is not None or (heats >= _MIN_HEATS and (is_out_of_time or _is_settled(entries))):
            break
    return entries


def _run_heat(
    entrants: Sequence[Entrant], entries: Sequence[Measurements], orders: Iterator[Sequence[int]], seconds: float
) -> None:
    with contextlib.ExitStack() as processes:
        runners: dict[int, Runner] = {}
        for index in next(orders):
            if entries[index].failure is None:
                runners[index] = processes.enter_context(contextlib.closing(Runner(entrants[index], entries[index])))
                runners[index].check_first_result()
                runners[index].warm_up()  # Engines finish planning their memory on the second run.

        deadline = time.monotonic() + seconds
        for rounds, order in enumerate(orders, start=1):
            for index in order:
                if index in runners:
                    runners[index].time_burst()
            if rounds >= _MIN_ROUNDS_PER_HEAT and (time.monotonic() >= deadline or entries[0].failure is not None):
                break
        for runner in runners.values():
            runner.check_warm_result()


def _is_settled(entries: Sequence[Measurements]) -> bool:
    ours, *peers = entries
    return all(paired_ratio(peer.round_times, ours.round_times).is_settled for peer in peers if peer.failure is None)
