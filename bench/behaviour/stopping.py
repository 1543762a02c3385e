"""The row about how soon a run stops inside one long operator."""

import contextlib
import time
from collections.abc import Callable

import numpy as np

import sardonyx
from bench.behaviour.row import Row, Settings
from bench.operators.case import Case, indices, integers, normal
from bench.operators.models import make_model

_MILLION = 1_000_000
_DEADLINES = (0.05, 0.17, 0.4)

# Each takes longer than the first deadline on two cores, and most take several seconds.
_CASES: dict[str, Callable[[], Case]] = {
    "MatMul": lambda: Case("MatMul", [normal(8192, 8192), normal(8192, 8192)], fed=2),
    "float64 MatMul": lambda: Case("MatMul", [normal(4096, 4096).astype(np.float64)] * 2, fed=2),
    "Conv": lambda: Case("Conv", [normal(4, 512, 256, 256), normal(512, 512, 3, 3)]),
    "MaxPool": lambda: Case("MaxPool", [normal(1, 1, 2 * _MILLION)], {"kernel_shape": [100_000]}),
    "LSTM": lambda: Case(
        "LSTM", [normal(100_000, 1, 8), normal(1, 1024, 8), normal(1, 1024, 256)], {"hidden_size": 256}
    ),
    "Det": lambda: Case("Det", [normal(4000, 4000)]),
    "DFT": lambda: Case("DFT", [normal(1, 10 * _MILLION + 19, 1)]),
    "Resize": lambda: Case(
        "Resize", [normal(1, 50 * _MILLION), None, np.array([1, 2.5], np.float32)], {"mode": "cubic"}
    ),
    "TopK": lambda: Case("TopK", [normal(30 * _MILLION), integers(20 * _MILLION)], outputs=2),
    "Unique": lambda: Case("Unique", [indices(10**9, 30 * _MILLION)]),
    "NonMaxSuppression": lambda: Case(
        "NonMaxSuppression",
        [normal(1, _MILLION, 4), normal(1, 1, _MILLION), integers(_MILLION), np.array([0.9], np.float32)],
    ),
    "CumSum": lambda: Case("CumSum", [normal(200 * _MILLION), integers(0)]),
}


def _lateness(case: Case, threads: int) -> float:
    model, feeds = make_model(case)
    session = sardonyx.InferenceSession(model, sardonyx.SessionOptions(intra_op_num_threads=threads))
    latest = 0.0
    for seconds in _DEADLINES:
        deadline = time.monotonic() + seconds
        with contextlib.suppress(sardonyx.DeadlineExceededError):
            session.run(None, feeds, sardonyx.RunOptions(deadline=deadline))
        latest = max(latest, time.monotonic() - deadline)
    return latest


def lateness(settings: Settings) -> Row:
    seconds = {name: _lateness(make_case(), settings.threads) for name, make_case in _CASES.items()}
    worst = max(seconds.values())
    details = [", ".join(f"{name} {late:.3f}" for name, late in seconds.items())]
    return Row("Seconds past a deadline inside one long operator, at worst", worst, None, details, ".3f")
