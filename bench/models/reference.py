"""The right answer for a model, which is unoptimised ONNX Runtime's, and how far from it an engine may be."""

import importlib
from pathlib import Path
from typing import Any

from bench.comparison import Outputs, relative_error
from bench.models import cache
from bench.models.inputs import CachedTokens, Feeds, InputSize
from bench.models.recipe import Quantization, Recipe

FLOAT32_TOLERANCE = 1e-4
BFLOAT16_TOLERANCE = 5e-2

# A quantised model may be this many times as far from its float32 original as it is on ONNX Runtime.
QUANTIZED_ERROR_RATIO = 1.1


def reference_session(model: Path, profile_prefix: Path | None = None) -> Any:
    """A session that runs the file's nodes as they are written, and can record each in a profile."""
    # The race's worker processes import this module too, and must not carry a second engine.
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    if profile_prefix is not None:
        options.enable_profiling = True
        options.profile_file_prefix = str(profile_prefix)
        options.add_session_config_entry("session.disable_prepacking", "1")  # A profile omits packed weights.
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def realistic_feeds(recipe: Recipe, size: InputSize) -> Feeds:
    """A decoder's cache is that of a prompt. A random one makes it chaotic, so that no two engines agree."""
    feeds = recipe.inputs.make(size)
    if isinstance(recipe.inputs, CachedTokens) and size.past > 0:
        original = recipe.source.original if isinstance(recipe.source, Quantization) else recipe
        prompt = recipe.inputs.make(InputSize(size.batch, size.past), seed=1)
        presents = reference_session(cache.fetch(original)).run(recipe.inputs.cache_names("present"), prompt)
        feeds.update(zip(recipe.inputs.cache_names("past_key_values"), presents, strict=True))
    return feeds


def quantized_tolerance(model: Path, feeds: Feeds, original_outputs: Outputs) -> float:
    """The error that a quantised model is allowed, from that of ONNX Runtime at its default settings."""
    onnxruntime = importlib.import_module("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    return QUANTIZED_ERROR_RATIO * relative_error(session.run(None, feeds), original_outputs)
