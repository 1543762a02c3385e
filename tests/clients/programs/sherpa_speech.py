"""sherpa-onnx's speech synthesis, with its noise off. Its wheel carries ONNX Runtime behind an RPATH."""

import sys
from pathlib import Path

import numpy as np
import sherpa_onnx

folder, results = map(Path, sys.argv[1:])
voice = sherpa_onnx.OfflineTtsVitsModelConfig(
    model=str(folder / "voice.onnx"),
    tokens=str(folder / "tokens.txt"),
    noise_scale=0,
    noise_scale_w=0,
)
speaker = sherpa_onnx.OfflineTts(sherpa_onnx.OfflineTtsConfig(model=sherpa_onnx.OfflineTtsModelConfig(vits=voice)))
request = sherpa_onnx.GenerationConfig()
request.phoneme_codepoints = [list(map(ord, "mˈuːvɪŋ kˈɔsts wˈʌn lˈaɪn."))]  # noqa: RUF001
speech = speaker.generate("Moving costs one line.", request)
np.savez(results, audio=np.array(speech.samples), rate=speech.sample_rate)
