"""The options of the harness."""

import argparse
import math
import os
import shlex
from pathlib import Path

from bench.models import catalogue

SUITES = ("operators", "lifetimes", "models", "conformance")
QUICK_STRIDE = 8

_RELEASE_PROGRAMS = Path(__file__).parents[3] / "build" / "release" / "bin"


def parse_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = _make_parser()
    options = parser.parse_args(arguments)
    try:
        options.recipes = catalogue.select(options.sets, options.models)
    except LookupError as error:
        parser.error(str(error))
    if not options.suites:
        options.suites = [suite for suite in SUITES if suite != "models" or options.recipes or not options.quick]
    options.recipes = options.recipes or catalogue.HEADLINE

    names = [provider.partition(":")[0] for provider in options.providers]
    if len(set(names)) < len(names):
        parser.error("a provider is named twice; run its other options separately")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if not (options.programs / "onnx_run").is_file():
        parser.error(f"there is no onnx_run in {options.programs}; `./dev test providers` builds it")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"the folder {options.json.parent} does not exist")
    return options


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev test providers", description="Compare providers with cpu.")
    repeated = {"action": "append", "default": []}

    choice = parser.add_argument_group("what to run; the first four may be repeated")
    choice.add_argument(
        "--provider", dest="providers", **repeated, metavar="NAME[:KEY=VALUE,...]", help="default: all that can start"
    )
    choice.add_argument("--suite", dest="suites", **repeated, choices=SUITES, help="default: all")
    choice.add_argument("--model", dest="models", **repeated, metavar="NAME", help="default: the headline set")
    choice.add_argument("--set", dest="sets", **repeated, choices=catalogue.SETS, help="add a set of models")
    choice.add_argument("-k", dest="pattern", default="", metavar="TEXT", help="only cases with this in their names")
    choice.add_argument("--quick", action="store_true", help=f"no models, and 1 conformance case in {QUICK_STRIDE}")
    choice.add_argument(
        "--most-operations", type=float, default=math.inf, metavar="N", help="skip cases with more arithmetic in a run"
    )

    manner = parser.add_argument_group("how to run it")
    manner.add_argument("--programs", type=Path, default=_RELEASE_PROGRAMS, metavar="DIR", help="where onnx_run is")
    manner.add_argument("--wrapper", type=shlex.split, default=[], metavar="COMMAND", help="run providers under this")
    manner.add_argument("--flags", type=shlex.split, default=[], metavar="TEXT", help="more flags for their onnx_run")
    manner.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="processes at once")
    manner.add_argument("--patience", type=float, default=120, metavar="S", help="seconds that count as a hang")
    manner.add_argument("--seconds", type=float, default=math.inf, metavar="S", help="stop, and fail, after this long")

    results = parser.add_argument_group("results")
    results.add_argument("--json", type=Path, metavar="FILE", help="also write every verdict here")
    results.add_argument("--keep", type=Path, metavar="DIR", help="keep models, inputs and outputs in this new folder")
    return parser
