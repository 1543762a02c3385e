"""The report, which gathers the sections of every command on one bundle and provider."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from bench.gpu_bundle.goals import GOALS, format_goals
from bench.gpu_bundle.parts import Request, Section, revision

_LISTED_FAILURES = 4
_FAILURE_WIDTH = 200


class Report:
    """A part that runs again replaces its section."""

    def __init__(self, request: Request, path: Path, machine: str, order: Sequence[str]) -> None:
        self._title = f"# Sardonyx on {request.provider}: {revision()}"
        self._path = path
        self._machine = machine
        self._order = order
        self._store = request.results / "sections.json"
        stored = json.loads(self._store.read_text()) if self._store.exists() else {}
        self.sections = {name: Section(**fields) for name, fields in stored.items()}

    def add(self, name: str, section: Section) -> None:
        self.sections[name] = section
        partial = self._store.with_suffix(".partial")
        partial.write_text(json.dumps(self.sections, default=asdict))
        partial.replace(self._store)
        sections = [self.format_section(each) for each in self._order if each in self.sections]
        self._path.write_text("\n\n".join([self.format_heading(), self.format_summary(), *sections]) + "\n")

    def format_heading(self) -> str:
        return f"{self._title}\n\n```\n{self._machine}\n```"

    def format_section(self, name: str) -> str:
        section = self.sections[name]
        return f"## {name}: {section.outcome}, in {section.seconds:.0f} s\n\n```\n{section.text}\n```"

    def format_summary(self) -> str:
        lines = ["## Summary", ""]
        for name in self._order:
            if section := self.sections.get(name):
                lines += [f"- {name}: {section.outcome}", *_format_failures(section.failures)]
        if missing := [name for name in self._order if name not in self.sections]:
            lines.append(f"- not run: {', '.join(missing)}")
        figures = {name: figure for section in self.sections.values() for name, figure in section.figures.items()}
        if figures.keys() & GOALS.keys():
            lines += ["", format_goals(figures)]
        return "\n".join(lines)


def _format_failures(failures: Sequence[str]) -> list[str]:
    lines = [f"  - {failure[:_FAILURE_WIDTH]}" for failure in failures[:_LISTED_FAILURES]]
    if len(failures) > _LISTED_FAILURES:
        lines.append(f"  - and {len(failures) - _LISTED_FAILURES} more")
    return lines
