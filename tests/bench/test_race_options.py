import pytest

from bench.race.command_line import parse_options


def labels(*arguments):
    return [case.label for case in parse_options(["--engines", "onnxruntime", *arguments]).cases]


def test_the_default_is_the_float_and_overhead_sets():
    assert labels() == labels("--set", "float", "--set", "overhead")


def test_minilm_races_at_two_lengths_unless_one_is_given():
    assert labels("minilm") == ["minilm, 16 tokens", "minilm, 128 tokens"]
    assert labels("minilm", "--sequence", "40", "mlp", "--batch", "3") == ["minilm, batch 3, 40 tokens", "mlp, batch 3"]


def test_an_engine_can_race_itself():
    assert parse_options(["--against-itself", "onnxruntime"]).engines == ["onnxruntime", "onnxruntime"]


def test_a_provider_races_against_the_engines():
    options = parse_options(["--provider", "cuda:device_id=1,use_tf32=0", "--engines", "sardonyx,onnxruntime"])

    assert options.engines == ["sardonyx/cuda:device_id=1,use_tf32=0", "sardonyx", "onnxruntime"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["resnet5"], "unknown model resnet5"),
        (["--engines", "onnxruntime,tvm"], "unknown engine 'tvm'"),
        (["--device", "cuda", "--engines", "sardonyx"], "sardonyx cannot race on cuda"),
        (["--threads", "0"], "expected a positive integer"),
        (["--engines", "onnxruntime", "--json", "no/such/folder/race.json"], "no/such/folder does not exist"),
    ],
)
def test_bad_options_are_explained(capsys, arguments, message):
    with pytest.raises(SystemExit):
        parse_options(arguments)

    assert message in capsys.readouterr().err
