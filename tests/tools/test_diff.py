"""`onnx_run diff`."""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

# The product overflows, unless the scale has been folded into the weights.
OVERFLOW = """graph (float[1, 2] x) => (float[1, 2] y, float[1, 2] size)
<float[2, 2] weights = {1e20, 0, 0, 1}, float scale = {0.0001}> {
    size = Abs(x)
    product = MatMul(size, weights)
    [shrink] scaled = Mul(product, scale)
    root = Sqrt(scaled)
    y = Neg(root)
}"""

GELU = """graph (float[4096] x) => (float[4096] y) <float root = {1.4142135}, float one = {1}, float half = {0.5}> {
    wide = Add(x, x)
    a = Div(wide, root)
    b = Erf(a)
    c = Add(b, one)
    d = Mul(wide, c)
    gelu = Mul(d, half)
    y = Neg(gelu)
}"""


@pytest.fixture
def overflow(tmp_path, write_model):
    write_model(OVERFLOW)
    np.save(tmp_path / "x.npy", np.array([[1e19, 1]], np.float32))
    return "diff model.onnx -i x.npy"


def test_names_the_first_node_and_the_rewrite(onnx_run, report, overflow):
    result = report(overflow, status=1)
    assert [output["difference"] is None for output in result["outputs"]] == [False, True]
    parting = result["parting"]
    assert (parting["node"], parting["value"], parting["pass"]) == ("Mul node 'shrink'", "scaled", "weight_scaling")
    assert (parting["candidate_form"], parting["reference_form"]) == ("MatMul on cpu", "Mul on cpu")
    assert "expected inf" in parting["difference"]
    assert "The cause is the pass weight_scaling" in onnx_run(overflow, status=1)


def test_the_rewrite_may_be_the_reference_s(report, overflow):
    result = report(f"{overflow} --optimization-level disabled --against-level basic", status=1)
    assert result["parting"]["pass"] == "weight_scaling"


@pytest.mark.parametrize("flags", ["--against-level basic", "--against-provider cpu", "--disable-pass weight_scaling"])
def test_sides_with_the_same_rewrites_agree(report, overflow, flags):
    result = report(f"{overflow} {flags}")
    assert (result["agree"], result["parting"]) == (True, None)


def test_looking_for_the_node_does_not_undo_a_fusion(report, write_model):
    write_model(GELU)
    assert 0 < report("diff model.onnx")["outputs"][0]["max_absolute_error"] < 1e-5
    parting = report("diff model.onnx --rtol 0 --atol 0", status=1)["parting"]
    assert (parting["value"], parting["pass"]) == ("gelu", "gelu_fusion")
    assert parting["candidate_form"] == "ElementwiseChain on cpu"
    assert len(parting["rules"]) == 1


def test_a_difference_that_no_rewrite_causes_is_told_apart(report, write_model):
    write_model("graph (float[99] x) => (float[99] y) { a = Neg(x)  noise = RandomNormalLike(a)  y = Add(a, noise) }")
    parting = report("diff model.onnx", status=1)["parting"]
    assert (parting["value"], parting["pass"]) == ("noise", None)


@pytest.mark.parametrize("provider", ["dnnl", "openvino"])
def test_finds_the_node_where_a_provider_rounds_differently(report, write_model, provider):
    (status,) = (each for each in report("providers")["providers"] if each["name"] == provider)
    if not status["available"]:
        pytest.skip(status["reason"])
    write_model("""graph (float[8, 999] x, float[999] gain) => (float[8, 999] y) {
            size = Abs(x)  share = LayerNormalization(size, gain)  y = Neg(share)
        }""")
    parting = report(f"diff model.onnx --provider {provider} --against-provider cpu --rtol 0 --atol 0", status=1)[
        "parting"
    ]
    assert (parting["value"], parting["pass"]) == ("share", None)
    assert provider in parting["candidate_form"]


@pytest.fixture
def _onnx_runtime(monkeypatch):
    monkeypatch.setenv("SARDONYX_PYTHON", sys.executable)


@pytest.mark.usefixtures("_onnx_runtime")
class TestAgainstOnnxRuntime:
    def test_values_of_every_kind_pass_between_the_engines(self, tmp_path, report, write_model):
        write_model("""graph (string[2] text, float16[3] x) => (string[2] same, seq(float16[1]) parts, bool[3] sign) {
                same = Identity(text)  parts = SplitToSequence(x)  negated = Neg(x)  sign = Less(x, negated)
            }""")
        (tmp_path / "text.json").write_text('["é", ""]')
        result = report("diff model.onnx -i text=text.json --shape x=3 --against onnxruntime")
        assert result["reference"] == f"ONNX Runtime {onnxruntime.__version__}, level all"
        assert [output["difference"] for output in result["outputs"]] == [None] * 3

    def test_the_node_is_found_behind_harmless_rounding_and_with_external_data(self, tmp_path, report, write_model):
        model = write_model("""graph (float[64, 512] x) => (float[64, 512] y) {
                product = MatMul(x, weights)  [dice] noise = RandomUniformLike(product)  y = Mul(product, noise)
            }""")
        weights = np.random.default_rng(0).normal(0, 1000, (512, 512)).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
        onnx.save(model, tmp_path / "model.onnx", save_as_external_data=True)
        parting = report("diff model.onnx --against onnxruntime", status=1)["parting"]
        assert (parting["node"], parting["pass"]) == ("RandomUniformLike node 'dice'", None)

    def test_a_rewrite_of_ours_is_named(self, report, overflow):
        parting = report(f"{overflow} --against onnxruntime --against-level disabled", status=1)["parting"]
        assert (parting["value"], parting["pass"]) == ("scaled", "weight_scaling")

    def test_what_is_not_onnx_runtime_is_refused(self, report, overflow):
        drop_in = Path(__file__).parents[2] / "build/release/lib/sardonyx-ort/libonnxruntime.so.1"
        assert "Sardonyx's drop-in" in report(f"{overflow} --against {drop_in}", status=1)["error"]
        assert "pip install onnxruntime" in report(f"{overflow} --against absent.so", status=1)["error"]
