"""A published Piper voice, with its noise off."""

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import sardonyx
from bench.comparison import relative_error
from bench.models.reference import FLOAT32_TOLERANCE, reference_session

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
NOISE, SPEED, DURATION_NOISE = 0, 1, 0


@pytest.fixture(scope="module")
def voice():
    path = hf_hub_download("rhasspy/piper-voices", VOICE)
    return sardonyx.InferenceSession(path), reference_session(path)


@pytest.mark.parametrize("phonemes", [15, 60])
def test_the_waveform_is_the_same(voice, phonemes):
    session, reference = voice
    feeds = {
        "input": np.random.default_rng(phonemes).integers(14, 60, (1, phonemes)),
        "input_lengths": np.array([phonemes]),
        "scales": np.float32([NOISE, SPEED, DURATION_NOISE]),
    }
    assert relative_error(session.run(None, feeds), reference.run(None, feeds)) < FLOAT32_TOLERANCE
