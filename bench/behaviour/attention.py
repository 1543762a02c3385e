"""The rows about attention alone: what long sequences, masks and roomy caches cost."""

import importlib
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper

from bench.behaviour.probes import in_new_process
from bench.behaviour.row import Row, Settings
from bench.race.engines import SessionEngine
from bench.race.worker import memory_bytes

_HEAD_SIZE = 64
_LONG = 32_000
_TIMED_LENGTH = 8_000
_WINDOWS = (256, 1024)
_ROOMS = (128, 16_384)

# By name, in the order of the node's inputs. None stands for an omitted one.
_Inputs = Mapping[str, NDArray[Any] | None]


def memory(settings: Settings) -> Row:
    variants: dict[str, dict[str, Any]] = {
        "causal": {},
        "softcap": {"softcap": 30.0},
        "sinks": {"smooth_softmax": 1},
        "window": {"local_window_size": _WINDOWS[-1]},
    }
    peaks = {name: in_new_process(_prompt_memory, each, settings.threads) / 1e6 for name, each in variants.items()}
    details = [f"{name}: {peak:.0f} MB" for name, peak in peaks.items()]
    return Row(
        "Memory of causal attention, one head at 32,000 tokens, in MB", max(peaks.values()), None, details, ".0f"
    )


def causality(settings: Settings) -> Row:
    variants = [{}, {"is_causal": 1}, *({"is_causal": 1, "left_window_size": width - 1} for width in _WINDOWS)]
    unmasked, causal, *windows = _times_in_turn([_prompt(each, settings.threads) for each in variants], settings)
    details = [
        f"a window of {width} keys, {width / _TIMED_LENGTH:.3f} of them: {taken / unmasked:.3f}"
        for width, taken in zip(_WINDOWS, windows, strict=True)
    ]
    return Row("Time of causal attention at 8,000 tokens, over unmasked", causal / unmasked, None, details)


def cache_room(settings: Settings) -> Row:
    small, large = _times_in_turn([_bound_step(room, settings.threads) for room in _ROOMS], settings)
    details = [f"microseconds a step: {large * 1e6:.1f} against {small * 1e6:.1f}"]
    return Row("A step on a bound float16 cache with room for 16,384, over 128", large / small, None, details)


def _random(*shape: int, dtype: str = "float32") -> NDArray[Any]:
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(dtype, copy=False)


def _open(operator: str, inputs: _Inputs, outputs: Sequence[str], attributes: Mapping[str, Any], threads: int) -> Any:
    given = {name: array for name, array in inputs.items() if array is not None}
    domain = "" if operator == "Attention" else "com.microsoft"
    node = helper.make_node(operator, [name if name in given else "" for name in inputs], outputs, domain=domain)
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in given.items()
    ]
    element_type = declared[0].type.tensor_type.elem_type
    results = [helper.make_tensor_value_info(name, element_type, None) for name in outputs]
    opsets = [helper.make_opsetid("", 25), helper.make_opsetid("com.microsoft", 1)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "attention.onnx"
        onnx.save(helper.make_model(helper.make_graph([node], operator, declared, results), opset_imports=opsets), path)
        return SessionEngine("sardonyx").open(path, threads)


def _lengths(length: int) -> _Inputs:
    return {"last_positions": np.array([length - 1], np.int32), "total": np.array(length, np.int32)}


def _prompt_memory(attributes: Mapping[str, Any], threads: int) -> int:
    """What opening and running add to the peak, with the result and the cache but not the inputs."""
    tokens = {name: _random(1, _LONG, _HEAD_SIZE) for name in ("query", "key", "value")}
    inputs = {**tokens, "past_key": None, "past_value": None, **_lengths(_LONG)}
    importlib.import_module("sardonyx")
    before = memory_bytes("VmRSS")
    heads = {"num_heads": 1, "kv_num_heads": 1}
    session = _open("GroupQueryAttention", inputs, ["result", "keys", "values"], {**heads, **attributes}, threads)
    session.run(None, {**tokens, **_lengths(_LONG)})
    return memory_bytes("VmHWM") - before


def _prompt(attributes: Mapping[str, Any], threads: int) -> Callable[[], object]:
    inputs = {name: _random(1, 1, _TIMED_LENGTH, _HEAD_SIZE) for name in ("query", "key", "value")}
    session = _open("Attention", inputs, ["result"], attributes, threads)
    return lambda: session.run(None, inputs)


def _bound_step(room: int, threads: int) -> Callable[[], object]:
    """The hundredth token of 32 query heads on 8 shared ones."""
    heads = {"query": 32, "key": 8, "value": 8}
    tokens = {name: _random(1, 1, count * _HEAD_SIZE, dtype="float16") for name, count in heads.items()}
    caches = {name: _random(1, heads["key"], room, _HEAD_SIZE, dtype="float16") for name in ("past_key", "past_value")}
    inputs = {**tokens, **caches, **_lengths(100)}
    counts = {"num_heads": heads["query"], "kv_num_heads": heads["key"]}
    session = _open("GroupQueryAttention", inputs, ["result", "keys", "values"], counts, threads)
    lend = importlib.import_module("sardonyx").OrtValue.ortvalue_from_numpy
    values = {name: lend(array) for name, array in inputs.items() if array is not None}
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    binding.bind_ortvalue_output("result", lend(tokens["query"].copy()))
    binding.bind_ortvalue_output("keys", values["past_key"])
    binding.bind_ortvalue_output("values", values["past_value"])
    return lambda: session.run_with_iobinding(binding)


def _times_in_turn(runs: Sequence[Callable[[], object]], settings: Settings) -> list[float]:
    """The median of each, in seconds. A timed run follows one of its own, so that its threads are awake."""
    times: list[list[float]] = [[] for _ in runs]
    deadline = time.monotonic() + settings.seconds
    while len(times[0]) < 3 or time.monotonic() < deadline:
        for run, taken in zip(runs, times, strict=True):
            time.sleep(0.002)  # The last session's threads may still be spinning.
            run()
            start = time.perf_counter()
            run()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]
