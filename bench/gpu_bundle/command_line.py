"""The parts of the bundle, and the options of `run`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bench.gpu_bundle import checking, cores, explaining, generating, kernel_tests, neighbours, racing, serving
from bench.gpu_bundle.machine import affordable_jobs
from bench.gpu_bundle.parts import BATCHES, PRECISIONS, Deadline, Request, Section
from bench.models import catalogue
from bench.race.command_line import positive_integer


class Part(NamedTuple):
    run: Callable[[Request, Deadline], Iterator[Section]]  # Yields drafts, of which the last is the result.
    claim: int  # On the time. What a part leaves over goes to those after it.


PARTS = {
    "kernels": Part(kernel_tests.run_kernel_tests, 25),
    "neighbours": Part(neighbours.run_checks, 20),
    "harness": Part(checking.run_harness, 40),
    "sanitizer": Part(checking.run_sanitizer, 20),
    "race": Part(racing.run_race, 72),  # It exports side by side what those after it would export in turn.
    "untuned": Part(racing.run_untuned, 72),
    "lengths": Part(serving.run_lengths, 5),
    "callers": Part(serving.run_callers, 5),
    "int8": Part(serving.run_int8, 11),
    "generation": Part(generating.run_generation, 40),
    "cores": Part(cores.run_cores, 40),
    "profile": Part(explaining.run_profiles, 7),
}

# Each is meant for one command of ten minutes.
_GROUPS = {
    "check": ("kernels", "neighbours", "harness", "sanitizer"),
    "speed": ("race", "lengths", "callers", "int8", "profile"),
}


class Options(NamedTuple):
    parts: list[str]
    request: Request
    seconds: int
    report: Path


def parse_options(arguments: list[str] | None = None) -> Options:
    parser = _make_parser()
    parsed = parser.parse_intermixed_args(arguments)
    chosen = {part for name in parsed.parts or ["check"] for part in _GROUPS.get(name, [name])}
    if unknown := sorted(chosen - PARTS.keys()):
        parser.error(f"unknown part {', '.join(unknown)}; choose from {', '.join([*_GROUPS, *PARTS])}")
    try:
        models = catalogue.select([], parsed.models)
    except LookupError as error:
        parser.error(str(error))
    if not parsed.report.parent.is_dir():
        parser.error(f"the folder {parsed.report.parent} does not exist")

    request = Request(
        provider=parsed.provider,
        work=parsed.work.resolve(),
        jobs=parsed.jobs or affordable_jobs(),
        models=models,
        is_small=parsed.small,
        precisions=[parsed.precision] if parsed.precision else PRECISIONS,
        batches=[parsed.batch] if parsed.batch else BATCHES,
        pattern=parsed.pattern,
        tests=parsed.tests,
    )
    return Options([name for name in PARTS if name in chosen], request, parsed.seconds, parsed.report)


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="run",
        description="Test a provider and race it against PyTorch. A whole trial is five commands of ten minutes at "
        "most: `run check`, `run speed`, `run untuned profile`, `run generation` and `run cores`. They add to one "
        "report.",
        epilog="`run onnx_run ARG...` and `run python ARG...` start those with the bundle's libraries and packages.",
    )
    groups = "; ".join(f"{name} is {' '.join(parts)}" for name, parts in _GROUPS.items())
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; {groups}; default: check")

    choice = parser.add_argument_group("what to run")
    choice.add_argument("--provider", default="cuda", metavar="NAME[:KEY=VALUE,...]", help="default: cuda")
    choice.add_argument("--small", action="store_true", help="small models and the quick harness, to try the bundle")
    choice.add_argument(
        "--model", dest="models", action="append", default=[], metavar="NAME", help="in place of each part's own"
    )
    choice.add_argument("--precision", choices=PRECISIONS, help="default: both")
    choice.add_argument("--batch", type=positive_integer, metavar="N", help="default: 1 and 32")
    choice.add_argument("-k", dest="pattern", default="", metavar="TEXT", help="only tests with this in their names")
    choice.add_argument(
        "--tests", action="append", default=[], metavar="PATH", help="for `kernels`, such as tests/operators/nn"
    )

    manner = parser.add_argument_group("how to run it")
    work = Path(tempfile.gettempdir()) / "sardonyx-gpu-bundle"
    manner.add_argument("--seconds", type=positive_integer, default=560, metavar="N", help="for all; default: 560")
    manner.add_argument(
        "--jobs", type=positive_integer, metavar="N", help="at once; default: as cores and the GPU's memory allow"
    )
    manner.add_argument("--report", type=Path, default=Path("report.md"), metavar="FILE", help="default: report.md")
    manner.add_argument(
        "--work", type=Path, default=work, metavar="DIR", help="keeps models and results; default: %(default)s"
    )
    return parser
