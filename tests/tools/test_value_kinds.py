"""`onnx_run` on values other than tensors of NumPy's numbers."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.numpy_helper import from_array, from_dict, from_list, from_optional

from tests.support.passthrough import FLOAT, INT64, STRING, map_of, optional, passthrough_model, sequence, tensor

ONES, TWOS = np.ones(2, np.float32), np.full(2, 2, np.float32)
SIXES = np.array([-7.5, 0.125, 3.25, -1, 6], ml_dtypes.float6_e2m3fn)
TENSORS = sequence(tensor(FLOAT))
SCORES = map_of(INT64, FLOAT)
COUNTS = onnx.helper.make_map("", onnx.TensorProto.STRING, [b"a"], from_list([np.array(4)]))


def scores(*pairs):
    return {np.int64(key): np.float32(score) for key, score in pairs}


def write_case(folder, types, inputs, outputs):
    data_set = folder / "test_data_set_0"
    data_set.mkdir(exist_ok=True)
    onnx.save(passthrough_model(*types), folder / "model.onnx")
    for role, messages in (("input", inputs), ("output", outputs)):
        for index, message in enumerate(messages):
            (data_set / f"{role}_{index}.pb").write_bytes(message.SerializeToString())


@pytest.mark.parametrize(
    ("declared", "message", "summary"),
    [
        (tensor(STRING), from_array(np.array(["a", ""], object)), 'string [2]\n  ["a", ""]'),
        (tensor(ml_dtypes.int4), from_array(np.array([-8, 7, 1], ml_dtypes.int4)), "int4 [3]\n  [-8, 7, 1]"),
        (tensor(SIXES.dtype), from_array(SIXES), "float6e2m3 [5]\n  [-7.5, 0.125, 3.25, -1, 6]"),
        (TENSORS, from_list([ONES, TWOS]), "sequence of 2\n  0: float [2]\n    [1, 1]\n  1: float [2]\n    [2, 2]"),
        (TENSORS, from_list([]), "sequence of 0"),
        (SCORES, from_dict(scores((3, 0.5))), "map of 1 from int64 to float\n  {3: 0.5}"),
        (map_of(STRING, INT64), COUNTS, 'map of 1 from string to int64\n  {"a": 4}'),
        (sequence(SCORES), from_list([scores((3, 0.5))]), "sequence of 1\n  0: map of 1 from int64 to float"),
        (optional(tensor(FLOAT)), from_optional(None), "none"),
        (optional(tensor(FLOAT)), from_optional(ONES), "float [2]\n  [1, 1]"),
        (optional(TENSORS), from_optional([ONES]), "sequence of 1"),
    ],
)
def test_a_value_is_read_shown_and_written(onnx_run, tmp_path, declared, message, summary):
    write_case(tmp_path, [declared], [message], [message])
    output = onnx_run("model.onnx -i test_data_set_0/input_0.pb -o . --output-format pb")
    assert f"output value0: {summary}" in output

    (tmp_path / "value0.pb").replace(tmp_path / "test_data_set_0/input_0.pb")
    assert onnx_run("test .") == "1 passed, 0 failed\n"


def test_what_npy_cannot_hold_is_written_in_the_format_of_onnx(onnx_run, tmp_path):
    write_case(tmp_path, [TENSORS], [from_list([ONES, TWOS])], [])
    onnx_run("model.onnx -i value0=test_data_set_0/input_0.pb -o .")
    written = onnx.SequenceProto.FromString((tmp_path / "value0.pb").read_bytes())
    assert [member.tolist() for member in onnx.numpy_helper.to_list(written)] == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("declared", "actual", "expected", "cause"),
    [
        (TENSORS, from_list([ONES]), from_list([ONES, ONES]), "expected sequence of 2, got sequence of 1"),
        (TENSORS, from_list([ONES, ONES]), from_list([ONES, TWOS]), "member 1: 2 of 2 elements differ"),
        (SCORES, from_dict(scores((1, 1))), from_dict(scores((2, 1))), "key 2 is missing"),
        (SCORES, from_dict(scores((1, 1))), from_dict(scores((1, 3))), "key 1: expected 3, got 1"),
        (optional(tensor(FLOAT)), from_optional(None), from_optional(ONES), "expected float [2], got none"),
        (TENSORS, from_array(ONES), from_list([ONES]), "not an ONNX SequenceProto"),
        (TENSORS, from_list([np.ones(2)]), from_list([ONES]), "holds seq(tensor(double)), not seq(tensor(float))"),
    ],
)
def test_a_difference_is_named(onnx_run, tmp_path, declared, actual, expected, cause):
    write_case(tmp_path, [declared], [actual], [expected])
    assert cause in onnx_run("test .", status=1)


def test_values_bind_by_name_and_maps_agree_in_any_order(onnx_run, tmp_path):
    inputs = [from_dict(scores((1, 5), (2, 6)), "value2"), from_array(ONES, "value0"), from_list([TWOS], "value1")]
    outputs = [from_array(ONES), from_list([TWOS]), from_dict(scores((2, 6), (1, 5)))]
    write_case(tmp_path, [tensor(FLOAT), TENSORS, SCORES], inputs, outputs)
    assert onnx_run("test .") == "1 passed, 0 failed\n"
