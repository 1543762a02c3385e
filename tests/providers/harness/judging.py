"""Gives each case of a batch a verdict, for each provider."""

import enum
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import onnx

from tests.providers.harness.case import MODEL_FILE, Case
from tests.providers.harness.closeness import find_difference
from tests.providers.harness.recording import OutOfTimeError, Recorder, Recording, Usage


class Outcome(str, enum.Enum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"
    UNREACHED = "unreached"  # Time ran out first.


@dataclass(frozen=True)
class Verdict:
    case: str
    outcome: Outcome
    reason: str = ""
    usage: Usage = field(default_factory=Usage)
    left_to_cpu: Sequence[str] = ()  # The operator of each such node.


class Batch:
    """Cases that share processes, and the work folder in which they do."""

    def __init__(self, cases: Sequence[Case], folder: Path, most_operations: float = math.inf) -> None:
        self._most_operations = most_operations
        self._cases = cases
        self._folder = folder

    def judge(self, reference: Recorder, providers: Mapping[str, Recorder]) -> dict[str, list[Verdict]]:
        settled: dict[str, Verdict] = {}
        by_provider: dict[str, dict[str, Verdict]] = {provider: {} for provider in providers}
        try:
            reference.supervisor.check_deadline()
            self._run_reference(reference, settled)
            runnable = [case for case in self._cases if case.name not in settled]
            for provider, recorder in providers.items():
                self._run_provider(provider, recorder, runnable, by_provider[provider])
        except OutOfTimeError:
            pass
        unreached = {case.name: Verdict(case.name, Outcome.UNREACHED) for case in self._cases}
        return {provider: list((unreached | settled | own).values()) for provider, own in by_provider.items()}

    def _run_reference(self, reference: Recorder, settled: dict[str, Verdict]) -> None:
        """Settles the cases for which there is nothing to compare with."""
        for case in self._cases:
            try:
                self._source(case).mkdir(parents=True)
                case.write(self._source(case))
            except Exception as error:  # An exporter can raise anything.
                settled[case.name] = Verdict(case.name, Outcome.FAILED, f"the case could not be made: {error!r}")
        written = [case for case in self._cases if case.name not in settled]
        reference.record([self._source(case) for case in written], self._folder / "reference")
        for case in written:
            if fault := self._find_fault_of_reference(case):
                outcome = Outcome.SKIPPED if case.bad_data_sets is None else Outcome.FAILED
                settled[case.name] = Verdict(case.name, outcome, f"on the reference, {fault}")
            elif self._recording(case, "reference").usage("cpu").all_operations > self._most_operations:
                settled[case.name] = Verdict(case.name, Outcome.SKIPPED, "it has too much arithmetic")

    def _run_provider(
        self, provider: str, recorder: Recorder, cases: Sequence[Case], verdicts: dict[str, Verdict]
    ) -> None:
        while cases:
            bad_endings = recorder.record([self._source(case) for case in cases], self._folder / provider)
            for name, ending in bad_endings.items():
                label = f"the process that ended with {name}"
                verdicts[label] = Verdict(label, Outcome.FAILED, ending)
            verdicts.update({case.name: self._judge_case(case, provider) for case in cases})
            # A bad access spoils a GPU for the rest of its process, so only the first error is surely a case's own.
            cases = [case for case in cases if self._find_error(case, self._recording(case, provider))][1:]

    def _judge_case(self, case: Case, provider: str) -> Verdict:
        recording = self._recording(case, provider)
        usage = recording.usage(provider)
        verdict = Verdict(case.name, Outcome.PASSED, "", usage, recording.operators_left_by(provider))
        fault = self._find_error(case, recording) or self._find_wrong_output(case, recording)
        if fault is None and usage.share < case.required_share:
            fault = f"{provider} did {usage.share:.0%} of the arithmetic, and must do {case.required_share:.0%}"
        return verdict if fault is None else replace(verdict, outcome=Outcome.FAILED, reason=fault)

    def _find_fault_of_reference(self, case: Case) -> str | None:
        reference = self._recording(case, "reference")
        return self._find_error(case, reference) or self._find_accepted_bad_value(case, reference)

    def _find_error(self, case: Case, recording: Recording) -> str | None:
        errors = (f"run {index}: {error}" for index in self._good_data_sets(case) if (error := recording.error(index)))
        return recording.failure or next(errors, None)

    def _find_accepted_bad_value(self, case: Case, recording: Recording) -> str | None:
        accepted = [index for index in sorted(case.bad_data_sets or ()) if recording.error(index) is None]
        return f"run {accepted[0]} has a bad value, but gave no error" if accepted else None

    def _find_wrong_output(self, case: Case, recording: Recording) -> str | None:
        reference = self._recording(case, "reference")
        declared = onnx.load(self._source(case) / MODEL_FILE, load_external_data=False).graph.output
        for index in self._good_data_sets(case):
            actual, expected = recording.outputs(index), reference.outputs(index)
            if not len(actual) == len(expected) == len(declared):
                return f"run {index}: expected {len(declared)} outputs, got {len(actual)}"
            for output, ours, theirs in zip(declared, actual, expected, strict=True):
                if difference := find_difference(ours, theirs, output.type, case.precision, case.slack):
                    return f"run {index}, output '{output.name}': {difference}"
        return self._find_accepted_bad_value(case, recording)

    def _good_data_sets(self, case: Case) -> list[int]:
        count = len(list(self._source(case).glob("test_data_set_*")))
        return [index for index in range(count) if index not in (case.bad_data_sets or ())]

    def _source(self, case: Case) -> Path:
        return self._folder / "cases" / case.name

    def _recording(self, case: Case, runner: str) -> Recording:
        return Recording(self._folder / runner / case.name)
