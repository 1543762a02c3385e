"""Races the `cpu` provider on all of the machine's cores against the peers that are installed there."""

import importlib.util
import math
import statistics
from collections.abc import Iterator, Sequence

from bench.gpu_bundle.exporting import export_missing
from bench.gpu_bundle.machine import count_cores
from bench.gpu_bundle.parts import Deadline, Request, Section
from bench.gpu_bundle.trials import OURS, Trial, format_figure
from bench.models import catalogue
from bench.models.recipe import Quantization
from bench.models.reference import FLOAT32_TOLERANCE, quantized_tolerance, reference_session
from bench.race.runner import Entrant
from bench.race.table import align
from bench.race.waves import race_in_waves

_QUANTIZED = "resnet50_qdq"

# Beside the float set: networks that join or shuffle channels, whose small steps suffer most from many cores.
_FURTHER_MODELS = (_QUANTIZED, "densenet121", "shufflenet_v2", "detector")


def run_cores(request: Request, deadline: Deadline) -> Iterator[Section]:
    usual = [*catalogue.FLOAT, *catalogue.select([], _FURTHER_MODELS)]
    trials = [Trial(recipe.name) for recipe in request.choose_models(usual, ["mlp"])]
    failures = export_missing([trial.file for trial in trials], deadline.share(0.4))
    trials = [trial for trial in trials if trial.file.path.exists()]
    peers = [name for name in ("onnxruntime", "openvino") if importlib.util.find_spec(name)]

    races = [_line_up(trial, peers) for trial in trials]
    for trial, (ours, *theirs) in zip(trials, race_in_waves(races, 1, deadline.moment), strict=True):
        by_time = sorted(theirs, key=lambda entry: math.inf if entry.failure else entry.median_seconds)
        trial.note_race("peer", [ours, by_time[0]])
        yield Section.of_lines([*_format(trials, peers), *failures], _score(trials))
    yield Section.of_lines([*_format(trials, peers), *failures], _score(trials))


def _line_up(trial: Trial, peers: Sequence[str]) -> list[Entrant]:
    job = trial.make_job()
    expected = reference_session(trial.file.original.path).run(None, job.feeds)
    is_quantized = isinstance(trial.file.recipe.source, Quantization)
    tolerance = quantized_tolerance(job.model, job.feeds, expected) if is_quantized else FLOAT32_TOLERANCE
    return [Entrant("sardonyx", job, expected, tolerance), *(Entrant(peer, job, expected) for peer in peers)]


def _score(trials: Sequence[Trial]) -> dict[str, float]:
    ratios = {trial.model: trial.speed_up for trial in trials if trial.speed_up}
    figures = {"cores int8": ratios[_QUANTIZED]} if _QUANTIZED in ratios else {}
    if all(recipe.name in ratios for recipe in catalogue.FLOAT):
        of_floats = [ratios[recipe.name] for recipe in catalogue.FLOAT]
        figures |= {"cores float": statistics.geometric_mean(of_floats), "cores worst": min(of_floats)}
    return figures


def _format(trials: Sequence[Trial], peers: Sequence[str]) -> list[str]:
    rows = [("model", "ours ms", "peer ms", "ratio")]
    for trial in trials:
        ours, theirs = (format_figure(trial.milliseconds.get(each), ".3f") for each in (OURS, "peer"))
        rows.append((trial.model, ours, theirs, format_figure(trial.speed_up, ".2f")))
    method = f"On {count_cores()} threads. A ratio is the time of the faster of {' and '.join(peers)} over ours."
    return [*align(rows), "", method, *(line for trial in trials for line in trial.format_failures())]
