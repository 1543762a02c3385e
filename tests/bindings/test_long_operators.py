"""A run stops inside an operator. Each of these would take minutes or hours, in little memory."""

import time

import numpy as np
import pytest

import sardonyx
from tests.bindings.process import output_of
from tests.support import node_model, open_session


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def separate_boxes(count):
    starts = 2 * np.arange(count, dtype=np.float32)
    return np.stack([0 * starts, starts, 0 * starts + 1, starts + 1], axis=1)[None]


ENDLESS = {
    "Conv": lambda: node_model("Conv", [ones(1, 8, 1000, 1000), ones(8, 8, 300, 300)]),
    "float64 Conv": lambda: node_model("Conv", [ones(1, 1, 500, 500, dtype="d"), ones(1, 1, 250, 250, dtype="d")]),
    "MaxPool along one row": lambda: node_model("MaxPool", [ones(1, 1, 4_000_000)], kernel_shape=[2_000_000]),
    "Attention": lambda: node_model("Attention", [ones(1, 1, 1_000_000, 4)] * 3, opset=23),
    "NonMaxSuppression": lambda: node_model("NonMaxSuppression", [separate_boxes(10**6), ones(1, 1, 10**6), [10**6]]),
    "RoiAlign": lambda: node_model(
        "RoiAlign", [ones(1, 64, 8, 8), [[0.0, 0, 7, 7]], [0]], output_height=100, output_width=100, sampling_ratio=1024
    ),
    "LRN": lambda: node_model("LRN", [ones(1, 10**6, 1, 1)], size=10**6 - 1),
    "Tokenizer": lambda: node_model(
        "Tokenizer",
        [np.array(["a" * 10**6], object)],
        domain="com.microsoft",
        tokenexp="a+",
        mincharnum=10**7,
        mark=0,
        pad_value="#",
    ),
    "TfIdfVectorizer": lambda: node_model(
        "TfIdfVectorizer",
        [ones(10**6, dtype=np.int64)],
        mode="TF",
        pool_int64s=[1, 1],
        ngram_counts=[0, 0],
        ngram_indexes=[0],
        min_gram_length=2,
        max_gram_length=2,
        max_skip_count=10**6,
    ),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ENDLESS)
def test_a_deadline_stops_it(name, threads):
    model = ENDLESS[name]()
    session = open_session(model, intra_op_num_threads=threads)
    with pytest.raises(sardonyx.DeadlineExceededError):
        session.run(None, model.feeds, sardonyx.RunOptions(deadline=time.monotonic() + 0.05))


def test_ctrl_c_stops_it():
    program = """
        import os, signal, threading
        from tests.bindings.test_long_operators import ENDLESS, open_session
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model = ENDLESS["NonMaxSuppression"]()
        session = open_session(model)
        try:
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            session.run(None, model.feeds)
        except KeyboardInterrupt:
            print("stopped")
    """
    assert output_of(program) == "stopped"
