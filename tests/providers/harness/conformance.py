"""The backend tests of the installed `onnx` package. Their inputs are used, and `cpu` gives the expected outputs."""

import functools
import re
from pathlib import Path

from tests.conformance.case_folders import SUITES, suite_folder
from tests.providers.harness.case import MODEL_FILE, Case, data_set_folder

# Two sessions need not draw the same numbers.
_RANDOM = re.compile(r"bernoulli|training_dropout|random|multinomial")

# Enough for a provider to run the plan, record it, and replay it.
_RUNS = 3


def conformance_cases() -> list[Case]:
    sources = {
        f"{suite}.{source.name.removeprefix('test_')}": source
        for suite in SUITES
        for source in suite_folder(suite).iterdir()
        if source.is_dir() and not _RANDOM.search(source.name)
    }
    return [Case(name, functools.partial(_link, sources[name]), bad_data_sets=None) for name in sorted(sources)]


def _link(source: Path, folder: Path) -> None:
    (folder / MODEL_FILE).symlink_to(source / MODEL_FILE)
    for index in range(_RUNS):
        data_set_folder(folder, index).symlink_to(data_set_folder(source, 0))
