"""`onnx_run diff`."""

import numpy as np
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
