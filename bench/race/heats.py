"""Runs the race on one case.

A race is several heats. Each starts a fresh process for every engine, which gives another sample of the load and of
memory placement. A heat is a series of rounds, in which the engines take turns to run for one short burst.
"""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Sequence

from bench.comparison import Outputs, relative_error
from bench.models.reference import BFLOAT16_TOLERANCE, FLOAT32_TOLERANCE
from bench.race.contestant import Contestant, EngineError
from bench.race.engines import BFLOAT16
from bench.race.job import Job
from bench.race.measurements import Measurements, make_entries
from bench.race.paired_ratios import paired_ratio

_BURST_SECONDS = 0.1
_MIN_HEATS = 3
_MIN_ROUNDS_PER_HEAT = 3  # With the minimum of heats, enough pairs for an interval.
_HEAT_SHARE_OF_BUDGET = 0.1


class _Runner:
    """One engine's part in one heat. An engine that fails is out of the race, which goes on without it."""

    def __init__(self, entry: Measurements, contestant: Contestant) -> None:
        self._entry = entry
        self._contestant = contestant
        self._baseline_bytes = 0

    def check_first_result(self, expected: Outputs, tolerance: float) -> None:
        with self._recording_failure():
            first = self._contestant.first_result()
            self._baseline_bytes = first.interpreter_bytes + first.import_bytes
            self._entry.version = first.version
            self._entry.first_result_times.append(first.seconds)
            self._entry.import_bytes.append(first.import_bytes)
            self._entry.peak_bytes.append(0)

            try:
                error = relative_error(first.outputs, expected)
            except ValueError as mismatch:
                raise EngineError(f"wrong output: {mismatch}") from None
            if error > tolerance:
                raise EngineError(f"wrong output: relative error {error:.1e}, above {tolerance:.1e}")
            self._entry.error = max(self._entry.error, error)

    def run_burst(self, timed: bool) -> None:
        if self._entry.failure is not None:
            return
        with self._recording_failure():
            burst = self._contestant.burst(_BURST_SECONDS)
            self._entry.peak_bytes[-1] = burst.peak_bytes - self._baseline_bytes
            if timed:
                self._entry.add_burst(burst.latencies, burst.queued_share)

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            self._entry.failure = str(error)
            self._contestant.close()


def race(
    engines: Sequence[str], job: Job, expected: Outputs, budget_seconds: float, quantized_tolerance: float | None = None
) -> list[Measurements]:
    """Races the first engine against the others, until the ratios settle or one more heat would overrun the budget.

    A quantised model's tolerance holds for the first engine. The errors of the others are only reported.
    """
    tolerances = [BFLOAT16_TOLERANCE if engine.endswith(f"/{BFLOAT16}") else FLOAT32_TOLERANCE for engine in engines]
    if quantized_tolerance is not None:
        tolerances = [quantized_tolerance] + [math.inf] * (len(engines) - 1)
    entries = make_entries(engines)
    # Every order of turns comes up equally often, so that no engine always follows the same one.
    orders = itertools.cycle(itertools.permutations(range(len(entries))))
    start = time.monotonic()
    for heats in itertools.count(1):
        _run_heat(entries, job, expected, tolerances, orders, budget_seconds * _HEAT_SHARE_OF_BUDGET)
        elapsed = time.monotonic() - start
        is_out_of_time = elapsed + elapsed / heats > budget_seconds
        if entries[0].failure is not None or (heats >= _MIN_HEATS and (is_out_of_time or _is_settled(entries))):
            break
    return entries


def _run_heat(
    entries: Sequence[Measurements],
    job: Job,
    expected: Outputs,
    tolerances: Sequence[float],
    orders: Iterator[Sequence[int]],
    seconds: float,
) -> None:
    with contextlib.ExitStack() as processes:
        runners: dict[int, _Runner] = {}
        for index in next(orders):
            entry = entries[index]
            if entry.failure is None:
                contestant = processes.enter_context(contextlib.closing(Contestant(entry.engine, job)))
                runners[index] = _Runner(entry, contestant)
                runners[index].check_first_result(expected, tolerances[index])
                runners[index].run_burst(timed=False)  # Engines finish planning their memory on the second run.

        deadline = time.monotonic() + seconds
        for rounds, order in enumerate(orders, start=1):
            for index in order:
                if index in runners:
                    runners[index].run_burst(timed=True)
            if rounds >= _MIN_ROUNDS_PER_HEAT and (time.monotonic() >= deadline or entries[0].failure is not None):
                break


def _is_settled(entries: Sequence[Measurements]) -> bool:
    ours, *peers = entries
    return all(paired_ratio(peer.round_times, ours.round_times).is_settled for peer in peers if peer.failure is None)
