"""onnxruntime-genai, which calls the C library."""

import numpy as np
import pytest

from tests.decoders.builder_families import Form, built


@pytest.mark.parametrize("form", [Form("llama"), Form("qwen3")], ids=str)
def test_genai_chats(on_both_engines, form):
    outcome = on_both_engines("genai_chat", built(form))
    assert outcome.runs == ["C library"]
    for name, expected in outcome.theirs.items():
        np.testing.assert_allclose(outcome.ours[name], expected, atol=1e-4, strict=True)
