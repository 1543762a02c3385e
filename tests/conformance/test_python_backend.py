"""The `onnx` package's own test runner on `sardonyx.backend`. It holds each case to that case's own tolerance."""

import unittest
import warnings

import sardonyx
from sardonyx.backend import Backend
from tests.conformance.case_folders import case_folders
from tests.conformance.test_backend_cases import known_failures

PRODUCTS = ("MatMul", "Gemm", "Einsum", "Attention", "Conv", "RNN", "GRU", "LSTM", "Linear")

# `test_backend_cases` covers these.
BEYOND_THE_RUNNER = {
    "test_loop16_seq_none",  # It cannot compare a sequence that holds a scalar.
    "test_dft_inverse",  # Where the result is zero, these two expect NumPy's rounding error of 2e-7, to within 1e-7.
    "test_dft_inverse_opset19",
}


class EigenBackend(Backend):
    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        options = sardonyx.SessionOptions(intra_op_num_threads=2)
        options.add_session_config_entry("cpu.float32_product", "eigen")
        return super().prepare(sardonyx.InferenceSession(model.SerializeToString(), options))


def has_product(case):
    """Looking for the name in the bytes finds it in subgraphs and functions too."""
    contents = (case / "model.onnx").read_bytes()
    return any(name.encode() in contents for name in PRODUCTS)


def check_cases(backend, cases, fused):
    with warnings.catch_warnings():
        # Making the expected values of some cases overflows on purpose.
        warnings.simplefilter("ignore", RuntimeWarning)
        from onnx.backend.test import BackendTest

        runner_tests = BackendTest(backend).tests
    names = sorted({case.name for case in cases} - known_failures(fused))
    result = unittest.TestResult()
    unittest.TestSuite(runner_tests(f"{name}_cpu") for name in names).run(result)
    assert {str(test): trace[-300:] for test, trace in result.errors + result.failures + result.skipped} == {}
    assert result.testsRun == len(names) > 100


def test_every_case_passes():
    check_cases(Backend, [case for case in case_folders() if case.name not in BEYOND_THE_RUNNER], fused=True)


def test_every_case_with_a_product_passes_on_eigen():
    check_cases(EigenBackend, filter(has_product, case_folders()), fused=False)
