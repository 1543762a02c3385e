"""Names the nodes behind the races' wrong answers and worst times."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bench.gpu_bundle.exporting import export_missing
from bench.gpu_bundle.parts import ONNX_RUN, Deadline, ProgramError, Request, Section, run_program
from bench.gpu_bundle.trials import Trial, format_figure, load_trials
from bench.models import catalogue
from bench.race.table import align

# How many models are profiled, from each part's results.
_WORST_MODELS = {"race": 4, "untuned": 3, "int8": 2}
_LISTED_OPERATORS = 7
_LISTED_NODES = 5

# Wide, so that `diff` finds a fault and not the first rounding.
_DIFF_TOLERANCES = {"float32": 2e-3, "float16": 5e-2}


def run_profiles(request: Request, deadline: Deadline) -> Iterator[Section]:
    raced = {part: load_trials(request, part) for part in _WORST_MODELS}
    if request.models or not any(raced.values()):
        models = request.choose_models(catalogue.FLOAT, ["mlp"])
        precisions = {each.name: "float32" if each in catalogue.INT8 else request.precisions[-1] for each in models}
        slow = [Trial(model, precision, request.batches[-1]) for model, precision in precisions.items()]
    else:
        slow = [trial for part, count in _WORST_MODELS.items() for trial in slowest_of_each_model(raced[part])[:count]]
    # A quantised model parts from any other engine at its first rounding, so `diff` says nothing of one.
    wrong = _first_of_each_model(trial for trial in [*raced["race"], *raced["untuned"]] if trial.is_wrong)
    wrong = [trial for trial in wrong if not request.models or catalogue.RECIPES[trial.model] in request.models]

    lines = export_missing([trial.file for trial in slow], deadline.share(0.6))
    tasks = [*((_find_parting, trial) for trial in wrong), *((_profile, trial) for trial in slow)]
    for explain, trial in tasks:
        try:
            lines += [*explain(trial, request, deadline.share(0.5)), ""]
        except ProgramError as error:
            lines.append(f"FAIL {trial}: {error}")
        yield Section.of_lines(lines)
    yield Section.of_lines(lines) if tasks else Section("skipped", "the races timed nothing; name a model")


def slowest_of_each_model(trials: Iterable[Trial]) -> list[Trial]:
    """The worst first. The other cases of a model mostly have the same slow kernels."""
    timed = [trial for trial in trials if trial.speed_up]
    return _first_of_each_model(sorted(timed, key=lambda trial: trial.speed_up or 0))


def _first_of_each_model(trials: Iterable[Trial]) -> list[Trial]:
    firsts: dict[str, Trial] = {}
    for trial in trials:
        firsts.setdefault(trial.model, trial)
    return list(firsts.values())


def _find_parting(trial: Trial, request: Request, deadline: Deadline) -> list[str]:
    tolerance = _DIFF_TOLERANCES[trial.precision]
    flags = [f"--rtol={tolerance}", f"--atol={tolerance}", "--against-provider=cpu"]
    try:
        verdict = _onnx_run("diff", trial, request, flags, deadline)
    except ProgramError as error:
        verdict = error.output or error.ending
    return [f"{trial} was wrong in the race. Against cpu:", verdict.strip()]


def _profile(trial: Trial, request: Request, deadline: Deadline) -> list[str]:
    profile = json.loads(_onnx_run("profile", trial, request, ["--json"], deadline))
    total = sum(cost["ms"] for cost in profile["operators"])

    def describe(cost: Mapping[str, Any]) -> list[str]:
        limit = format_figure(cost["share_of_limit"], ".0%")
        return [cost["op"], cost["provider"], str(cost["calls"]), f"{cost['ms'] * 1e3:.0f}", limit]

    heading = f"{trial}: {total:.3f} ms in nodes"
    if trial.speed_up:
        heading += f", and a ratio of {trial.speed_up:.2f} in the race"
    rows = [["operator", "provider", "calls", "us", "of the limit"]]
    rows += map(describe, profile["operators"][:_LISTED_OPERATORS])
    nodes = [
        f"{node['ms'] * 1e3:.0f} us: {node['op']} {node['shapes']} ({node['node']})"
        for node in profile["nodes"][:_LISTED_NODES]
    ]
    return [heading, *(f"  {line}" for line in [*align(rows), *nodes])]


def _onnx_run(verb: str, trial: Trial, request: Request, flags: Sequence[str], deadline: Deadline) -> str:
    inputs = []
    for name, array in trial.make_job().feeds.items():
        np.save(request.results / f"{name}.npy", array)
        inputs.append(f"--input={name}={request.results / name}.npy")
    return run_program([ONNX_RUN, verb, trial.file.path, f"--provider={request.provider}", *inputs, *flags], deadline)
