"""Files that another program writes while a session loads them."""

import json
import os
import resource
from pathlib import Path

import numpy as np
import onnx
import pytest

import sardonyx
from tests.bindings.process import output_of
from tests.support import Graph

WIDTH = 300
FEED = {"input0": np.array([1, 7])}

# Loads a model again and again while a thread overwrites it as `cp` does. A signal would end the program.
RACE = """
    import json, sys, threading, pathlib, time
    import numpy as np, sardonyx

    model, overwritten, *versions = map(pathlib.Path, sys.argv[1:])
    contents, results, done = [path.read_bytes() for path in versions], set(), threading.Event()

    def overwrite():
        for turn in range(300):
            overwritten.write_bytes(contents[turn % 2])
            time.sleep(turn % 10 / 3000)
        done.set()

    threading.Thread(target=overwrite).start()
    while True:
        is_last = done.is_set()
        try:
            results.add(float(sardonyx.InferenceSession(model).run(None, {"input0": [1, 7]})[0].mean().round()))
        except (sardonyx.FileError, sardonyx.InvalidModelError):
            pass
        if is_last:
            break
    print(json.dumps(sorted(results)))
"""


def write_model(folder, value, external=False, layers=2, **saving):
    """Every element of the output is `value` times a number that only the layers decide, unless weights are mixed."""
    graph = Graph()
    x = graph.Gather(np.full((WIDTH, WIDTH), value, np.float32), graph.input(FEED["input0"]))
    for _ in range(layers):
        x = x + graph.Sign(x) @ np.full((WIDTH, WIDTH), value / WIDTH, np.float32)
    folder.mkdir(exist_ok=True)
    model = onnx.load_from_string(graph.build(x).data)
    onnx.save(model, folder / "model.onnx", save_as_external_data=external, location="weights", **saving)
    return folder / "model.onnx"


def load_around(path, change, **settings):
    """Calls `change` once the graph has been read and before its weights are."""

    def log(record):
        if "the optimised graph" in record.message:
            change()

    return sardonyx.InferenceSession(path, sardonyx.SessionOptions(log_severity_level=0, log_callback=log, **settings))


def assert_gives(session, value):
    np.testing.assert_allclose(session.run(None, FEED)[0], value, rtol=1e-4)


def overwrite_keeping_the_date(path, other):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # Some systems count it in ticks.
        path.write_bytes(other.read_bytes())
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def overwrite_with_another_mode(path, other):
    overwrite_keeping_the_date(path, other)
    path.chmod(0o400)


HARMFUL = {
    "emptied": lambda path, other: path.write_bytes(b""),
    "half copied": lambda path, other: path.write_bytes(other.read_bytes()[: other.stat().st_size // 2]),
    "overwritten": lambda path, other: path.write_bytes(other.read_bytes()),
    "overwritten with the same date": overwrite_keeping_the_date,
    "overwritten with the same date and another mode": overwrite_with_another_mode,
}
HARMLESS = {
    "replaced by a rename": lambda path, other: other.replace(path),
    "renamed": lambda path, other: path.rename(path.with_name("moved")),
    "deleted": lambda path, other: path.unlink(),
    "linked": lambda path, other: path.with_name("link").hardlink_to(path),
}


@pytest.fixture(params=["model.onnx", "weights"])
def files(request, tmp_path):
    """A model, the file that holds its weights, and a like file with other weights."""
    old, new = (write_model(tmp_path / str(value), value, request.param == "weights") for value in (1, 10))
    os.utime(old.with_name(request.param), (0, 0))
    return old, old.with_name(request.param), new.with_name(request.param)


@pytest.mark.parametrize("change", HARMFUL)
def test_a_file_that_is_written_during_the_load_is_an_error(files, change):
    model, path, other = files
    with pytest.raises(sardonyx.FileError, match=f"{path.name}': it changed while it was being read"):
        load_around(model, lambda: HARMFUL[change](path, other))


@pytest.mark.parametrize("change", HARMLESS)
def test_a_change_that_leaves_the_contents_does_not_disturb_the_load(files, change):
    model, path, other = files
    assert_gives(load_around(model, lambda: HARMLESS[change](path, other)), 3)


def test_a_load_that_races_a_writer_gives_one_version_or_an_error(files):
    model, path, other = files
    results = json.loads(output_of(RACE, model, path, path, other))
    assert results in ([30], [3, 30])


@pytest.mark.parametrize("level", sardonyx.GraphOptimizationLevel.__members__.values())
def test_a_loaded_session_holds_no_file(files, level):
    model, path, _ = files
    session = sardonyx.InferenceSession(model, sardonyx.SessionOptions(graph_optimization_level=level))
    assert str(path.parent) not in Path("/proc/self/maps").read_text()
    assert not [link for link in Path("/proc/self/fd").iterdir() if link.resolve().parent == path.parent]
    path.write_bytes(b"")
    assert_gives(session, 3)


def test_a_model_may_have_more_files_than_a_process_may_hold_open(tmp_path):
    layers = 150
    model = write_model(tmp_path, 1, True, layers, all_tensors_to_one_file=False)
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/proc/self/fd").iterdir())) + 60, limits[1]))
    try:
        session = sardonyx.InferenceSession(model)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert_gives(session, 1 + layers)
    with pytest.raises(sardonyx.FileError, match="constant140': it changed"):
        load_around(model, lambda: (tmp_path / "constant140").write_bytes(b""))


@pytest.mark.parametrize("transposed", [0, 1])
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_large_matrix_that_is_packed_as_it_is_read_equals_one_from_bytes(tmp_path, dtype, transposed):
    graph, (depth, columns) = Graph(), (2051, 4133)
    weights = np.random.default_rng(0).integers(-2, 3, (columns, depth) if transposed else (depth, columns))
    model = graph.build(
        graph.Gemm(graph.input(graph.draw((3, depth)).astype(dtype)), weights.astype(dtype), transB=transposed)
    )
    path = tmp_path / "model.onnx"
    path.write_bytes(model.data)
    from_file, from_bytes = (sardonyx.InferenceSession(source).run(None, model.feeds) for source in (path, model.data))
    np.testing.assert_array_equal(from_file, from_bytes)
    with pytest.raises(sardonyx.FileError, match="changed"):
        load_around(path, lambda: path.write_bytes(b""))
