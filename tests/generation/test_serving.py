"""Requests that share a generator and its memory."""

import numpy as np
import pytest

import sardonyx
from bench.models.seeded_decoder import SeededDecoder
from tests.generation.checks import ids, open_generator, prompt_of

PAGE_BYTES = 128 * 2 * 2 * 2 * 16 * 4
ENDLESS = {"stop_tokens": []}


def test_a_conversation_computes_only_what_is_new(folder):
    generator, prompt = open_generator(folder), prompt_of(200)
    reply = ids(generator.start(prompt, max_tokens=9, **ENDLESS))
    for text, reused in [(prompt + reply + [5, 6], 208), ([*prompt[:150], 1, 2], 150), (prompt, 199), ([1, 2], 0)]:
        request = generator.start(text, max_tokens=5, **ENDLESS)
        assert list(request) == list(open_generator(folder).start(text, max_tokens=5, **ENDLESS))
        assert request.summary.reused_tokens == reused


def test_memory_follows_the_tokens_in_use(folder):
    generator = open_generator(folder, speculates=False)
    request = generator.start(prompt_of(250), **ENDLESS)
    sizes = [(next(request), generator.cache_bytes)[1] // PAGE_BYTES for _ in range(9)]
    assert sizes == [2] * 7 + [3] * 2
    request.cancel()
    assert (ids(request), request.summary.finish_reason) == ([], "cancelled")
    generator.release_memory()
    assert generator.cache_bytes == 0


def test_a_window_lets_go_of_its_old_pages(tmp_path):
    generator = open_generator(SeededDecoder(window=20, layers=1).save(tmp_path))
    request = generator.start(prompt_of(900), **ENDLESS)
    next(request)
    assert generator.cache_bytes <= 3 * PAGE_BYTES // 2


def test_requests_wait_for_room_and_give_the_same_text(folder):
    tight, roomy = open_generator(folder, cache_limit=3 * PAGE_BYTES), open_generator(folder)
    prompts = [prompt_of(120, seed) for seed in range(4)]
    requests = [tight.start(prompt, max_tokens=150, **ENDLESS) for prompt in prompts]
    while tight.step():
        assert tight.cache_bytes <= 3 * PAGE_BYTES
    assert list(map(list, requests)) == [list(roomy.start(prompt, max_tokens=150, **ENDLESS)) for prompt in prompts]


def test_a_request_that_cannot_fit_harms_no_other(folder):
    generator = open_generator(folder, cache_limit=2 * PAGE_BYTES)
    with pytest.raises(sardonyx.Error, match="a prompt of 300 tokens needs a cache"):
        generator.start(prompt_of(300))
    greedy, modest = generator.start(prompt_of(100), **ENDLESS), generator.start([4, 5], max_tokens=200, **ENDLESS)
    tokens = []
    with pytest.raises(sardonyx.Error, match="no room for a text of 257 tokens"):
        tokens.extend(greedy)
    assert (len(tokens), greedy.summary.finish_reason, len(ids(modest))) == (157, "error", 200)


@pytest.mark.parametrize(
    ("hook", "error", "cause"),
    [
        (lambda text, logits: 1 / 0, ZeroDivisionError, "division"),
        (lambda text, logits: logits * np.nan, sardonyx.Error, "NaN"),
        (lambda text, logits: logits - np.inf, sardonyx.Error, "no token to choose"),
        (lambda text, logits: logits[1:], sardonyx.Error, "shape"),
    ],
)
def test_a_bad_hook_ends_its_own_request_alone(folder, hook, error, cause):
    generator = open_generator(folder)
    bad, good = generator.start([3], logits_hook=hook), generator.start([4], max_tokens=5, **ENDLESS)
    assert len(ids(good)) == 5
    with pytest.raises(error, match=cause):
        next(bad)


def test_a_long_prompt_does_not_hold_up_a_running_text(folder):
    generator = open_generator(folder, chunk_tokens=64, speculates=False)
    running = generator.start([3], **ENDLESS)
    next(running)
    joining = generator.start(prompt_of(640), max_tokens=1, **ENDLESS)
    for _ in range(10):
        assert not joining.is_ready()
        generator.step()
        assert running.is_ready()
        next(running)
    assert joining.is_ready()


def test_dropping_a_request_cancels_it(folder):
    generator = open_generator(folder)
    next(generator.start([3], **ENDLESS))
    assert not generator.step()
