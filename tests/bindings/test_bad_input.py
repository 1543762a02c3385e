"""Each mistake gives one error that says what was expected."""

import io

import numpy as np
import onnx
import pytest

import sardonyx

GOOD = np.ones((2, 3), np.float32)


def assert_mentions(raised, *words):
    assert [word for word in words if word not in str(raised.value)] == [], raised.value


def npy_bytes():
    file = io.BytesIO()
    np.save(file, GOOD)
    return file.getvalue()


def test_a_missing_file(tmp_path):
    with pytest.raises(sardonyx.FileError, match=r"absent\.onnx.*No such file"):
        sardonyx.InferenceSession(tmp_path / "absent.onnx")


def test_a_folder(tmp_path):
    with pytest.raises(sardonyx.FileError, match="folder"):
        sardonyx.InferenceSession(tmp_path)


@pytest.mark.parametrize(
    "contents",
    [b"", b"version https://git-lfs.example/spec/v1\n", b"PK\x03\x04" + bytes(60), b"\xff" * 64, npy_bytes()],
    ids=["empty", "text", "zip", "noise", "npy"],
)
def test_a_file_that_is_not_onnx(tmp_path, contents):
    (tmp_path / "other.bin").write_bytes(contents)
    with pytest.raises(sardonyx.InvalidModelError) as raised:
        sardonyx.InferenceSession(tmp_path / "other.bin")
    assert_mentions(raised, "other.bin", "ONNX")


def test_a_model_cut_short_anywhere(model):
    for size in range(len(model.data)):
        with pytest.raises(sardonyx.InvalidModelError):
            sardonyx.InferenceSession(model.data[:size])


def test_something_that_is_neither_a_path_nor_bytes(model):
    with pytest.raises(TypeError, match="ModelProto"):
        sardonyx.InferenceSession(onnx.load_from_string(model.data))


def test_unknown_operators_are_all_listed_with_domain_and_opset(model):
    proto = onnx.load_from_string(model.data)
    proto.opset_import.append(onnx.helper.make_opsetid("org.example", 93))
    first, second = proto.graph.node
    first.op_type = "Transmute"
    second.op_type, second.domain = "Conjure", "org.example"

    with pytest.raises(sardonyx.UnsupportedError) as raised:
        sardonyx.InferenceSession(proto.SerializeToString())
    assert_mentions(raised, "Transmute", "ai.onnx", "17", "Conjure", "org.example", "93")


def test_a_name_that_is_not_utf8_still_gives_the_error(model):
    with pytest.raises(sardonyx.Error):
        sardonyx.InferenceSession(model.data.replace(b"MatMul", b"Mat\xff\xfel"))


@pytest.mark.parametrize(
    ("feed", "words"),
    [
        pytest.param({"inptu0": GOOD}, ["inptu0", "input0"], id="name"),
        pytest.param({"input0": GOOD, "extra": GOOD}, ["extra", "input0"], id="extra"),
        pytest.param({}, ["input0"], id="missing"),
        pytest.param({"input0": GOOD.astype(np.float64)}, ["input0", "float", "double"], id="type"),
        pytest.param({"input0": GOOD.astype(str)}, ["input0", "dtype"], id="strings"),
        pytest.param({"input0": GOOD[None]}, ["input0", "[batch, 3]", "[1, 2, 3]"], id="rank"),
        pytest.param({"input0": np.ones((2, 7), np.float32)}, ["input0", "[batch, 3]", "[2, 7]"], id="size"),
    ],
)
def test_a_wrong_input_leaves_the_session_usable(session, assert_works, feed, words):
    with pytest.raises(sardonyx.InvalidArgumentError) as raised:
        session.run(None, feed)
    assert_mentions(raised, *words)
    assert_works(session)


def test_a_wrong_output_name_leaves_the_session_usable(session, model, assert_works):
    with pytest.raises(sardonyx.InvalidArgumentError) as raised:
        session.run(["logits"], model.feeds)
    assert_mentions(raised, "logits", *(output.name for output in session.get_outputs()))
    assert_works(session)
