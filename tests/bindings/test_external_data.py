"""Weights in a file beside the model. Every file here, inside the model's folder or not, is the test's own."""

import copy
import mmap
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import sardonyx
from tests.support import Graph

WEIGHTS = np.arange(1024, dtype=np.float32)


@pytest.fixture
def folder(tmp_path):
    """A model's folder with `weights.bin` in it, and a file as good just outside it."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "weights.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "outside.bin").write_bytes(WEIGHTS.tobytes())
    return folder


def write_model(path, **entries):
    """Writes a model that adds external weights to its input, and returns the path."""
    graph = Graph()
    proto = onnx.load_from_string(graph.build(graph.input(WEIGHTS) + graph.constant(WEIGHTS)).data)
    tensor = proto.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    path.write_bytes(proto.SerializeToString())
    return path


def assert_has_the_weights(session):
    np.testing.assert_array_equal(session.run(None, {"input0": np.zeros_like(WEIGHTS)})[0], WEIGHTS)


def test_offset_and_length_are_optional(folder):
    assert_has_the_weights(sardonyx.InferenceSession(write_model(folder / "model.onnx", location="weights.bin")))


@pytest.mark.parametrize("offset", [1, 4, 4099])
def test_data_at_any_offset_in_a_subfolder(folder, offset):
    (folder / "parts").mkdir()
    (folder / "parts" / "all.bin").write_bytes(bytes(offset) + WEIGHTS.tobytes() + b"more")
    path = write_model(folder / "model.onnx", location="parts/all.bin", offset=offset, length=WEIGHTS.nbytes)
    assert_has_the_weights(sardonyx.InferenceSession(path))


def test_a_model_named_without_its_folder(folder, monkeypatch):
    write_model(folder / "model.onnx", location="weights.bin")
    monkeypatch.chdir(folder)
    assert_has_the_weights(sardonyx.InferenceSession("model.onnx"))


def test_the_data_can_be_overwritten_after_loading(folder):
    session = sardonyx.InferenceSession(write_model(folder / "model.onnx", location="weights.bin"))
    for contents in (bytes(WEIGHTS.nbytes), b""):
        (folder / "weights.bin").write_bytes(contents)
        assert_has_the_weights(session)


def test_links_into_a_blob_folder_as_in_the_hugging_face_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    write_model(blobs / "1a2b", location="model.onnx_data")
    (blobs / "3c4d").write_bytes(WEIGHTS.tobytes())
    (snapshot / "model.onnx").symlink_to("../../blobs/1a2b")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/3c4d")
    assert_has_the_weights(sardonyx.InferenceSession(snapshot / "model.onnx"))
    assert_has_the_weights(sardonyx.InferenceSession(snapshot / "model.onnx", from_folder(snapshot)))


def test_basepath_is_ignored(folder):
    path = write_model(folder / "model.onnx", location="outside.bin", basepath=folder.parent)
    with pytest.raises(sardonyx.Error, match=r"outside\.bin"):
        sardonyx.InferenceSession(path)


@pytest.mark.parametrize(
    "location",
    ["{parent}/outside.bin", "{parent}/model/weights.bin", "../outside.bin", "../model-2/weights.bin", "link.bin"],
)
def test_an_absolute_path_or_a_way_out_of_the_folder_is_refused(folder, location):
    (folder / "link.bin").symlink_to("../outside.bin")
    sibling = folder.with_name("model-2")  # Its path starts with that of the model's folder.
    sibling.mkdir()
    (sibling / "weights.bin").write_bytes(WEIGHTS.tobytes())
    location = location.format(parent=folder.parent)

    with pytest.raises(sardonyx.InvalidModelError) as raised:
        sardonyx.InferenceSession(write_model(folder / "model.onnx", location=location))
    assert location in str(raised.value)


@pytest.mark.parametrize(
    "entries",
    [
        {"offset": -4},
        {"offset": "ten"},
        {"offset": "0x"},
        {"offset": 4},
        {"offset": 2**63 - 1, "length": WEIGHTS.nbytes},
        {"offset": 2**64 - 1, "length": WEIGHTS.nbytes},
        {"offset": 10**30},
        {"length": -1},
        {"length": WEIGHTS.nbytes - 4},
        {"length": WEIGHTS.nbytes + 4},
    ],
    ids=str,
)
def test_a_bad_offset_or_length_is_refused(folder, entries):
    with pytest.raises(sardonyx.InvalidModelError, match="constant0"):
        sardonyx.InferenceSession(write_model(folder / "model.onnx", location="weights.bin", **entries))


def test_a_location_with_a_nul_is_refused_and_shown_whole(folder):
    path = write_model(folder / "model.onnx", location="weights.bin\0.txt")
    for source in (path, path.read_bytes()):
        with pytest.raises(sardonyx.InvalidModelError, match=r"weights\.bin\\x00\.txt.*has a NUL in it"):
            sardonyx.InferenceSession(source)


def test_a_missing_data_file_is_named(folder):
    with pytest.raises(sardonyx.Error, match=r"absent\.bin"):
        sardonyx.InferenceSession(write_model(folder / "model.onnx", location="absent.bin"))


def test_a_model_from_bytes_does_not_look_in_the_working_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(sardonyx.Error, match="external"):
        sardonyx.InferenceSession(write_model(folder / "model.onnx", location="weights.bin").read_bytes())


def from_folder(folder):
    options = sardonyx.SessionOptions()
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    return options


def from_memory(name, buffer, length=WEIGHTS.nbytes):
    options = sardonyx.SessionOptions()
    options.add_external_initializers_from_files_in_memory([name], [buffer], [length])
    return options


@pytest.mark.parametrize("engine", [sardonyx, onnxruntime])
@pytest.mark.parametrize("source", [Path.read_bytes, str])
@pytest.mark.parametrize("place", ["folder", "memory"])
def test_a_folder_or_a_buffer_takes_the_place_of_the_data_beside_the_model(folder, engine, source, place):
    (folder.parent / "weights.bin").write_bytes(bytes(WEIGHTS.nbytes))
    path, contents = write_model(folder.parent / "model.onnx", location="./weights.bin"), WEIGHTS.tobytes()
    options = engine.SessionOptions()
    if place == "folder":
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", str(folder))
    else:
        options.add_external_initializers_from_files_in_memory(["weights.bin"], [contents], [len(contents)])
    assert_has_the_weights(engine.InferenceSession(source(path), options))


@pytest.mark.parametrize("location", ["{parent}/outside.bin", "../outside.bin", "link.bin"])
def test_a_given_folder_cannot_be_left(folder, location):
    (folder / "link.bin").symlink_to("../outside.bin")
    data = write_model(folder / "model.onnx", location=location.format(parent=folder.parent)).read_bytes()
    with pytest.raises(sardonyx.InvalidModelError, match="folder"):
        sardonyx.InferenceSession(data, from_folder(folder))


@pytest.mark.parametrize("name", ["model.onnx", "link.onnx"])
def test_a_given_folder_cannot_be_left_for_that_of_the_model(folder, name):
    write_model(folder / "model.onnx", location="weights.bin")
    (folder / "link.onnx").symlink_to("model.onnx")
    given = folder.with_name("given")
    given.mkdir()
    (given / "weights.bin").symlink_to(folder / "weights.bin")
    with pytest.raises(sardonyx.InvalidModelError, match="outside the folder that was given"):
        sardonyx.InferenceSession(folder / name, from_folder(given))


@pytest.mark.parametrize("map_weights", [False, True])
def test_data_that_the_model_does_not_use_may_change_before_a_later_load(folder, map_weights):
    offset = 1 << 20
    (folder / "shared.bin").write_bytes(bytes(offset) + WEIGHTS.tobytes())
    path = write_model(folder / "model.onnx", location="shared.bin", offset=offset)
    pickled = pickle.dumps(sardonyx.InferenceSession(path, sardonyx.SessionOptions(map_weights=map_weights)))
    (folder / "shared.bin").write_bytes(b"x" * offset + WEIGHTS.tobytes())
    assert_has_the_weights(pickle.loads(pickled))
    (folder / "shared.bin").write_bytes(bytes(offset + WEIGHTS.nbytes))
    with pytest.raises(sardonyx.FileError, match="has changed"):
        pickle.loads(pickled)


def test_a_relative_folder_holds_for_a_later_load_from_elsewhere(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    data = write_model(folder / "model.onnx", location="weights.bin").read_bytes()
    session = sardonyx.InferenceSession(data, from_folder("model"))
    monkeypatch.chdir(folder)
    assert_has_the_weights(copy.deepcopy(session))


@pytest.mark.parametrize("make", [bytes, bytearray, memoryview, lambda data: np.frombuffer(data, np.float32)])
def test_any_buffer_will_do_and_travels_with_a_pickle(folder, make):
    path = write_model(folder / "model.onnx", location="parts/all.bin", offset=4)
    session = sardonyx.InferenceSession(path, from_memory("parts/all.bin", make(bytes(4) + WEIGHTS.tobytes()), 4100))
    assert_has_the_weights(session)
    assert_has_the_weights(pickle.loads(pickle.dumps(session)))


def test_a_mapping_can_be_closed_once_the_session_is_made(folder):
    with (folder / "weights.bin").open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapping:
        session = sardonyx.InferenceSession(write_model(folder / "m.onnx", location="w"), from_memory("w", mapping))
    assert_has_the_weights(session)


@pytest.mark.parametrize(
    ("location", "name", "length", "words"),
    [
        ("weights.bin", "wieghts.bin", WEIGHTS.nbytes, "'weights.bin' is not among"),
        ("weights.bin", "weights.bin", 100, "has only 100"),
        ("weights.bin", "weights.bin", WEIGHTS.nbytes + 1, "4097 bytes"),
        ("../outside.bin", "../outside.bin", WEIGHTS.nbytes, "relative path inside"),
    ],
)
def test_files_in_memory_that_do_not_fit_the_model_are_refused(folder, location, name, length, words):
    path = write_model(folder / "model.onnx", location=location)
    with pytest.raises(sardonyx.Error, match=words):
        sardonyx.InferenceSession(path, from_memory(name, WEIGHTS.tobytes(), length))
