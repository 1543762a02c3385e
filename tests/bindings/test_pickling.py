"""A session in another process."""

import copy
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

import sardonyx
from tests.bindings.process import output_of
from tests.support import Graph


def test_a_pickle_of_a_path_is_small_and_loads_in_another_process_and_folder(model_files, tmp_path, monkeypatch):
    monkeypatch.chdir(model_files[1].parent)
    session = sardonyx.InferenceSession(model_files[1].name)
    monkeypatch.chdir(tmp_path)
    Path("session.pickle").write_bytes(pickle.dumps(session))
    assert Path("session.pickle").stat().st_size < 2000

    program = """
        import pickle
        session = pickle.load(open("session.pickle", "rb"))
        print(session.run(None, {"input0": [[0.5] * 256]})[0].tobytes().hex())
    """
    assert output_of(program) == session.run(None, {"input0": [[0.5] * 256]})[0].tobytes().hex()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda session: pickle.loads(pickle.dumps(session))])
def test_a_copy_has_the_options_and_the_providers(model, duplicate):
    options = sardonyx.SessionOptions(intra_op_num_threads=1)
    options.add_initializer("constant0", sardonyx.OrtValue.ortvalue_from_numpy(np.zeros((3, 4), np.float32)))
    options.add_free_dimension_override_by_name("batch", 2)
    session = sardonyx.InferenceSession(model.data, options, environment=sardonyx.Environment())
    session.set_providers([("CPUExecutionProvider", {"arena": False})])
    session.label = "kept"
    twin = duplicate(session)

    assert not twin.run(None, model.feeds)[0].any()
    assert (twin.get_inputs()[0].shape, twin.label) == ([2, 3], "kept")
    assert twin.get_provider_options() == {"CPUExecutionProvider": {"arena": "0"}}


def test_a_pickle_whose_file_is_gone_says_so(model, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model.data)
    pickled = pickle.dumps(sardonyx.InferenceSession(tmp_path / "model.onnx"))
    (tmp_path / "model.onnx").unlink()
    with pytest.raises(sardonyx.FileError, match=r"model\.onnx"):
        pickle.loads(pickled)


class Stored:
    """A model that adds ones to its input. `holder` is the file that they lie in."""

    def __init__(self, folder, external, length):
        graph = Graph()
        self.model = graph.build(graph.input(np.float32([0])) + np.ones(length, np.float32))
        self.path = folder / "model.onnx"
        self.holder = folder / "weights" if external else self.path
        onnx.save(onnx.load_from_string(self.model.data), self.path, save_as_external_data=external, location="weights")

    def change_one_weight(self):
        """Keeps the file's size and date."""
        before, one = self.holder.stat(), np.float32(1).tobytes()
        changed = self.holder.read_bytes().replace(2 * one, one + bytes(4), 1)
        while self.holder.stat().st_ctime_ns == before.st_ctime_ns:  # Some systems count it in ticks.
            self.holder.write_bytes(changed)
            os.utime(self.holder, ns=(before.st_atime_ns, before.st_mtime_ns))

    def assert_is_in(self, session):
        assert (session.run(None, self.model.feeds)[0] == 1).all()


@pytest.fixture(params=[(False, 1000), (True, 1000), (False, 500_000), (True, 500_000)], ids=str)
def stored(request, tmp_path):
    return Stored(tmp_path, *request.param)


def test_a_pickle_refuses_other_contents_at_its_path(stored):
    pickled = pickle.dumps(sardonyx.InferenceSession(stored.path))
    stored.change_one_weight()
    with pytest.raises(sardonyx.FileError, match=f"{stored.holder.name}' has changed"):
        pickle.loads(pickled)


def test_a_pickle_takes_the_same_contents_in_another_file(stored):
    pickled = pickle.dumps(sardonyx.InferenceSession(stored.path))
    Path(shutil.copy(stored.holder, stored.holder.with_name("copy"))).replace(stored.holder)
    twin = pickle.loads(pickled)
    twin.set_providers(["CPUExecutionProvider"])
    stored.assert_is_in(pickle.loads(pickle.dumps(twin)))


SAME_CONTENTS = {
    "touched": lambda path: os.utime(path, (0, 0)),
    "given its own mode": lambda path: path.chmod(path.stat().st_mode),
    "written again": lambda path: path.write_bytes(path.read_bytes()),
    "replaced by a copy": lambda path: Path(shutil.copy(path, path.with_name("copy"))).replace(path),
}


@pytest.mark.parametrize("change", SAME_CONTENTS)
def test_only_the_contents_count_before_the_first_pickling_too(stored, change):
    session = sardonyx.InferenceSession(stored.path)
    SAME_CONTENTS[change](stored.holder)
    stored.assert_is_in(copy.deepcopy(session))
    session.set_providers(["CPUExecutionProvider"])
    stored.assert_is_in(session)


@pytest.mark.parametrize("map_weights", [False, True])
@pytest.mark.parametrize("reload", [copy.deepcopy, lambda session: session.set_providers(["CPUExecutionProvider"])])
def test_a_file_that_changed_after_the_load_is_not_taken_for_the_model(stored, reload, map_weights):
    session = sardonyx.InferenceSession(stored.path, sardonyx.SessionOptions(map_weights=map_weights))
    stored.change_one_weight()
    stored.holder.chmod(0o400)
    with pytest.raises(sardonyx.FileError, match=f"{stored.holder.name}' has changed"):
        reload(session)
    if not map_weights:
        stored.assert_is_in(session)


def test_a_session_that_saved_over_its_source_loads_again(stored):
    options = sardonyx.SessionOptions(optimized_model_filepath=stored.path, log_severity_level=3)
    session = sardonyx.InferenceSession(stored.path, options)
    session.set_providers(["CPUExecutionProvider"])
    stored.assert_is_in(copy.deepcopy(session))


@pytest.mark.parametrize("place", ["folder", "memory", "initializer"])
def test_so_does_one_whose_weights_came_from_elsewhere(tmp_path, place):
    stored, weights = Stored(tmp_path, True, 500_000), np.ones(500_000, np.float32)
    (tmp_path / "elsewhere").mkdir()
    stored.holder.rename(tmp_path / "elsewhere" / "weights")
    options = sardonyx.SessionOptions(optimized_model_filepath=stored.path)
    if place == "folder":
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(tmp_path / "elsewhere"))
    elif place == "memory":
        options.add_external_initializers_from_files_in_memory(["weights"], [weights], [weights.nbytes])
    else:
        options.add_initializer("constant0", weights)
    session = sardonyx.InferenceSession(stored.path, options)
    session.set_providers(["CPUExecutionProvider"])
    stored.assert_is_in(copy.deepcopy(copy.deepcopy(session)))


def test_options_that_a_pickle_does_not_name_have_their_defaults(model):
    options = sardonyx.SessionOptions(intra_op_num_threads=1)
    del options._files_in_memory
    twin = sardonyx.InferenceSession(model.data, pickle.loads(pickle.dumps(options)))
    assert twin.get_session_options().intra_op_num_threads == 1


@pytest.mark.parametrize("reload", [copy.deepcopy, lambda session: session.set_providers(["CPUExecutionProvider"])])
@pytest.mark.parametrize("as_file", [False, True])
def test_a_supplied_array_that_changed_after_the_load_is_not_taken_either(tmp_path, as_file, reload):
    stored, weights, options = Stored(tmp_path, True, 1000), np.ones(1000, np.float32), sardonyx.SessionOptions()
    if as_file:
        options.add_external_initializers_from_files_in_memory(["weights"], [weights], [weights.nbytes])
    else:
        options.add_initializer("constant0", weights)
    session = sardonyx.InferenceSession(stored.path, options)
    weights[-1] = 2
    with pytest.raises(sardonyx.InvalidArgumentError, match="has changed"):
        reload(session)
    stored.assert_is_in(session)


def test_an_error_crosses_processes_with_its_class(session):
    with pytest.raises(sardonyx.InvalidArgumentError) as raised:
        session.run(None, {})
    returned = pickle.loads(pickle.dumps(raised.value))
    assert (type(returned), str(returned)) == (sardonyx.InvalidArgumentError, str(raised.value))
