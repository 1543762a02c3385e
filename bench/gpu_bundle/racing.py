"""Races the provider against PyTorch. It fails if a time is missing or an answer is wrong, but not for being slower."""

import itertools
import statistics
from collections.abc import Iterator, Sequence

from bench.comparison import Outputs, relative_l2
from bench.gpu_bundle.exporting import export_missing
from bench.gpu_bundle.parts import BATCHES, PRECISIONS, Deadline, Request, Section
from bench.gpu_bundle.trials import OURS, Trial, format_figure, save_trials
from bench.models import catalogue
from bench.models.recipe import Export, Recipe
from bench.models.reference import FLOAT32_TOLERANCE
from bench.race.runner import Entrant
from bench.race.table import align
from bench.race.waves import race_in_waves

_TRANSFORMERS = ("minilm", "bert_base", "vit_b_16", "whisper_tiny_encoder")

# In float16 our error may be this many times PyTorch's own.
_ERROR_ALLOWANCE = 4

_HEADINGS = ("model", "type", "batch", "error", "ours ms", "eager ms", "compiled ms", "vs eager", "vs compiled")

_Setting = tuple[str, str, int]  # Model, precision and batch.


def run_race(request: Request, deadline: Deadline) -> Iterator[Section]:
    return _race_set("race", catalogue.FLOAT, request, deadline)


def run_untuned(request: Request, deadline: Deadline) -> Iterator[Section]:
    return _race_set("untuned", catalogue.UNTUNED, request, deadline)


def _race_set(part: str, usual: Sequence[Recipe], request: Request, deadline: Deadline) -> Iterator[Section]:
    models = [each.name for each in request.choose_models(usual, ["mlp"]) if isinstance(each.source, Export)]
    if not models:
        yield Section("skipped", "no chosen model was exported from PyTorch")
        return
    trials = [Trial(*setting) for setting in itertools.product(models, request.precisions, request.batches)]
    export_failures = export_missing([trial.file for trial in trials], deadline.share(0.3))
    trials = [trial for trial in trials if trial.file.path.exists()]

    def draft() -> Section:
        save_trials(request, part, trials)
        figures = {f"{part} {name}": figure for name, figure in score(trials, usual).items()}
        return Section.of_lines([*_format(trials), *export_failures], figures)

    eager_outputs = _run_eagerly(trials, request, deadline.share(0.35))
    yield draft()

    races = [_line_up(trial, eager_outputs, request) for trial in trials]
    raced = [trial for trial, race in zip(trials, races, strict=True) if race]
    results = race_in_waves(list(filter(None, races)), request.jobs, deadline.moment)
    for trial, entries in zip(raced, results, strict=True):
        trial.note_race("compiled", entries)
        yield draft()
    yield draft()


def _run_eagerly(trials: Sequence[Trial], request: Request, deadline: Deadline) -> dict[_Setting, Outputs]:
    """It goes first and alone, because its float32 outputs are the reference, even of a race in float16 only."""
    by_setting = {(trial.model, trial.precision, trial.batch): trial for trial in trials}
    for trial in trials:
        by_setting.setdefault((trial.model, "float32", trial.batch), Trial(trial.model, "float32", trial.batch))
    races = [[Entrant("torch", trial.make_job(request.device))] for trial in by_setting.values()]
    outputs = {}
    for setting, [entry] in zip(by_setting, race_in_waves(races, request.jobs, deadline.moment), strict=True):
        by_setting[setting].note("eager", entry)
        outputs[setting] = entry.outputs
    return outputs


def _line_up(trial: Trial, eager_outputs: dict[_Setting, Outputs], request: Request) -> list[Entrant]:
    expected = eager_outputs[trial.model, "float32", trial.batch]
    eager = eager_outputs[trial.model, trial.precision, trial.batch]
    if not expected or not eager:
        trial.failures[OURS] = "PyTorch gave no result to check against"
        return []
    tolerance = max(FLOAT32_TOLERANCE, _ERROR_ALLOWANCE * max(map(relative_l2, eager, expected)))
    job = trial.make_job(request.device)
    return [Entrant(request.engine, job, expected, tolerance), Entrant("torch/compiled", job, expected)]


def score(trials: Sequence[Trial], recipes: Sequence[Recipe]) -> dict[str, float]:
    """The figures of a set of models. One that would lack a case is left out, since that might be the slowest."""
    speed_ups = {(trial.model, trial.precision, trial.batch): trial.speed_up for trial in trials if trial.speed_up}
    models = [recipe.name for recipe in recipes]
    groups = {"worst": list(itertools.product(models, PRECISIONS, BATCHES))}
    for precision in PRECISIONS:
        groups[precision] = list(itertools.product(models, [precision], BATCHES))
        for batch in BATCHES:
            groups[f"{precision} {batch}"] = [(model, precision, batch) for model in models]
            groups[f"{precision} {batch} transformers"] = [(model, precision, batch) for model in _TRANSFORMERS]

    figures = {}
    for name, settings in groups.items():
        if all(setting in speed_ups for setting in settings):
            ratios = [speed_ups[setting] for setting in settings]
            figures[name] = min(ratios) if name == "worst" else statistics.geometric_mean(ratios)
    return figures


def _over_eager(trial: Trial) -> float | None:
    is_timed = {OURS, "eager"} <= trial.milliseconds.keys()
    return trial.milliseconds["eager"] / trial.milliseconds[OURS] if is_timed else None


def _format(trials: Sequence[Trial]) -> list[str]:
    rows: list[Sequence[str]] = [_HEADINGS]
    for trial in trials:
        times = [format_figure(trial.milliseconds.get(each), ".3f") for each in (OURS, "eager", "compiled")]
        ratios = [format_figure(each, ".2f") for each in (_over_eager(trial), trial.speed_up)]
        rows.append(
            [trial.model, trial.precision, str(trial.batch), format_figure(trial.error, ".0e"), *times, *ratios]
        )
    lines = [*align(rows), "", "The last two columns are PyTorch's time over ours, so above 1 we are faster."]

    for precision in dict.fromkeys(trial.precision for trial in trials):
        own = [trial for trial in trials if trial.precision == precision]
        for form, found in (("eager", map(_over_eager, own)), ("compiled", (trial.speed_up for trial in own))):
            if known := list(filter(None, found)):
                mean = statistics.geometric_mean(known)
                lines.append(
                    f"{precision} against {form}: geometric mean {mean:.2f}, of {len(known)} of {len(own)} cases"
                )
    return [*lines, *(line for trial in trials for line in trial.format_failures())]
