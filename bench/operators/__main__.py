"""Races one-node models against ONNX Runtime."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from bench.models.reference import reference_session
from bench.operators.cases import CASES, Case
from bench.operators.models import make_model
from bench.race import heats
from bench.race.command_line import positive_integer
from bench.race.job import Job
from bench.race.measurements import Measurements
from bench.race.paired_ratios import paired_ratio
from bench.race.table import format_interval

_ENGINES = ("sardonyx", "onnxruntime")
_LINE = "{:28}{:>12}{:>16}{:>8}  {}"


def main() -> int:
    """Returns 1 if an engine failed on any case."""
    parser = argparse.ArgumentParser(prog="./dev bench operators", description=__doc__)
    parser.add_argument("names", nargs="*", help="time only the cases whose names start with one of these")
    parser.add_argument("--threads", type=positive_integer, default=2, metavar="N", help="default: 2")
    options = parser.parse_intermixed_args()
    if unknown := [start for start in options.names if not any(name.startswith(start) for name in CASES)]:
        parser.error(f"no case starts with {', '.join(unknown)}; the cases are: {'; '.join(CASES)}")

    status = 0
    print("A ratio is ONNX Runtime's time over ours, so above 1 Sardonyx is faster.\n")
    print(_LINE.format("case", "sardonyx ms", "onnxruntime ms", "ratio", "interval"))
    for name, make_case in CASES.items():
        if not name.startswith(tuple(options.names or [""])):
            continue
        ours, theirs = entries = _race(make_case(), options.threads)
        if failures := [f"{entry.label} FAILED: {entry.failure}" for entry in entries if entry.failure is not None]:
            print(f"{name:28}{'; '.join(failures)}", flush=True)
            status = 1
            continue
        times = (f"{statistics.median(entry.round_times) * 1e3:.3f}" for entry in entries)
        ratio = paired_ratio(theirs.round_times, ours.round_times)
        print(_LINE.format(name, *times, f"{ratio.median:.2f}", format_interval(ratio)), flush=True)
    return status


def _race(case: Case, threads: int) -> list[Measurements]:
    """The shortest race that gives an interval."""
    model, feeds = make_model(case)
    with tempfile.TemporaryDirectory() as folder:
        job = Job(Path(folder) / "model.onnx", feeds, threads)
        job.model.write_bytes(model)
        return heats.race(_ENGINES, job, reference_session(job.model).run(None, feeds), budget_seconds=0)


if __name__ == "__main__":
    sys.exit(main())
