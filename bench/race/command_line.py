"""The options of `python -m bench`."""

import argparse
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

from bench.models import catalogue
from bench.race.cases import DEFAULT_SETS, Case, make_cases
from bench.race.engines import BFLOAT16, DEFAULT_ENGINES, ENGINES
from bench.race.machine import DEFAULT_LIMITS_PROGRAM

_CUDA_ENGINES = ("sardonyx/cuda", "torch")


@dataclass(frozen=True)
class Options:
    cases: list[Case]
    engines: list[str]  # The subject, then its peers.
    threads: int
    seconds: int
    json_path: Path | None
    limits_program: Path
    chart_path: Path | None = None
    callers: int = 1
    device: str = "cpu"


def parse_options(arguments: list[str] | None = None) -> Options:
    """Exits with a message if the options are wrong, or name an engine that is not installed."""
    parser = _make_parser()
    parsed = parser.parse_intermixed_args(arguments)
    try:
        recipes = catalogue.select(parsed.sets, parsed.models) or catalogue.select(DEFAULT_SETS, [])
    except LookupError as error:
        parser.error(str(error))

    engines = [parsed.against_itself] * 2 if parsed.against_itself else parsed.engines
    if parsed.bfloat16:
        engines = [f"sardonyx/{BFLOAT16}", f"openvino/{BFLOAT16}"]
    if parsed.provider:
        engines = [f"sardonyx/{parsed.provider}", *engines]
    if parsed.device == "cuda" and (others := [each for each in engines if not each.startswith(_CUDA_ENGINES)]):
        parser.error(f"{', '.join(others)} cannot race on cuda; try --provider cuda --engines torch/compiled,torch")
    # ONNX Runtime also gives the expected outputs.
    for package in dict.fromkeys([*(engine.partition("/")[0] for engine in engines), "onnxruntime"]):
        if importlib.util.find_spec(package) is None:
            parser.error(f"the Python package {package} is missing; `./dev bench` provides all that a race needs")
    for path in (parsed.json, parsed.chart):
        if path and not path.parent.is_dir():
            parser.error(f"the folder {path.parent} does not exist")

    cases = make_cases(recipes, parsed.batch, parsed.sequence)
    return Options(
        cases,
        engines,
        parsed.threads,
        parsed.seconds,
        parsed.json,
        parsed.limits_program,
        parsed.chart,
        parsed.callers,
        parsed.device,
    )


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev bench", description="Race inference engines on whole models.")
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"default: the sets {' and '.join(DEFAULT_SETS)}")
    parser.add_argument("--set", dest="sets", action="append", default=[], choices=catalogue.SETS, help="add a set")
    parser.add_argument("--batch", type=positive_integer, metavar="N", help="default: 1, or the set's usual one")
    parser.add_argument(
        "--sequence", type=positive_integer, metavar="N", help="tokens; default: each model's usual lengths"
    )

    lineup = parser.add_mutually_exclusive_group()
    lineup.add_argument(
        "--engines",
        type=_engine_list,
        default=list(DEFAULT_ENGINES),
        metavar="A,B,...",
        help=f"the first is compared with the others; from {', '.join(ENGINES)}; default: the first three",
    )
    lineup.add_argument("--against-itself", choices=ENGINES, help="check the harness: every verdict should be a tie")
    lineup.add_argument("--bfloat16", action="store_true", help="race the bfloat16 mode against OpenVINO's default")
    parser.add_argument("--provider", metavar="NAME[:KEY=VALUE,...]", help="race this provider against the engines")
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cpu", help="where inputs and outputs stay, and PyTorch runs"
    )

    cores = len(os.sched_getaffinity(0))
    parser.add_argument(
        "--threads", type=positive_integer, default=min(2, cores), metavar="N", help="default: %(default)s"
    )
    parser.add_argument(
        "--callers", type=positive_integer, default=1, metavar="N", help="threads that call one session; default: 1"
    )
    parser.add_argument(
        "--seconds", type=positive_integer, default=40, metavar="N", help="budget for each case; default: 40"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios here, as SVG")
    parser.add_argument(
        "--limits-program",
        type=Path,
        default=DEFAULT_LIMITS_PROGRAM,
        metavar="FILE",
        help="default: machine_limits from the release build",
    )
    return parser


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a positive integer, got {text!r}")
    return int(text)


def _engine_list(text: str) -> list[str]:
    names = text.split(",")
    for name in names:
        if name not in ENGINES:
            raise argparse.ArgumentTypeError(f"unknown engine {name!r}; choose from {', '.join(ENGINES)}")
    return names
