"""The rows about shapes that never repeat: a decoder's generation, and an encoder's lengths."""

import statistics
import subprocess
import time
from pathlib import Path

import numpy as np

from bench.behaviour.probes import in_new_process
from bench.behaviour.row import TIMED_ROUNDS, Row, Settings, medians_in_turn
from bench.models import cache
from bench.models.catalogue import DECODE, RECIPES
from bench.models.decoder_steps import generate
from bench.models.inputs import InputSize
from bench.race.engines import SessionEngine
from bench.race.machine import DEFAULT_LIMITS_PROGRAM
from bench.race.worker import memory_bytes

_PROMPT = range(1000, 1016)
_TOKENS = 512
_GENERATIONS = 3


def speed(settings: Settings) -> Row:
    model = cache.fetch(RECIPES["smollm2_int4"])
    ours, theirs = medians_in_turn(
        lambda package: in_new_process(_tokens_a_second, package, model, settings.threads), TIMED_ROUNDS
    )
    ratio = ours / theirs
    details = [f"tokens a second: {ours:.1f} against {theirs:.1f}"]
    return Row("Speed of a 512-token generation in int4, over ONNX Runtime's", ratio, None, details)


def planning(settings: Settings) -> Row:
    program = DEFAULT_LIMITS_PROGRAM.with_name("generation_overhead")
    shares = {
        recipe.name: float(subprocess.check_output([program, cache.fetch(recipe), str(settings.threads), str(_TOKENS)]))
        for recipe in DECODE
    }
    worst = max(shares.values())
    details = [f"{name}: {share:.1%}" for name, share in shares.items()]
    return Row("Planning and dispatch, as a share of a 512-token generation", worst, None, details, ".1%")


def growth(settings: Settings) -> Row:
    model = cache.fetch(RECIPES["smollm2_int4"])
    ours, theirs = (
        in_new_process(_memory_growth, package, model, settings.threads) for package in ("sardonyx", "onnxruntime")
    )
    return Row("Memory after three 512-token generations, over that after one", ours, theirs)


def lengths(settings: Settings) -> Row:
    ours, theirs = (
        in_new_process(_new_over_warm, package, settings.threads) for package in ("sardonyx", "onnxruntime")
    )
    return Row("MiniLM in int8 at a new length on every call, over the same lengths warm", ours, theirs)


def _tokens_a_second(package: str, model: Path, threads: int) -> float:
    """The prompt's step is left out."""
    session = SessionEngine(package).open(model, threads)
    times = [time.perf_counter() for _ in generate(session, _PROMPT, _TOKENS + 1)]
    return _TOKENS / (times[-1] - times[0])


def _memory_growth(package: str, model: Path, threads: int) -> float:
    engine = SessionEngine(package)
    before = memory_bytes("VmRSS")
    session = engine.open(model, threads)
    peaks = []
    for _ in range(_GENERATIONS):
        peaks.append(max(memory_bytes("VmRSS") for _ in generate(session, _PROMPT, _TOKENS)) - before)
    return peaks[-1] / peaks[0]


def _new_over_warm(package: str, threads: int) -> float:
    """Each length's first run is paired with its last, once the engine has had three to settle."""
    recipe = RECIPES["minilm_int8"]
    session = SessionEngine(package).open(cache.fetch(recipe), threads)
    session.run(None, recipe.inputs.make(InputSize(sequence=129)))
    ratios = []
    for length in np.random.default_rng(0).permutation(np.arange(16, 129)):
        feeds = recipe.inputs.make(InputSize(sequence=int(length)))
        times = []
        for _ in range(4):
            start = time.perf_counter()
            session.run(None, feeds)
            times.append(time.perf_counter() - start)
        ratios.append(times[0] / times[-1])
    return statistics.median(ratios)
