"""A model at one precision and batch, and what a race found out about it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from bench.gpu_bundle.exporting import ModelFile
from bench.gpu_bundle.machine import count_cores
from bench.gpu_bundle.parts import Request
from bench.models.half_precision import float16_feeds
from bench.models.recipe import Export
from bench.race.cases import make_cases
from bench.race.job import Job
from bench.race.measurements import Measurements
from bench.race.paired_ratios import paired_ratio

OURS = "ours"

_FAILURE_WIDTH = 600


@dataclass
class Trial:
    model: str
    precision: str = "float32"
    batch: int = 1
    error: float | None = None  # Ours.
    milliseconds: dict[str, float] = field(default_factory=dict)  # These two are by contestant.
    failures: dict[str, str] = field(default_factory=dict)
    speed_up: float | None = None  # The rival's time over ours, from paired rounds.

    def __str__(self) -> str:
        return f"{self.model}, {self.precision}, batch {self.batch}"

    @property
    def file(self) -> ModelFile:
        return ModelFile(self.model, self.precision)

    @property
    def is_wrong(self) -> bool:
        return self.failures.get(OURS, "").startswith("wrong output")

    def make_job(self, device: str = "cpu") -> Job:
        recipe = self.file.recipe
        size = make_cases([recipe], self.batch)[-1].size
        # Both precisions get numbers that float16 holds, so the float32 result is the exact one for both.
        narrow = float16_feeds(recipe.inputs.make(size))
        feeds = {name: each.astype(self.precision) if each.dtype.kind == "f" else each for name, each in narrow.items()}
        source = recipe.source if isinstance(recipe.source, Export) else None
        return Job(self.file.path, feeds, count_cores(), source=source, device=device, precision=self.precision)

    def note(self, contestant: str, entry: Measurements) -> None:
        if entry.failure is None:
            self.milliseconds[contestant] = entry.median_seconds * 1e3
        else:
            self.failures[contestant] = " ".join(entry.failure.split())[:_FAILURE_WIDTH]

    def note_race(self, rival: str, entries: Sequence[Measurements]) -> None:
        ours, theirs = entries
        self.note(OURS, ours)
        self.note(rival, theirs)
        if ours.failure is None:
            self.error = ours.error
            if theirs.failure is None:
                self.speed_up = paired_ratio(theirs.round_times, ours.round_times).median

    def format_failures(self) -> list[str]:
        lines = []
        for reason in dict.fromkeys(self.failures.values()):
            contestants = ", ".join(name for name, cause in self.failures.items() if cause == reason)
            lines.append(f"FAIL {self} ({contestants}): {reason}")
        return lines


def format_figure(figure: float | None, style: str) -> str:
    return "-" if figure is None else format(figure, style)


def save_trials(request: Request, part: str, trials: Sequence[Trial]) -> None:
    (request.results / f"{part}.json").write_text(json.dumps(trials, default=asdict))


def load_trials(request: Request, part: str) -> list[Trial]:
    path = request.results / f"{part}.json"
    return [Trial(**fields) for fields in json.loads(path.read_text())] if path.exists() else []
