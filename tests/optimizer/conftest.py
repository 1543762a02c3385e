import re

import pytest

from tests.support import assert_outputs_match, check_model, open_session, reference_outputs

# Such as `  %y, %mean = LayerNormalization(%x, %gain) {axis=-1} : float32[2, 8]`.
NODE_LINE = re.compile(r"^  %.* = ([^\s(]+)\(", re.MULTILINE)


@pytest.fixture
def optimize(capfd):
    """Checks a model's results at every level, and returns the operators of its final graph at one of them.

    Chains are left apart there, because they would hide which operators the other passes have left.
    """

    def operators(model, level="extended", without=()):
        expected = reference_outputs(model)
        check_model(model, expected)

        capfd.readouterr()
        session = open_session(model, level, [*without, "chain_fusion"], log_severity_level=0)
        log = capfd.readouterr().err
        print(log)  # Pytest shows this when the test fails.
        assert_outputs_match(session.run(None, model.feeds), expected, context=f"level {level} without {without}")

        names = NODE_LINE.findall(log)
        # Otherwise a change in the log's format would pass every test that an operator is absent.
        assert names, "the log shows no nodes"
        return names

    return operators
