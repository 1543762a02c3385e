"""The results as JSON, for programs. docs/benchmarks.md lists the fields."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bench.race.machine import Machine
from bench.race.paired_ratios import CONFIDENCE, TIE_MARGIN
from bench.race.standings import Standing, score_sets

# Raised when a field is removed or changes its meaning.
FORMAT_VERSION = 1


def format_json(machine: Machine, standings: Sequence[Standing]) -> str:
    report = {
        "version": FORMAT_VERSION,
        "machine": asdict(machine),
        "confidence": CONFIDENCE,
        "tie_margin": TIE_MARGIN,
        "cases": [_case(standing) for standing in standings],
        "sets": {name: asdict(score) for name, score in score_sets(standings).items()},
    }
    return json.dumps(report, indent=2, allow_nan=False) + "\n"


def _case(standing: Standing) -> dict[str, Any]:
    case = standing.case
    return {
        "model": case.recipe.name,
        "set": case.set_name,
        "batch": case.size.batch,
        "sequence": case.size.sequence if case.has_tokens else None,
        "workload": asdict(standing.workload),
        "floor": asdict(standing.floor) if standing.floor else None,
        "subject": standing.subject,
        "engines": {label: asdict(figures) for label, figures in standing.figures.items()},
        "failures": standing.failures,
        "ratios": {peer: {**asdict(ratio), "verdict": ratio.verdict.value} for peer, ratio in standing.ratios.items()},
        "fastest_peer": standing.fastest_peer,
    }
