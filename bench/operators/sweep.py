"""The cases of every operator in the manual's table. A test checks that none is left out."""

import re
from collections.abc import Iterator
from pathlib import Path

from bench.operators.case import CONTRIB, Case
from bench.operators.families import axes, containers, elementwise, movement, products, quantized, tables, windows

_MANUAL = Path(__file__).parents[2] / "docs" / "operators.md"

# ONNX Runtime cannot run these on a CPU, so there is nothing to compare with.
WITHOUT_PEER = {
    "CausalConvWithState",
    "DequantizePacked",
    "Expm1",
    "GeGLU",
    "GroupedMatMul",
    "ImageDecoder",
    "LinearAttention",
    "Log1p",
    "LogCumSumExp",
    "Pack",
    "SwiGLU",
    "Unpack",
    "ai.onnx.preview:FlexAttention",
    CONTRIB + "BiasAdd",
    CONTRIB + "BiasSplitGelu",
    CONTRIB + "GroupNorm",
    CONTRIB + "QLinearReduceMean",
    CONTRIB + "SimplifiedLayerNormalization",
    CONTRIB + "SkipGroupNorm",
}

# It is gone once a model is loaded.
WITHOUT_WORK = {"Constant"}


def listed_operators() -> set[str]:
    rows = re.findall(r"^\| `((?:ai|com)\.[\w.]+)` \| (.*) \|$", _MANUAL.read_text(), re.MULTILINE)
    return {f"{domain}:{name}".removeprefix("ai.onnx:") for domain, names in rows for name in names.split(", ")}


def all_cases() -> Iterator[Case]:
    for family in (elementwise, axes, movement, products, windows, quantized, tables, containers):
        yield from family.cases()
