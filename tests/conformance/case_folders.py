"""The backend tests of the installed `onnx` package, as folders that `onnx_run test` reads.

The package computes its node cases in memory, which is slow, so they are written to the cache once for each release.
Running this module prints their folder.
"""

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import DATA_DIR, load_model_tests

SUITES = ("node", "simple")


def suite_folder(suite: str) -> Path:
    if suite != "node":
        return Path(DATA_DIR) / suite
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = cache_home / "sardonyx" / "node-cases" / f"{onnx.__version__}-{ml_dtypes.__version__}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as staging:
            for case in _node_cases():
                _write(case, Path(staging) / suite / case.name)
            (Path(staging) / suite).rename(folder)
    return folder


def case_folders() -> list[Path]:
    return sorted(case for suite in SUITES for case in suite_folder(suite).iterdir() if case.is_dir())


def _as_message(value: Any, declared: onnx.ValueInfoProto) -> Any:
    if isinstance(value, onnx.TensorProto):
        named = onnx.TensorProto.FromString(value.SerializeToString())
        named.name = declared.name
        return named
    match declared.type.WhichOneof("value"):
        case "sequence_type":
            return numpy_helper.from_list(value, declared.name)
        case "optional_type":
            return numpy_helper.from_optional(value, declared.name)
        case "map_type":
            return numpy_helper.from_dict(value, declared.name)
        case _:
            return numpy_helper.from_array(np.asarray(value), declared.name)


def _node_cases() -> list[TestCase]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Making the expected values of some cases overflows on purpose.
        return load_model_tests(kind="node")


def _write(case: TestCase, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model, folder / "model.onnx")
    graph = case.model.graph
    for index, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{index}"
        data_set.mkdir(exist_ok=True)
        for role, values, declarations in (("input", inputs, graph.input), ("output", outputs, graph.output)):
            for position, (value, declared) in enumerate(zip(values, declarations, strict=False)):
                (data_set / f"{role}_{position}.pb").write_bytes(_as_message(value, declared).SerializeToString())


if __name__ == "__main__":
    print(suite_folder("node"))
