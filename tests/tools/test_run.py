"""`onnx_run MODEL`."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support import Graph

LEFT = np.arange(12, dtype=np.float32).reshape(4, 3)
RIGHT = np.ones((4, 3), np.float32)


def save_model(path, model, *output_names):
    proto = onnx.load_from_string(model.data)
    for node, output, name in zip(proto.graph.node, proto.graph.output, output_names, strict=True):
        node.output[0] = output.name = name
    onnx.save(proto, path)


@pytest.fixture(autouse=True)
def _files(tmp_path):
    """`subtract.onnx` gives the `difference` of `input0` and `input1`, which are both float [batch, 3]."""
    graph = Graph()
    model = graph.build(graph.input(LEFT, dims=["batch", 3]) - graph.input(RIGHT, dims=["batch", 3]))
    save_model(tmp_path / "subtract.onnx", model, "difference")
    np.save(tmp_path / "left.npy", LEFT)
    np.save(tmp_path / "right.npy", RIGHT)
    np.save(tmp_path / "day=1.npy", np.asfortranarray(LEFT.astype(">f4")))
    np.save(tmp_path / "doubles.npy", LEFT.astype(np.float64))
    onnx.save_tensor(numpy_helper.from_array(RIGHT, "input1"), tmp_path / "right.pb")
    (tmp_path / "cut.onnx").write_bytes(model.data[:40])
    (tmp_path / "cut.npy").write_bytes((tmp_path / "left.npy").read_bytes()[:-1])


@pytest.mark.parametrize(
    "arguments",
    [
        "subtract.onnx -i left.npy -i right.npy",
        "run subtract.onnx --input input1=right.npy --input input0=left.npy",
        "-i right.pb -i left.npy subtract.onnx",
        "subtract.onnx -i day=1.npy -i right.npy",
        "subtract.onnx -i input0=day=1.npy -i right.npy",
        "subtract.onnx -i left.npy -i right.npy --optimization-level disabled --threads 1 --log-level error",
        "subtract.onnx -i left.npy -i right.npy --no-memory-arena --no-memory-pattern",
    ],
)
def test_binds_files_and_writes_outputs(onnx_run, tmp_path, arguments):
    assert "difference.npy" in onnx_run(f"{arguments} -o new/folder")
    np.testing.assert_array_equal(np.load(tmp_path / "new/folder/difference.npy"), LEFT - RIGHT, strict=True)


def test_an_extension_may_be_in_capitals(outputs, tmp_path):
    (tmp_path / "left.npy").rename(tmp_path / "LEFT.NPY")
    (tmp_path / "right.pb").rename(tmp_path / "right.Pb")
    assert outputs("subtract.onnx -i LEFT.NPY -i right.Pb") == {"difference": (LEFT - RIGHT).tolist()}


def test_writes_named_protobuf_tensors(onnx_run, tmp_path):
    onnx_run("subtract.onnx -i left.npy -i right.npy --output-dir . --output-format pb")
    tensor = onnx.load_tensor(tmp_path / "difference.pb")
    assert tensor.name == "difference"
    np.testing.assert_array_equal(numpy_helper.to_array(tensor), LEFT - RIGHT, strict=True)


def test_output_files_are_distinct_and_stay_in_their_folder(onnx_run, tmp_path):
    graph = Graph()
    x = graph.input([1.0])
    save_model(tmp_path / "names.onnx", graph.build(x + 1.0, x + 2.0, x + 3.0), "a/b", "a:b", "../up")
    onnx_run("names.onnx -o out")
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"a_b.npy", "a_b_2.npy", "_.._up.npy"}


def test_summarises_each_output(onnx_run):
    output = onnx_run("subtract.onnx -i left.npy -i right.npy")
    assert "difference: float [4, 3]" in output
    assert "[-1, 0, 1, 2, " in output
    assert "min -1, max 10, mean 4.5" in output


@pytest.mark.parametrize(
    ("flags", "shape"),
    [
        ("", "[1, 3]"),
        ("--shape 5x3", "[5, 3]"),
        ("--shape input1=6,3", "[6, 3]"),
        ("-i left.npy --shape 4x3", "[4, 3]"),
    ],
)
def test_random_inputs_agree_on_named_axes(onnx_run, flags, shape):
    output = onnx_run(f"subtract.onnx {flags}")
    assert f"input0: float {shape}" in output
    assert f"input1: float {shape}, random" in output


@pytest.mark.parametrize(
    ("dtype", "least"), [("float16", -1), ("float32", -1), ("float64", -1), ("int64", 0), ("bool", 0)]
)
def test_random_inputs_follow_the_seed_and_fill_their_range(onnx_run, tmp_path, dtype, least):
    graph = Graph()
    save_model(tmp_path / "copy.onnx", graph.build(graph.Identity(graph.input(np.zeros(2000, dtype)))), "copy")

    def draw(flags):
        onnx_run(f"copy.onnx -o . {flags}")
        return np.load(tmp_path / "copy.npy").astype(np.float64)

    values = draw("")
    assert np.array_equal(values, draw("--seed 0"))
    assert not np.array_equal(values, draw("--seed 1"))
    assert (values.min(), values.mean(), values.max()) == pytest.approx((least, (least + 1) / 2, 1), abs=0.06)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("absent.onnx", ["absent.onnx", "No such file"]),
        ("cut.onnx", ["cut.onnx", "ONNX"]),
        ("left.npy", ["left.npy", "ONNX"]),
        ("subtract.onnx -i absent.npy", ["absent.npy"]),
        ("subtract.onnx -i cut.npy", ["cut.npy", "cut short"]),
        ("subtract.onnx -i left.npy", ["input1"]),
        ("subtract.onnx -i left.npy -i left.npy -i left.npy", ["too many", "input0", "input1"]),
        ("subtract.onnx -i image=left.npy -i right.pb", ["image", "input0"]),
        ("subtract.onnx -i doubles.npy -i right.npy", ["input0", "float", "double"]),
        ("subtract.onnx --shape image=1x3", ["image", "input0"]),
        ("subtract.onnx --shape 2x4", ["input0", "[2, 4]", "[batch, 3]"]),
        ("subtract.onnx --shape 2x", ["'2x'", "shape"]),
        ("subtract.onnx --disable-pass no_such_pass", ["no_such_pass"]),
        ("subtract.onnx -o left.npy", ["left.npy"]),
        ("subtract.onnx -i table.xlsx", ["table.xlsx", ".csv"]),
        ("subtract.onnx -i absent.csv", ["absent.csv", "No such file"]),
        ("subtract.onnx -i absent.npz", ["absent.npz", "No such file"]),
    ],
)
def test_a_failure_ends_with_one_message(onnx_run, arguments, words):
    _, message = onnx_run(arguments, status=1).split("onnx_run: ")
    assert [word for word in words if word not in message] == [], message


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("", "Usage"),
        ("run", "MODEL"),
        ("test", "DIR"),
        ("subtract.onnx --fast", "--fast"),
        ("subtract.onnx --optimization-level most", "extended"),
        ("subtract.onnx --output-format pb", "--output-dir"),
        ("subtract.onnx --threads -1", "at least 0"),
        ("bench subtract.onnx --runs 0", "at least 1"),
        ("bench subtract.onnx --runs 5 --seconds 1", "excludes"),
    ],
)
def test_a_wrong_command_line_has_its_own_status(onnx_run, arguments, word):
    assert word in onnx_run(arguments, status=2)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_reads_archives_by_name_or_by_position(outputs, tmp_path, save):
    save(tmp_path / "named.npz", Input1=RIGHT, labels=np.array(["a"]), input0=np.asfortranarray(LEFT.astype(">f4")))
    save(tmp_path / "numbered.npz", LEFT, RIGHT)
    save(tmp_path / "one.npz", anything=RIGHT)
    for files in ("named.npz", "numbered.npz", "input1=one.npz -i left.npy", "left.npy -i one.npz"):
        assert outputs(f"subtract.onnx -i {files}") == {"difference": (LEFT - RIGHT).tolist()}


@pytest.mark.parametrize("dtype", ["<U9", ">U9", "S12"])
@pytest.mark.parametrize("order", "CF")
def test_reads_arrays_of_strings(outputs, tmp_path, write_passthrough, dtype, order):
    write_passthrough("string[2, 3] x")
    texts = [["", "Zürich", "a//b/ "], ["撤波", "👩", "a\0b"]]
    array = np.array(np.char.encode(texts) if dtype == "S12" else texts, dtype, order=order)
    np.save(tmp_path / "x.npy", array)
    np.savez(tmp_path / "x.npz", x=array)
    assert outputs("model.onnx -i x.npy") == outputs("model.onnx -i x.npz") == {"x": texts}


def test_a_damaged_archive_is_refused(onnx_run, tmp_path):
    np.savez(tmp_path / "whole.npz", input0=LEFT, input1=RIGHT)
    data = (tmp_path / "whole.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(data[:-30])
    (tmp_path / "changed.npz").write_bytes(data.replace(LEFT.tobytes(), RIGHT.tobytes()))
    assert "cut short" in onnx_run("subtract.onnx -i cut.npz", status=1)
    assert "'input0' is damaged" in onnx_run("subtract.onnx -i changed.npz", status=1)


def test_json_has_the_elements_unless_they_go_to_files(report):
    whole = report("subtract.onnx -i left.npy --shape 4x3")
    assert [(each["name"], each["shape"], each["random"]) for each in whole["inputs"]] == [
        ("input0", [4, 3], False),
        ("input1", [4, 3], True),
    ]
    written = report("subtract.onnx -i left.npy --shape 4x3 -o out")
    assert written["outputs"] == [{"name": "difference", "type": "float", "shape": [4, 3]}]
    assert written["files"] == ["out/difference.npy"]
    assert np.shape(whole["outputs"][0]["data"]) == (4, 3)
