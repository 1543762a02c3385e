"""The provider against itself, as a server uses it: through `run`, with arrays on the host."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bench.gpu_bundle.exporting import ModelFile, export_missing
from bench.gpu_bundle.parts import Deadline, ProgramError, Request, Section, python_module, run_program
from bench.gpu_bundle.trials import OURS, Trial, format_figure, save_trials
from bench.models import catalogue
from bench.models.inputs import Tokens
from bench.models.recipe import Quantization, Recipe
from bench.models.reference import FLOAT32_TOLERANCE, quantized_tolerance, reference_session
from bench.race.runner import Entrant
from bench.race.waves import race_in_waves

_SMALL_ENCODER = "bert_sdpa_torchscript_17"
_CALLERS = 8
_NOTHING_CHOSEN = Section("skipped", "no chosen model is of that kind")


def run_lengths(request: Request, deadline: Deadline) -> Iterator[Section]:
    chosen = request.choose_models([catalogue.RECIPES["bert_base"]], [_SMALL_ENCODER])
    files = [ModelFile(recipe.name) for recipe in chosen if isinstance(recipe.inputs, Tokens)]
    lines, figures = export_missing(files, deadline.share(0.8)), {}
    for file in filter(lambda each: each.path.exists(), files):
        try:
            found = json.loads(
                run_program(python_module("bench.gpu_bundle.lengths", request.provider, *file), deadline)
            )
        except ProgramError as error:
            lines.append(f"FAIL {file.model}: {error}")
            continue
        figures[f"lengths {file.model}"] = found["ratio"]
        lines.append(
            f"{file.model}: a new length takes {found['ratio']:.2f} times as long as warm, in the median. "
            f"The means are {found['new_ms']:.3f} and {found['warm_ms']:.3f} ms, "
            f"and the slowest call took {found['slowest_ms']:.1f} ms"
        )
    yield Section.of_lines(lines, figures) if files else _NOTHING_CHOSEN


def run_callers(request: Request, deadline: Deadline) -> Iterator[Section]:
    def line_up(trial: Trial) -> list[Entrant]:
        job = trial.make_job()
        alone = Entrant(request.engine, job, reference_session(job.model).run(None, job.feeds), FLOAT32_TOLERANCE)
        return [replace(alone, job=replace(job, callers=_CALLERS)), alone]

    chosen = request.choose_models([catalogue.RECIPES["minilm"]], [_SMALL_ENCODER])
    trials = [Trial(recipe.name) for recipe in chosen if not _is_quantized(recipe)]
    lines, figures = export_missing([trial.file for trial in trials], deadline.share(0.7)), {}
    for trial in _race(trials, line_up, "alone", request, deadline):
        if trial.speed_up:
            figures[f"callers {trial.model}"] = trial.speed_up
            gaps = f"{trial.milliseconds[OURS]:.3f} ms between results, against {trial.milliseconds['alone']:.3f}"
            lines.append(f"{trial.model}: {_CALLERS} callers have {trial.speed_up:.2f} times one's throughput: {gaps}")
        lines += trial.format_failures()
    yield Section.of_lines(lines, figures) if trials else _NOTHING_CHOSEN


def run_int8(request: Request, deadline: Deadline) -> Iterator[Section]:
    def line_up(trial: Trial) -> list[Entrant]:
        job = trial.make_job()
        original = replace(job, model=trial.file.original.path)
        expected = reference_session(original.model).run(None, job.feeds)
        tolerance = quantized_tolerance(job.model, job.feeds, expected)
        return [
            Entrant(request.engine, job, expected, tolerance),
            Entrant(request.engine, original, expected, FLOAT32_TOLERANCE),
        ]

    chosen = filter(_is_quantized, request.choose_models(catalogue.INT8))
    trials = [Trial(recipe.name, batch=batch) for recipe in chosen for batch in request.batches]
    lines, figures = export_missing([trial.file for trial in trials], deadline.share(0.6)), {}
    for trial in _race(trials, line_up, "original", request, deadline):
        if trial.speed_up:
            if trial.batch == 1:
                figures[f"int8 {trial.model}"] = 1 / trial.speed_up
            lines.append(
                f"{trial.model}, batch {trial.batch}: {1 / trial.speed_up:.2f} times the original's time: "
                f"{trial.milliseconds[OURS]:.3f} ms against {trial.milliseconds['original']:.3f}, "
                f"with an error of {format_figure(trial.error, '.0e')}"
            )
        lines += trial.format_failures()
        save_trials(request, "int8", trials)
        yield Section.of_lines(lines, figures)
    yield Section.of_lines(lines, figures) if trials else _NOTHING_CHOSEN


def _is_quantized(recipe: Recipe) -> bool:
    return isinstance(recipe.source, Quantization)


def _race(
    trials: Sequence[Trial], line_up: Callable[[Trial], list[Entrant]], rival: str, request: Request, deadline: Deadline
) -> Iterator[Trial]:
    """Yields each trial whose file exists, once it has its result."""
    ready = [trial for trial in trials if trial.file.path.exists()]
    results = race_in_waves([line_up(trial) for trial in ready], request.jobs, deadline.moment)
    for trial, entries in zip(ready, results, strict=True):
        trial.note_race(rival, entries)
        yield trial
