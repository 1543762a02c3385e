"""Exports a Transformers checkpoint with onnxruntime-genai's builder, as the folders that users have were made."""

import contextlib
import importlib
import io
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnxruntime_genai.models


def build(
    checkpoint: Path,
    folder: Path,
    precision: str,
    options: Sequence[str] = (),
    provider: str = "cpu",
    old_settings: Mapping[str, object] | None = None,
) -> None:
    """`options` are the builder's own, as `KEY=VALUE`. `old_settings` are for a family whose configuration it reads as
    an earlier Transformers had it."""
    # It is written as a script, and imports its neighbours by their bare names.
    scripts = str(Path(onnxruntime_genai.models.__file__).parent)
    if scripts not in sys.path:
        sys.path.append(scripts)
    builder = importlib.import_module("onnxruntime_genai.models.builder")
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        arguments = (None, str(checkpoint), str(folder), precision, provider, scratch)
        parsed = builder.parse_extra_options(*arguments, ["hf_token=false", *options])
        config = parsed["hf_details"]["hf_config"]
        for part in (config, config.get_text_config()):
            part.update(dict(old_settings or {}))
        builder.create_model(*arguments, **parsed)
