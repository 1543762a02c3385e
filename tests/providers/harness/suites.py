"""Runs the chosen suites on the chosen providers."""

import argparse
import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.providers.harness.case import MODEL_FILE, Case
from tests.providers.harness.command_line import QUICK_STRIDE, parse_options
from tests.providers.harness.conformance import conformance_cases
from tests.providers.harness.judging import Batch, Outcome, Verdict
from tests.providers.harness.models import model_cases
from tests.providers.harness.operators import operator_cases
from tests.providers.harness.operators.networks import smallest_network
from tests.providers.harness.recording import OutOfTimeError, Recorder, Supervisor
from tests.providers.harness.report import Report

_LARGEST_BATCH = 100
_ENVIRONMENT_CYCLES = 1000
_NEEDED_BYTES = 2 * 10**9

# A fixed count splits the work alike on every machine.
_THREADS = ("--threads", "2")

# Unoptimised, so that the reference shares no fusion with the provider, and `cpu` itself can be put to the test.
_REFERENCE_FLAGS = ("--optimization-level", "disabled", *_THREADS)


def main(arguments: list[str] | None = None) -> int:
    """Returns 0 if every case passed or was skipped, and every provider that was named could start."""
    options = parse_options(arguments)
    supervisor = Supervisor(options.patience, time.monotonic() + options.seconds)
    report = Report(options.json)
    providers = _find_providers(options, report)

    with tempfile.TemporaryDirectory(prefix="sardonyx-providers-", dir=_folder_in_memory()) as temporary:
        harness = _Harness(options, providers, supervisor, options.keep or Path(temporary))
        for suite in options.suites if providers else ():
            for provider, verdicts in harness.run(suite).items():
                if verdicts:
                    report.add(provider, suite, verdicts)

    if providers and not report.verdicts:
        print(f"no case has {options.pattern!r} in its name")
    is_provider_missing = options.providers and report.unavailable
    return int(bool(is_provider_missing or not report.verdicts or report.count(Outcome.FAILED, Outcome.UNREACHED)))


def _folder_in_memory() -> Path | None:
    """`onnx_run` waits for each of its thousands of files to reach the disk, if there is one."""
    folder = Path("/dev/shm")
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > _NEEDED_BYTES else None


def _find_providers(options: argparse.Namespace, report: Report) -> dict[str, str]:
    """Maps the name of each provider that can start to its argument for `--provider`."""
    listing = json.loads(subprocess.check_output([options.programs / "onnx_run", "providers", "--json"]))
    reasons = {entry["name"]: entry["reason"] for entry in listing["providers"]}
    providers = {}
    for argument in options.providers or reasons:
        name = argument.partition(":")[0]
        if reason := reasons.get(name, f"the providers are {', '.join(reasons)}"):
            report.add_unavailable(name, reason, is_failure=bool(options.providers))
        else:
            providers[name] = argument
    return providers


class _Harness:
    def __init__(
        self, options: argparse.Namespace, providers: dict[str, str], supervisor: Supervisor, folder: Path
    ) -> None:
        self._options = options
        self._providers = providers
        self._supervisor = supervisor
        self._folder = folder

    def run(self, suite: str) -> dict[str, list[Verdict]]:
        match suite:
            case "operators":
                return self._compare(suite, operator_cases(), _LARGEST_BATCH)
            case "models":
                return self._compare(suite, model_cases(self._options.recipes), largest_batch=1)
            case "conformance":
                stride = QUICK_STRIDE if self._options.quick else 1
                return self._compare(suite, conformance_cases()[::stride], _LARGEST_BATCH)
            case _:
                return self._cycle_environments(self._folder / suite)

    def _compare(self, suite: str, cases: Sequence[Case], largest_batch: int) -> dict[str, list[Verdict]]:
        options = self._options
        onnx_run = options.programs / "onnx_run"
        reference = Recorder([onnx_run], _REFERENCE_FLAGS, self._supervisor)
        threads = () if "--threads" in options.flags else _THREADS
        recorders = {
            name: Recorder(
                [*options.wrapper, onnx_run], ["--provider", argument, *threads, *options.flags], self._supervisor
            )
            for name, argument in self._providers.items()
        }

        cases = [case for case in cases if options.pattern in case.name]
        size = max(1, min(largest_batch, math.ceil(len(cases) / options.jobs)))

        def judge_batch(start: int) -> dict[str, list[Verdict]]:
            folder = self._folder / f"{suite}_{start}"
            verdicts = Batch(cases[start : start + size], folder, options.most_operations).judge(reference, recorders)
            if not options.keep:
                shutil.rmtree(folder, ignore_errors=True)
            return verdicts

        with ThreadPoolExecutor(options.jobs) as pool:
            batches = list(pool.map(judge_batch, range(0, len(cases), size)))
        return {name: [verdict for batch in batches for verdict in batch[name]] for name in recorders}

    def _cycle_environments(self, folder: Path) -> dict[str, list[Verdict]]:
        case = f"{_ENVIRONMENT_CYCLES}_environments"
        if self._options.pattern not in case:
            return {}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MODEL_FILE).write_bytes(smallest_network())

        def judge(argument: str) -> list[Verdict]:
            name, _, settings = argument.partition(":")
            program = [*self._options.wrapper, self._options.programs / "environment_cycles"]
            command = [
                *program,
                folder / MODEL_FILE,
                str(_ENVIRONMENT_CYCLES),
                name,
                *filter(None, settings.split(",")),
            ]
            try:
                ending = self._supervisor.run(command)
            except OutOfTimeError:
                return [Verdict(case, Outcome.UNREACHED)]
            return [Verdict(case, Outcome.FAILED, ending) if ending else Verdict(case, Outcome.PASSED)]

        with ThreadPoolExecutor(self._options.jobs) as pool:
            return dict(zip(self._providers, pool.map(judge, self._providers.values()), strict=True))
