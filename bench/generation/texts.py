"""Measurements on real text, which only a trained model can give: perplexity, and what speculation gains."""

import inspect
import math
import time
from pathlib import Path

import numpy as np

from bench.generation.engines import open_generator

_SCORED_TOKENS = 1024
_REPLY_TOKENS = 200


def _passage() -> str:
    """English prose that every Python has."""
    from pydoc_data.topics import topics

    return " ".join(topics["execmodel"].split())


def perplexity(folder: Path, threads: int) -> tuple[float, float]:
    """Ours, and that of onnxruntime-genai on ONNX Runtime."""
    import onnxruntime_genai as genai
    import torch

    generator = open_generator(folder, threads)
    tokens = generator.tokenizer.encode(_passage())[:_SCORED_TOKENS]
    request = generator.start(tokens, max_tokens=1, scores_prompt=True)
    list(request)

    model = genai.Model(str(folder))
    peer = genai.Generator(model, genai.GeneratorParams(model))
    peer.append_tokens(np.array(tokens, np.int32))
    loss = torch.nn.functional.cross_entropy(
        torch.from_numpy(peer.get_output("logits")[0, :-1]).float(), torch.tensor(tokens[1:])
    )
    return math.exp(-np.mean(request.summary.prompt_log_probabilities)), math.exp(loss)


def speculation(folder: Path, threads: int) -> dict[str, tuple[float, float]]:
    """For each task, the tokens a second without and with it."""
    tasks = {
        "quoting": f"Repeat this text word for word:\n\n{_passage()[:900]}",
        "editing": f"Rename `source` to `text` in this code:\n\n```python\n{inspect.getsource(inspect.getdoc)}```",
        "free writing": "Write a short story about a lighthouse.",
    }

    def rate(task: str, speculates: bool) -> float:
        generator = open_generator(folder, threads, speculates=speculates)
        request = generator.start(
            generator.tokenizer.encode_chat([{"role": "user", "content": task}]), max_tokens=_REPLY_TOKENS
        )
        times = [time.perf_counter() for _ in request]
        return (len(times) - 1) / (times[-1] - times[0])

    return {name: (rate(task, False), rate(task, True)) for name, task in tasks.items()}
