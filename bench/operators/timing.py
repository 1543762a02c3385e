"""Times one case on both engines, in this process."""

import importlib
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.comparison import as_array, relative_l2
from bench.operators.case import Case
from bench.operators.models import make_model

_BURST_SECONDS = 0.012
_ROUNDS = 2

# A case that seems to lose gets more rounds, since a disturbance can only make a burst slower.
_ROUNDS_IF_BEHIND = 6

# Enough for float16 and for codes that round the other way. The operators' own tests are strict.
_TOLERANCE = 3e-2
_RANDOM_OPERATORS = ("Bernoulli", "Multinomial", "Random")


class NoPeerError(Exception):
    """ONNX Runtime has no kernel for the case's types."""


@dataclass(frozen=True)
class Timing:
    name: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def time_case(case: Case, threads: int) -> Timing:
    """Only one session lives at a time, because an idle ONNX Runtime keeps its threads spinning."""
    model, feeds = make_model(case)
    try:
        expected = _open("onnxruntime", model, feeds, threads)()
    except Exception as error:  # It has no common type for its errors.
        raise NoPeerError(str(error)) from None
    if not case.operator.startswith(_RANDOM_OPERATORS):
        _check(_open("sardonyx", model, feeds, threads)(), expected)
    del expected

    ours = theirs = math.inf
    for done in range(1, _ROUNDS_IF_BEHIND + 1):
        ours = min(ours, _burst(_open("sardonyx", model, feeds, threads)))
        theirs = min(theirs, _burst(_open("onnxruntime", model, feeds, threads)))
        if done >= _ROUNDS and ours <= theirs:
            break
    return Timing(case.name, ours, theirs)


def _open(package: str, model: bytes, feeds: dict[str, Any], threads: int) -> Callable[[], Any]:
    library = importlib.import_module(package)
    options = library.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = library.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda: session.run(names, feeds)


def _burst(run: Callable[[], Any]) -> float:
    """The median run. The first two are left out, since they plan and allocate, unless they take very long."""
    times: list[float] = []
    while sum(times[2:]) < _BURST_SECONDS and sum(times) < 10 * _BURST_SECONDS and len(times) < 200:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[2:] or times[-1:])


def _check(outputs: list[Any], expected: list[Any]) -> None:
    for ours, theirs in zip(map(as_array, outputs), map(as_array, expected), strict=True):
        if ours.shape != theirs.shape:
            raise ValueError(f"the shape is {ours.shape}, and ONNX Runtime's {theirs.shape}")
        error = float(not np.array_equal(ours, theirs)) if theirs.dtype == object else relative_l2(ours, theirs)
        if error > _TOLERANCE:
            raise ValueError(f"the result is {error:.1e} from ONNX Runtime's")
