"""A pytest plugin that saves the first model that a test runs, and then skips the rest of that test."""

import collections
import hashlib
import random
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import sardonyx

CASES_PER_TEST = 12
LARGEST_MODEL = 48_000


def pytest_addoption(parser):
    parser.addoption("--seed-folder", type=Path)


def pytest_collection_modifyitems(items):
    cases = collections.defaultdict(list)
    for item in items:
        cases[item.nodeid.partition("[")[0]].append(item)
    choice = random.Random(0)
    items[:] = [item for group in cases.values() for item in choice.sample(group, min(len(group), CASES_PER_TEST))]


def with_defaults(data, feeds):
    """The feeds become the defaults of their inputs, so that one file holds a whole run."""
    model = onnx.load_from_string(data)
    model.ir_version = max(model.ir_version, 4)
    for name, value in feeds.items():
        if isinstance(value, np.ndarray):
            model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def with_free_sizes(model):
    """Each axis of an input is named after the size that its default had. Inputs of floats lose their defaults."""
    defaults = {tensor.name: tensor for tensor in model.graph.initializer}
    for value in model.graph.input:
        if (default := defaults.get(value.name)) is not None:
            for axis, size in zip(value.type.tensor_type.shape.dim, default.dims, strict=False):
                axis.dim_param = f"size{size}"
            if default.data_type in (onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16, onnx.TensorProto.DOUBLE):
                model.graph.initializer.remove(default)
    return model


@pytest.fixture(autouse=True)
def _save_first_model(request, monkeypatch):
    folder = request.config.getoption("--seed-folder")

    class SavingSession(sardonyx.InferenceSession):
        def __init__(self, model, *arguments, **keywords):
            super().__init__(model, *arguments, **keywords)
            self.file = model if isinstance(model, bytes) else Path(model).read_bytes()

        def run(self, names, feeds, *arguments):
            model = with_defaults(self.file, feeds)
            if len(seed := model.SerializeToString()) <= LARGEST_MODEL:
                path = folder / hashlib.sha1(seed).hexdigest()
                path.write_bytes(seed)
                path.with_suffix(".free").write_bytes(with_free_sizes(model).SerializeToString())
            pytest.skip("its model is saved")

    monkeypatch.setattr(sardonyx, "InferenceSession", SavingSession)
