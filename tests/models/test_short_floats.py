"""The float set as float16 files, and in the bfloat16 mode."""

import numpy as np
import onnxruntime
import pytest

import sardonyx
from bench.comparison import relative_error
from bench.models import cache, catalogue
from bench.models.half_precision import float16_feeds, save_as_float16
from bench.models.inputs import InputSize
from bench.models.reference import BFLOAT16_TOLERANCE, QUANTIZED_ERROR_RATIO, reference_session

pytestmark = pytest.mark.parametrize("recipe", catalogue.FLOAT, ids=lambda recipe: recipe.name)


def feeds_and_expected(recipe):
    feeds = recipe.inputs.make(InputSize(sequence=45, padded=True))
    return feeds, reference_session(cache.fetch(recipe)).run(None, feeds)


def test_float16_is_as_near_to_the_original_as_on_onnx_runtime(recipe, tmp_path):
    feeds, expected = feeds_and_expected(recipe)
    save_as_float16(cache.fetch(recipe), half := tmp_path / "half.onnx")
    # With all of its fusions, ONNX Runtime 1.32 can crash as it loads the float16 ViT.
    unfused = onnxruntime.SessionOptions()
    unfused.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    ours, theirs = (
        relative_error([output.astype(np.float32) for output in session.run(None, float16_feeds(feeds))], expected)
        for session in (sardonyx.InferenceSession(half), onnxruntime.InferenceSession(half, unfused))
    )
    half.unlink()
    print(f"{recipe.name}: {ours:.1e} against {theirs:.1e}")
    assert ours <= QUANTIZED_ERROR_RATIO * theirs


def test_the_bfloat16_mode_stays_within_its_stated_error(recipe):
    feeds, expected = feeds_and_expected(recipe)
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("cpu.float32_product", "forced_bfloat16")
    error = relative_error(sardonyx.InferenceSession(cache.fetch(recipe), options).run(None, feeds), expected)
    print(f"{recipe.name}: {error:.1e}")
    assert error <= BFLOAT16_TOLERANCE
