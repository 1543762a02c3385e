"""The side of a race that runs in an engine's own process."""

import array
import contextlib
import ctypes
import gc
import signal
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from bench.comparison import as_array
from bench.race.engines import make_engine
from bench.race.job import Job, Run

# A load is several times slower after a few idle seconds, so every engine gets the same short pause before it.
_PAUSE_SECONDS = 0.1

_PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class FirstResult:
    version: str
    seconds: float
    outputs: list[NDArray[Any]]
    interpreter_bytes: int  # Resident before the engine's library is imported.
    import_bytes: int  # Added by that import.


@dataclass(frozen=True)
class Result:
    outputs: list[NDArray[Any]]


@dataclass(frozen=True)
class Burst:
    latencies: "array.array[float]"
    peak_bytes: int  # The most that the process has had resident, the interpreter and imports included.
    queued_share: float  # Of the time that its threads were ready to run, the part spent waiting for a core.


@dataclass(frozen=True)
class Failure:
    reason: str


def serve(connection: Connection, engine_name: str, job: Job) -> None:
    """Sends a `FirstResult`, then a `Burst` for each duration and a `Result` for each `None`, or else a `Failure`."""
    # A stopped process cannot notice that its parent is gone, so the kernel must end it.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        runs, first_result = _start(engine_name, job)
        connection.send(first_result)
        gc.disable()
        while True:
            seconds = connection.recv()
            connection.send(Result(_to_arrays(runs[0]())) if seconds is None else _run_burst(runs, seconds))
    except Exception as error:  # Each engine has exception types of its own.
        connection.send(Failure(f"{type(error).__name__}: {error}"))


def _start(engine_name: str, job: Job) -> tuple[list[Run], FirstResult]:
    interpreter_bytes = memory_bytes("VmRSS")
    engine = make_engine(engine_name)
    import_bytes = memory_bytes("VmRSS") - interpreter_bytes

    time.sleep(_PAUSE_SECONDS)
    start = time.perf_counter()
    runs = engine.load_for_callers(job)
    outputs = runs[0]()
    seconds = time.perf_counter() - start

    return runs, FirstResult(engine.version, seconds, _to_arrays(outputs), interpreter_bytes, import_bytes)


def _to_arrays(outputs: Sequence[ArrayLike]) -> list[NDArray[Any]]:
    return [as_array(outputs[index]) for index in range(len(outputs))]


def _run_burst(runs: Sequence[Run], seconds: float) -> Burst:
    running_before, queued_before = _scheduler_nanoseconds()
    latencies = _time_runs(runs[0], seconds) if len(runs) == 1 else _time_callers(runs, seconds)
    running_after, queued_after = _scheduler_nanoseconds()
    running, queued = running_after - running_before, queued_after - queued_before
    return Burst(latencies, memory_bytes("VmHWM"), queued_share=queued / max(1, running + queued))


def _time_runs(run: Run, seconds: float) -> "array.array[float]":
    clock = time.perf_counter
    latencies = array.array("d")
    deadline = clock() + seconds
    while True:
        start = clock()
        run()
        end = clock()
        latencies.append(end - start)
        if end >= deadline:
            break
    # The first run wakes the threads and refills the caches. If it fills the burst alone, that cost is lost in it.
    return latencies[1:] or latencies


def _time_callers(runs: Sequence[Run], seconds: float) -> "array.array[float]":
    """One figure: the time from one result to the next, on average, while every caller is at work."""
    with ThreadPoolExecutor(len(runs)) as callers:
        latencies = list(callers.map(_time_runs, runs, [seconds * len(runs)] * len(runs)))
    return array.array("d", [1 / sum(len(own) / sum(own) for own in latencies)])


def _scheduler_nanoseconds() -> tuple[int, int]:
    """How long this process's threads have run, and how long they have waited for a core."""
    running = queued = 0
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # The thread has ended, or the kernel keeps no such count.
            fields = (thread / "schedstat").read_text().split()
            running += int(fields[0])
            queued += int(fields[1])
    return running, queued


def memory_bytes(field: str) -> int:
    """A size from this process's status, such as `VmRSS`, or zero where the kernel lacks it, as a sandbox may."""
    lines = Path("/proc/self/status").read_text().splitlines()
    kibibytes = next((line.split()[1] for line in lines if line.startswith(f"{field}:")), "0")
    return int(kibibytes) * 1024
