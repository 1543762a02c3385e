"""The memory limit holds for every operator, as the system sees it, whether the run then succeeds or fails."""

import contextlib
import time

import pytest

import sardonyx
from tests.bindings.process import peak_growth_in_megabytes
from tests.bindings.sample_models import MEGABYTE
from tests.conformance.enlarged_cases import enlarged_feeds, newest_schemas, typed_examples

LIMIT = 2
# It holds for working memory and, apart from that, for all else. The rest is for code, stacks and whole pages.
MOST_GROWTH = 2 * LIMIT + 3
REFUSALS = (
    sardonyx.OutOfMemoryError,
    sardonyx.InvalidArgumentError,
    sardonyx.UnsupportedError,
    sardonyx.DeadlineExceededError,
)
SCHEMAS = newest_schemas()


@pytest.mark.parametrize("name", sorted(SCHEMAS))
def test_no_run_takes_more(name):
    options = sardonyx.SessionOptions(memory_limit=LIMIT * MEGABYTE, intra_op_num_threads=2)
    for model, tensors, others in typed_examples(SCHEMAS[name]):
        session = sardonyx.InferenceSession(model, options)
        session.run(None, tensors | others)
        # The smaller size fits the limit, so that the operator does its work.
        for byte_count in (LIMIT * MEGABYTE * 3 // 4, 8 * LIMIT * MEGABYTE):
            for description, feeds in enlarged_feeds(tensors, byte_count):
                values = {key: sardonyx.OrtValue.ortvalue_from_numpy(array) for key, array in feeds.items()}
                # Some of these would take hours.
                limits = sardonyx.RunOptions(deadline=time.monotonic() + 0.1)
                with peak_growth_in_megabytes() as growth, contextlib.suppress(*REFUSALS):
                    session.run_with_ort_values(None, values | others, limits)
                assert growth() < MOST_GROWTH, f"{description} of {[array.dtype.name for array in feeds.values()]}"
