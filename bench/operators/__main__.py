"""Prints, for each operator, our time over ONNX Runtime's: the median of short bursts in turn."""

import argparse
import statistics
import sys
import time
from typing import Any

import numpy as np
import onnxruntime

import sardonyx
from bench.operators.cases import CASES, Array
from bench.operators.sessions import make_model, open_session
from bench.race.command_line import positive_integer

ROUNDS = 9
BURST_SECONDS = 0.03
SLOW_RATIO = 1.5


def time_burst(engine: Any, model: bytes, feeds: dict[str, Array], threads: int) -> float:
    """Each burst has a session of its own, so that no idle pool spins while the other engine runs."""
    session = open_session(engine, model, threads)
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < BURST_SECONDS:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def agrees(model: bytes, feeds: dict[str, Array]) -> bool:
    ours, theirs = (open_session(engine, model, 1).run(None, feeds)[0] for engine in (sardonyx, onnxruntime))
    return ours.shape == theirs.shape and bool(np.linalg.norm(ours - theirs) <= 1e-4 * np.linalg.norm(theirs))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench operators", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only the cases whose names start with one of these")
    parser.add_argument("--threads", type=positive_integer, default=2, metavar="N", help="default: 2")
    options = parser.parse_intermixed_args()
    if unknown := [start for start in options.names if not any(name.startswith(start) for name in CASES)]:
        parser.error(f"no case starts with {', '.join(unknown)}; the cases are: {'; '.join(CASES)}")

    all_agree = True
    print(f"{'case':28}{'sardonyx ms':>12}{'onnxruntime ms':>16}{'ratio':>8}")
    for name, make_case in CASES.items():
        if not name.startswith(tuple(options.names or [""])):
            continue
        model, feeds = make_model(make_case())
        if not agrees(model, feeds):
            print(f"{name:28}the results differ")
            all_agree = False
            continue
        rounds = [
            [time_burst(engine, model, feeds, options.threads) for engine in (sardonyx, onnxruntime)]
            for _ in range(ROUNDS)
        ]
        ours, theirs = np.median(rounds, axis=0) * 1e3
        ratio = statistics.median(first / second for first, second in rounds)
        print(f"{name:28}{ours:12.3f}{theirs:16.3f}{ratio:8.2f}{'  slow' if ratio > SLOW_RATIO else ''}", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
