"""Callers whose tensors stay on the device, or who call at once. The times are reported, and not judged."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import sardonyx
from bench.comparison import relative_l2
from bench.gpu_bundle.neighbours.subject import Array, FaultError, Subject, make_input, make_model

_RUNS = 40
_CALLERS = 8

_HEADS, _SHARED_HEADS, _HEAD_SIZE = 8, 2, 64
_ROOMS = (128, 16_384)
_FLOAT16_TOLERANCE = 5e-3
_TOKEN = f"float16[1, 1, {_SHARED_HEADS * _HEAD_SIZE}]"
_CACHE = f"float16[1, {_SHARED_HEADS}, room, {_HEAD_SIZE}]"
_DECODER_STEP = f"""step (
    float16[1, 1, {_HEADS * _HEAD_SIZE}] query, {_TOKEN} key, {_TOKEN} value, {_CACHE} past_key, {_CACHE} past_value,
    int32[1] last, int32 total
) => (float16[1, 1, ?] result, float16[1, ?, ?, ?] present_key, float16[1, ?, ?, ?] present_value) {{
    result, present_key, present_value = com.microsoft.GroupQueryAttention
        <num_heads = {_HEADS}, kv_num_heads = {_SHARED_HEADS}> (query, key, value, past_key, past_value, last, total)
}}"""


def kept_outputs(provider: str) -> str:
    """Each output then has a new address, which a recording must follow without touching the earlier ones."""
    subject = Subject(provider)
    inputs = [make_input(16, seed) for seed in range(_RUNS)]
    values = [subject.upload(x) for x in inputs]
    binding = subject.bind(inputs[0])
    subject.settle(binding)
    dropping = [_time_run(subject.session, binding) for _ in range(_RUNS)]

    keeping, kept = [], []
    for value in values:
        binding.bind_ortvalue_input("x", value)
        keeping.append(_time_run(subject.session, binding))
        kept += binding.get_outputs()
    if wrong := [
        run for run, (x, y) in enumerate(zip(inputs, kept, strict=True)) if not subject.is_answer(x, y.numpy())
    ]:
        raise FaultError(f"{len(wrong)} of {_RUNS} kept outputs are wrong, the first from run {wrong[0]}")
    return f"a run takes {_microseconds(keeping)} when outputs are kept, and {_microseconds(dropping)} when not"


def cache_in_place(provider: str) -> str:
    """A step must write its own slot and no other, and should cost the same in a roomy cache."""
    subject = Subject(provider, make_model(_DECODER_STEP, {}))
    times = [_microseconds(_generate(subject, room)) for room in _ROOMS]
    return f"a step takes {times[0]} with room for {_ROOMS[0]} tokens, and {times[1]} with room for {_ROOMS[1]}"


def concurrent_shapes(provider: str) -> str:
    """Some callers record while others replay."""
    subject = Subject(provider)
    with ThreadPoolExecutor(_CALLERS) as callers:
        list(callers.map(lambda call: subject.check_runs(1 + call % 23, runs=6), range(_CALLERS * 10)))
    if subject.warnings:
        raise FaultError(f"the session warned: {subject.warnings[0]}")
    return f"{_CALLERS} callers on one session"


def _generate(subject: Subject, room: int) -> list[float]:
    """Returns the time of each step. A slot that is still empty holds NaN, which spoils any sum that reads it."""
    random = np.random.default_rng(room)
    expected = {part: np.full((1, _SHARED_HEADS, room, _HEAD_SIZE), np.nan, np.float16) for part in ("key", "value")}
    caches = {part: subject.upload(array) for part, array in expected.items()}
    binding = subject.session.io_binding()
    binding.bind_output("result", subject.device)
    for part, cache in caches.items():
        binding.bind_ortvalue_input(f"past_{part}", cache)
        binding.bind_ortvalue_output(f"present_{part}", cache)

    times = []
    for step in range(_RUNS):
        heads = {"query": _HEADS, "key": _SHARED_HEADS, "value": _SHARED_HEADS}
        token = {name: random.normal(size=(count, _HEAD_SIZE)).astype(np.float16) for name, count in heads.items()}
        for name, array in token.items():
            binding.bind_ortvalue_input(name, subject.upload(array.reshape(1, 1, -1)))
        binding.bind_cpu_input("last", np.array([step], np.int32))
        binding.bind_cpu_input("total", np.array(step + 1, np.int32))
        times.append(_time_run(subject.session, binding))

        for part, array in expected.items():
            array[0, :, step] = token[part]
        attended = _attend(token["query"], *(array[0, :, : step + 1] for array in expected.values()))
        if relative_l2(binding.get_outputs()[0].numpy().reshape(attended.shape), attended) > _FLOAT16_TOLERANCE:
            raise FaultError(f"step {step} is wrong, with room for {room} tokens")
    for part, cache in caches.items():
        filled, empty = np.split(cache.numpy(), [_RUNS], axis=2)
        if not np.array_equal(filled, expected[part][:, :, :_RUNS]):
            raise FaultError(f"the cache of {part}s is wrong after {_RUNS} steps, with room for {room} tokens")
        if not np.isnan(empty).all():
            raise FaultError(f"the steps wrote to empty slots of the cache of {part}s, so each costs its whole room")
    return times


def _attend(query: Array, keys: Array, values: Array) -> Array:
    keys, values = (np.repeat(each.astype(np.float64), _HEADS // _SHARED_HEADS, axis=0) for each in (keys, values))
    weights = np.exp(np.einsum("hd,hkd->hk", query, keys) / np.sqrt(_HEAD_SIZE))
    attended: Array = np.einsum("hk,hkd->hd", weights / weights.sum(axis=1, keepdims=True), values)
    return attended


def _time_run(session: sardonyx.InferenceSession, binding: sardonyx.IOBinding) -> float:
    start = time.perf_counter()
    session.run_with_iobinding(binding)
    return time.perf_counter() - start


def _microseconds(times: list[float]) -> str:
    return f"{statistics.median(times) * 1e6:.0f} us"
