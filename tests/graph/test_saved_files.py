"""How a saved model reaches the disk: with its data beside it, and without ever breaking an earlier one."""

import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper

import sardonyx
from tests.support import Graph, assert_outputs_match, reference_outputs
from tests.support.saving import save

SIZE = 100

# A limit on the size of files stops the write at a known byte, with an error or with a fatal signal.
SAVE_UNTIL_SECOND_WEIGHT = """
import resource, signal, sys
import sardonyx

source, target, handler = sys.argv[1:]
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))
signal.signal(signal.SIGXFSZ, getattr(signal, handler))
sardonyx.InferenceSession(source, sardonyx.SessionOptions(optimized_model_filepath=target))
"""

PRINT_PEAK_KILOBYTES = """
import pathlib, sys
import sardonyx

sardonyx.InferenceSession(sys.argv[1], sardonyx.SessionOptions(optimized_model_filepath=sys.argv[2]))
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


def run_script(script, *arguments):
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.run(command, cwd=Path(sardonyx.__file__).parents[1], capture_output=True, text=True, check=False)


class Source:
    """A model with two weights of 40 kB in a folder of its own. Seeds differ in their weights alone."""

    def __init__(self, parent, seed, external=True):
        graph = Graph(seed=seed)
        x = graph.input(np.ones((1, SIZE), np.float32))
        self.model = graph.build(graph.Relu(x @ graph.weights(SIZE, SIZE)) @ graph.weights(SIZE, SIZE) * 0.5)
        self.path = parent / f"source{seed}" / "model.onnx"
        self.path.parent.mkdir()
        onnx.save(onnx.load_from_string(self.model.data), self.path, save_as_external_data=external, location="weights")

    def assert_is_at(self, path):
        for engine in (sardonyx, onnxruntime):
            session = engine.InferenceSession(path, providers=["CPUExecutionProvider"])
            assert_outputs_match(session.run(None, self.model.feeds), reference_outputs(self.model))


@pytest.fixture
def target(tmp_path):
    (tmp_path / "saved").mkdir()
    return tmp_path / "saved" / "model.onnx"


def contents_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("external", [False, True])
def test_the_saved_files_do_not_need_the_source(external, tmp_path, target):
    source = Source(tmp_path, 0, external)
    save(source.path, target)
    shutil.rmtree(source.path.parent)
    moved = target.parent.rename(tmp_path / "moved") / target.name
    assert len(contents_of(moved.parent)) == 1 + external
    assert (moved.stat().st_size < 1000) == external
    onnx.checker.check_model(moved, full_check=True)
    source.assert_is_at(moved)


def test_an_external_tensor_in_an_attribute_is_saved_too(tmp_path, target):
    graph = Graph()
    model = graph.build(graph.ConstantOfShape(graph.input([2]), value=np.float32([3])))
    source = tmp_path / "source.onnx"
    external = {"save_as_external_data": True, "size_threshold": 0, "convert_attribute": True}
    onnx.save(onnx.load_from_string(model.data), source, **external)
    save(source, target)
    assert_outputs_match(sardonyx.InferenceSession(target.read_bytes()).run(None, model.feeds), np.float32([3, 3]))


def external_tensor(folder, name, array):
    (folder / name).write_bytes(array.tobytes())
    tensor = numpy_helper.from_array(array, name)
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=name)
    return tensor


def call_that_stays_whole(folder, place):
    """A function in another opset than the model's, which adds [0, 7, 0] from external data at some place."""
    dense = external_tensor(folder, "dense", np.float32([0, 7, 0]))
    sparse = helper.make_sparse_tensor(
        external_tensor(folder, "values", np.float32([7])), external_tensor(folder, "indices", np.int64([1])), [3]
    )
    attribute = helper.make_attribute(*(("sparse_value", sparse) if "sparse" in place else ("value", dense)))
    call, constant = helper.make_node("Table", ["x"], ["y"], domain="local"), helper.make_node("Constant", [], ["b"])
    function = helper.make_function("local", "Table", ["a"], ["sum"], [], [helper.make_opsetid("", 17)])
    if place == "sparse initializer":
        result = helper.make_tensor_value_info("values", TensorProto.FLOAT, [3])
        branch = helper.make_graph([], "branch", [], [result], sparse_initializer=[sparse])
        function.node.append(helper.make_node("Constant", [], ["yes"], value=numpy_helper.from_array(np.array(True))))
        function.node.append(helper.make_node("If", ["yes"], ["c"], then_branch=branch, else_branch=branch))
        constant = helper.make_node("Identity", ["c"], ["b"])
    elif place == "sparse constant":
        constant.attribute.append(attribute)
    else:
        constant.attribute.add(name=attribute.name, ref_attr_name=attribute.name, type=attribute.type)
        (function.attribute_proto if "default" in place else call.attribute).append(attribute)
    function.node.extend([constant, helper.make_node("Add", ["a", "b"], ["sum"])])
    return call, function


@pytest.mark.parametrize(
    "place", ["default", "sparse default", "argument", "sparse argument", "sparse constant", "sparse initializer"]
)
def test_external_tensors_of_a_function_that_stays_whole_are_saved_too(place, tmp_path, target):
    call, function = call_that_stays_whole(tmp_path, place)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [3]) for name in "xy")
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    model = helper.make_model(helper.make_graph([call], "main", [x], [y]), opset_imports=opsets, functions=[function])
    model.ir_version = 10
    source = tmp_path / "source.onnx"
    source.write_bytes(model.SerializeToString())
    save(source, target)
    assert onnx.load(target, load_external_data=False).functions
    session = sardonyx.InferenceSession(target.read_bytes())
    assert_outputs_match(session.run(None, {"x": np.float32([1, 1, 1])}), np.float32([1, 8, 1]))


def test_saving_again_gives_the_same_bytes(tmp_path, target):
    source = Source(tmp_path, 0)
    save(source.path, target)
    first = contents_of(target.parent)
    save(source.path, target)
    assert contents_of(target.parent) == first


@pytest.mark.parametrize("external", [False, True])
def test_replacing_a_saved_model_keeps_its_permissions(external, tmp_path, target):
    save(Source(tmp_path, 0, external=False).path, target)
    target.chmod(0o600)
    second = Source(tmp_path, 1, external)
    save(second.path, target)
    assert [file.stat().st_mode & 0o777 for file in target.parent.iterdir()] == [0o600] * (1 + external)
    second.assert_is_at(target)


def warnings_of_saving(source, target):
    log = []
    save(source, target, sardonyx.SessionOptions(log_callback=log.append, log_severity_level=2))
    return [record.message for record in log]


@pytest.mark.parametrize("external", [False, True])
def test_data_that_a_copy_of_the_replaced_model_needs_is_left_and_reported(external, tmp_path, target):
    first, second = Source(tmp_path, 0), Source(tmp_path, 1, external)
    assert warnings_of_saving(first.path, target) == []
    assert warnings_of_saving(first.path, target) == []
    (data,) = target.parent.glob("*.data")
    backup = shutil.copy(target, target.with_name("backup.onnx"))

    (warning,) = warnings_of_saving(second.path, target)
    assert f"'{data}' is now unused" in warning
    first.assert_is_at(backup)
    second.assert_is_at(target)


def test_the_data_of_an_exporter_is_reported_too(tmp_path):
    source = Source(tmp_path, 0)
    (warning,) = warnings_of_saving(source.path, source.path)
    assert f"'{source.path.with_name('weights')}' is now unused" in warning
    assert source.path.with_name("weights").exists()


def test_data_that_a_renamed_model_needs_is_left(tmp_path, target):
    first = Source(tmp_path, 0)
    save(first.path, target)
    backup = target.rename(target.with_name("backup.onnx"))
    for seed in (1, 2):
        save(Source(tmp_path, seed).path, target)
    first.assert_is_at(backup)


@pytest.mark.parametrize("map_weights", [False, True])
@pytest.mark.parametrize("external", [False, True])
def test_saving_over_the_source(external, map_weights, tmp_path):
    source = Source(tmp_path, 0, external)
    for _ in range(2):
        options = sardonyx.SessionOptions()
        options.map_weights = map_weights
        session = save(source.path, source.path, options)
        assert_outputs_match(session.run(None, source.model.feeds), reference_outputs(source.model))
        source.assert_is_at(source.path)
    assert len(onnx.load(source.path).graph.node) == 3


@pytest.mark.parametrize("killed", [False, True], ids=["the write fails", "the process is killed"])
@pytest.mark.parametrize("external", [False, True])
@pytest.mark.parametrize("over_source", [False, True])
def test_an_interrupted_save_leaves_the_earlier_model_whole(over_source, external, killed, tmp_path, target):
    earlier = Source(tmp_path, 0, external)
    if over_source:
        source = target = earlier.path
    else:
        save(earlier.path, target)
        source = Source(tmp_path, 1, external).path
    before = contents_of(target.parent)

    result = run_script(SAVE_UNTIL_SECOND_WEIGHT, source, target, "SIG_DFL" if killed else "SIG_IGN")
    if killed:
        assert result.returncode == -signal.SIGXFSZ
        assert contents_of(target.parent).items() >= before.items()
    else:
        assert "File too large" in result.stderr
        assert contents_of(target.parent) == before
    earlier.assert_is_at(target)


@pytest.mark.parametrize("scaled", [False, True], ids=["weights from the file", "folded weights"])
def test_saving_holds_no_second_copy_of_the_weights(scaled, tmp_path, target):
    graph = Graph()
    x = graph.random_input(1, 512)
    for _ in range(32):
        x = x @ graph.weights(512, 512)
        x = graph.Tanh(x * 0.5 if scaled else x)
    source = tmp_path / "source.onnx"
    source.write_bytes(graph.build(x).data)
    loading, saving = (int(run_script(PRINT_PEAK_KILOBYTES, source, path).stdout) for path in ("", target))
    assert (saving - loading) * 1024 < source.stat().st_size / 4


def test_concurrent_savers_leave_one_whole_model(tmp_path, target):
    sources = [Source(tmp_path, seed) for seed in range(4)]
    with ThreadPoolExecutor(len(sources)) as pool:
        list(pool.map(lambda source: save(source.path, target), sources * 10))
    assert len(contents_of(target.parent)) == 1 + len(sources)
    [result] = sardonyx.InferenceSession(target).run(None, sources[0].model.feeds)
    assert sum(np.allclose(result, reference_outputs(source.model)[0], atol=1e-4) for source in sources) == 1


def test_a_path_that_cannot_be_written_is_named(tmp_path, target):
    source = Source(tmp_path, 0)
    (tmp_path / "link.onnx").symlink_to(source.path)
    causes = {
        tmp_path / "absent" / "model.onnx": "No such file",
        target.parent: "folder",
        tmp_path / "link.onnx": "link",
    }
    for path, cause in causes.items():
        with pytest.raises(sardonyx.Error, match=f"cannot write '{path}': .*{cause}"):
            save(source.path, path)
    source.assert_is_at(source.path)
