import pytest

from bench.operators.__main__ import main
from bench.operators.sweep import WITHOUT_PEER, WITHOUT_WORK, all_cases, listed_operators


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["TopK", "Conv 4-D"], "no case starts with Conv 4-D;"), (["--threads", "0"], "expected a positive integer")],
)
def test_bad_options_are_explained(capsys, monkeypatch, arguments, message):
    monkeypatch.setattr("sys.argv", ["operators", *arguments])

    with pytest.raises(SystemExit):
        main()

    assert message in capsys.readouterr().err


def test_the_sweep_leaves_out_no_operator_that_has_a_peer():
    swept = {case.operator for case in all_cases()}

    assert listed_operators() - swept == WITHOUT_PEER | WITHOUT_WORK
    assert swept <= listed_operators()


def test_a_sweep_gives_the_distribution_and_counts_what_the_peer_refuses(capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["operators", "Binarizer float32[1,", "Binarizer float64[1,"])

    assert main() == 0

    report = capsys.readouterr().out
    assert "2 cases were timed, 0 failed, and ONNX Runtime refused 1." in report
    assert "from 0.9 to 1" in report
