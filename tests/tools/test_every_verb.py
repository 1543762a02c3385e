"""What all verbs of `onnx_run` have in common."""

import os
import pty

import pytest

VERBS = {
    "run": "model.onnx",
    "test": "case -o out",
    "inspect": "model.onnx",
    "optimize": "model.onnx out.onnx",
    "bench": "model.onnx --runs 2",
    "profile": "model.onnx --peak-gflops 1 --peak-gbps 1",
    "diff": "model.onnx",
    "quantize": "model.onnx out.onnx",
    "providers": "",
}
LONG_WORK = [
    "test case -o out",
    "bench model.onnx --runs 2",
    *(f"{verb} {VERBS[verb]}" for verb in ("profile", "quantize")),
]


@pytest.fixture(autouse=True)
def _files(tmp_path, write_model):
    (tmp_path / "case/test_data_set_0").mkdir(parents=True)
    weights = ", ".join(["1"] * 1024)
    write_model(f"graph (float[2, 32] x) => (float[2, 32] y) <float[32, 32] w = {{{weights}}}> {{ y = MatMul(x, w) }}")
    write_model("graph () => (float y) { y = Constant<value_float = 1.0>() }", "case/model.onnx")


@pytest.mark.parametrize("verb", VERBS)
def test_help_lists_the_verb_and_gives_an_example(onnx_run, verb):
    assert f"\n  {verb} " in onnx_run("--help")
    flags, examples = onnx_run(f"{verb} --help").split("Examples:")
    assert f"onnx_run {verb}" in examples
    assert [word for word in examples.split() if word.startswith("--") and word not in flags] == []


@pytest.mark.parametrize("verb", VERBS)
def test_json_is_one_object_with_a_version(report, verb):
    result = report(f"{verb} {VERBS[verb]}")
    assert (result["version"], result["command"], "error" in result) == (1, verb, False)


@pytest.mark.parametrize("verb", [verb for verb, arguments in VERBS.items() if "model.onnx" in arguments])
def test_a_failure_is_json_too(report, verb):
    assert "absent.onnx" in report(f"{verb} {VERBS[verb].replace('model', 'absent')}", status=1)["error"]


@pytest.mark.parametrize("arguments", LONG_WORK)
def test_progress_shows_on_a_terminal_and_not_in_a_pipe(onnx_run, arguments):
    controller, terminal = pty.openpty()
    with os.fdopen(controller, "rb", buffering=0) as screen, os.fdopen(terminal, "wb") as device:
        assert "\x1b" not in onnx_run(arguments, errors=device)
        device.write(b"end")
        device.flush()
        shown = b""
        while not shown.endswith(b"end"):
            shown += screen.read(4096)
    assert b"0% " in shown
    assert shown.endswith(b"\r\x1b[Kend")
    assert "\x1b" not in onnx_run(arguments)


def test_a_provider_is_available_exactly_when_it_runs_a_model(report):
    providers = report("providers")["providers"]
    assert [provider["name"] for provider in providers] == ["cuda", "openvino", "dnnl", "cpu"]
    for provider in providers:
        result = report(f"model.onnx --provider {provider['name']}", status=0 if provider["available"] else 1)
        assert (
            provider["name"] in result["providers"] if provider["available"] else provider["reason"] in result["error"]
        )
