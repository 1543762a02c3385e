"""Which tokens a generator gives."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import sardonyx
from tests.generation.checks import (
    DECODERS,
    SAMPLINGS,
    check_against_onnx_runtime,
    check_sampling,
    ids,
    log_softmax,
    open_generator,
    prompt_of,
)


@pytest.mark.parametrize("name", DECODERS)
def test_log_probabilities_are_onnx_runtimes(name, tmp_path):
    generator = open_generator(DECODERS[name].save(tmp_path), chunk_tokens=50)
    assert generator.batches
    check_against_onnx_runtime(generator, tmp_path, [1, 126, 700, 3], 2e-2 if name == "float16" else 1e-4)


@pytest.mark.parametrize(("cache_type", "tolerance"), [("float16", 5e-3), ("bfloat16", 5e-2)])
def test_a_narrow_cache_takes_half_the_memory(folder, cache_type, tolerance):
    narrow, wide = open_generator(folder, cache_type=cache_type), open_generator(folder)
    for generator in (narrow, wide):
        check_against_onnx_runtime(generator, folder, [300], tolerance)
    assert 2 * narrow.cache_bytes == wide.cache_bytes


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize("sampling", [{}, {"temperature": 0.05, "top_p": 0.9, "seed": 5, "repetition_penalty": 1.01}])
def test_a_text_is_the_same_alone_in_a_batch_and_with_speculation(name, sampling, tmp_path):
    folder = replace(DECODERS[name], vocabulary=8).save(tmp_path)
    prompts = [prompt_of(length, length, 8) for length in (2, 70, 131, 600, 20)]
    settings = {"max_tokens": 60, "stop_tokens": [], **sampling}
    alone = open_generator(folder, threads=1, speculates=False, kept_conversations=0)
    expected = [list(alone.start(prompt, **settings)) for prompt in prompts]

    together = open_generator(folder, threads=3, chunk_tokens=33, max_batch=4)
    requests = [together.start(prompt, **settings) for prompt in prompts]
    with ThreadPoolExecutor(len(requests)) as callers:
        assert list(callers.map(list, requests)) == expected


def test_speculation_takes_several_tokens_a_step_where_the_text_repeats_and_stops_where_it_does_not(folder):
    generator = open_generator(folder)

    def summary_of(choose):
        def force(text, logits):
            logits[choose(text)] = 100

        request = generator.start([*range(10, 60), 10, 11, 12], max_tokens=200, logits_hook=force)
        assert len(ids(request)) == 200
        return request.summary

    assert summary_of(lambda text: text[-50]).accepted_tokens > 100
    draws = np.random.default_rng(0)
    assert summary_of(lambda _: draws.integers(10, 40)).drafted_tokens < 50


@pytest.mark.parametrize("settings", SAMPLINGS, ids=str)
def test_sampling_follows_its_definition(folder, settings):
    check_sampling(open_generator(folder), settings, seeds=100)


def test_draws_are_even_and_follow_the_seed(folder):
    generator = open_generator(folder)

    def draws(seed):
        return ids(
            generator.start(
                [1], max_tokens=900, temperature=1, seed=seed, stop_tokens=[], logits_hook=lambda _, row: 0 * row
            )
        )

    assert draws(1) == draws(1) != draws(2)
    assert draws(None) != draws(None)
    assert np.histogram(draws(3), 3, (0, 300))[0] == pytest.approx([300] * 3, abs=50)


def test_alternatives_are_the_likeliest_tokens(folder):
    rows = []
    [token] = open_generator(folder).start(
        [5, 6], max_tokens=1, alternatives=3, logits_hook=lambda _, row: rows.append(row.copy())
    )
    expected = log_softmax(rows[0])
    np.testing.assert_allclose(
        token.alternatives, [(best, expected[best]) for best in np.argsort(-expected)[:3]], atol=1e-5
    )


def test_a_text_ends_at_a_stop_token_or_with_the_context(folder):
    generator = open_generator(folder, context_length=12)
    whole = generator.start([7, 8], stop_tokens=[])
    text = ids(whole)
    assert (len(text), whole.summary.finish_reason) == (10, "length")
    stopped = generator.start([7, 8], stop_tokens=[text[4]])
    assert (ids(stopped), stopped.summary.finish_reason) == (text[: text.index(text[4])], "stop")


@pytest.mark.parametrize(
    ("prompt", "settings", "cause"),
    [
        ([], {}, "no token"),
        ([300], {}, "the token 300, but the vocabulary has 300"),
        ([-1], {}, "the token -1"),
        ([1] * 1024, {}, "no room in the model's context of 1024"),
        ([1], {"temperature": float("nan")}, "temperature"),
        ([1], {"top_p": 2}, "top_p"),
        ([1], {"repetition_penalty": 0}, "repetition penalty"),
    ],
)
def test_a_wrong_request_is_refused_at_once(folder, prompt, settings, cause):
    with pytest.raises(sardonyx.InvalidArgumentError, match=cause):
        open_generator(folder).start(prompt, **settings)
