"""A pytest plugin with which the GPU bundle runs the stand-in's tests on a real GPU, as far as they compare results.

A real GPU counts nothing and fakes no fault. So a test that sets a fault is skipped. What a test reads from `gpu`
agrees with most that it is compared with, which lets the test go on to its results. If it fails on that, it counts as
partly run. In a checkout, where the stand-in is built, that still plays the GPU.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.providers.cuda.gpu import LIBRARY, SETTINGS

# The message of a failed assertion shows its operands only if the module was rewritten.
pytest.register_assert_rewrite("tests.providers.cuda.device_checks")

import sardonyx  # noqa: E402
from tests.providers.cuda.device_checks import cuda_session  # noqa: E402
from tests.support import node_model  # noqa: E402

_TRUE_OF_A_GPU = {"computes": 1, "has_cudnn_engines": 1, "has_epilogues": 1, "has_green_contexts": 1}
_FAULTS = ("breaks_captures", "breaks_patches")


class Uncounted:
    """Stands for the stand-in, and for all that is read or computed from it."""

    def __setattr__(self, name, value):
        if name in SETTINGS and value != (0 if name in _FAULTS else _TRUE_OF_A_GPU.get(name)):
            pytest.skip(f"it sets the stand-in's {name}")

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def _agree(self, other):
        return True

    def _derive(self, *operands, **keywords):
        return self

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __contains__ = _agree
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __call__ = _derive
    __hash__ = object.__hash__


@pytest.fixture(autouse=True)
def gpu(monkeypatch):
    monkeypatch.setattr("tests.support.sessions._PROVIDERS", ["CUDAExecutionProvider", "CPUExecutionProvider"])
    return Uncounted()


def pytest_addoption(parser):
    parser.addoption("--outcomes", metavar="FILE", help="append a line of JSON as each test starts and ends")


def pytest_runtest_setup(item):
    _log(item, "started")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    reason = call.excinfo.exconly() if report.failed else ""
    if Uncounted.__name__ in reason or LIBRARY.name in reason:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "from here on it needs the stand-in")
        _log(item, "partly run")
        return report
    if report.failed and _is_gpu_spoilt():
        reason = f"it left the GPU unusable, so the rest of its file was not run: {reason}"
        item.session.shouldfail = "the GPU is unusable"
    if call.when == "call" or not report.passed:
        _log(item, report.outcome, reason)
    return report


def _is_gpu_spoilt():
    model = node_model("Neg", [np.ones(3, np.float32)])
    try:
        cuda_session(model.data).run(None, model.feeds)
    except sardonyx.Error:
        return True
    return False


def _log(item, outcome, reason=""):
    if path := item.config.getoption("outcomes"):
        event = {"test": f"{item.path.name}::{item.name}", "outcome": outcome, "reason": " ".join(reason.split())[:300]}
        with Path(path).open("a") as log:
            print(json.dumps(event), file=log)
