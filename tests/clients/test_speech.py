"""Piper and sherpa-onnx speak, and faster-whisper's detector finds that speech between silences."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import hf_hub_download
from scipy.signal import resample_poly

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
DETECTOR_RATE, DETECTOR_WINDOW = 16_000, 512


@pytest.fixture(scope="module")
def speech(on_both_engines):
    hf_hub_download("rhasspy/piper-voices", VOICE + ".json")
    return on_both_engines("piper_speech", hf_hub_download("rhasspy/piper-voices", VOICE))


def test_piper_speaks(speech):
    assert len(speech.runs) == 2, "one for each sentence"
    assert speech.ours["audio"].size > speech.ours["rate"]
    np.testing.assert_allclose(speech.ours["audio"], speech.theirs["audio"], atol=2e-3, strict=True)


def test_faster_whisper_finds_the_speech(on_both_engines, speech, tmp_path):
    words = resample_poly(speech.theirs["audio"], DETECTOR_RATE, int(speech.theirs["rate"]))
    silence = np.zeros(4 * DETECTOR_RATE)
    audio = np.concatenate([silence, words, silence, words, silence]).astype(np.float32)
    np.save(tmp_path / "audio.npy", audio[: audio.size - audio.size % DETECTOR_WINDOW])

    outcome = on_both_engines("voice_detection", tmp_path / "audio.npy")
    assert len(outcome.ours["spans"]) == 2
    np.testing.assert_array_equal(outcome.ours["spans"], outcome.theirs["spans"])
    np.testing.assert_allclose(outcome.ours["probabilities"], outcome.theirs["probabilities"], atol=1e-4, strict=True)


def test_sherpa_onnx_speaks(on_both_engines, tmp_path):
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", VOICE + ".json")).read_text())
    model = onnx.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    properties = {"model_type": "vits", "comment": "piper", "language": "English", "voice": "en-us", "has_espeak": "1"}
    onnx.helper.set_model_props(model, properties | {"n_speakers": "1", "sample_rate": "22050"})
    onnx.save(model, tmp_path / "voice.onnx")
    tokens = [f"{phoneme} {ids[0]}\n" for phoneme, ids in config["phoneme_id_map"].items() if len(phoneme) == 1]
    (tmp_path / "tokens.txt").write_text("".join(tokens))

    outcome = on_both_engines("sherpa_speech", tmp_path)
    assert outcome.runs == ["C library"]
    assert outcome.ours["audio"].size > outcome.ours["rate"] / 2
    assert not np.array_equal(outcome.ours["audio"], outcome.theirs["audio"]), "one engine ran both"
    np.testing.assert_allclose(outcome.ours["audio"], outcome.theirs["audio"], atol=2e-3, strict=True)
