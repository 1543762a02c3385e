"""Every family and form that the exporters write, in a session and in a generator, against ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

import sardonyx
from bench.models.decoder_steps import Stepper
from tests.decoders import builder_families, optimum_families
from tests.generation.checks import open_generator, prompt_of

CASES = [*builder_families.FORMS, *optimum_families.FAMILIES]

# Their masks hold biases or their caches are coded in a way that pages are not.
TAKING_TURNS = ("bloom", "codegen", "gpt_oss", "mpt", "llama-fp32-cpu-kv_cache_quant_scheme=int4_per_channel")


@pytest.fixture(params=CASES, ids=str)
def case(request):
    return request.param


@pytest.fixture
def folder(case):
    return optimum_families.exported(case) if isinstance(case, str) else builder_families.built(case)


def tolerance_of(case):
    """A share of the largest logit. Where activations are rounded to int8, a last bit can move one by a whole code."""
    return 3e-2 if "int" in str(case) else 5e-3 if "fp16" in str(case) else 1e-4


def logits_of(session, folder, prompt, tokens):
    step = Stepper(session, folder)
    return np.array([step(prompt)[-1], *(step([token])[-1] for token in tokens)])


def test_a_session_gives_onnx_runtimes_logits(case, folder):
    prompt, tokens = prompt_of(20), prompt_of(20, seed=1)
    ours = logits_of(sardonyx.InferenceSession(folder / "model.onnx"), folder, prompt, tokens)
    try:
        theirs = logits_of(onnxruntime.InferenceSession(folder / "model.onnx"), folder, prompt, tokens)
    except Exception as error:
        pytest.skip(f"ONNX Runtime cannot run it: {str(error)[-90:]}")
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance_of(case) * abs(theirs).max())


def test_a_generator_gives_a_sessions_logits(case, folder):
    generator, prompt, rows = open_generator(folder, chunk_tokens=50), prompt_of(140), []
    request = generator.start(prompt, max_tokens=8, stop_tokens=[], logits_hook=lambda _, row: rows.append(row.copy()))
    tokens = [token.id for token in request]
    expected = logits_of(sardonyx.InferenceSession(folder / "model.onnx"), folder, prompt, tokens[:-1])
    np.testing.assert_allclose(rows, expected, rtol=0, atol=tolerance_of(case) * abs(expected).max())
    assert generator.batches == (str(case) not in TAKING_TURNS)


def test_a_text_is_the_same_alone_and_in_a_batch_with_speculation(folder):
    prompts, settings = (
        [prompt_of(length, highest=12) for length in (3, 70, 131, 20)],
        {"max_tokens": 40, "stop_tokens": []},
    )
    alone = open_generator(folder, chunk_tokens=50, speculates=False, kept_conversations=0)
    together = open_generator(folder, chunk_tokens=50)
    requests = [together.start(prompt, **settings) for prompt in prompts]
    assert list(map(list, requests)) == [list(alone.start(prompt, **settings)) for prompt in prompts]
