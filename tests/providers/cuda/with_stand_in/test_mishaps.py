"""Runs that are stopped or short of memory leave the session right."""

import contextlib
import threading

import numpy as np
from numpy.testing import assert_array_equal

import sardonyx
from sardonyx import OrtValue
from tests.providers.cuda.device_checks import cpu_outputs, cuda_session
from tests.support import Graph, assert_outputs_match, open_session


def test_a_run_that_is_stopped_while_it_waits_leaves_no_copy_to_the_next(gpu):
    graph = Graph()
    shape = [8, 1 << 18]
    model = graph.build(graph.Expand(graph.Abs(graph.input(np.ones(shape[1], np.float32))), shape))
    session = open_session(model, intra_op_num_threads=1)
    [(name, ones)], [output] = model.feeds.items(), session.get_outputs()
    abandoned = np.zeros(shape, np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input(name, ones)
    binding.bind_ortvalue_output(output.name, OrtValue.ortvalue_from_numpy(abandoned))
    options, has_returned = sardonyx.RunOptions(), threading.Event()

    def stop_during_the_wait():
        # The stand-in begins its work when the host waits for it.
        while gpu.uploaded_bytes < ones.nbytes and not has_returned.is_set():
            pass
        options.terminate = True

    stopper = threading.Thread(target=stop_during_the_wait)
    stopper.start()
    try:
        with contextlib.suppress(sardonyx.CancelledError):
            session.run_with_iobinding(binding, options)
    finally:
        has_returned.set()
        stopper.join()
    abandoned[:] = 0

    assert_array_equal(session.run(None, {name: 2 * ones})[0], 2)
    assert not abandoned.any()


def test_working_memory_makes_way_for_a_later_output():
    size = 1 << 16
    graph = Graph()
    peak = graph.ReduceMax(graph.random_input(size))
    branches = [body.as_body(body.Expand(body.Abs(peak), [size])) for body in (graph.subgraph(), graph.subgraph())]
    model = graph.build(graph.If(graph.input(np.bool_(True)), then_branch=branches[0], else_branch=branches[1]))
    session = cuda_session(model.data, arena=0, gpu_mem_limit=6 * size)
    assert_outputs_match(session.run(None, model.feeds), cpu_outputs(model))
