"""Times one-node models of every operator beside ONNX Runtime, through Python."""

import argparse
import itertools
import math
import statistics
import sys
import textwrap

from bench.operators.sweep import all_cases
from bench.operators.timing import NoPeerError, Timing, time_case
from bench.race.command_line import positive_integer

_LINE = "{:>7}{:>12}{:>16}  {}"
_BOUNDS = (0, 0.5, 0.9, 1, 1.5, 2, 4, math.inf)


def main() -> int:
    """Returns 1 if Sardonyx failed on any case."""
    parser = argparse.ArgumentParser(prog="./dev bench operators", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only the cases whose names start with one of these")
    parser.add_argument("--threads", type=positive_integer, default=2, metavar="N", help="default: 2")
    options = parser.parse_intermixed_args()
    cases = [case for case in all_cases() if case.name.startswith(tuple(options.names or [""]))]
    if unknown := [start for start in options.names if not any(case.name.startswith(start) for case in cases)]:
        parser.error(f"no case starts with {', '.join(unknown)}; a name begins with its operator, such as Softmax")

    print("A ratio is ONNX Runtime's time over ours, so above 1 Sardonyx is faster.\n")
    print(_LINE.format("ratio", "sardonyx ms", "onnxruntime ms", "case"))
    timings = []
    failures = without_peer = 0
    for case in cases:
        try:
            timings.append(time_case(case, options.threads))
            _print_timing(timings[-1])
        except NoPeerError as error:
            without_peer += 1
            print(_LINE.format("", "", "refused", f"{case.name}: {textwrap.shorten(str(error), 200)}"))
        except Exception as error:  # The sweep goes on, so that one run shows every failure.
            failures += 1
            print(_LINE.format("FAILED", "", "", f"{case.name}: {error}"), flush=True)
    print(f"\n{len(timings)} cases were timed, {failures} failed, and ONNX Runtime refused {without_peer}.")
    if timings:
        _print_distribution(timings)
    return int(failures > 0)


def _print_timing(timing: Timing) -> None:
    times = (f"{seconds * 1e3:.4f}" for seconds in (timing.ours, timing.theirs))
    print(_LINE.format(f"{timing.ratio:.2f}", *times, timing.name), flush=True)


def _print_distribution(timings: list[Timing]) -> None:
    ratios = [timing.ratio for timing in timings]
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"The geometric mean is {mean:.2f}, and the median {median:.2f}.\n")
    for low, high in itertools.pairwise(_BOUNDS):
        print(f"{sum(low <= ratio < high for ratio in ratios):7}  from {low} to {high}")
    if losses := sorted((timing for timing in timings if timing.ratio < 1), key=lambda timing: timing.ratio):
        print("\nThe losses:")
        for timing in losses:
            _print_timing(timing)


if __name__ == "__main__":
    sys.exit(main())
