"""`import onnxruntime` giving Sardonyx, on request and never otherwise."""

import subprocess
import textwrap
from pathlib import Path

import pytest

from tests.bindings.process import output_of, run_python

WHICH_ENGINE = """
import onnxruntime
def engine():
    return onnxruntime.InferenceSession.__mro__[-2].__module__.partition(".")[0]
"""


def write(path, *parts):
    path.write_text("".join(map(textwrap.dedent, parts)))
    return path


def test_importing_sardonyx_leaves_onnx_runtime_alone_and_then_it_is_too_late():
    program = """
        print(engine())
        try:
            sardonyx.alias_onnxruntime()
        except RuntimeError as error:
            print(error)
    """
    engine, refusal = output_of("import sardonyx" + WHICH_ENGINE + textwrap.dedent(program)).splitlines()
    assert engine == "onnxruntime"
    assert "imported already" in refusal


def test_the_alias_answers_what_programs_ask_without_onnx_runtime_installed(model_files):
    program = """
        import importlib.metadata, importlib.util, sys
        import numpy, sardonyx
        sys.path[:] = [folder for folder in sys.path if not folder.endswith("-packages")]
        assert importlib.util.find_spec("onnxruntime") is None
        sardonyx.alias_onnxruntime()
        sardonyx.alias_onnxruntime()

        import onnxruntime as ort
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, NoSuchFile
        from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
        from onnxruntime.transformers.io_binding_helper import TypeHelper
        assert importlib.util.find_spec("onnxruntime").name == "onnxruntime"
        assert importlib.metadata.version("onnxruntime") == ort.__version__ != ort.sardonyx_version
        assert ort.get_version_string() == ort.capi._pybind_state.get_version_string() == ort.__version__
        assert ort.get_build_info() == f"Sardonyx {ort.sardonyx_version}"
        assert InferenceSession is ort.InferenceSession
        assert TypeHelper.ort_type_to_numpy_type("tensor(float)") is numpy.float32

        session = InferenceSession(sys.argv[1])
        mistakes = {NoSuchFile: lambda: InferenceSession("absent"), InvalidArgument: lambda: session.run(None, {})}
        for error, mistake in mistakes.items():
            try:
                mistake()
            except error as raised:
                print(isinstance(raised, Fail))
        print(*session.run(None, {"input0": 4}))
    """
    assert output_of(program, model_files[0]).split() == ["True", "True", "4.0"]


def test_the_alias_warns_of_what_onnx_runtime_would_pass_over(model_files):
    program = """
        import sys, warnings, sardonyx
        sardonyx.alias_onnxruntime()
        import onnxruntime
        with warnings.catch_warnings(record=True) as caught:
            session = onnxruntime.InferenceSession(
                sys.argv[1],
                providers=["CoreMLExecutionProvider", "CPUExecutionProvider"],
                disabled_optimizers=["NchwcTransformer", "dead_code"],
                read_config_from_model=False,
            )
        print(*session.get_providers(), *(f"{warning.filename} {warning.message}" for warning in caught), sep="\\n")
    """
    provider, *warnings = output_of(program, model_files[0]).splitlines()
    assert provider == "CPUExecutionProvider"
    for warning, subject in zip(warnings, ["read_config_from_model", "Nchwc", "CoreML"], strict=True):
        assert warning.startswith("<string>")
        assert subject in warning


def test_a_script_runs_with_its_arguments_its_folder_and_its_exit_status(tmp_path):
    write(tmp_path / "neighbour.py", WHICH_ENGINE)
    script = write(
        tmp_path / "script.py", "import sys, neighbour\nprint(neighbour.engine(), __name__, *sys.argv)\nexit(7)"
    )
    result = run_python("-m", "sardonyx", script, "-m", "--help", "--", "x")
    assert (result.returncode, result.stdout.split()) == (
        7,
        ["sardonyx", "__main__", str(script), "-m", "--help", "--", "x"],
    )


def test_a_module_runs_from_the_working_folder(tmp_path):
    write(tmp_path / "service.py", WHICH_ENGINE, "import sys\nprint(engine(), *sys.argv[1:])")
    assert run_python("-m", "sardonyx", "-m", "service", "--port", 1, cwd=tmp_path).stdout == "sardonyx --port 1\n"


def test_the_children_of_multiprocessing_get_the_alias_and_a_pickled_session(tmp_path, model_files):
    program = """
        import multiprocessing, sys
        def work(session):
            return engine(), int(session.run(None, {"input0": 4})[0])
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(*pool.apply(work, [onnxruntime.InferenceSession(sys.argv[1])]))
    """
    result = run_python("-m", "sardonyx", write(tmp_path / "script.py", WHICH_ENGINE, program), model_files[0])
    assert result.stdout == "sardonyx 4\n", result.stderr


def test_the_quantiser_of_an_installed_onnx_runtime_still_works(tmp_path, model_files):
    program = """
        import sys, sardonyx
        sardonyx.alias_onnxruntime()
        import onnxruntime
        from onnxruntime.quantization import quantize_dynamic
        quantize_dynamic(*sys.argv[1:])
        session = onnxruntime.InferenceSession(sys.argv[2])
        print(any(weight.type == "tensor(int8)" for weight in session.get_initializers()))
    """
    result = run_python("-c", textwrap.dedent(program), model_files[1], tmp_path / "quantised.onnx")
    assert result.stdout == "True\n", result.stderr


@pytest.mark.parametrize(
    ("statement", "need"),
    [
        (
            "from onnxruntime.tools.onnx_model_utils import optimize_model as f; f(*map(Path, sys.argv[1:]))",
            "optimiser",
        ),
        ("import onnxruntime.quantization.matmul_nbits_quantizer", "quantize_matmul"),
    ],
)
def test_a_tool_that_needs_onnx_runtime_itself_says_so(tmp_path, model_files, statement, need):
    program = f"import sys, sardonyx; from pathlib import Path; sardonyx.alias_onnxruntime(); {statement}"
    last_line = run_python("-c", program, model_files[1], tmp_path / "out.onnx").stderr.splitlines()[-1]
    assert need in last_line
    assert "run it without Sardonyx's alias" in last_line
    assert not (tmp_path / "out.onnx").exists()


def test_the_alias_reaches_a_module_that_carries_onnx_runtime_or_says_that_it_is_too_late(tmp_path):
    def compile_library(name, source, *flags):
        command = ["cc", "-shared", "-fPIC", "-o", name, "-xc", "-", "-xnone", *flags]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)

    write(tmp_path / "tags.map", "VERS_1.28.2 { OrtGetApiBase; };")
    engine = "void* OrtGetApiBase(void) { return 0; }"
    compile_library("libonnxruntime.so", engine, "-Wl,--version-script=tags.map,-soname,libonnxruntime.so")
    client = "void* OrtGetApiBase(void); int is_moved(void) { return OrtGetApiBase() != 0; }"
    compile_library("client.so", client, "libonnxruntime.so", "-Wl,--disable-new-dtags,-rpath,$ORIGIN")

    alias, use = "sardonyx.alias_onnxruntime()", f"print(ctypes.CDLL('{tmp_path}/client.so').is_moved())"
    assert output_of(f"import ctypes, sardonyx; {alias}; {use}") == "1"
    late = run_python("-c", f"import ctypes, sardonyx; {use}; {alias}")
    assert late.stdout == "0\n"
    assert "stays on ONNX Runtime" in late.stderr


def test_the_c_library_is_named():
    assert Path(run_python("-m", "sardonyx", "--c-library").stdout.strip()).is_file()


@pytest.mark.parametrize(("arguments", "words"), [((), "usage"), (("absent.py",), "no script 'absent.py'")])
def test_a_wrong_command_line_is_explained(arguments, words):
    result = run_python("-m", "sardonyx", *arguments)
    assert result.returncode == 2
    assert words in result.stderr
