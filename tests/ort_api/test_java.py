"""Programs on the JVM."""

import os
import subprocess
from pathlib import Path

from tests.ort_api import java_binding

ROOT = Path(__file__).parents[2]
JNA = "/usr/share/java/jna.jar"


def output_of(*command, **variables):
    return subprocess.check_output(command, cwd=ROOT, env=os.environ | variables, text=True).splitlines()


def test_the_example_classifies_whichever_order_it_closes_in(library, tmp_path):
    output_of("javac", "-Xlint:all", "-Werror", "-cp", JNA, "-d", tmp_path, *(ROOT / "examples/java").glob("*.java"))
    lines = output_of("java", "-cp", f"{JNA}:{tmp_path}", "Classify", library, "200")
    assert len(lines) == 200
    assert all(line.startswith("triangle, then closed ") for line in lines)
    assert len(set(lines)) > 150


def test_onnx_runtimes_own_binding_prints_the_same_on_both_libraries(library, onnx_runtime, models):
    binding = onnx_runtime / "java-binding"
    real_library = onnx_runtime / "lib" / "libonnxruntime.so"
    if not binding.exists():
        java_binding.build(binding, real_library)

    def run_on(chosen, **variables):
        program = ["-cp", binding, Path(__file__).with_name("StockBinding.java"), models]
        choice = f"-Donnxruntime.native.onnxruntime.path={chosen}"
        return output_of("java", f"-Djava.library.path={binding}", choice, *program, **variables)

    # conda-forge's build needs a newer libstdc++ than the JVM would load.
    *results, release, engine = run_on(real_library, LD_PRELOAD=str(onnx_runtime / "lib" / "libstdc++.so.6"))
    assert engine == "theirs"
    assert len(results) > 5
    assert run_on(library) == [*results, release, "ours"]
