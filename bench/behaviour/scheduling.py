"""The rows that race execution modes against each other."""

from collections.abc import Sequence

from bench.behaviour.row import Row, Settings
from bench.models import cache, catalogue
from bench.models.reference import reference_session
from bench.race import heats
from bench.race.cases import DEFAULT_SETS, Case, make_cases
from bench.race.contestant import EngineError
from bench.race.job import Job
from bench.race.paired_ratios import Ratio, paired_ratio
from bench.race.table import format_interval

_CANDIDATES_PER_REQUEST = 32


def modes(settings: Settings) -> Row:
    ratios, details = [], []
    for case in make_cases(catalogue.select(DEFAULT_SETS, [])):
        auto, *others = _race(["sardonyx/auto", "sardonyx/sequential", "sardonyx/parallel"], case, settings)
        # The better mode is chosen once for the case, since the better of two noisy times in each round is biased.
        by_mode = {
            mode: paired_ratio(auto, times) for mode, times in zip(("sequential", "parallel"), others, strict=True)
        }
        better = max(by_mode, key=lambda mode: by_mode[mode].median)
        ratios.append(by_mode[better])
        details.append(f"{case.label}: {_describe(ratios[-1])} of the time of {better}")

    title = "Time of auto over that of the better other mode, on the worst model"
    return Row(title, max(ratio.median for ratio in ratios), None, details)


def branches(settings: Settings) -> Row:
    [case] = make_cases(catalogue.BRANCHED, batch=_CANDIDATES_PER_REQUEST)
    engines = ["sardonyx/auto", "sardonyx/sequential", "onnxruntime/parallel", "onnxruntime/sequential"]
    auto, sequential, their_parallel, their_sequential = _race(engines, case, settings)
    ours, theirs = paired_ratio(sequential, auto), paired_ratio(their_sequential, their_parallel)
    details = [
        f"{case.label}: auto is {_describe(ours)} times as fast as sequential",
        f"ONNX Runtime has no auto, and its parallel mode is {_describe(theirs)} times as fast",
    ]
    title = "Speed of auto over sequential, on a branched recommender"
    return Row(title, ours.median, theirs.median, details)


def _race(engines: Sequence[str], case: Case, settings: Settings) -> list[list[float]]:
    """Each engine's time in each round."""
    job = Job(cache.fetch(case.recipe), case.recipe.inputs.make(case.size), settings.threads)
    expected = reference_session(job.model).run(None, job.feeds)
    entries = heats.race(engines, job, expected, settings.seconds)
    for entry in entries:
        if entry.failure is not None:
            raise EngineError(f"{entry.label} failed on {case.label}: {entry.failure}")
    return [entry.round_times for entry in entries]


def _describe(ratio: Ratio) -> str:
    return f"{ratio.median:.2f} ({format_interval(ratio)})"
