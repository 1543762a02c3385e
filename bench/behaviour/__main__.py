import argparse
import importlib.metadata
import os
import sys
from collections.abc import Callable
from pathlib import Path

from bench.behaviour import attention, generation, half_precision, resources, scaling, scheduling, stopping
from bench.behaviour.row import Row, Settings
from bench.race.command_line import positive_integer
from bench.race.machine import cpu_name

ROWS: dict[str, Callable[[Settings], Row]] = {
    "idle": resources.idle,
    "shapes": resources.shapes,
    "sharing": resources.sharing,
    "loading": scaling.loading,
    "wide": scaling.wide,
    "deep": scaling.deep,
    "weights": scaling.weights,
    "determinism": resources.determinism,
    "stopping": stopping.lateness,
    "modes": scheduling.modes,
    "branches": scheduling.branches,
    "lengths": generation.lengths,
    "generation": generation.speed,
    "planning": generation.planning,
    "growth": generation.growth,
    "long_prompt": attention.memory,
    "causality": attention.causality,
    "cache_room": attention.cache_room,
    "half_time": half_precision.time_taken,
    "half_memory": half_precision.memory,
}

# Fixed widths let each row be printed as soon as it is measured.
_LINE = "{:<13}{:<69}{:>10}{:>14}"


def main() -> int:
    """Returns 1 if a row could not be measured."""
    options = _parse_options()
    settings = Settings(options.threads, options.seconds)
    machine, peer_version = cpu_name(Path("/proc/cpuinfo").read_text()), importlib.metadata.version("onnxruntime")
    print(f"{machine}, {settings.threads} threads, ONNX Runtime {peer_version}\n")
    print(_LINE.format("row", "measure", "Sardonyx", "ONNX Runtime"), flush=True)

    status = 0
    for name in options.rows or ROWS:
        try:
            print(_format_row(name, ROWS[name](settings)), flush=True)
        except Exception as error:  # Each engine has exception types of its own.
            print(f"{name:<13}FAILED: {type(error).__name__}: {error}", flush=True)
            status = 1
    return status


def _parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench behaviour", description="Measure behaviour beside ONNX Runtime.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; default: all")
    threads = min(2, len(os.sched_getaffinity(0)))
    parser.add_argument("--threads", type=positive_integer, default=threads, metavar="N", help="default: %(default)s")
    parser.add_argument("--seconds", type=positive_integer, default=10, metavar="N", help="for each race; default: 10")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"unknown row {', '.join(unknown)}; choose from {', '.join(ROWS)}")
    return options


def _format_row(name: str, row: Row) -> str:
    figures = ("-" if figure is None else format(figure, row.style) for figure in (row.ours, row.theirs))
    line = _LINE.format(name, row.measure, *figures)
    return f"\n{'':<15}".join([line, *row.details])


if __name__ == "__main__":
    sys.exit(main())
