"""Lists the fields that `onnx_run --json` writes, by running each verb in each form that has fields of its own."""

import functools
import json
import re
import subprocess
import tempfile
from pathlib import Path

import onnx.parser

from bench.models.seeded_decoder import SeededDecoder

ROOT = Path(__file__).parents[2]

# It has no inputs that a test case must supply, and its noise makes any two sessions disagree.
NOISE = "graph () => (float[1, 2] y) { noise = RandomUniform<shape = [1, 2]>()  y = Relu(noise) }"
RELU = "graph (float[1, 2] x) => (float[1, 2] y) { y = Relu(x) }"
ROOT_OF_NOISE = "graph (float[1, 64] x) => (float[1, 64] y) { y = Sqrt(x) }"

COMMANDS = (
    "run relu.onnx --top 1",
    "run relu.onnx --output-dir outputs",
    "run absent.onnx",
    "test case",
    "inspect relu.onnx",
    "inspect relu.onnx --graph before",
    "inspect relu.onnx --graph before --format dot",
    "optimize relu.onnx optimized.onnx",
    "quantize decoder quantized",
    "run root.onnx",
    "bench relu.onnx --runs 2",
    "bench relu.onnx --runs 2 --tune --provider cpu",
    "bench decoder --prompt 2 --runs 1",
    "profile relu.onnx --peak-gflops 1 --peak-gbps 1 --trace trace.json",
    "profile relu.onnx --balance 4",
    "diff case/model.onnx",
    "providers",
)


def documented_fields():
    """By verb."""
    common, _, table = (ROOT / "docs" / "cli.md").read_text().partition("\n## JSON\n")[2].partition("|---|---|")
    rows = re.findall(r"^\| `(\w+)` \|(.*)", table, re.MULTILINE)
    return {verb: set(re.findall(r"`(\w+)`", row)) for verb, row in rows}, set(re.findall(r"`(\w+)`", common))


def _paths(value):
    if isinstance(value, list):
        for member in value:
            yield from _paths(member)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield (key,)
            yield from ((key, *path) for path in _paths(member))


@functools.cache
def json_fields():
    """Such as `run outputs.name`. Keys that the manual lacks are left out, since many are names from the model."""
    of_verb, common = documented_fields()
    entries = set()
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "case" / "test_data_set_0").mkdir(parents=True)
        SeededDecoder().save(Path(folder) / "decoder")
        for name, text in (("relu.onnx", RELU), ("root.onnx", ROOT_OF_NOISE), ("case/model.onnx", NOISE)):
            onnx.save(onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> {text}'), Path(folder) / name)
        for command in COMMANDS:
            verb, *arguments = command.split()
            program = ROOT / "build" / "release" / "bin" / "onnx_run"
            printed = subprocess.run([program, verb, *arguments, "--json"], cwd=folder, capture_output=True).stdout
            paths = (path for path in _paths(json.loads(printed)) if (of_verb[verb] | common).issuperset(path))
            entries.update(f"{verb} {'.'.join(path)}" for path in paths)
    return entries
