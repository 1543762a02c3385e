"""What nvcc makes of the kernels, which their host form cannot show."""

import importlib.metadata
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PROVIDER = ROOT / "build/release/lib/libsardonyx_cuda.so"

# Kernels that learn their types at run time can load, store and convert doubles, so those instructions do not count.
DOUBLE_ARITHMETIC = re.compile(r"\b(?:add|sub|mul|fma|mad|div|rcp|sqrt|rsqrt|min|max|setp|mma)\.[\w.]*f64\b.*")

# CUDA's sine, cosine and tangent of a float beyond 105,615 take one product with this, which is pi / 2^65.
SCALED_PI = "0d3BF921FB54442D19"


def test_only_kernels_for_doubles_compute_in_double():
    if not PROVIDER.exists():
        pytest.skip("the cuda provider is not in this build")
    [cuobjdump] = (
        file.locate() for file in importlib.metadata.files("nvidia-cuda-cuobjdump") if file.name == "cuobjdump"
    )
    code = subprocess.run([cuobjdump, "-ptx", PROVIDER], check=True, capture_output=True, text=True).stdout
    if ".entry" not in code:
        pytest.skip("the provider was built without PTX")

    parts = re.split(r"\.(?:entry|func)\s+(?:\(.*?\)\s*)?(\w+)", code)
    in_double = {
        name
        for name, body in zip(parts[1::2], parts[2::2], strict=True)
        if any(SCALED_PI not in instruction for instruction in DOUBLE_ARITHMETIC.findall(body))
    }

    # "IdE" is how a name says <double>. CUDA's own helpers leave some of the arithmetic to their callers.
    assert in_double
    assert {name for name in in_double if "IdE" not in name and not name.startswith("__internal_")} == set()


def test_designated_initializers_name_their_type():
    """In a template, nvcc may pass `x = {.b = 1}` on to the host's compiler as `x = {1}`, which sets another field."""
    sources = list((ROOT / "kernels/cuda").rglob("*.cu*"))
    assert sources
    assert [path.name for path in sources if re.search(r"(?<![\w>])\{\s*\.[a-z_]", path.read_text())] == []
