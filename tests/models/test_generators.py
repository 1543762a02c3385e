"""Whisper, T5 and GPT-2 as Optimum exports them: the encoder, a prompt, and then two steps that use the cache."""

import numpy as np
import pytest

import sardonyx
from bench.comparison import relative_error
from bench.models.reference import FLOAT32_TOLERANCE, reference_session
from tests.models.optimum_exports import exported

SIZES = [(1, 7), (3, 12)]  # Batch and length.
STEPS = 3


class Pair:
    """One file in both engines."""

    def __init__(self, path):
        self.session = sardonyx.InferenceSession(path)
        self.reference = reference_session(path)

    def run(self, available):
        """Feeds those of `available` that the model takes, compares, and returns the reference's outputs by name."""
        feeds = {each.name: available[each.name] for each in self.session.get_inputs()}
        expected = self.reference.run(None, feeds)
        assert relative_error(self.session.run(None, feeds), expected) < FLOAT32_TOLERANCE
        return {each.name: array for each, array in zip(self.session.get_outputs(), expected, strict=True)}


def tokens(batch, length):
    return np.random.default_rng(length).integers(1, 20000, (batch, length))


def decode(decoder, feeds, prompt):
    batch = len(prompt)
    cache_inputs = [each for each in decoder.session.get_inputs() if each.name.startswith("past_key_values")]
    feeds |= {each.name: np.zeros((batch, each.shape[1], 0, each.shape[3]), "float32") for each in cache_inputs}
    seen = 0
    for step in range(STEPS):
        length = prompt.shape[1]
        feeds |= {
            "input_ids": prompt,
            "attention_mask": np.ones((batch, seen + length), "int64"),
            "position_ids": np.tile(np.arange(seen, seen + length), (batch, 1)),
            "cache_position": np.arange(seen, seen + length),
            "use_cache_branch": np.array([step > 0]),
        }
        outputs = decoder.run(feeds)
        # A merged decoder gives the encoder's keys and values only in its first step.
        fresh = [name for name in outputs if name.startswith("present") and (step == 0 or ".encoder." not in name)]
        feeds |= {name.replace("present", "past_key_values"): outputs[name] for name in fresh}
        prompt, seen = outputs["logits"][:, -1:].argmax(axis=-1), seen + length


def test_gpt2():
    decoder = Pair(exported("openai-community/gpt2", "text-generation-with-past") / "model.onnx")
    for batch, length in SIZES:
        decode(decoder, {}, tokens(batch, length))


def text_inputs(batch, length):
    mask = np.ones((batch, length), "int64")
    mask[1:, -2:] = 0
    return {"input_ids": tokens(batch, length), "attention_mask": mask, "encoder_attention_mask": mask}


def audio_inputs(batch, length):
    return {"input_features": np.random.default_rng(length).standard_normal((batch, 80, 3000), "float32")}


@pytest.mark.parametrize(
    ("repository", "task", "make_inputs"),
    [
        ("google-t5/t5-small", "text2text-generation-with-past", text_inputs),
        ("openai/whisper-tiny", "automatic-speech-recognition-with-past", audio_inputs),
    ],
)
def test_encoder_and_merged_decoder(repository, task, make_inputs):
    folder = exported(repository, task)
    encoder, decoder = Pair(folder / "encoder_model.onnx"), Pair(folder / "decoder_model_merged.onnx")
    for batch, length in SIZES:
        feeds = make_inputs(batch, length)
        feeds["encoder_hidden_states"] = encoder.run(feeds)["last_hidden_state"]
        decode(decoder, feeds, tokens(batch, length // 3))
