"""Where NaN and infinities come from, and fetching a model's inner values."""

import numpy as np
import pytest

import sardonyx

# The mask's infinities are harmless, and come before the fault.
MASKED = """graph (float[1, 2] x) => (float[1, 2] y) <float[2] keep = {1, 0}> {
    [masking] mask = Log(keep)
    scores = Add(x, mask)
    shares = Softmax(scores)
    [ratio] quotient = Div(x, x)
    angle = Atan(quotient)
    y = Mul(angle, shares)
}"""

OVERFLOWING = """graph (float[1, 2] x) => (float[1, 2] y) {
    [growth] large = Exp(x)  same = Abs(large)  [gap] y = Sub(large, same)
}"""


@pytest.fixture
def feed(tmp_path):
    def save(*numbers):
        np.save(tmp_path / "x.npy", np.array([numbers], np.float32))
        return "model.onnx -i x.npy"

    return save


def test_run_names_the_cause_of_an_outputs_nan_unasked(onnx_run, report, write_model, feed):
    write_model(MASKED)
    origin = {"node": "Div node 'ratio'", "value": "quotient", "nans": 1, "infinities": 0, "turns_nan": None}
    assert report(f"run {feed(0, 1)}")["non_finite"] == origin
    text = onnx_run(f"run {feed(0, 1)}")
    assert "Output 'y' has 1 NaN of 2 elements" in text
    assert "It reads 'x': float [1, 2], min 0, max 1" in text


def test_finite_outputs_are_traced_only_on_request(report, write_model, feed):
    write_model(MASKED)
    assert report(f"run {feed(1, 2)}")["non_finite"] is None
    assert report(f"run {feed(1, 2)} --find-non-finite")["non_finite"]["node"] == "Log node 'masking'"
    write_model(OVERFLOWING)
    assert report(f"run {feed(1, 2)} --find-non-finite")["non_finite"] is None


def test_diff_does_not_call_nan_an_agreement(onnx_run, report, write_model, feed):
    write_model(OVERFLOWING)
    assert "agrees" not in onnx_run(f"diff {feed(100, 200)}", status=1)
    origin = report(f"diff {feed(100, 200)}", status=1)["non_finite"]
    assert (origin["node"], origin["infinities"], origin["turns_nan"]) == ("Exp node 'growth'", 2, "Sub node 'gap'")


def test_an_input_or_a_weight_takes_the_blame_for_its_own(report, write_model, feed):
    write_model(OVERFLOWING)
    origin = report(f"diff {feed(np.nan, 1)}")["non_finite"]
    assert (origin["node"], origin["value"]) == (None, "x")
    write_model("graph (float[1, 2] x) => (float[1, 2] y) <float[2] gain = {1, inf}> { a = Mul(x, gain)  y = Neg(a) }")
    origin = report(f"run {feed(1, 0)}")["non_finite"]
    assert (origin["node"], origin["value"], "Mul" in origin["turns_nan"]) == (None, "gain", True)


def test_a_node_with_subgraphs_is_named(report, write_model, feed):
    write_model("""graph (float[1, 2] x) => (float[1, 2] y) {
        total = ReduceSum<keepdims = 0>(x)  is_set = Cast<to = 9>(total)  negated = Neg(x)
        [choice] y = If(is_set) <then_branch = a () => (float[1, 2] root) { root = Sqrt(negated) },
                                 else_branch = b () => (float[1, 2] same) { same = Identity(x) }>
    }""")
    assert report(f"run {feed(1, 2)}")["non_finite"]["node"] == "If node 'choice'"


def test_an_overflow_that_only_a_rewrite_makes_is_told_apart(onnx_run, write_model, feed):
    write_model("""graph (float[1, 2] x) => (float[1, 2] y)
        <float[2, 2] weights = {1e20, 0, 1e20, 1}, float gain = {1000}> {
        product = MatMul(x, weights)  [scale] scaled = Mul(product, gain)  y = Abs(scaled)
    }""")
    text = onnx_run(f"run {feed(2.0**56, -(2.0**56))}")
    assert "Mul node 'scale' makes the first" in text
    assert "only when it is fused, as MatMul on cpu" in text


def test_an_inner_value_can_be_fetched(tmp_path, outputs, report, write_model, feed):
    write_model(MASKED)
    assert list(outputs(f"run {feed(1, 2)} --fetch shares --fetch y --fetch keep")) == ["y", "shares", "keep"]
    assert "'absent' is not" in report(f"run {feed(1, 2)} --fetch absent", status=1)["error"]

    options = sardonyx.SessionOptions()
    options.add_output("shares")
    session = sardonyx.InferenceSession(tmp_path / "model.onnx", options)
    assert session.run(["shares"], {"x": [[1, 2]]})[0].tolist() == [[1, 0]]
