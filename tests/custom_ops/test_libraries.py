"""Loading libraries, refusing them, and how long they stay."""

import gc
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import sardonyx

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"
MODEL = ROOT / "examples" / "custom_ops" / "model.onnx"
FEEDS = {"x": np.array([[3, -4]], np.float32)}

ONNX_RUNTIME_ENTRY = "void* RegisterCustomOps(void* options, const void* api) { return 0; }"

CHANGED_OPERATOR = """
#include "sardonyx/custom_op.h"
static void infer(const SardonyxApi* api, SardonyxContext* context) {}
static void compute(const SardonyxApi* api, SardonyxContext* context, void* state) {}
void sardonyx_register_custom_ops(const SardonyxApi* api, SardonyxContext* context) {
    SardonyxOperator op = {1, 0, "com.example", "KeepAbove", 1, infer, infer, .compute = compute};
    api->add_operator(context, &op);
    op.name = "Second";
    CHANGE;
    api->add_operator(context, &op);
}"""


def options_with(library):
    options = sardonyx.SessionOptions()
    options.register_custom_ops_library(str(library))
    return options


def check_example(session):
    assert_allclose(session.run(["positives"], FEEDS)[0], [0.6])


def is_loaded(library):
    gc.collect()
    return str(library) in Path("/proc/self/maps").read_text()


def test_the_built_examples_run(monkeypatch):
    assert subprocess.check_output(BUILD / "bin" / "custom_repeat", cwd=ROOT, text=True).split() == list("111222")
    monkeypatch.chdir(BUILD / "lib")
    check_example(sardonyx.InferenceSession(MODEL, options_with("libcustom_ops_example.so")))


def test_a_library_serves_only_its_session_and_stays_as_long(compile_library, example_source):
    library = compile_library(example_source, "-lm")
    session = sardonyx.InferenceSession(MODEL, options_with(library))
    with pytest.raises(sardonyx.Error, match=r"does not support: KeepAbove .*, NormalizeRows"):
        sardonyx.InferenceSession(MODEL)
    assert is_loaded(library)
    check_example(session)
    del session
    assert not is_loaded(library)


def test_a_saved_model_keeps_its_custom_nodes(libraries, tmp_path):
    options = options_with(libraries[1])
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    sardonyx.InferenceSession(MODEL, options)
    onnx.checker.check_model(tmp_path / "saved.onnx")
    check_example(sardonyx.InferenceSession(tmp_path / "saved.onnx", options_with(libraries[1])))


def test_a_library_for_onnx_runtime_names_the_dependency_that_it_misses(compile_library):
    dependency = compile_library("int needed;")
    library = compile_library(ONNX_RUNTIME_ENTRY, "-s", "-Wl,--no-as-needed", "-xnone", dependency)
    dependency.unlink()
    with pytest.raises(sardonyx.Error, match=r"liboperators\.so.*cannot be loaded.*liboperators\.so"):
        options_with(library)


def test_a_library_that_is_linked_to_onnx_runtime_gets_ours_and_never_another_copy(compile_library):
    source = "void* OrtGetApiBase(void); void* unused(void) { return OrtGetApiBase(); }" + ONNX_RUNTIME_ENTRY
    engine = "void* OrtGetApiBase(void) { return 0; }"
    linked = compile_library(source, "-xnone", compile_library(engine, "-Wl,-soname,libonnxruntime.so.1"))
    with pytest.raises(sardonyx.Error, match="adds no operator"):
        options_with(linked)
    with pytest.raises(sardonyx.Error, match=r"linked to a copy of ONNX Runtime.*LD_PRELOAD"):
        options_with(compile_library(source, "-xnone", compile_library(engine)))


def test_a_library_for_both_engines_is_taken(compile_library, example_source):
    library = compile_library(example_source + ONNX_RUNTIME_ENTRY, "-lm")
    check_example(sardonyx.InferenceSession(MODEL, options_with(library)))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("int RegisterCustomOpsLater;", "does not export sardonyx_register_custom_ops"),
        ("void absent(void); void call(void) { absent(); }", "cannot be loaded.*absent"),
        ("void sardonyx_register_custom_ops(void* api, void* context) {}", "adds no operator"),
    ],
)
def test_another_library_is_refused(compile_library, source, message):
    with pytest.raises(sardonyx.Error, match=message):
        options_with(compile_library(source))


@pytest.mark.parametrize("contents", [None, b"", b"plain text", b"\x7fELF\x02" + b"\xff" * 200])
def test_a_file_that_is_no_library_is_refused(tmp_path, contents):
    if contents is not None:
        (tmp_path / "broken.so").write_bytes(contents)
    with pytest.raises(sardonyx.Error, match=r"custom operator library '.*broken\.so'"):
        options_with(tmp_path / "broken.so")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("op.version = 2", "built for version 2 of custom_op.h"),
        ("op.version = 0", "version must be SARDONYX_CUSTOM_OP_VERSION"),
        ("op.flags = 64", "unknown flags 0x40"),
        ("op.name = 0", "name is null"),
        ("op.since_version = 0", "must be at least 1"),
        ("op.compute = 0", "has no compute"),
        ("op.infer_types = 0", "has no infer_types"),
        ("op.infer_shapes = 0", "needs infer_shapes"),
        ('op.name = "KeepAbove"', "com.example::KeepAbove is added twice"),
        ('api->fail(context, "no licence")', "no licence"),
    ],
)
def test_a_library_with_a_faulty_operator_adds_none(compile_library, libraries, change, message):
    library = compile_library(CHANGED_OPERATOR, f"-DCHANGE={change}")
    options = sardonyx.SessionOptions()
    with pytest.raises(sardonyx.Error, match=message):
        options.register_custom_ops_library(str(library))
    assert not is_loaded(library)
    options.register_custom_ops_library(str(libraries[1]))
    check_example(sardonyx.InferenceSession(MODEL, options))
