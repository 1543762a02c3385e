"""The quantised models and the decoder that the benchmarks time."""

import numpy as np
import onnxruntime
import pytest
import tokenizers
from huggingface_hub import hf_hub_download

import sardonyx
from bench.comparison import relative_error
from bench.models import cache, catalogue
from bench.models.decoder_steps import generate
from bench.models.inputs import InputSize
from bench.models.reference import FLOAT32_TOLERANCE, QUANTIZED_ERROR_RATIO, realistic_feeds, reference_session
from sardonyx.generation import Generator

QUANTIZED = [*catalogue.INT8, catalogue.RECIPES["smollm2_int4"]]
PROMPT = "<|im_start|>user\nWhy is the sky blue?<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture(scope="module")
def tokenizer_file():
    return hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")


@pytest.mark.parametrize("recipe", QUANTIZED, ids=lambda recipe: recipe.name)
def test_as_near_to_the_original_as_onnx_runtime_on_any_threads(recipe, open_session):
    original = reference_session(cache.fetch(recipe.source.original))
    sessions = [open_session("all", threads=2), onnxruntime.InferenceSession(cache.fetch(recipe))]
    errors = []
    for seed in range(100, 108):
        feeds = recipe.inputs.make(InputSize(batch=1 + seed % 2, sequence=20 + seed % 50), seed)
        expected = original.run(None, feeds)[:1]
        errors.append([relative_error(session.run(None, feeds)[:1], expected) for session in sessions])
    ours, theirs = np.mean(errors, axis=0)
    print(f"{recipe.name}: {ours:.4f} against {theirs:.4f}")
    assert ours <= QUANTIZED_ERROR_RATIO * theirs
    np.testing.assert_array_equal(open_session("all", threads=1).run(None, feeds)[0], sessions[0].run(None, feeds)[0])


@pytest.mark.parametrize("recipe", [catalogue.RECIPES["smollm2"]], ids=["smollm2"], scope="module")
def test_the_decoder_follows_changes_of_input_size(recipe, reference, open_session):
    session = open_session("all", threads=2)
    for size in [InputSize(1, 9), InputSize(1, 1, past=9), InputSize(1, 1, past=10), InputSize(2, 3, True, past=7)]:
        feeds = realistic_feeds(recipe, size)
        assert relative_error(session.run(None, feeds), reference.run(None, feeds)) <= FLOAT32_TOLERANCE, size


def test_greedy_tokens_equal_onnx_runtimes(tokenizer_file):
    model = cache.fetch(catalogue.RECIPES["smollm2"])
    prompt = tokenizers.Tokenizer.from_file(tokenizer_file).encode(PROMPT).ids
    ours, theirs = (list(generate(engine.InferenceSession(model), prompt, 96)) for engine in (sardonyx, onnxruntime))
    assert ours == theirs


def test_the_generator_gives_the_tokens_of_a_plain_loop(tokenizer_file):
    model = cache.fetch(catalogue.RECIPES["smollm2"])
    prompt = tokenizers.Tokenizer.from_file(tokenizer_file).encode(PROMPT).ids
    tokens = [token.id for token in Generator(model).start(prompt, max_tokens=40)]
    assert tokens == list(generate(sardonyx.InferenceSession(model), prompt, 40))
