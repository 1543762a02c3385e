"""Races `onnx_run` against PyTorch. Loading and compiling go on side by side, and timing only while all else waits."""

import contextlib
import itertools
import json
import os
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from bench.comparison import relative_error, relative_l2
from bench.gpu_bundle.exporting import model_path, offline_recipe
from bench.gpu_bundle.parts import ONNX_RUN, Deadline, ProgramError, Request, Section, engine_environment, run_program
from bench.models.half_precision import float16_feeds
from bench.models.inputs import InputSize
from bench.models.recipe import Export
from bench.models.reference import FLOAT32_TOLERANCE
from bench.race.contestant import Contestant, EngineError
from bench.race.job import Job

_PRECISIONS = ("float32", "float16")
_BATCHES = (1, 32)
_FORMS = ("eager", "compiled")
_TIMED_SECONDS = 0.4

# In float16 our error may be this many times PyTorch's own.
_ERROR_ALLOWANCE = 4

_LINE = "{:<30}{:<9}{:>6}{:>9}{:>11}{:>11}{:>13}{:>10}{:>13}"
_HEADINGS = ("model", "type", "batch", "error", "ours ms", "eager ms", "compiled ms", "vs eager", "vs compiled")


@dataclass
class _Entry:
    model: str
    precision: str
    batch: int
    job: Job
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # These three are by contestant.
    milliseconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    error: float | None = None

    @contextlib.contextmanager
    def noting_failure_of(self, contestant: str) -> Iterator[None]:
        try:
            yield
        except (EngineError, ProgramError, OSError, ValueError) as error:
            self.failures[contestant] = str(error)[:600]

    def speed_up(self, form: str) -> float | None:
        is_timed = {form, "ours"} <= self.milliseconds.keys()
        return self.milliseconds[form] / self.milliseconds["ours"] if is_timed else None


def run_race(request: Request, deadline: Deadline) -> Section:
    """Fails if a time is missing or an answer is wrong. Being slower is not a failure."""
    cores = len(os.sched_getaffinity(0))
    settings = list(itertools.product(request.raced_models, _PRECISIONS, _BATCHES))
    entries = {setting: _make_entry(*setting, threads=cores) for setting in settings}
    exact = [entries[model, "float32", batch] for model, _, batch in settings]
    listed = list(entries.values())

    _race_pytorch(listed, "eager", request, cores, deadline.share(0.35))
    checking = deadline.share(0.2)
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(lambda entry, twin: _check(entry, twin, request, checking), listed, exact))
    timing = deadline.share(0.4)
    for entry in listed:
        _time_ours(entry, request, timing)
    _race_pytorch(listed, "compiled", request, cores, deadline)
    return Section.judged(not any(entry.failures for entry in listed), _format(listed))


def _make_entry(model: str, precision: str, batch: int, threads: int) -> _Entry:
    recipe = offline_recipe(model)
    # Both precisions get numbers that float16 holds, so the float32 result is the exact one for both.
    feeds = float16_feeds(recipe.inputs.make(InputSize(batch)))
    feeds = {name: array.astype(precision) if array.dtype.kind == "f" else array for name, array in feeds.items()}
    source = recipe.source if isinstance(recipe.source, Export) else None
    return _Entry(model, precision, batch, Job(model_path(model, precision), feeds, threads, source=source))


def _race_pytorch(entries: Sequence[_Entry], form: str, request: Request, cores: int, deadline: Deadline) -> None:
    """As many networks as there are cores load at once. Then each is timed while the others are stopped."""
    for start in range(0, len(entries), cores):
        with contextlib.ExitStack() as processes:
            wave = []
            for entry in entries[start : start + cores]:
                if not deadline.seconds_left:
                    entry.failures[form] = "out of time"
                    continue
                contestant = Contestant(f"torch/{form}+{request.device}+{entry.precision}", entry.job)
                wave.append((entry, processes.enter_context(contextlib.closing(contestant))))
            loading = deadline.share(0.8)
            for entry, contestant in wave:
                with entry.noting_failure_of(form):
                    entry.outputs[form] = contestant.first_result(loading.seconds_left).outputs[0]
                if form in entry.failures:
                    contestant.close()
            for entry, contestant in wave:
                if form not in entry.failures:
                    with entry.noting_failure_of(form):
                        burst = contestant.burst(_TIMED_SECONDS, deadline.seconds_left)
                        entry.milliseconds[form] = statistics.median(burst.latencies) * 1e3


def _folder_of(entry: _Entry, request: Request) -> Path:
    return request.work / "race" / f"{entry.model}_{entry.precision}" / str(entry.batch)


def _onnx_run(verb: str, entry: _Entry, request: Request, flags: Sequence[str], deadline: Deadline) -> str:
    inputs = [f"--input={name}={_folder_of(entry, request) / name}.npy" for name in entry.job.feeds]
    command = [str(ONNX_RUN), verb, str(entry.job.model), f"--provider={request.provider}", *inputs, *flags]
    return run_program(command, deadline, engine_environment())


def _check(entry: _Entry, exact: _Entry, request: Request, deadline: Deadline) -> None:
    """`exact` is the entry's float32 twin."""
    with entry.noting_failure_of("ours"):
        if "eager" not in entry.outputs or "eager" not in exact.outputs:
            raise ValueError("PyTorch gave no result to check against")
        folder = _folder_of(entry, request)
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in entry.job.feeds.items():
            np.save(folder / f"{name}.npy", array)
        _onnx_run("run", entry, request, [f"--output-dir={folder}"], deadline)
        expected = exact.outputs["eager"]
        entry.error = relative_error([np.load(folder / "output.npy").astype(np.float32)], [expected])
        limit = max(FLOAT32_TOLERANCE, _ERROR_ALLOWANCE * relative_l2(entry.outputs["eager"], expected))
        if entry.error > limit:
            raise ValueError(f"wrong output: relative error {entry.error:.1e}, above {limit:.1e}")


def _time_ours(entry: _Entry, request: Request, deadline: Deadline) -> None:
    if "ours" not in entry.failures:
        with entry.noting_failure_of("ours"):
            flags = ["--json", "--warmup=5", f"--seconds={_TIMED_SECONDS}"]
            flags += ["--device=cuda"] if request.device == "cuda" else []
            result = json.loads(_onnx_run("bench", entry, request, flags, deadline))
            entry.milliseconds["ours"] = result["latency_ms"]["p50"]


def _format(entries: Sequence[_Entry]) -> str:
    def cell(figure: float | None, style: str) -> str:
        return "-" if figure is None else format(figure, style)

    lines = [_LINE.format(*_HEADINGS)]
    for entry in entries:
        times = [cell(entry.milliseconds.get(contestant), ".3f") for contestant in ("ours", *_FORMS)]
        speed_ups = [cell(entry.speed_up(form), ".2f") for form in _FORMS]
        lines.append(
            _LINE.format(entry.model, entry.precision, entry.batch, cell(entry.error, ".0e"), *times, *speed_ups)
        )

    lines += ["", "The last two columns are PyTorch's time over ours, so above 1 we are faster."]
    for form in _FORMS:
        if ratios := list(filter(None, (entry.speed_up(form) for entry in entries))):
            mean = statistics.geometric_mean(ratios)
            lines.append(f"Against {form}: geometric mean {mean:.2f}, over {len(ratios)} of {len(entries)} cases")
    for entry in entries:
        for reason in dict.fromkeys(entry.failures.values()):
            contestants = ", ".join(name for name, cause in entry.failures.items() if cause == reason)
            lines.append(f"FAIL {entry.model}, {entry.precision}, batch {entry.batch} ({contestants}): {reason}")
    return "\n".join(lines)
