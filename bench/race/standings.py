"""Reduces a race's measurements to the figures that are reported."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from bench.race.cases import Case
from bench.race.machine import Floor
from bench.race.measurements import Measurements
from bench.race.paired_ratios import Ratio, paired_ratio
from bench.race.workload import Workload


@dataclass(frozen=True)
class Figures:
    """One engine on one case. The figures that are taken once a heat are medians over the heats."""

    version: str
    runs: int
    median_seconds: float
    p99_seconds: float
    first_result_seconds: float
    peak_bytes: int
    import_bytes: int
    relative_error: float
    share_of_limit: float | None
    queued_share: float


@dataclass(frozen=True)
class Standing:
    """The result of one case. Engines are keyed by label, and each has either figures or a failure."""

    case: Case
    workload: Workload
    floor: Floor | None
    subject: str
    figures: dict[str, Figures]
    failures: dict[str, str]
    ratios: dict[str, Ratio]  # Each peer's time over the subject's.

    @property
    def fastest_peer(self) -> str | None:
        # Chosen once for the case: the better of two noisy times in each round would flatter the peers.
        return min(self.ratios, key=lambda peer: self.ratios[peer].median, default=None)


@dataclass(frozen=True)
class SetScore:
    """Geometric means of a set's ratios. A mean exists only if every case of the set has that ratio."""

    cases: int
    against_fastest_peer: float | None
    against: dict[str, float]


def make_standing(case: Case, workload: Workload, floor: Floor | None, entries: Sequence[Measurements]) -> Standing:
    subject, *peers = entries
    failures = {entry.label: entry.failure for entry in entries if entry.failure is not None}
    figures = {entry.label: _figures(entry, floor) for entry in entries if entry.label not in failures}
    ratios = {}
    if subject.label in figures:
        finishers = [peer for peer in peers if peer.label in figures]
        ratios = {peer.label: paired_ratio(peer.round_times, subject.round_times) for peer in finishers}
    return Standing(case, workload, floor, subject.label, figures, failures, ratios)


def score_sets(standings: Iterable[Standing]) -> dict[str, SetScore]:
    by_set = defaultdict(list)
    for standing in standings:
        by_set[standing.case.set_name].append(standing)
    return {name: _score(members) for name, members in by_set.items()}


def _figures(entry: Measurements, floor: Floor | None) -> Figures:
    median = entry.median_seconds
    return Figures(
        version=entry.version,
        runs=len(entry.latencies),
        median_seconds=median,
        p99_seconds=float(np.quantile(entry.latencies, 0.99, method="inverted_cdf")),
        first_result_seconds=statistics.median(entry.first_result_times),
        peak_bytes=statistics.median_high(entry.peak_bytes),
        import_bytes=statistics.median_high(entry.import_bytes),
        relative_error=entry.error,
        share_of_limit=floor.seconds / median if floor else None,
        queued_share=statistics.fmean(entry.queued_shares),
    )


def _score(standings: Sequence[Standing]) -> SetScore:
    against = {}
    for peer in standings[0].ratios:
        if all(peer in standing.ratios for standing in standings):
            against[peer] = statistics.geometric_mean(standing.ratios[peer].median for standing in standings)

    hardest = [standing.ratios[standing.fastest_peer].median for standing in standings if standing.fastest_peer]
    against_fastest_peer = statistics.geometric_mean(hardest) if len(hardest) == len(standings) else None
    return SetScore(len(standings), against_fastest_peer, against)
