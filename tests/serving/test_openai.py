"""With OpenAI's own client, against the generator and the session that the server is made of."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest

import sardonyx
from sardonyx.generation import Generator
from sardonyx.serving import create_app
from tests.serving.conftest import save_embedder

# The client calls /v1/completions deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:deprecated")

MESSAGES = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Héllo </s>"}]
GREEDY = {"model": "decoder", "max_tokens": 24, "temperature": 0}


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="none", max_retries=0) as connection:
        yield connection


@pytest.fixture(scope="module")
def generator(models):
    return Generator(models / "decoder")


def test_decoders_and_embedders_are_listed(client):
    assert [model.id for model in client.models.list()] == ["decoder", "embedder"]
    assert client.models.retrieve("decoder").object == "model"


def test_a_chat_is_the_generators_whole_or_streamed(client, generator):
    expected = generator.generate(MESSAGES, max_tokens=24)
    whole = client.chat.completions.create(messages=MESSAGES, **GREEDY)
    assert (whole.choices[0].message.content, whole.choices[0].finish_reason) == (expected, "length")
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens) == (
        len(generator.tokenizer.encode_chat(MESSAGES)),
        24,
    )

    *chunks, last = client.chat.completions.create(
        messages=MESSAGES, stream=True, stream_options={"include_usage": True}, **GREEDY
    )
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == expected
    assert (chunks[0].choices[0].delta.role, chunks[-1].choices[0].finish_reason) == ("assistant", "length")
    assert (len(chunks) > 2, last.usage) == (True, whole.usage)


def test_each_prompt_has_its_own_choices(client, generator):
    reply = client.completions.create(model="decoder", prompt=["one", "two"], n=2, seed=5, echo=True)
    expected = [
        text + generator.generate(text, max_tokens=16, temperature=1, seed=seed)
        for text in ("one", "two")
        for seed in (5, 6)
    ]
    assert [choice.text for choice in reply.choices] == expected
    assert reply.usage.prompt_tokens == sum(len(generator.tokenizer.encode(text)) for text in ("one", "two"))


def test_a_prompt_may_be_tokens_and_end_at_a_stop_string(client, generator):
    whole = generator.generate("one", max_tokens=24)
    stop = next(character for character in whole[3:] if character.isascii())
    (choice,) = client.completions.create(prompt=generator.tokenizer.encode("one"), stop=stop, **GREEDY).choices
    assert (choice.text, choice.finish_reason) == (whole.partition(stop)[0], "stop")


def test_log_probabilities_are_the_generators(client, generator):
    tokens = generator.start(generator.tokenizer.encode_chat(MESSAGES), max_tokens=24)
    (choice,) = client.chat.completions.create(messages=MESSAGES, logprobs=True, top_logprobs=2, **GREEDY).choices
    scores = [entry.logprob for entry in choice.logprobs.content]
    assert scores == pytest.approx([token.log_probability for token in tokens], abs=1e-4)
    assert [entry.top_logprobs[0].logprob for entry in choice.logprobs.content] == scores
    assert len(client.completions.create(prompt="a", logprobs=1, **GREEDY).choices[0].logprobs.tokens) == 24


def test_biases_and_penalties_change_the_logits(client, generator):
    first, second = (str(generator.tokenizer.encode(letter)[-1]) for letter in "ab")
    settings = {**GREEDY, "prompt": "x", "logit_bias": {first: 100}}
    assert client.completions.create(**settings).choices[0].text == "a" * 24
    settings |= {"logit_bias": {first: 100, second: 100}, "frequency_penalty": 2}
    assert set(client.completions.create(**settings).choices[0].text) == {"a", "b"}


def test_more_clients_than_a_batch_holds_get_their_own_texts(client, generator):
    prompts = [f"text {number}" * (1 + number % 5) for number in range(40)]
    with ThreadPoolExecutor(len(prompts)) as callers:
        replies = list(callers.map(lambda prompt: client.completions.create(prompt=prompt, **GREEDY), prompts))
    assert [reply.choices[0].text for reply in replies] == [generator.generate(text, max_tokens=24) for text in prompts]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "embedder"}, "/v1/embeddings"),
        ({"temperature": -1}, "temperature"),
        ({"max_tokens": -1}, "max_tokens"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": "x" * 40_000}]}, "tokens"),
        (
            {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}]},
            "image_url",
        ),
        ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "does not support tools"),
        ({"response_format": {"type": "json_object"}}, "does not support response_format"),
        ({"logit_bias": {"99999": 1}}, "99999"),
    ],
)
def test_a_wrong_request_is_told_why(client, stream, changes, message):
    with pytest.raises(openai.BadRequestError, match=message):
        client.chat.completions.create(**{**GREEDY, "messages": MESSAGES, "stream": stream, **changes})


def token_rows(folder, tokens):
    feed = {"input_ids": np.array([tokens]), "attention_mask": np.ones((1, len(tokens)), np.int64)}
    return sardonyx.InferenceSession(folder / "onnx" / "model.onnx").run(None, feed)[0][0]


@pytest.mark.parametrize("settings", [{}, {"encoding_format": "float"}, {"dimensions": 8}])
def test_embeddings_are_each_texts_own_mean(client, models, generator, settings):
    texts = [f"text {number} " * (1 + number % 7) for number in range(70)]
    reply = client.embeddings.create(model="embedder", input=texts, **settings)
    for text, entry in list(zip(texts, reply.data, strict=True))[::6]:
        mean = token_rows(models / "embedder", generator.tokenizer.encode(text)).mean(axis=0)[
            : settings.get("dimensions")
        ]
        np.testing.assert_allclose(entry.embedding, mean / np.linalg.norm(mean), atol=1e-5)


@pytest.mark.parametrize(
    ("texts", "message"), [(["a", "b" * 65], "input 1 has 6. tokens"), ([], "empty"), ([[300]], "300")]
)
def test_a_text_that_does_not_fit_is_refused_and_not_cut(client, texts, message):
    with pytest.raises(openai.BadRequestError, match=message):
        client.embeddings.create(model="embedder", input=texts)


def save_modules(folder, kinds, pooling):
    modules = [
        {"path": f"{index}_{kind}", "type": f"sentence_transformers.models.{kind}"} for index, kind in enumerate(kinds)
    ]
    (folder / "modules.json").write_text(json.dumps(modules), "utf-8-sig")
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))


@pytest.mark.parametrize(
    ("pooling", "row"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, 0),
        ({"pooling_mode_lasttoken": True}, -1),
        ({"pooling_mode": "cls"}, 0),
    ],
)
def test_the_folder_says_how_to_pool(tmp_path, pooling, row):
    save_modules(save_embedder(tmp_path), ["Transformer", "Pooling"], pooling)
    (embedder,) = create_app([tmp_path]).state.models.values()
    texts = [[5, 6], [7, 8, 9, 10]]
    np.testing.assert_allclose(
        asyncio.run(embedder.embed(texts)), [token_rows(tmp_path, text)[row] for text in texts], atol=1e-4
    )


@pytest.mark.parametrize(
    ("kinds", "pooling", "message"),
    [
        (["Transformer", "Pooling", "Dense"], {}, "Dense"),
        (["Transformer", "Pooling"], {"pooling_mode_weightedmean_tokens": True}, "weightedmean"),
    ],
)
def test_a_step_that_the_server_lacks_is_not_left_out(tmp_path, kinds, pooling, message):
    save_modules(save_embedder(tmp_path), kinds, pooling)
    with pytest.raises(sardonyx.UnsupportedError, match=message):
        create_app([tmp_path])
