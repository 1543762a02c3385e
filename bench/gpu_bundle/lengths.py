"""Times an encoder at a new length on every call: `python -m bench.gpu_bundle.lengths PROVIDER MODEL PRECISION`.

It is no race, because a process meets each length for the first time only once.
"""

import json
import statistics
import sys
import time

import numpy as np

from bench.comparison import Outputs, relative_error
from bench.gpu_bundle.exporting import ModelFile
from bench.gpu_bundle.machine import count_cores
from bench.models.inputs import Feeds, InputSize
from bench.models.reference import FLOAT32_TOLERANCE
from bench.race.engines import SessionEngine

_LENGTHS = range(16, 129)
_SETTLING_RUNS = 4
_WARM_RUNS = 3


def _measure(provider: str, file: ModelFile) -> dict[str, float]:
    session = SessionEngine("sardonyx", provider).open(file.path, count_cores())

    def run(feeds: Feeds) -> tuple[float, Outputs]:
        start = time.perf_counter()
        outputs = session.run(None, feeds)
        return (time.perf_counter() - start) * 1e3, outputs

    make_feeds = file.recipe.inputs.make
    for _ in range(_SETTLING_RUNS):
        run(make_feeds(InputSize(sequence=_LENGTHS.stop)))
    lengths = np.random.default_rng(0).permutation(_LENGTHS).tolist()
    calls = [make_feeds(InputSize(sequence=length)) for length in lengths]
    new_times, new_outputs = zip(*map(run, calls), strict=True)

    warm_times = []
    for length, feeds, first in zip(lengths, calls, new_outputs, strict=True):
        times, outputs = zip(*(run(feeds) for _ in range(_SETTLING_RUNS + _WARM_RUNS)), strict=True)
        warm_times.append(statistics.median(times[_SETTLING_RUNS:]))
        if (error := relative_error(first, outputs[-1])) > FLOAT32_TOLERANCE:
            sys.exit(f"wrong output: at {length} tokens the first result is {error:.1e} from the warm one")
    return {
        "ratio": statistics.median(new / warm for new, warm in zip(new_times, warm_times, strict=True)),
        "new_ms": statistics.fmean(new_times),
        "warm_ms": statistics.fmean(warm_times),
        "slowest_ms": max(new_times),
    }


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1], ModelFile(*sys.argv[2:]))))
