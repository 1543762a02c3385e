"""One pass of each engine: a prompt of random tokens, and then steps that add a token to each conversation."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.race.worker import memory_bytes

STEPS = 32

# Every raced vocabulary has at least so many.
_TOKEN_IDS = 49152


class Load(NamedTuple):
    context: int
    conversations: int = 1

    def prompts(self) -> list[list[int]]:
        prompts: list[list[int]] = np.random.default_rng(0).integers(3, _TOKEN_IDS, self[::-1]).tolist()
        return prompts


class Pass(NamedTuple):
    prompt_seconds: float
    step_seconds: float
    peak_bytes: int
    """In Python, beyond what was resident before the model."""


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def open_generator(folder: Path, threads: int, **options: Any) -> Any:
    import sardonyx
    from sardonyx.generation import Generator

    session_options = sardonyx.SessionOptions()
    session_options.intra_op_num_threads = threads
    return Generator(folder, session_options, **{"speculates": False, "kept_conversations": 0, **options})


def run_sardonyx(folder: Path, threads: int, load: Load, cache_type: str | None) -> Pass:
    import sardonyx.generation  # noqa: F401

    before = memory_bytes("VmRSS")
    generator = open_generator(folder, threads, cache_type=cache_type)
    list(generator.start(range(16), max_tokens=2))
    requests = [generator.start(prompt, stop_tokens=[]) for prompt in load.prompts()]
    prompt_seconds = _timed(lambda: [next(request) for request in requests])
    step_seconds = statistics.fmean(_timed(generator.step) for _ in range(STEPS))
    return Pass(prompt_seconds, step_seconds, memory_bytes("VmHWM") - before)


def run_genai(folder: Path, threads: int, load: Load) -> Pass:
    """On ONNX Runtime, unless the process has given its name to Sardonyx."""
    import onnxruntime_genai as genai

    before = memory_bytes("VmRSS")
    config = genai.Config(str(folder))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": threads}}}}))
    model = genai.Model(config)

    def run(load: Load) -> Pass:
        parameters = genai.GeneratorParams(model)
        length = load.context + STEPS + 2
        parameters.set_search_options(
            batch_size=load.conversations, min_length=length, max_length=length, do_sample=False
        )
        generator = genai.Generator(model, parameters)
        prompt_seconds = _timed(lambda: generator.append_tokens(np.array(load.prompts(), np.int32)))
        prompt_seconds += _timed(generator.generate_next_token)
        step_seconds = statistics.fmean(_timed(generator.generate_next_token) for _ in range(STEPS))
        return Pass(prompt_seconds, step_seconds, memory_bytes("VmHWM") - before)

    run(Load(16))
    return run(load)


def run_genai_on_sardonyx(folder: Path, threads: int, load: Load) -> Pass:
    import sardonyx

    sardonyx.alias_onnxruntime()
    return run_genai(folder, threads, load)


def run_llama(programs: Path, model: Path, threads: int, load: Load) -> Pass:
    """With flash attention, which is its fastest. It samples no token."""
    sizes = {"-npp": load.context, "-ntg": STEPS, "-npl": load.conversations, "-t": threads, "-tb": threads}
    sizes["-c"] = (load.context + STEPS) * load.conversations
    command = [str(programs / "llama-batched-bench"), "-m", str(model), "-fa", "on", "--output-format", "jsonl"]
    command += [str(word) for pair in sizes.items() for word in pair]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        figures = json.loads(next(line for line in process.stdout or () if line.startswith("{")))
        usage = os.wait4(process.pid, 0)[2]
    return Pass(figures["t_pp"], figures["t_tg"] / STEPS, usage.ru_maxrss * 1024)
