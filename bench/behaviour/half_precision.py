"""The rows about float16 models, each against its float32 original on the same engine."""

import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench.behaviour import probes
from bench.behaviour.probes import in_new_process
from bench.behaviour.row import Row, Settings
from bench.models import cache
from bench.models.catalogue import HEADLINE
from bench.models.half_precision import float16_feeds, save_as_float16
from bench.models.inputs import Feeds, InputSize
from bench.race.engines import SessionEngine

_Measure = Callable[[str, Path, Path, Feeds, Settings], float]


def time_taken(settings: Settings) -> Row:
    return _over_float32("Time of the headline models in float16, over float32", _time_ratio, settings)


def memory(settings: Settings) -> Row:
    return _over_float32("Memory of the headline models in float16, over float32", _memory_ratio, settings)


def _over_float32(title: str, measure: _Measure, settings: Settings) -> Row:
    ours, theirs = {}, {}
    with tempfile.TemporaryDirectory() as folder:
        half = Path(folder) / "half.onnx"
        for recipe in HEADLINE:
            original, feeds = cache.fetch(recipe), recipe.inputs.make(InputSize())
            save_as_float16(original, half)
            ours[recipe.name] = measure("sardonyx", original, half, feeds, settings)
            theirs[recipe.name] = measure("onnxruntime", original, half, feeds, settings)
    mean, peer_mean = (statistics.geometric_mean(ratios.values()) for ratios in (ours, theirs))
    details = [f"{name}: {ratio:.2f}, and {theirs[name]:.2f} on ONNX Runtime" for name, ratio in ours.items()]
    return Row(title, mean, peer_mean, details)


def _memory_ratio(package: str, original: Path, half: Path, feeds: Feeds, settings: Settings) -> float:
    wide, narrow = (
        in_new_process(probes.memory_of_two_sessions, package, model, inputs, settings.threads)[0]
        for model, inputs in ((original, feeds), (half, float16_feeds(feeds)))
    )
    return narrow / wide


def _time_ratio(package: str, original: Path, half: Path, feeds: Feeds, settings: Settings) -> float:
    return in_new_process(_alternate, package, original, half, feeds, settings)


def _alternate(package: str, original: Path, half: Path, feeds: Feeds, settings: Settings) -> float:
    engine = SessionEngine(package)
    runs = [engine.load(original, feeds, settings.threads), engine.load(half, float16_feeds(feeds), settings.threads)]
    ratios: list[float] = []
    deadline = time.monotonic() + settings.seconds
    while len(ratios) < 3 or time.monotonic() < deadline:
        times = []
        for run in runs:
            time.sleep(0.05)  # The other session's threads may still be spinning.
            run()
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        ratios.append(times[1] / times[0])
    return statistics.median(ratios)
