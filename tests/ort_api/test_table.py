"""The table of functions, against ONNX Runtime's own header."""

import ctypes
import importlib.metadata
import re
import subprocess
from pathlib import Path

import pytest

from tests.bindings.process import output_of

SLOT_NAMES = Path(__file__).parents[2] / "bindings" / "ort_api" / "slot_names.h"
Address = ctypes.c_void_p
INVALID_ARGUMENT, NOT_IMPLEMENTED = 2, 9
NEWEST_VERSION = 32


@pytest.fixture(scope="module")
def declared_slots(onnx_runtime):
    """Gives the names in one of the header's tables, with `!` after those that return no status."""
    header = onnx_runtime / "include" / "onnxruntime" / "core" / "session" / "onnxruntime_c_api.h"
    text = subprocess.check_output(["cc", "-E", "-P", "-w", "-xc", header], text=True)

    def read(table):
        body = re.search(rf"struct {table} \{{(.*?)\n\}};", text, re.DOTALL)[1]
        members = (re.match(r"\s*(.*?)\(\s*\*\s*(\w+)\)", member, re.DOTALL) for member in body.split(";")[:-1])
        return [member[2] + ("" if member[1].strip() == "OrtStatusPtr" else "!") for member in members]

    return read


def call(table, index, *arguments, returns=Address):
    """Calls a slot, with zeros for the arguments that are not given."""
    function = ctypes.cast(table, ctypes.POINTER(ctypes.CFUNCTYPE(returns, *[Address] * 14)))[index]
    return function(*arguments, *[None] * (14 - len(arguments)))


@pytest.fixture(scope="module")
def api_base(library):
    entry = ctypes.CDLL(library).OrtGetApiBase
    entry.restype = Address
    return entry()


@pytest.mark.parametrize(("table", "listing"), [("OrtApi", "kApiSlots"), ("OrtCompileApi", "kCompileApiSlots")])
def test_the_slots_are_in_the_order_of_the_header(declared_slots, table, listing):
    ours = re.search(rf'{listing} = R"\((.*?)\)"', SLOT_NAMES.read_text(), re.DOTALL)[1].split()
    theirs = declared_slots(table)
    assert len(theirs) > 10
    assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize("table_name", ["OrtApi", "OrtCompileApi"])
def test_each_slot_answers_null_arguments_with_its_own_name(declared_slots, api_base, table_name):
    api = call(api_base, 0, NEWEST_VERSION)
    index_of = declared_slots("OrtApi").index
    table = api if table_name == "OrtApi" else call(api, index_of("GetCompileApi!"))
    for index, name in enumerate(declared_slots(table_name)):
        assert ctypes.cast(table, ctypes.POINTER(Address))[index], name
        if "Release" in name and (name.endswith("!") or name == "ReleaseAvailableProviders"):
            call(table, index, returns=None)
        elif not name.endswith("!"):
            status = call(table, index)
            code = call(api, index_of("GetErrorCode!"), status, returns=ctypes.c_int)
            message = call(api, index_of("GetErrorMessage!"), status, returns=ctypes.c_char_p).decode()
            call(api, index_of("ReleaseStatus!"), status, returns=None)
            assert (code, message) in [
                (NOT_IMPLEMENTED, f"{name} is not implemented in Sardonyx"),
                (INVALID_ARGUMENT, f"{name}: an argument is null"),
            ]


def test_a_version_that_is_too_new_is_refused(api_base, capfd):
    assert call(api_base, 1, returns=ctypes.c_char_p) == f"1.{NEWEST_VERSION}.0".encode()
    assert call(api_base, 0, 1) == call(api_base, 0, NEWEST_VERSION)
    assert call(api_base, 0, NEWEST_VERSION + 1) is None
    assert f"asks for {NEWEST_VERSION + 1}" in capfd.readouterr().err


def test_the_library_exports_only_the_abi(library):
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--just-symbols", library], text=True)
    assert {symbol for symbol in symbols.split() if not symbol.startswith(("VERS_", "SARDONYX_"))} == {
        "OrtGetApiBase",
        *(f"OrtSessionOptionsAppendExecutionProvider_{name}" for name in ("CPU", "CUDA", "Dnnl", "Tensorrt")),
    }


def test_the_library_brings_nothing_but_the_c_library_into_the_global_scope(library):
    needed = re.findall(r"NEEDED +(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))
    assert needed == ["libc.so.6"]


def test_we_are_as_new_as_the_installed_onnx_runtime(api_base, library):
    """When this fails, add the new slots' names, and raise the version in slot_names.h and in the alias."""
    theirs = importlib.metadata.version("onnxruntime")
    ours = call(api_base, 1, returns=ctypes.c_char_p).decode()
    assert int(ours.split(".")[1]) >= int(theirs.split(".")[1])
    assert f"VERS_{theirs}" in subprocess.check_output(["nm", "--dynamic", library], text=True).split()
    alias = "import sardonyx; sardonyx.alias_onnxruntime(); import onnxruntime; print(onnxruntime.__version__)"
    assert output_of(alias) == ours


def test_slots_beyond_those_that_we_know_answer_too(api_base, declared_slots):
    api = call(api_base, 0, NEWEST_VERSION)
    status = call(api, 500)
    assert b"a later version" in call(
        api, declared_slots("OrtApi").index("GetErrorMessage!"), status, returns=ctypes.c_char_p
    )


def test_a_slot_without_a_status_says_that_it_did_nothing(api_base, declared_slots, capfd):
    api, index_of = call(api_base, 0, NEWEST_VERSION), declared_slots("OrtApi").index
    assert call(api, index_of("GetTrainingApi!")) is None
    call(api, index_of("ReleaseLoraAdapter!"))
    assert capfd.readouterr().err == ""
    call(api, index_of("RunOptionsSetSyncStream!"))
    assert capfd.readouterr().err.startswith("RunOptionsSetSyncStream is not implemented in Sardonyx")
