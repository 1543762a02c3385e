"""Sharing memory and the GPU with another library, and with other threads."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sardonyx
from sardonyx import OrtValue
from tests.providers.cuda.device_checks import cuda_session
from tests.providers.cuda.gpu import LIBRARY
from tests.providers.cuda.neighbour import DEFAULT_STREAM, OWN_STREAM, PER_THREAD_STREAM, Neighbour
from tests.support import Graph

OLD = np.arange(1, 65, dtype=np.float32)
NEW = OLD + 100


@pytest.fixture
def neighbour():
    other = Neighbour()
    yield other
    other.close()


@pytest.fixture(scope="module")
def negation():
    graph = Graph()
    return graph.build(graph.Neg(graph.random_input(5, dims=["size"]))).data


def run(session, array):
    return session.run(None, {session.get_inputs()[0].name: array})[0]


def run_to_device(session, array):
    binding = session.io_binding()
    binding.bind_cpu_input(session.get_inputs()[0].name, array)
    binding.bind_output(session.get_outputs()[0].name, "cuda")
    session.run_with_iobinding(binding)
    return binding.get_outputs()[0]


def on_device(array):
    return OrtValue.ortvalue_from_numpy(array, "cuda")


@pytest.mark.parametrize("stream", [DEFAULT_STREAM, PER_THREAD_STREAM])
@pytest.mark.parametrize("options", [{}, {"user_compute_stream": 0}, {"user_compute_stream": 0x1230}])
def test_a_run_follows_the_default_streams(gpu, neighbour, negation, stream, options):
    session = cuda_session(negation, **options)
    value = on_device(OLD)
    binding = session.io_binding()
    binding.bind_input(session.get_inputs()[0].name, "cuda", 0, np.float32, OLD.shape, value.data_ptr())
    binding.bind_output(session.get_outputs()[0].name)
    for step in range(4):
        neighbour.queue_write(value.data_ptr(), NEW + step, stream)
        session.run_with_iobinding(binding)
        assert_array_equal(binding.copy_outputs_to_cpu()[0], -(NEW + step))
    assert gpu.device_waits == 0


def test_copies_follow_the_default_stream(gpu, neighbour):
    value = on_device(OLD)
    neighbour.queue_write(value.data_ptr(), NEW)
    assert_array_equal(value.numpy(), NEW)
    assert gpu.device_waits == 0


@pytest.mark.parametrize("stream", [DEFAULT_STREAM, OWN_STREAM])
def test_an_update_waits_for_the_readers_of_the_old_elements(neighbour, stream):
    value = on_device(OLD)
    seen = neighbour.queue_read(value.data_ptr(), OLD, stream)
    value.update_inplace(NEW)
    assert_array_equal(seen, OLD)
    assert_array_equal(value.numpy(), NEW)


def test_copies_reuse_their_stream(gpu):
    value = on_device(OLD)
    gpu.neighbour_capture = 1
    before = gpu.count_live_objects()
    assert_array_equal(value.numpy(), OLD)
    assert (gpu.count_live_objects(), gpu.broken_captures) == (before, 0)


def test_a_value_is_updated_from_any_device(gpu):
    gpu.device_count = 2
    places = [("cpu", 0), ("cuda", 0), ("cuda", 1)]
    for target in places:
        for source in places:
            value = OrtValue.ortvalue_from_numpy(OLD.copy(), *target)
            value.update_inplace(OrtValue.ortvalue_from_numpy(NEW, *source))
            assert_array_equal(value.numpy(), NEW)


@pytest.mark.parametrize("method", ["synchronize_inputs", "synchronize_outputs"])
def test_synchronizing_a_binding_waits_for_every_stream(neighbour, negation, method):
    binding = cuda_session(negation).io_binding()
    value = on_device(OLD)
    seen = neighbour.queue_read(value.data_ptr(), OLD, OWN_STREAM)
    assert not seen.any()
    getattr(binding, method)()
    assert_array_equal(seen, OLD)


class CApi:
    """Calls the functions of ONNX Runtime's table by name, with pointers and integers."""

    def __init__(self):
        header = (Path(__file__).parents[4] / "bindings/ort_api/slot_names.h").read_text()
        self._names = re.findall(r"\w+", re.search(r'kApiSlots = R"\((.*?)\)"', header, re.DOTALL)[1])
        self.library = ctypes.CDLL(str(LIBRARY.parent / "sardonyx-ort/libonnxruntime.so.1"))
        self.library.OrtGetApiBase.restype = ctypes.POINTER(ctypes.c_void_p)
        get_api = ctypes.CFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.c_uint32)(self.library.OrtGetApiBase()[0])
        self._table = get_api(20)

    def call(self, name, *arguments):
        """Returns the status."""
        signature = ctypes.CFUNCTYPE(ctypes.c_void_p, *[ctypes.c_void_p] * len(arguments))
        return signature(self._table[self._names.index(name)])(*arguments)

    def create(self, name, *arguments):
        made = ctypes.c_void_p()
        assert self.call(f"Create{name}", *arguments, ctypes.byref(made)) is None
        return made


@pytest.mark.parametrize("function", ["SynchronizeBoundInputs", "SynchronizeBoundOutputs"])
def test_the_c_api_waits_for_every_stream(neighbour, negation, function):
    api = CApi()
    environment, options = api.create("Env", 3, b"test"), api.create("SessionOptions")
    assert api.library.OrtSessionOptionsAppendExecutionProvider_CUDA(options, 0) == 0
    session = api.create("SessionFromArray", environment, negation, len(negation), options)
    binding = api.create("IoBinding", session)
    value = on_device(OLD)
    seen = neighbour.queue_read(value.data_ptr(), OLD, OWN_STREAM)

    assert api.call(function, binding) is None
    assert_array_equal(seen, OLD)
    for kind, made in [("IoBinding", binding), ("Session", session), ("SessionOptions", options), ("Env", environment)]:
        api.call(f"Release{kind}", made)


@pytest.mark.parametrize(
    ("named", "stream"),
    [(None, DEFAULT_STREAM), (1, DEFAULT_STREAM), (2, PER_THREAD_STREAM), (OWN_STREAM, OWN_STREAM), (-1, OWN_STREAM)],
)
def test_exported_memory_is_not_reused_while_its_consumer_has_work_queued(gpu, neighbour, negation, named, stream):
    session = cuda_session(negation)
    run_to_device(session, OLD)
    output = run_to_device(session, OLD)
    address, capsule = output.data_ptr(), output.__dlpack__(stream=named)
    seen = neighbour.queue_read(address, OLD, stream)
    del output, capsule

    assert run_to_device(session, NEW).data_ptr() == address
    assert gpu.device_waits == (stream == OWN_STREAM)
    neighbour.synchronize()
    assert_array_equal(seen, -OLD)


@pytest.mark.parametrize("export", [lambda value: value, lambda value: value.__dlpack__()], ids=["object", "capsule"])
def test_importing_waits_for_the_producers_own_stream(neighbour, export):
    produced = on_device(OLD)
    neighbour.queue_write(produced.data_ptr(), NEW, OWN_STREAM)
    assert_array_equal(OrtValue.from_dlpack(export(produced)).numpy(), NEW)


@pytest.mark.parametrize("capture", [1, 2], ids=["non-blocking stream", "blocking stream"])
def test_another_threads_capture_survives_a_session(gpu, negation, capture):
    gpu.neighbour_capture = capture
    session = cuda_session(negation)
    for _ in range(3):
        assert_array_equal(run(session, OLD), -OLD)
    del session
    assert gpu.broken_captures == 0


def test_pinned_memory_is_copied_directly(neighbour, negation):
    """The device reads it in the stream's order, and so finds what a copy on the host would have been too early for."""
    large = np.arange(1, 20_001, dtype=np.float32)
    session, produced = cuda_session(negation), on_device(large)
    run(session, large)
    assert_array_equal(run(session, neighbour.queue_read(produced.data_ptr(), large)), -large)


def test_a_pinned_output_needs_no_staging_memory(gpu, neighbour, negation):
    large = np.arange(1_000_000, dtype=np.float32)
    session, target = cuda_session(negation, enable_cuda_graph=0), neighbour.pinned(np.zeros_like(large))
    binding = session.io_binding()
    binding.bind_ortvalue_input(session.get_inputs()[0].name, on_device(large))
    binding.bind_output(session.get_outputs()[0].name, "cuda")
    session.run_with_iobinding(binding)
    binding.bind_ortvalue_output(session.get_outputs()[0].name, OrtValue.ortvalue_from_numpy(target))
    before = gpu.count_live_objects()

    session.run_with_iobinding(binding)
    assert_array_equal(target, -large)
    assert gpu.count_live_objects() <= before + 1  # Staging would take four blocks, and the arena may take one.


def test_small_copies_do_not_ask_whether_memory_is_pinned(gpu, negation):
    run(cuda_session(negation), OLD)
    assert (gpu.pointer_queries, gpu.uploaded_bytes, gpu.downloaded_bytes) == (0, OLD.nbytes, OLD.nbytes)


@pytest.mark.parametrize("size", [600_001, 9_000_003])
def test_large_copies_arrive_whole_when_threads_share_them(size):
    graph = Graph()
    small, large = graph.random_input(3), graph.random_input(5, dims=["size"])
    model = graph.build(graph.Concat(small, large, axis=0))
    options = sardonyx.SessionOptions()
    options.intra_op_num_threads = 3
    inputs = (OLD[:3], np.arange(size, dtype=np.float32))

    [joined] = sardonyx.InferenceSession(model.data, options, ["cuda"]).run(None, model.with_inputs(*inputs).feeds)
    assert_array_equal(joined, np.concatenate(inputs))


def test_concurrent_callers_get_their_own_results(negation):
    session = cuda_session(negation)

    def call(caller):
        for step in range(20):
            array = np.full(100 + step % 3, 100 * caller + step, np.float32)
            assert_array_equal(run(session, array), -array)
            assert_array_equal(run_to_device(session, on_device(array)).numpy(), -array)

    with ThreadPoolExecutor(8) as callers:
        list(callers.map(call, range(8)))
