"""Finding a folder's model and its settings."""

import json

import onnx
import pytest
from onnx import TensorProto, helper

import sardonyx
from tests.generation.checks import ids, open_generator


def text_of(model):
    return ids(open_generator(model).start([3, 4], max_tokens=8))


@pytest.fixture
def community(folder):
    """As onnx-community lays a model out."""
    expected = text_of(folder)
    (folder / "genai_config.json").unlink()
    (folder / "onnx").mkdir()
    (folder / "model.onnx").rename(folder / "onnx/model_q4.onnx")
    (folder / "model.onnx.data").rename(folder / "onnx/model.onnx.data")
    (folder / "config.json").write_text(json.dumps({"max_position_embeddings": 99}))
    return expected


def test_settings_are_found_from_the_folder_and_from_the_file(folder, community):
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [1000, community[5]]}))
    for path in (folder, folder / "onnx/model_q4.onnx"):
        assert open_generator(path).context_length == 99
        assert text_of(path) == community[: community.index(community[5])]


@pytest.mark.usefixtures("community")
def test_several_models_are_listed(folder):
    (folder / "onnx/model_fp16.onnx").touch()
    with pytest.raises(sardonyx.Error, match=r"several models.*model_fp16.onnx, onnx/model_q4.onnx"):
        open_generator(folder)


@pytest.mark.usefixtures("community")
@pytest.mark.parametrize(
    "text", [b'\xef\xbb\xbf{\r\n"n_positions": 7}\r\n', b'{"limit": [-Infinity, NaN], "n_positions": 7, "a": "NaN\\""}']
)
def test_settings_as_editors_and_python_save_them(folder, text):
    (folder / "config.json").write_bytes(text)
    assert open_generator(folder).context_length == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"", "parse error"),
        (b"[]", "not a JSON object"),
        ("{}".encode("utf-16"), "not text in UTF-8"),
        (b"[" * 100000, "nested too deeply"),
        (b'{"model": {"context_length": -1}}', "positive integer"),
        (b'{"model": {"eos_token_id": "end"}}', "token ids"),
    ],
    ids=range(6),
)
def test_bad_settings_are_named(folder, text, cause):
    (folder / "genai_config.json").write_bytes(text)
    with pytest.raises(sardonyx.InvalidModelError, match=f"genai_config.json.*{cause}"):
        open_generator(folder)


def test_a_folder_without_a_model(tmp_path):
    with pytest.raises(sardonyx.FileError, match="no ONNX file"):
        open_generator(tmp_path)


def with_input(folder, value, *nodes):
    """The nodes make `kept` out of `all`, the logits."""
    model = onnx.load(folder / "model.onnx", load_external_data=False)
    model.graph.input.append(value)
    model.graph.node[-1].output[0] = "all"
    model.graph.node.extend([*nodes, helper.make_node("Identity", ["kept"], ["logits"])])
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "kept"
    onnx.save(model, folder / "model.onnx")


def test_a_model_that_asks_how_many_logits_to_keep(folder):
    expected = text_of(folder)
    nodes = [
        helper.make_node("Constant", [], [name], value_ints=[number]) for name, number in [("end", 2**62), ("axis", 1)]
    ]
    nodes += [
        helper.make_node("Neg", ["num_logits_to_keep"], ["start"]),
        helper.make_node("Slice", ["all", "start", "end", "axis"], ["kept"]),
    ]
    with_input(folder, helper.make_tensor_value_info("num_logits_to_keep", TensorProto.INT64, [1]), *nodes)
    assert text_of(folder) == expected


def test_an_input_that_no_generator_can_fill_is_named(folder):
    with_input(
        folder,
        helper.make_tensor_value_info("mood", TensorProto.FLOAT, []),
        helper.make_node("Add", ["all", "mood"], ["kept"]),
    )
    with pytest.raises(sardonyx.Error, match="cannot fill its input 'mood'"):
        open_generator(folder)
