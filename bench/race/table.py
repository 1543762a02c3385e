"""The results as text, for people."""

import math
from collections.abc import Sequence

from bench.race.machine import Machine
from bench.race.paired_ratios import CONFIDENCE, Ratio
from bench.race.standings import Figures, SetScore, Standing, score_sets

_ENGINE_HEADINGS = ("engine", "median ms", "p99 ms", "first result ms", "peak MB", "of limit", "error", "runs")

# Sharing cores hurts some thread pools far more than others, so pairing does not cancel it.
_BUSY_QUEUED_SHARE = 0.05


def format_machine(machine: Machine) -> str:
    heading = f"{machine.cpu}, {_count(machine.threads, 'thread')}"
    if machine.limits is None:
        return f"{heading}\nLimits: not measured"
    arithmetic = f"{machine.limits.float32_flops / 1e9:.0f} GFLOP/s in float32 ({machine.limits.instruction_set})"
    if machine.limits.int8_operations:
        arithmetic += f", {machine.limits.int8_operations / 1e9:.0f} GOP/s in int8"
    return f"{heading}\nLimits: {arithmetic}, {machine.limits.read_bytes_per_second / 1e9:.0f} GB/s of reads"


def format_standing(standing: Standing) -> str:
    heading = standing.case.label
    if standing.floor is not None:
        heading += f" (floor {_milliseconds(standing.floor.seconds)} ms, {standing.floor.bound_by})"

    lines = []
    if standing.figures:
        lines += align([_ENGINE_HEADINGS, *(_engine_row(*engine) for engine in standing.figures.items())])
    lines += [f"{label} FAILED: {reason}" for label, reason in standing.failures.items()]
    for peer, ratio in standing.ratios.items():
        lines.append(f"{standing.subject} against {peer}: {_format_ratio(ratio)}, {_count(ratio.pairs, 'round')}")
    for label, figures in standing.figures.items():
        if figures.queued_share > _BUSY_QUEUED_SHARE:
            lines.append(f"warning: {label} waited for a core {figures.queued_share:.0%} of the time")
    return "\n  ".join([heading, *lines])


def format_summary(standings: Sequence[Standing]) -> str:
    subject = standings[0].subject
    rows = [("model", "fastest peer", "ratio", f"{CONFIDENCE:.0%} interval", "verdict")]
    for standing in standings:
        peer = standing.fastest_peer
        if peer is None:
            rows.append((standing.case.label, "-", "-", "-", "FAILED" if subject in standing.failures else "-"))
        else:
            ratio = standing.ratios[peer]
            rows.append((standing.case.label, peer, f"{ratio.median:.2f}", format_interval(ratio), ratio.verdict.value))

    heading = f"Summary: a ratio is the peer's time over that of {subject}, so above 1 {subject} is faster"
    scores = [_format_score(name, score) for name, score in score_sets(standings).items()]
    return "\n  ".join([heading, *align(rows), *scores])


def _engine_row(label: str, figures: Figures) -> tuple[str, ...]:
    return (
        f"{label} {figures.version}",
        _milliseconds(figures.median_seconds),
        _milliseconds(figures.p99_seconds),
        _milliseconds(figures.first_result_seconds),
        f"{figures.peak_bytes / 1e6:.1f}",
        "-" if figures.share_of_limit is None else f"{figures.share_of_limit:.0%}",
        f"{figures.relative_error:.0e}",
        str(figures.runs),
    )


def _format_ratio(ratio: Ratio) -> str:
    return f"{ratio.median:.2f} ({format_interval(ratio)}), {ratio.verdict.value}"


def format_interval(ratio: Ratio) -> str:
    return "too few rounds" if ratio.interval is None else f"{ratio.interval[0]:.2f} to {ratio.interval[1]:.2f}"


def _format_score(set_name: str, score: SetScore) -> str:
    heading = f"Geometric mean of {_count(score.cases, f'{set_name} case')}"
    if score.against_fastest_peer is None:
        return f"{heading}: none, as a case has no ratio"
    means = [f"{score.against_fastest_peer:.2f} against the fastest peer"]
    means += [f"{mean:.2f} against {peer}" for peer, mean in score.against.items()]
    return f"{heading}: {', '.join(means)}"


def _milliseconds(seconds: float) -> str:
    """At least three significant digits, and never an exponent."""
    milliseconds = seconds * 1e3
    decimals = max(0, 2 - math.floor(math.log10(milliseconds))) if milliseconds > 0 else 0
    return f"{milliseconds:.{decimals}f}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def align(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    first_width, *widths = (max(len(cell) for cell in column) for column in zip(*rows, strict=True))
    lines = []
    for first, *cells in rows:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join([first.ljust(first_width), *padded]))
    return lines
