"""The arena, its limit, the memory pattern and shared weights, as the system sees them."""

import gc
import re
from pathlib import Path

import numpy as np
import pytest

import sardonyx
from tests.bindings import sample_models
from tests.bindings.process import anonymous_megabytes
from tests.bindings.sample_models import MEGABYTE
from tests.support import Graph

# So large that the C library returns it to the system at once.
SIZE = 48
HUNGRY = sample_models.hungry(SIZE)
PROLIFIC = sample_models.prolific(SIZE)


@pytest.fixture
def growth():
    """Says how many blocks of `SIZE` megabytes the process has gained during the test."""
    gc.collect()
    start = anonymous_megabytes()
    return lambda: round((anonymous_megabytes() - start) / SIZE)


@pytest.fixture(scope="module")
def table_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "table.onnx"
    path.write_bytes(sample_models.embedding(SIZE).data)
    return path


def test_the_arena_keeps_working_memory_until_it_is_released(growth):
    session = sardonyx.InferenceSession(HUNGRY.data)
    first = session.run(None, HUNGRY.feeds)
    assert growth() == 1
    session.release_memory()
    assert growth() == 0
    np.testing.assert_array_equal(session.run(None, HUNGRY.feeds), first)


@pytest.mark.parametrize(
    "keywords",
    [
        {"sess_options": sardonyx.SessionOptions(enable_cpu_mem_arena=False)},
        {"providers": [("CPUExecutionProvider", {"arena": False})]},
    ],
    ids=["attribute", "provider option"],
)
def test_without_the_arena_nothing_is_kept(growth, keywords):
    session = sardonyx.InferenceSession(HUNGRY.data, **keywords)
    session.run(None, HUNGRY.feeds)
    assert growth() == 0


@pytest.mark.parametrize("in_branch", [False, True])
def test_the_memory_of_one_runs_outputs_is_kept_until_it_is_released(growth, in_branch):
    model = sample_models.prolific(SIZE, in_branch)
    session = sardonyx.InferenceSession(model.data)
    outputs = [session.run(None, model.feeds) for _ in range(3)]
    assert growth() == 3
    del outputs[1:]
    assert growth() == 2
    session.release_memory()
    assert growth() == 1
    outputs.clear()
    assert growth() == 0


def test_an_output_is_reused_only_once_nothing_refers_to_it():
    session = sardonyx.InferenceSession(PROLIFIC.data)
    doubled = PROLIFIC.feeds | {"input0": 2 * PROLIFIC.feeds["input0"]}
    view = session.run(None, PROLIFIC.feeds)[0][:2]
    address, expected = view.ctypes.data, view.copy()
    [other] = session.run(None, doubled)
    np.testing.assert_array_equal(view, expected)

    del view
    [reused] = session.run(None, doubled)
    assert reused.ctypes.data == address
    del session
    np.testing.assert_array_equal(reused, other)


@pytest.mark.parametrize(
    "make_keywords",
    [
        lambda: {"sess_options": sardonyx.SessionOptions(enable_cpu_mem_arena=False)},
        lambda: {"sess_options": sardonyx.SessionOptions(memory_limit=4 * SIZE * MEGABYTE)},
        lambda: {"environment": sardonyx.Environment(shared_arena=True)},
    ],
    ids=["no arena", "a limit", "a shared arena"],
)
def test_a_session_that_is_short_of_memory_keeps_no_outputs(growth, make_keywords):
    session = sardonyx.InferenceSession(PROLIFIC.data, **make_keywords())
    session.run(None, PROLIFIC.feeds)
    assert growth() == 0


def test_a_run_can_end_by_shrinking_the_arena(growth):
    session = sardonyx.InferenceSession(HUNGRY.data)
    options = sardonyx.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    session.run(None, HUNGRY.feeds, options)
    assert growth() == 0
    session.run_async(None, HUNGRY.feeds, run_options=options).result()
    assert growth() == 0


@pytest.mark.parametrize("arena", [True, False])
def test_a_run_over_the_limit_fails_and_one_under_it_works(arena):
    def run(megabytes):
        options = sardonyx.SessionOptions(memory_limit=megabytes * MEGABYTE, enable_cpu_mem_arena=arena)
        return sardonyx.InferenceSession(HUNGRY.data, options).run(None, HUNGRY.feeds)

    with pytest.raises(sardonyx.OutOfMemoryError, match="limit"):
        run(SIZE - 1)
    assert run(SIZE + 8)[0].shape == (1, 1024)


def test_the_limit_holds_for_outputs_but_not_for_those_that_the_caller_keeps():
    graph = Graph()
    model = graph.build(graph.Expand(1.0, graph.input([1])))
    session = sardonyx.InferenceSession(model.data, sardonyx.SessionOptions(memory_limit=MEGABYTE))
    with pytest.raises(sardonyx.OutOfMemoryError, match="memory limit"):
        session.run(None, {"input0": [MEGABYTE]})
    kept = [session.run(None, {"input0": [MEGABYTE // 8]})[0] for _ in range(4)]
    assert np.sum(kept) == 4 * MEGABYTE // 8


@pytest.mark.parametrize("collects", [False, True])
def test_the_limit_holds_for_what_a_loop_collects_but_not_for_what_it_drops(collects):
    graph = Graph()
    body = graph.subgraph()
    body.input(0)
    keep_going, total = body.input(np.True_), body.input(np.zeros(1024, np.float32)) + 1.0
    outputs = [total, body.Neg(total)] if collects else [total]
    start, loop = np.zeros(1024, np.float32), body.as_body(keep_going, *outputs)
    model = graph.build(*graph.node("Loop", graph.input(1000), None, start, body=loop, outputs=len(outputs)))
    session = sardonyx.InferenceSession(model.data, sardonyx.SessionOptions(memory_limit=MEGABYTE))
    if collects:
        with pytest.raises(sardonyx.OutOfMemoryError, match="memory limit"):
            session.run(None, model.feeds)
    else:
        np.testing.assert_array_equal(session.run(None, model.feeds)[0], 1000)


def test_the_memory_pattern_asks_for_one_block_and_its_absence_for_each_buffer():
    graph = Graph()
    column, row = graph.random_input(1024, 1), graph.random_input(1, 1024)
    model = graph.build(graph.ReduceMax((column @ row) @ graph.random_input(1024, 768), axes=[0]))

    def refused_request(enable_mem_pattern):
        options = sardonyx.SessionOptions(memory_limit=5 * MEGABYTE, enable_mem_pattern=enable_mem_pattern)
        with pytest.raises(sardonyx.OutOfMemoryError) as raised:
            sardonyx.InferenceSession(model.data, options).run(None, model.feeds)
        return int(re.search(r"(\d+) bytes are needed", str(raised.value))[1])

    assert refused_request(True) >= (4 + 3) * MEGABYTE
    assert refused_request(False) == 3 * MEGABYTE


def test_sessions_share_the_arena_of_their_environment(growth):
    environment = sardonyx.Environment(shared_arena=True)
    sessions = [sardonyx.InferenceSession(HUNGRY.data, environment=environment) for _ in range(3)]
    for session in sessions:
        session.run(None, HUNGRY.feeds)
    assert growth() == 1
    environment.release_memory()
    assert growth() == 0


def test_the_shared_arena_has_a_limit():
    environment = sardonyx.Environment(shared_arena=True, memory_limit=MEGABYTE)
    with pytest.raises(sardonyx.OutOfMemoryError, match="limit"):
        sardonyx.InferenceSession(HUNGRY.data, environment=environment).run(None, HUNGRY.feeds)
    with pytest.raises(sardonyx.InvalidArgumentError, match="shared_arena"):
        sardonyx.Environment(memory_limit=MEGABYTE)


def test_sessions_share_weights_within_an_environment(table_file, growth):
    sessions = [sardonyx.InferenceSession(table_file) for _ in range(3)]
    assert growth() == 1
    sessions.append(sardonyx.InferenceSession(table_file, environment=sardonyx.Environment()))
    assert growth() == 2
    sessions.clear()
    assert growth() == 0


def test_a_config_entry_maps_weights_too(table_file):
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("session.map_weights", "1")
    session = sardonyx.InferenceSession(table_file, options)
    assert str(table_file) in Path("/proc/self/maps").read_text()
    del session

    options.add_session_config_entry("session.map_weights", "often")
    with pytest.raises(sardonyx.InvalidArgumentError, match=r"session\.map_weights"):
        sardonyx.InferenceSession(table_file, options)


def test_mapped_weights_stay_in_the_file(table_file, growth):
    feeds = {"input0": [0, 7]}
    session = sardonyx.InferenceSession(table_file, sardonyx.SessionOptions(map_weights=True))
    rows = session.run(None, feeds)
    assert growth() == 0
    assert str(table_file) in Path("/proc/self/maps").read_text()

    session = sardonyx.InferenceSession(table_file)
    assert str(table_file) not in Path("/proc/self/maps").read_text()
    np.testing.assert_array_equal(session.run(None, feeds), rows)
