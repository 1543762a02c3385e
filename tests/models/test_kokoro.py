"""Kokoro-82M, whose vocoder takes the phase of every bin of a 20-point STFT, however faint."""

import numpy as np
import onnx
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

import sardonyx
from bench.comparison import relative_error
from bench.models.reference import FLOAT32_TOLERANCE


@pytest.fixture(scope="module")
def sessions():
    """Ours, which also gives the spectra, and ONNX Runtime's, which is given them.

    The phases of faint bins are rounding noise there, and the audio follows them, so it cannot compute its own.
    """
    model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    [transform] = [node for node in model.graph.node if node.op_type == "STFT"]
    spectra = onnx.helper.make_tensor_value_info(transform.output[0], onnx.TensorProto.FLOAT, [1, None, 11, 2])
    model.graph.output.append(spectra)
    ours = sardonyx.InferenceSession(model.SerializeToString())
    model.graph.output.pop()
    model.graph.node.remove(transform)
    model.graph.input.append(spectra)
    return ours, onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])


@pytest.mark.parametrize("phonemes", [8, 14, 26, 60])
def test_the_audio_is_finite_and_the_same(sessions, phonemes):
    ours, reference = sessions
    generator = np.random.default_rng(phonemes)
    feeds = {
        "input_ids": np.pad(generator.integers(43, 70, phonemes), 1)[None],
        "style": generator.normal(0, 0.15, (1, 256)).astype(np.float32),
        "speed": np.float32([1]),
    }
    audio, spectra = ours.run(None, feeds)
    assert np.isfinite(audio).all()
    assert (
        relative_error([audio], reference.run(None, feeds | {ours.get_outputs()[1].name: spectra})) < FLOAT32_TOLERANCE
    )
