"""Runs each seed model on a sequence of random sizes. One session must agree with fresh ones, bit for bit.

A session serves new sizes from an earlier plan if they pass its guards, so a guard that is missing shows here.
"""

import numpy as np
import onnx
from onnx import numpy_helper

import sardonyx
from tests.fuzz.seed_models import with_free_sizes
from tests.support import Model, open_session

RUNS = 8
_DRAWS_AT_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def resized(feeds, random):
    """Sizes that were equal mostly change together, so that many runs are valid. Now and then one goes its own way."""
    sizes = sorted({size for array in feeds.values() for size in array.shape})
    changes = {size: max(size + int(random.integers(-4, 20)), 0) for size in sizes if random.random() < 0.4}

    def changed(number):
        return int(random.integers(0, 5)) if random.random() < 0.03 else changes.get(number, number)

    result = {}
    for name, array in feeds.items():
        if array.dtype.kind == "i" and array.ndim <= 1 and array.size <= 8 and random.random() < 0.8:
            numbers = [changed(number) for number in array.ravel().tolist()]  # They may be sizes, or bounds.
            result[name] = np.array(numbers).astype(array.dtype).reshape(array.shape)
        else:
            result[name] = np.resize(array, [changed(size) for size in array.shape]) if array.size else array
    return result


def outcome(session, feeds):
    try:
        return [describe(output) for output in session.run(None, feeds)]
    except (sardonyx.Error, ValueError) as error:  # NumPy refuses an empty array whose other sizes are huge.
        # Which of several bad indices is named depends on the threads.
        return str(error).partition("): ")[0]


def describe(value):
    is_plain = isinstance(value, np.ndarray) and value.dtype != object
    return (value.dtype, value.shape, value.tobytes()) if is_plain else repr(value)


def check(path, seed):
    """Returns how many runs succeeded, and a description of the first that a fresh session contradicts."""
    source = onnx.load(path)
    if any(word in node.op_type for node in source.graph.node for word in _DRAWS_AT_RANDOM):
        return 0, None
    names = {value.name for value in source.graph.input}
    feeds = {tensor.name: numpy_helper.to_array(tensor) for tensor in source.graph.initializer if tensor.name in names}
    model = Model(with_free_sizes(source).SerializeToString(), feeds)
    settings = {"level": ("all", "all", "disabled")[seed % 3], "log_severity_level": 4}
    random = np.random.default_rng(seed)
    try:
        session = open_session(model, enable_mem_pattern=seed % 5 != 0, **settings)
    except sardonyx.Error:
        return 0, None
    successes = 0
    for run in range(RUNS):
        variant = resized(feeds, random) if run else feeds
        ours = outcome(session, variant)
        if run and ours != outcome(open_session(model, **settings), variant):
            return successes, f"{path}, seed {seed}, run {run}, shapes {[array.shape for array in variant.values()]}"
        successes += not isinstance(ours, str)
    return successes, None


def check_all(folder, rounds=1):
    """Returns whether it found nothing."""
    paths = [path for path in sorted(folder.iterdir()) if not path.suffix] * rounds
    results = [check(path, seed) for seed, path in enumerate(paths)]
    findings = [finding for _, finding in results if finding]
    valid = sum(successes for successes, _ in results)
    print(
        "\n".join(["sizes: A FINDING", *findings]) if findings else f"sizes: {valid} valid runs of {len(paths)} models"
    )
    return not findings and valid > len(paths)
