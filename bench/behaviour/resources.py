"""The rows about processor time, memory and determinism."""

import numpy as np

from bench.behaviour import probes
from bench.behaviour.probes import in_new_process
from bench.behaviour.row import TIMED_ROUNDS, Row, Settings, side_by_side
from bench.models import cache
from bench.models.catalogue import RECIPES
from bench.models.inputs import InputSize


def idle(settings: Settings) -> Row:
    recipe = RECIPES["minilm"]
    model, feeds = cache.fetch(recipe), recipe.inputs.make(InputSize(sequence=16))

    def measure(package: str) -> float:
        return in_new_process(probes.processor_time_over_busy_time, package, model, feeds, settings.threads, 15)

    title = "CPU time at 10 MiniLM runs a second, over threads x time in runs"
    return side_by_side(title, measure, TIMED_ROUNDS)


def shapes(settings: Settings) -> Row:
    recipe = RECIPES["minilm"]
    cache.fetch(recipe)
    largest = InputSize(batch=4, sequence=128)
    drawn = np.random.default_rng(0).integers(1, [largest.batch, largest.sequence], (299, 2), endpoint=True)
    sizes = [InputSize(int(batch), int(sequence)) for batch, sequence in drawn]
    sizes.insert(len(sizes) // 2, largest)

    def measure(package: str) -> float:
        after_all = in_new_process(probes.memory_after_sizes, package, recipe, sizes, settings.threads)
        return after_all / in_new_process(probes.memory_after_sizes, package, recipe, [largest] * 2, settings.threads)

    return side_by_side("Memory after 300 random shapes, over that after the largest alone", measure)


def sharing(settings: Settings) -> Row:
    recipe = RECIPES["bert_base"]
    model, feeds = cache.fetch(recipe), recipe.inputs.make(InputSize())

    def measure(package: str) -> float:
        first, second = in_new_process(probes.memory_of_two_sessions, package, model, feeds, settings.threads)
        return second / first

    return side_by_side("Memory added by a second BERT session", measure, style=".1%")


def determinism(settings: Settings) -> Row:
    recipes = [RECIPES[name] for name in ("mobilenet_v2", "resnet50", "minilm", "multi_gate_recommender")]
    size = InputSize(sequence=37)
    thread_counts = sorted({1, 2, 3, settings.threads})

    def measure(package: str) -> float:
        modes = ["sequential", "parallel", *(["auto"] if package == "sardonyx" else [])]
        return sum(
            in_new_process(
                probes.differing_bits, package, cache.fetch(each), each.inputs.make(size), modes, thread_counts
            )
            for each in recipes
        )

    return side_by_side("Bits that differ across threads, modes and callers", measure, style=".0f")
