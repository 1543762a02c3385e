"""The samples of the manual and the README, run as they are written."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

import sardonyx
from bench.models.seeded_decoder import SeededDecoder
from bench.serving.process import ServerProcess
from tests.bindings.process import ENVIRONMENT, run_python
from tests.generation.checks import save_byte_tokenizer
from tests.support.encoders import save_text_encoder

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build" / "release"
SHAPES = ROOT / "examples" / "shapes"
PROVIDERS = ("cuda", "dnnl", "openvino")

# The models that the samples leave to the reader, under the names and with the inputs that they use.
CLASSIFIER = """graph (float[1, 3, 8, 8] image) => (float[1, 3] scores) {
    pooled = GlobalAveragePool(image)
    scores = Flatten(pooled)
}"""
SAMPLE_MODELS = {
    "resnet.onnx": CLASSIFIER,
    "mobilenet_v2.onnx": CLASSIFIER,
    "forest.onnx": "graph (float[N, 1] age, float[N, 1] income) => (float[N, 1] risk) { risk = Div(age, income) }",
    "encoder.onnx": "graph (int64[batch, N] input_ids) => (float[batch, N] y) { y = Cast<to = 1>(input_ids) }",
}

CPP_PROGRAM = """
#include <sardonyx/sardonyx.h>
#include <iostream>
int main() {{
    std::vector<float> pixels(32 * 32), scores(4);
    {body}
}}
"""


def samples(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    assert found
    return found


def may_need_what_the_machine_lacks(sample):
    available = " ".join(sardonyx.get_available_providers()).lower()
    needs_second_gpu = re.search(r"device_id\W+(GPU\.)?1", sample)
    return needs_second_gpu or any(name in sample.lower() and name not in available for name in PROVIDERS)


@pytest.fixture
def folder(tmp_path, write_model):
    """Looks like the root of the repository, with the files that the samples name."""
    for name in ("build", "examples", "include"):
        (tmp_path / name).symlink_to(ROOT / name)
    for name, text in SAMPLE_MODELS.items():
        write_model(text, name)
    shutil.copy(SHAPES / "shapes.onnx", tmp_path / "model.onnx")
    shutil.copy(SHAPES / "triangle.npy", tmp_path / "image.npy")
    Image.new("RGB", (20, 12), "orange").save(tmp_path / "cat.jpg")
    save_byte_tokenizer(SeededDecoder(context_length=2200).save(tmp_path / "smollm2"))
    (tmp_path / "customers.csv").write_text("age,income\n41,52000\n")
    for case in ("cases/first", "more/one_case"):
        data_set = tmp_path / case / "test_data_set_0"
        data_set.mkdir(parents=True)
        write_model("graph (float[2] x) => (float[2] y) { y = Neg(x) }", f"{case}/model.onnx")
        for name, elements in [("input_0.pb", [1, 2]), ("output_0.pb", [-1, -2])]:
            onnx.save_tensor(numpy_helper.from_array(np.float32(elements)), data_set / name)
    return tmp_path


def shell(command, folder):
    environment = ENVIRONMENT | {"PATH": f"{BUILD / 'bin'}:{ENVIRONMENT['PATH']}", "PWD": str(folder)}
    environment["SARDONYX_PYTHON"] = sys.executable
    return subprocess.run(["sh", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)


def expect_success_or_an_absent_provider(sample, result):
    is_excused = may_need_what_the_machine_lacks(sample) and "cannot start" in result.stderr
    assert result.returncode == 0 or is_excused, f"{sample}\n{result.stdout}{result.stderr}"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/getting-started.md",
        "docs/python.md",
        "docs/migrating.md",
        "docs/generation.md",
        "docs/quantization.md",
    ],
)
def test_python_samples_run_one_after_another(folder, page):
    result = run_python("-c", "\n".join(samples(page, "python")), cwd=folder)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", ["providers", "cuda", "dnnl", "openvino"])
def test_python_samples_of_providers_run_where_those_can_start(folder, page):
    for sample in samples(f"docs/{page}.md", "python"):
        program = f"import sardonyx\nsession = sardonyx.InferenceSession('model.onnx')\n{sample}"
        expect_success_or_an_absent_provider(sample, run_python("-c", program, cwd=folder))


@pytest.mark.parametrize(
    "page",
    [
        "../README",
        "getting-started",
        "cli",
        "quantization",
        "custom-operators",
        "providers",
        "cuda",
        "dnnl",
        "openvino",
    ],
)
def test_commands_run(folder, page):
    lines = "".join(samples(f"docs/{page}.md", "sh")).splitlines()
    commands = [line for line in lines if line.startswith(("onnx_run ", "cc ", "g++ ", "./minimal"))]
    # Only the Python package's command serves.
    commands = [command for command in commands if not command.startswith("onnx_run serve")]
    assert commands
    for command in commands:
        # What follows a pipe is another project's program, and a time budget only makes the test wait.
        command = command.partition(" | ")[0]
        if command.startswith("onnx_run bench") and "--runs" not in command:
            command += " --seconds 0.01"
        expect_success_or_an_absent_provider(command, shell(command, folder))


@pytest.mark.parametrize(
    "page", ["README.md", "docs/cpp.md", "docs/generation.md", "docs/quantization.md", "docs/serving.md"]
)
def test_cpp_samples_run_one_after_another(folder, page):
    # Each sample has a scope inside the last one's, so it sees their variables and may declare them again.
    blocks = samples(page, "cpp")
    (folder / "samples.cc").write_text(CPP_PROGRAM.format(body="{".join(blocks) + "}" * (len(blocks) - 1)))
    link = f"-L{BUILD}/lib -lsardonyx -Wl,-rpath,{BUILD}/lib"
    result = shell(f"g++ -std=c++20 -Iinclude samples.cc {link} -o samples && ./samples", folder)
    assert result.returncode == 0, result.stderr


def test_python_samples_of_the_server_run(folder):
    # The last one needs Ray, and is in that tier.
    program = "\n".join(samples("docs/serving.md", "python")[:-1])
    with ServerProcess.of_onnx_run(save_text_encoder(folder / "reranker.onnx", True), folder / "smollm2") as server:
        result = run_python("-c", program.replace(":8000", f":{server.port}"), cwd=folder)
    assert result.returncode == 0, result.stderr


def test_the_sample_provider_compiles(folder):
    (folder / "tiny.cc").write_text(samples("docs/providers.md", "cpp")[-1])
    result = shell(f"g++ -std=c++20 -fsyntax-only -I{ROOT} -Iinclude tiny.cc", folder)
    assert result.returncode == 0, result.stderr


def test_the_tables_of_session_flags_say_which_verbs_take_each():
    section = (ROOT / "docs/cli.md").read_text().partition("## Session options")[2].partition("\n## ")[0]
    recorded = [line.split() for line in (ROOT / "tests/surface/flags.txt").read_text().splitlines()]
    running = {"run", "bench", "test", "inspect", "profile", "diff"}
    tables = section.split("| Flag | Default |")[1:]
    for table, verbs in zip(tables, [running | {"optimize", "quantize"}, running, {"run", "bench"}], strict=True):
        for flag in re.findall(r"`(--[\w-]+)", table):
            assert {words[1] for words in recorded if words[2:] == [flag]} == verbs, flag


def test_links_lead_to_files_and_headings_and_the_readme_links_every_page():
    pages = sorted((ROOT / "docs").glob("*.md"))
    for page in [ROOT / "README.md", *pages]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"
    assert [page.name for page in pages if f"(docs/{page.name})" not in (ROOT / "README.md").read_text()] == []
