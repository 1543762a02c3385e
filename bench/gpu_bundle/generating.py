"""Times a decoder of 1.2 billion weights with `onnx_run bench`."""

import json
from collections.abc import Iterator
from dataclasses import replace

from bench.gpu_bundle.parts import ONNX_RUN, Deadline, ProgramError, Request, Section, run_program
from bench.models.seeded_decoder import SeededDecoder

_LARGE = SeededDecoder(2048, 8192, 16, 32, 8, 64, 128256, context_length=4096, dtype="float16")
_SMALL = SeededDecoder(dtype="float16")

# The last two take the products that tensor cores compute from codes.
_CONVERSATIONS = (1, 4, 8, 64)


def run_generation(request: Request, deadline: Deadline) -> Iterator[Section]:
    lines = ["| Weights | Conversations | A prompt of 512, ms | A step at context 512, ms |", "|---|---|---|---|"]
    figures: dict[str, float] = {}
    for form in ("int4", "float16"):
        folder = request.work / f"decoder-{form}{'-small' if request.is_small else ''}"
        if not (folder / "genai_config.json").exists():
            (folder / "model.onnx.data").unlink(missing_ok=True)
            replace(_SMALL if request.is_small else _LARGE, is_int4=form == "int4").save(folder)
        for count in _CONVERSATIONS:
            flags = [
                "--provider",
                request.provider,
                "--prompt",
                "512",
                "--conversations",
                str(count),
                "--seconds",
                "0.2",
            ]
            try:
                result = json.loads(run_program([ONNX_RUN, "bench", folder, *flags, "--json"], deadline))
            except ProgramError as error:
                lines.append(f"FAIL {form} with {count} conversations: {error}")
                break
            lines.append(f"| {form} | {count} | {result['prompt_ms']:.2f} | {result['step_ms']:.3f} |")
            if count == 1:
                figures |= {f"token {form}": result["step_ms"], f"prompt {form}": result["prompt_ms"]}
            yield Section.of_lines(lines, figures)
    yield Section.of_lines(lines, figures)
