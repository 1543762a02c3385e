"""onnxruntime-genai, which calls the C library."""

import numpy as np
import pytest

from tests.decoders.builder_families import Form, built

FORMS = [Form("llama"), Form("qwen3")]


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_genai_chats(on_both_engines, form):
    outcome = on_both_engines("genai_chat", built(form))
    assert outcome.runs == ["C library"]
    for name, expected in outcome.theirs.items():
        np.testing.assert_allclose(outcome.ours[name], expected, atol=1e-4, strict=True)


if __name__ == "__main__":
    # The builder needs a newer transformers than the clients' environment has.
    for each in FORMS:
        built(each)
