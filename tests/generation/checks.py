"""What must hold of a generator on every provider."""

import json

import numpy as np
import onnxruntime
import pytest

import sardonyx
from bench.models.decoder_steps import Stepper
from bench.models.seeded_decoder import SeededDecoder
from sardonyx.generation import Generator

DECODERS = {
    "plain": SeededDecoder(),
    "int4": SeededDecoder(is_int4=True, head_size=64, heads=3, shared_heads=1),
    "float16": SeededDecoder(dtype="float16"),
    "window": SeededDecoder(window=37, softcap=3, has_sinks=True),
    "wide heads": SeededDecoder(heads=2, shared_heads=2, head_size=144, layers=1),
}

SAMPLINGS = [
    {},
    {"top_k": 1},
    {"top_k": 7},
    {"top_k": 250},
    {"top_p": 0.3},
    {"top_p": 0},
    {"min_p": 0.2},
    {"top_k": 12, "top_p": 0.6, "min_p": 0.05, "repetition_penalty": 1.7},
    {"temperature": 0.1, "top_k": 290},
    {"temperature": 0, "repetition_penalty": 3},
]


def open_generator(folder, providers=("CPUExecutionProvider",), threads=2, **options):
    session_options = sardonyx.SessionOptions()
    session_options.intra_op_num_threads = threads
    return Generator(folder, session_options, list(providers), **options)


def save_template(folder, template):
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": "</s>", "chat_template": template}))


def save_byte_tokenizer(folder):
    """Each byte is a token, after three special ones."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    words = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(words[:3])
    tokenizer.save(str(folder / "tokenizer.json"))
    save_template(
        folder, "{% for turn in messages %}<s>{{ turn.role }}:{{ turn.content }}</s>{% endfor %}<s>assistant:"
    )
    return tokenizer


def prompt_of(length, seed=0, highest=300):
    return np.random.default_rng(seed).integers(3, highest, length).tolist()


def ids(generation):
    return [token.id for token in generation]


def log_softmax(logits):
    shifted = np.float64(logits) - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def check_against_onnx_runtime(generator, folder, lengths, tolerance):
    """Texts that run together, against all their logits from one step without a cache."""
    oracle = onnxruntime.InferenceSession(folder / "model.onnx")
    prompts = [prompt_of(length, length) for length in lengths]
    requests = [generator.start(prompt, max_tokens=6, stop_tokens=[], scores_prompt=True) for prompt in prompts]
    for prompt, request in zip(prompts, requests, strict=True):
        tokens = list(request)
        text = prompt + ids(tokens)
        expected = log_softmax(Stepper(oracle, folder)(text[:-1]))
        scores = request.summary.prompt_log_probabilities + [token.log_probability for token in tokens]
        np.testing.assert_allclose(scores, expected[range(len(text) - 1), text[1:]], atol=tolerance)
        np.testing.assert_allclose(scores[-6:], expected[-6:].max(axis=1), atol=2 * tolerance)


def naive_distribution(logits, text, temperature=0.8, top_k=0, top_p=1, min_p=0, repetition_penalty=1):
    logits, seen = np.float64(logits), list(set(text))
    logits[seen] *= repetition_penalty ** -np.sign(logits[seen])
    weights = np.exp((logits - logits.max()) / max(temperature, 1e-9))
    order = np.argsort(-weights)
    weights[order[top_k or len(order) :]] = 0
    before = np.cumsum(weights[order]) - weights[order]
    weights[order[1:][before[1:] >= top_p * weights.sum()]] = 0
    weights[weights < min_p] = 0
    return weights / weights.sum()


def check_sampling(generator, settings, seeds):
    """A seed and a position fix the draw, so that a hook which offers even odds reveals it."""
    prompt, logits = prompt_of(40), []
    ids(generator.start(prompt, max_tokens=1, logits_hook=lambda _, row: logits.append(row.copy())))
    ends = np.cumsum(naive_distribution(logits[0], prompt, **settings))
    for seed in range(seeds):
        common = {"max_tokens": 1, "stop_tokens": [], "seed": seed}
        [bucket] = ids(generator.start(prompt, **common, temperature=1, logits_hook=lambda _, row: 0 * row))
        [token] = generator.start(prompt, **common, **{"temperature": 0.8, **settings})
        start = ends[token.id - 1] if token.id else 0
        assert start < ends[token.id]
        assert start - 1e-5 <= (bucket + 1) / len(ends)
        assert ends[token.id] + 1e-5 >= bucket / len(ends)
        assert token.log_probability == pytest.approx(log_softmax(logits[0])[token.id], abs=1e-4)
