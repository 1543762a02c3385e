"""What every part of the bundle is given, and what it gives back."""

import contextlib
import hashlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.models import catalogue
from bench.models.recipe import Recipe
from bench.race.waves import OUT_OF_TIME

BUNDLE = Path(__file__).parents[3]
ONNX_RUN = BUNDLE / "bin" / "onnx_run"

PRECISIONS = ("float32", "float16")
BATCHES = (1, 32)

_QUOTED_LINES, _QUOTED_WIDTH = 8, 400


@dataclass(frozen=True)
class Request:
    provider: str  # As `onnx_run --provider` takes it.
    work: Path
    jobs: int = 1
    models: Sequence[Recipe] = ()
    is_small: bool = False
    precisions: Sequence[str] = PRECISIONS
    batches: Sequence[int] = BATCHES
    pattern: str = ""
    tests: Sequence[str] = ()

    @property
    def device(self) -> str:
        return "cuda" if self.provider.partition(":")[0] == "cuda" else "cpu"

    @property
    def engine(self) -> str:
        return f"sardonyx/{self.provider}"

    @property
    def results(self) -> Path:
        """A folder in common with the other commands on this bundle and provider."""
        return self.work / "results" / hashlib.sha256(f"{revision()} {self.provider}".encode()).hexdigest()[:8]

    def choose_models(self, usual: Iterable[Recipe], small: Iterable[str] = ()) -> list[Recipe]:
        return list(self.models or (catalogue.select([], small) if self.is_small else usual))


@dataclass(frozen=True)
class Section:
    outcome: str  # passed, FAILED, skipped or unfinished
    text: str  # A line that starts with FAIL is repeated in the summary.
    figures: Mapping[str, float] = field(default_factory=dict)  # By their names in `goals`.
    seconds: float = 0

    @staticmethod
    def of_lines(lines: Iterable[str], figures: Mapping[str, float] | None = None) -> "Section":
        """It has failed if a line says so."""
        section = Section("passed", "\n".join(lines), figures or {})
        return Section("FAILED", section.text, section.figures) if section.failures else section

    @property
    def failures(self) -> list[str]:
        return [line.strip() for line in self.text.splitlines() if line.lstrip().startswith("FAIL ")]


@dataclass(frozen=True)
class Deadline:
    moment: float  # On the monotonic clock.

    @property
    def seconds_left(self) -> float:
        return max(0, self.moment - time.monotonic())

    def share(self, fraction: float) -> "Deadline":
        """An earlier one, after that much of the time that is left."""
        return Deadline(time.monotonic() + fraction * self.seconds_left)


class ProgramError(Exception):
    """A program failed, crashed or ran out of time."""

    def __init__(self, ending: str, output: str = "") -> None:
        # The last line comes first, because that is where Python puts the cause.
        *before, last = [line[:_QUOTED_WIDTH] for line in output.strip().splitlines()[-_QUOTED_LINES:]] or [""]
        super().__init__("\n      ".join([f"{ending}: {last}" if last else ending, *before]))
        self.ending = ending
        self.output = output


def run_program(command: Sequence[str | Path], deadline: Deadline, environment: Mapping[str, str] | None = None) -> str:
    """Returns its standard output, and raises `ProgramError` unless it succeeds in time."""
    if not deadline.seconds_left:
        raise ProgramError(OUT_OF_TIME)
    # Files, since a pipe would stay open for as long as any of the program's children lives.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        process = subprocess.Popen(command, stdout=output, stderr=log, env=environment, start_new_session=True)
        try:
            status = process.wait(deadline.seconds_left)
            ending = f"exited with status {status}" if status >= 0 else f"crashed with {signal.Signals(-status).name}"
        except subprocess.TimeoutExpired:
            ending = OUT_OF_TIME
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        log.seek(0)
        if process.returncode != 0:
            raise ProgramError(ending, output.read() + log.read())
        return output.read()


def python_module(module: str, *arguments: str | Path) -> list[str | Path]:
    """The command that runs it. The working folder is kept off the path, since it may be a checkout."""
    return [sys.executable, "-P", "-m", module, *arguments]


def revision() -> str:
    """The commit, and when it was packed."""
    path = BUNDLE / "REVISION"
    return path.read_text().strip() if path.is_file() else "unknown"
