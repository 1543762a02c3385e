"""The graph and the plan that docs/architecture.md prints are those of the model that it shows."""

import re
from pathlib import Path

import numpy as np
import onnx

from tests.support import Model, open_session

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


def test_the_example_is_printed_as_shown(capfd):
    source, graph, plan = re.findall(r"```text\n(.*?)```", PAGE.read_text(), re.DOTALL)[1:]
    model = onnx.parser.parse_model(source)
    feeds = {name: np.ones((rows, 2), np.float32) for name, rows in {"x": 3, "past": 5, "gate": 8}.items()}
    session = open_session(Model(model.SerializeToString(), feeds), log_severity_level=0, log_verbosity_level=2)
    session.run(None, feeds)
    log = capfd.readouterr().err
    assert graph in log
    assert plan in log

    session.run(None, {name: np.ones((rows, 2), np.float32) for name, rows in {"x": 9, "past": 2, "gate": 11}.items()})
    assert "a new plan" not in capfd.readouterr().err
