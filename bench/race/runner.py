"""One engine's part in one heat. An engine that fails is out of the race, which goes on without it."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bench.comparison import Outputs, relative_error
from bench.race.contestant import REPLY_TIMEOUT_SECONDS, Contestant, EngineError
from bench.race.job import Job
from bench.race.measurements import Measurements

BURST_SECONDS = 0.1


@dataclass(frozen=True)
class Entrant:
    engine: str
    job: Job
    expected: Outputs | None = None  # In float32 even for a float16 job. Without them, its own outputs are kept.
    tolerance: float = math.inf


class Runner:
    """Starts loading at once, and writes what it measures to `entry`. `patience` is in seconds."""

    def __init__(self, entrant: Entrant, entry: Measurements) -> None:
        self._entrant = entrant
        self._entry = entry
        self._contestant = Contestant(entrant.engine, entrant.job)
        self._baseline_bytes = 0

    def close(self) -> None:
        self._contestant.close()

    def check_first_result(self, patience: float = REPLY_TIMEOUT_SECONDS) -> None:
        with self._recording_failure():
            first = self._contestant.first_result(patience)
            self._baseline_bytes = first.interpreter_bytes + first.import_bytes
            self._entry.version = first.version
            self._entry.first_result_times.append(first.seconds)
            self._entry.import_bytes.append(first.import_bytes)
            self._entry.peak_bytes.append(0)
            self._check(first.outputs, "wrong output")

    def warm_up(self, seconds: float = BURST_SECONDS, patience: float = REPLY_TIMEOUT_SECONDS) -> None:
        self._run(seconds, patience, is_timed=False)

    def time_burst(self, patience: float = REPLY_TIMEOUT_SECONDS) -> None:
        self._run(BURST_SECONDS, patience, is_timed=True)

    def check_warm_result(self, patience: float = REPLY_TIMEOUT_SECONDS) -> None:
        """A warm run may replay a recording or use other kernels, so the first result does not vouch for it."""
        if self._entry.failure is None and self._entrant.expected is not None:
            with self._recording_failure():
                self._check(self._contestant.result(patience), "wrong output once warm")

    def _run(self, seconds: float, patience: float, is_timed: bool) -> None:
        if self._entry.failure is not None:
            return
        with self._recording_failure():
            burst = self._contestant.burst(seconds, patience)
            self._entry.peak_bytes[-1] = burst.peak_bytes - self._baseline_bytes
            if is_timed:
                self._entry.add_burst(burst.latencies, burst.queued_share)

    def _check(self, outputs: Outputs, complaint: str) -> None:
        if self._entrant.job.precision == "float16":
            outputs = [each.astype(np.float32) if each.dtype == np.float16 else each for each in outputs]
        if self._entrant.expected is None:
            self._entry.outputs = outputs
            return
        try:
            error = relative_error(outputs, self._entrant.expected)
        except ValueError as mismatch:
            raise EngineError(f"{complaint}: {mismatch}") from None
        if error > self._entrant.tolerance:
            raise EngineError(f"{complaint}: relative error {error:.1e}, above {self._entrant.tolerance:.1e}")
        self._entry.error = max(self._entry.error, error)

    @contextlib.contextmanager
    def _recording_failure(self) -> Iterator[None]:
        try:
            yield
        except EngineError as error:
            self._entry.failure = str(error)
            self._contestant.close()
