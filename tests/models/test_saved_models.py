"""Real models stay valid and right when they are saved after optimisation."""

import numpy as np
import onnx
import pytest

import sardonyx
from bench.comparison import relative_error
from bench.models import cache, catalogue
from bench.models.inputs import InputSize
from bench.models.reference import FLOAT32_TOLERANCE, reference_session
from tests.support import Graph
from tests.support.saving import save


@pytest.mark.parametrize("recipe", catalogue.COVERAGE, ids=lambda recipe: recipe.name, scope="module")
def test_a_saved_model_runs_in_both_engines(recipe, reference, tmp_path):
    path = tmp_path / "saved.onnx"
    save(cache.fetch(recipe), path)
    onnx.checker.check_model(path, full_check=True)

    feeds = recipe.inputs.make(InputSize(batch=3, sequence=37, padded=True, height_and_width=(67, 93)))
    expected = reference.run(None, feeds)
    for session in (reference_session(path), sardonyx.InferenceSession(path)):
        assert relative_error(session.run(None, feeds), expected) <= FLOAT32_TOLERANCE


def test_weights_beyond_two_gigabytes_become_external(tmp_path):
    graph = Graph()
    source = onnx.load_from_string(graph.build(graph.Gather(np.zeros((1, 1024), np.float32), graph.input([0]))).data)
    table = np.zeros((600_000, 1024), np.float32)
    table[-1] = np.arange(1024)
    [declared] = source.graph.initializer
    declared.dims[0] = len(table)
    options = sardonyx.SessionOptions()
    options.add_initializer(declared.name, table)

    path = tmp_path / "saved.onnx"
    save(source.SerializeToString(), path, options)
    onnx.checker.check_model(path, full_check=True)
    assert sum(file.stat().st_size for file in tmp_path.glob("*.data")) == table.nbytes > 2**31
    for session in (reference_session(path), sardonyx.InferenceSession(path)):
        np.testing.assert_array_equal(session.run(None, {"input0": np.array([-1])})[0], table[-1:])
